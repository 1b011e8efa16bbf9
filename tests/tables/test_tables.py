import io
import re
from contextlib import nullcontext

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


BODY = "x,1,2\ny,4,5\nz,2,9\nw,5,4\n"


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("sample,400,450\n" + BODY, None),
        ("name,a,b\n" + BODY + "Summe,12,20", "row 6 as the total"),
        ("name,a,b\n" + BODY + "平均,3,5", "row 6"),
        ("name,a,b\n" + BODY + "\nTotal,12,20\nMoyenne,3.0,5.0\nSD,1.83,2.94", "rows 7, 8, 9"),
        ("a,b\n1,2\n4,5\n2,9\n5,4\n12,20", "row 6"),
        ("No.,a,b\n11,1,2\n12,4,5\n13,2,9\n14,5,4\nTotal,12,20", "total|No. only counts"),
        ("Id,a,b\n1,1,2\n2,4,5\n3,2,9\n4,5,4", "Id only counts"),
        ('"a" "b"\n"1" 1 2\n"2" 4 5\n"3" 2 9\n"4" 5 4', None),
        ("a\tb\n11\t1\t2\n7\t4\t5\n9\t2\t9\n4\t5\t4", None),
        ("a b\n1,5 2,5\n3,5 4,5\n2,5 8,5\n4,5 4,5", None),
    ],
)
def test_what_is_no_sample_is_left_out(read, text, note):
    with pytest.warns(EigenfacesWarning, match=note) if note else nullcontext():
        table = read(text)
    assert table.values.shape == (4, 2) and table.values.mean(axis=0).tolist() == [3, 5]


@pytest.mark.parametrize(
    "text",
    [
        "1,1\n2,2\n3,3",
        "x,y\n0,0\n2,0\n0,2\n2,2\n1,1",
        "n,x,y\ns1,1,2\ns2,3,4\ns3,4,6",
        "x,y\n1,7\n2,3\n3,9\n4,1",
        "1,2,3\n4,5,6\n7,8,10",
    ],
)
def test_samples_that_only_resemble_those_stay(read, text):
    numbers = [list(map(float, re.findall(r"\b\d+\b", line))) for line in text.splitlines()]
    assert read(text).values.tolist() == [row for row in numbers if row]


@given(st.integers(0, 10**6), st.integers(8, 40), st.integers(2, 12), st.sampled_from([2, 6, 100]))
def test_random_whole_numbers_are_all_samples(tmp_path_factory, seed, rows, columns, most):
    values = np.random.default_rng(seed).integers(most, size=(rows, columns))
    names = ["".join(chr(97 + int(digit)) for digit in str(100 + row)) for row in range(rows)]
    pd.DataFrame(values, names).add_prefix("q").to_csv(path := tmp_path_factory.mktemp("table") / "t.csv")
    assert_array_equal(read_table(path).values, values)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,a,b\nv,<0.1,<0.1\n" + BODY, "row 2, column 2.*'<0.1'"),
        ("name,a,b\nv,n.d.,n.d.\n" + BODY, "row 2, column 2.*'n.d.'"),
        ("Stadt;Leute;km2\nA;12.345;891\nB;3.500;755\nC;987;310", "12.345.*--decimal"),
        ("town\tpeople\nA\t12.345\nB\t987", "12.345.*--decimal"),
        ("400,450\n1,2\n4,5\n2,9", "--header if they are, or --no-header"),
        ('a,b\n1,2\n"3,4\n5,6', "line 3: a quote"),
        ("name,a,b\n" + BODY + "v,NA,3", "row 6, column 2.*--missing"),
    ],
)
def test_real_doubt_is_refused(read, text, words):
    with pytest.raises(DataError, match=words):
        read(text)


def test_missing_values_as_pandas_treats_them(read):
    text = "name,a,b\n" + BODY + "v,NA,3\nu,7,"
    frame = pd.read_csv(io.StringIO(text), index_col=0)
    for missing, expected in (("drop", frame.dropna()), ("mean", frame.fillna(frame.mean()))):
        with pytest.warns(EigenfacesWarning, match="missing value"):
            table = read(text, missing=missing)
        assert (table.values.tolist(), table.labels["name"]) == (expected.to_numpy().tolist(), list(expected.index))
    with pytest.raises(DataError, match="'4o' is not a number"):
        read(text + "\nt,4o,1", missing="drop")


def test_formulas_without_values_and_hidden_sheets(tmp_path):
    workbook = Workbook()
    for sheet, rows in ((workbook.active, [[9, 9]] * 3), (shown := workbook.create_sheet(), VALUES)):
        for row in rows:
            sheet.append(row)
    workbook.worksheets[0].sheet_state, workbook.active = "hidden", 1
    workbook.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").values.tolist() == VALUES
    shown["C2"] = "=A2+B2"
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="cell C2: the formula has no stored value"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    "form", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}, {"sep": "\t", "lineterminator": "\r\n"}]
)
def test_a_large_table_is_read_as_a_small_one_is(read, form):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12_000, 3)), columns=list("abc"))
    frame.insert(0, "who", [f"Zoë{n % 7:03}" for n in range(len(frame))])
    text = frame.to_csv(index=False, **form)
    table = read("Title\n\n" + text + "\n")
    assert_array_equal(table.values, frame.iloc[:, 1:])
    assert table.labels == {"who": list(frame["who"])}
    lines, separator = text.splitlines(), form.get("sep", ",")
    for last, words in (("oops", r"row 9001, column 4 \(c\): 'oops'"), ('"1', "line 9001: a quote")):
        spoilt = [*lines[:9000], lines[9000].rpartition(separator)[0] + separator + last, *lines[9001:]]
        with pytest.raises(DataError, match=words):
            read("\n".join(spoilt))
    assert_array_equal(read("\n".join([*lines[:9000], "", *lines[9000:]])).values, table.values)
