import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from openpyxl import Workbook
from scipy.io import savemat

from eigenfaces import read_table
from eigenfaces.errors import DataError, EigenfacesWarning
from eigenfaces.tables.numbers import parse_number

VALUES = [[1.5, 1200.25], [-3, 4], [0.5, 60]]


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return read_table(tmp_path / "table.csv", **options)

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,1200.25\n-3,4\n.5,60",
        "\ufeffx;y\r\n1,5;1.200,25\r\n−3;4\r\n0,5;60\r\n",
        "Results for 2024\n\nx\ty\n1,5\t1 200,25\n\n-3\t4\n\t\n0,5\t60\n",
        'Made by,Ann,\nRows,3,\n,,\nx,y,\n1.5,"1,200.25",\n-3,4,\n5e-1,60,\n',
        "A title of 5 words\n  x     y\n  1.5   1200.25\n -3     4\n  0.5   60\n",
        "# x y\n1.5 1200.25\n-3 4\n0.5 60\n",
        "x y\n1,5 1200,25\n-3 4\n0,5 60\n",
        ",x,y\n0,1.5,1200.25\n1,-3,4\n2,0.5,60\n",
        '"x" "y"\n"a" 1.5 1200.25\n"b" -3 4\n"c" 0.5 60\n',
    ],
)
def test_tables_as_people_save_them(read, text):
    table = read(text)
    assert (table.columns, table.values.tolist()) == (["x", "y"], VALUES)


@pytest.mark.parametrize(
    "text", ["1.5,1200.25\n-3,4\n.5,60", "1,5;1200,25\n-3;4\n0,5;60", "Title\n1.5\t1200.25\n-3\t4\n.5\t60"]
)
def test_without_a_header(read, text):
    assert read(text).values.tolist() == VALUES


def test_years_as_headings(read):
    table = read("land,2019,2020\nA,1.5,1200.25\nB,-3,4\nC,.5,60")
    assert (table.columns, table.values.tolist(), table.labels) == (["2019", "2020"], VALUES, {"land": ["A", "B", "C"]})


def test_samples_in_columns(read):
    table = read("Title\nwho,a,b,c\nx,1.5,-3,.5\ny,1200.25,4,60", samples="columns")
    assert (table.columns, table.values.tolist(), table.labels) == (["x", "y"], VALUES, {"who": ["a", "b", "c"]})
    with pytest.raises(DataError, match="row 2, column 3"):
        read("x,1,2,3\ny,4,?,6", samples="columns")


def test_choosing_columns(read):
    text = "id,kind,X,y,z\n007,a,1,2,\n008,b,3,5,1\n"
    table = read(text, columns=["x", 4], label_column="id")
    assert (table.columns, table.labels) == (["X", "y"], {"id": ["007", "008"], "kind": ["a", "b"]})
    assert read(text, columns=["3-4"]).columns == ["X", "y"]
    with pytest.raises(DataError, match="no column w"):
        read(text, columns=["w"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y\n1,2\n\n3,\n5,6", r"row 4, column 2 \(y\): the cell is empty"),
        ("x,y\n1,2\n3,4o\n5,6", "row 3, column 2.*'4o' is not a number"),
        ("x,y\nNA,NA\n3,4\n5,6", "row 2, column 1"),
        ("x,y\noops,2\n3,4\n5,6", "row 2, column 1"),
        ("oops,2\n3,4\n5,6", "row 1, column 1"),
        ("x,y\n1,2\n3,inf\n5,6", "row 3, column 2"),
        ("x,y\n1,2\n3\n5,6", "row 3, column 2"),
        ("x y\n1 2\n3\n5 6", "row 3, column 2"),
        ("x\ty\n1,234\t2,500\n3,000\t4,125", "--decimal"),
        ("a,b\nc,d", "no column of numbers"),
        ("\n\n", "empty"),
    ],
)
def test_bad_cells_are_named(read, text, words):
    with pytest.raises(DataError, match=words):
        read(text)


def test_a_row_of_totals_is_no_sample(read):
    with pytest.warns(EigenfacesWarning, match="total"):
        assert len(read("who,x,y\na,1,2\nb,3,4\nTotal,4,6").values) == 2


@given(st.floats(-1e12, 1e12))
def test_numbers_in_both_conventions(value):
    grouped = f"{value:,.3f}"
    assert parse_number(repr(value), ".") == value
    assert (
        parse_number(grouped, ".") == parse_number(grouped.translate(str.maketrans(",.", ".,")), ",") == round(value, 3)
    )


def test_binary_formats(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("data")
    for row in [["Title"], [], [None, "x", "y"], *([None, *row] for row in VALUES)]:
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    np.save(tmp_path / "a.npy", VALUES)
    savemat(tmp_path / "a.mat", {"M": VALUES, "n": 3})
    for suffix in ("xlsx", "npy", "mat"):
        assert_array_equal(read_table(tmp_path / f"a.{suffix}").values, VALUES)
    (tmp_path / "a.xlsx").write_text("no")
    with pytest.raises(DataError, match="damaged"):
        read_table(tmp_path / "a.xlsx")


def test_the_command_on_real_tables(data, cli):
    result = cli("pca", data / "tables/testSet.txt", "--format", "json").data
    assert_allclose(result["eigenvalues"], [2.89713496, 0.36651371], atol=5e-9)
    assert len(cli("pca", data / "tables/testSet3.txt", "--label-column", 3, "--format", "json").data["columns"]) == 2
    assert cli("pca", data / "tables/ex7data1.mat", "--format", "json").data["samples"] == 50
    assert "damaged" in cli("pca", data / "odd/ex7data1_utf8_mangled.mat", status=1).stderr


def test_the_command_writes_what_pandas_computes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)) * [1, 2, 900], columns=["a", "b", "pay"])
    frame.assign(kind=["=x", "$y^$"] * 10).to_csv("t.csv", index=False)
    files = ["--scores", "s.csv", "--reconstruction", "r.csv", "--plot", "p.svg"]
    result = cli("pca", "t.csv", "--covariance", *files, "--format", "json")
    assert "pay" in result.stderr and "--scale" in result.stderr
    assert_allclose(result.data["covariance"], frame.cov())
    assert_allclose(pd.read_csv("s.csv").iloc[:, 1:].cov(), np.diag(result.data["eigenvalues"]), atol=1e-6)
    assert_allclose(pd.read_csv("r.csv").iloc[:, 1:], frame)
    assert pd.read_csv("s.csv")["kind"][0] == "'=x"
    scaled = cli("pca", "t.csv", "--scale", "--covariance", "--format", "json")
    assert_allclose(scaled.data["covariance"], frame.corr())
    assert not scaled.stderr
    assert float(cli("pca", "t.csv", "--format", "csv").data[1]["eigenvalue"]) == result.data["eigenvalues"][0]
    assert "Covariance after" in cli("pca", "t.csv", "--covariance").stdout
    assert "is an input" in cli("pca", "t.csv", "--scores", "t.csv", status=1).stderr
