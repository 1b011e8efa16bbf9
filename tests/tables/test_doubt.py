"""A table gets the right reading or a question, whatever its size."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from eigenfaces import read_table
from eigenfaces.errors import DataError, EigenfacesWarning, OptionError
from eigenfaces.tables.numbers import _FEWEST_CELLS, parse_number, parse_records

SHOPS = "shop,in,out,share N,120,80,33.3% S,200,150,25.0% E,90,70,22.2% W,310,200,35.5%"
DESIGN = "run,temp,press,time ll,100,10,20 hl,200,10,40 lh,100,30,40 hh,200,30,20 centre,150,20,30"
GIANT = "China,1412,9597 Austria,9,84 Belgium,12,31 Denmark,6,43 Estonia,1,45"


@pytest.fixture
def read(tmp_path):
    def from_rows(text, name="table.csv", **options):
        (tmp_path / name).write_text("\n".join(text.split()), encoding="utf-8")
        return read_table(tmp_path / name, **options)

    return from_rows


@pytest.mark.parametrize(
    "last", ["Total,720,500,30.6%", "Yhteensä,720,500,30.6%", ",720,500,", "Total,720,,", "Mean,180,125,30.6%"]
)
def test_a_closing_row_may_hold_a_ratio(read, last):
    with pytest.warns(EigenfacesWarning, match="row 6.*--rows all"):
        assert read(f"{SHOPS} {last}").labels == {"shop": list("NSEW")}


@pytest.mark.parametrize(
    ("rows", "shape"),
    [
        (DESIGN, (5, 3)),
        ("age,height,weight 5,110,18 6,116,21 7,121,22 8,128,26", (4, 3)),
        ("film,a,b Alien,1,5 Brazil,4,2 1917,7,3 Dune,2,2", (4, 2)),
        ("a,b,rating 1,5,good 5,1,average 9,8,good 6,5,average", (4, 2)),
        ("a,b,age 1,5,<18 5,1,18-65 9,8,>65", (3, 2)),
    ],
)
def test_true_samples_and_columns_stay(read, rows, shape):
    assert read(rows).values.shape == shape


@pytest.mark.parametrize(
    ("rows", "words", "answer", "shape"),
    [
        (GIANT, "--no-header", {"header": False}, (5, 2)),
        (f"{SHOPS} Keskiarvo,180,125,29.0%", "row 6.*--rows 1-4", {"rows": "1-4"}, (4, 3)),
        (f"{SHOPS} Kaikki,720,125,30.6%", "row 6.*--rows 1-4", {"rows": [1, "2-4"]}, (4, 3)),
        (f"{SHOPS} Total,15,17,30%", "row 6.*--rows all", {"rows": "all"}, (5, 3)),
        ("k,a,b World,12,20 x,1,2 y,4,5 z,2,9 w,5,4", "row 2.*--rows 2-5", {"rows": "2-"}, (4, 2)),
        ("k,a,b x,1,2 y,4,5 Subtotal,5,7 z,2,9 w,5,4", "row 4.*--rows", {"rows": "1,2,4-5"}, (4, 2)),
        ("name,a,b Ann,absent,ill Bob,1,5 Cy,4,2 Dee,7,3", "row 2, column 2.*'absent'", {"rows": "2-"}, (3, 2)),
        ("k,a,b,c A,<0.1,5,1 B,<0.1,2,4 C,0.4,3,2 D,<0.1,8,3", "'<0.1'", {"columns": ["b", "c"]}, (4, 2)),
        ("k,a,b,c A,<0.1,5,1 B,<0.2,2,4 C,<0.1,3,2", "'<0.1'", {"columns": ["3-"]}, (3, 2)),
        ("k,a,b,c A,ND,5,1 B,ND,2,4 C,0.4,3,2 D,ND,8,3", "'ND'", {"label_column": "a"}, (4, 2)),
        ("k,a,b x,1,2 y,4,5 z,2,9 w,5,4 Min,1,2 Max,5,9 Mean,3,5", "--rows", {"rows": "1-4"}, (4, 2)),
        ("city,1,2,3,4 A,5,1,7,3 B,2,8,4,4 C,9,3,3,1", "--header", {"header": True}, (3, 4)),
        ("dose,a,b 1,1,2 2,4,5 3,2,9 4,5,4", "--label-column 1.*--columns", {"columns": ["1-3"]}, (4, 3)),
        ("year,a,b 2001,1,2 2002,4,5 2003,2,9 2004,5,4", "--label-column 1", {"label_column": 1}, (4, 2)),
    ],
)
def test_a_question_names_the_option_that_answers_it(read, rows, words, answer, shape):
    with pytest.raises(DataError, match=words):
        read(rows)
    assert read(rows, **answer).values.shape == shape


def test_choosing_rows(read, cli, tmp_path):
    assert read(DESIGN, rows="5,1-2").labels == {"run": ["ll", "hl", "centre"]}
    result = cli("pca", tmp_path / "table.csv", "--rows", "1,3", "--format", "json")
    assert result.data["mean"] == [100, 20, 30]
    for wrong in ("0", "2-9", "4-2", "some", "", "1,,2", []):
        with pytest.raises(OptionError, match="from 1 to 5"):
            read(DESIGN, rows=wrong)
    np.save(tmp_path / "a.npy", values := np.arange(12.0).reshape(4, 3))
    assert_array_equal(read_table(tmp_path / "a.npy", rows=range(2, 4)).values, values[1:3])
    assert_array_equal(read_table(tmp_path / "a.npy", rows="1,3", samples="columns").values, values.T[::2])


@pytest.mark.parametrize("index_name", [None, "plant"])
@pytest.mark.parametrize("level_names", [None, ["season", "size"]])
@pytest.mark.parametrize("index", [list("abcd"), range(4)])
@pytest.mark.parametrize("inner", [["h", "w"], [2020, 2021]])
def test_two_levels_of_columns_as_pandas_saves_them(tmp_path, index_name, level_names, index, inner):
    columns = pd.MultiIndex.from_product([["spring", "autumn"], inner], names=level_names)
    frame = pd.DataFrame([[1, 5, 2, 7], [4, 3, 6, 1], [2, 8, 3, 4], [7, 2, 9, 6]], index, columns)
    frame.rename_axis(index_name).to_csv(tmp_path / "t.csv")
    is_in_doubt = index[0] == 0 and (index_name or level_names)  # A counting column with a heading may be data.
    table = read_table(tmp_path / "t.csv", label_column=1 if is_in_doubt else None)
    assert_array_equal(table.values, frame)
    assert table.columns == [f"{season} {size}" for season, size in columns]


def test_a_column_of_nan_in_an_array_is_no_label(tmp_path):
    np.save(tmp_path / "a.npy", [[1, np.nan], [2, np.nan]])
    with pytest.raises(DataError, match=r"row 1, column 2.*missing"):
        read_table(tmp_path / "a.npy")


def test_a_row_of_units_is_part_of_the_header(read):
    assert read("name,h,w ,cm,kg a,1,2 b,3,1").columns == ["h cm", "w kg"]


def test_text_may_be_called_xls(read, tmp_path):
    assert read("name;x;y a;1;2 b;3;1", "t.xls").values.tolist() == [[1, 2], [3, 1]]
    for start in (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", b"<html>"):
        (tmp_path / "t.xls").write_bytes(start)
        with pytest.raises(DataError, match=r"Save the table as \.xlsx"):
            read_table(tmp_path / "t.xls")


ODD_CELLS = ["1,234", "1.234", "1,5", '"7"', '"1,5"', " 8 ", "+3", "1e3", "1e", "3-4", "1.2.3", "1 234", "12%", "(5)"]
ODD_CELLS += ["", "NA", "-", ".", "inf", "nan", "1e999", "5nan", "4o", "0x10", "1_0", "−3", "٣", "<0.1", '"a\nb"']


@settings(max_examples=40)
@given(
    separator=st.sampled_from([",", ";", "\t", " ", ", "]),
    fraction=st.sampled_from(["", ".5", ",5", ".125"]),
    label=st.sampled_from(["cat", '"cat"', '"a, b"', "Zoë", "2020-01-02", "e"]),
    label_at=st.integers(0, 29),
    odd=st.sampled_from(ODD_CELLS),
)
def test_size_never_changes_a_reading(tmp_path_factory, separator, fraction, label, label_at, odd):
    def line(cells, label):
        return separator.join([*cells[:label_at], label, *cells[label_at:]])

    fraction = fraction.replace(",", ".") if "," in separator else fraction
    numbers = [[f"{n}{fraction}" for n in row] for row in np.random.default_rng(0).integers(900, size=(10, 29))]
    body, late = [line(row, label) for row in numbers], line([*numbers[0][:7], odd, *numbers[0][8:]], label)
    path, readings = tmp_path_factory.mktemp("size") / "t.csv", []
    for copies in (2, _FEWEST_CELLS // 300 + 1):
        lines = [line([f"x{n}" for n in range(29)], "pet"), *body * copies, late, *body]
        path.write_text("\n".join(lines), encoding="utf-8")
        try:
            with warnings.catch_warnings(action="ignore", category=EigenfacesWarning):
                table = read_table(path, missing="drop")
            readings.append((table.columns, table.values[-21:].tolist(), {k: v[-21:] for k, v in table.labels.items()}))
        except DataError as error:
            readings.append(str(error).replace(f"row {10 * copies + 2},", "").replace(f"line {10 * copies + 2}:", ""))
    assert readings[0] == readings[1]


@settings(max_examples=300)
@given(st.text("0123456789eE+-., ", max_size=6) | st.floats().map(repr), st.sampled_from(".,"))
def test_a_cell_has_the_same_value_in_bulk(cell, decimal):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("eigenfaces.tables.numbers._FEWEST_CELLS", 0)
        values = parse_records([f"a;{cell};2", f"b;1;{cell}", "c;3;4"], ";", decimal)
    value = parse_number(cell.strip(), decimal)
    assert_array_equal(values, [[np.nan, value, 2], [np.nan, 1, value], [np.nan, 3, 4]])


def test_an_empty_column_is_not_met_with_advice_to_drop_every_sample(tmp_path):
    np.save(tmp_path / "a.npy", [[1, np.nan, 2], [4, np.nan, 9], [2, np.nan, 3]])
    with pytest.raises(DataError, match="Choose the others with --columns") as raised:
        read_table(tmp_path / "a.npy", missing="drop")
    assert "--missing" not in str(raised.value)
    assert read_table(tmp_path / "a.npy", columns=[1, 3]).values.shape == (3, 2)


def test_rows_and_label_columns_can_be_repeated(tmp_path, cli):
    (tmp_path / "t.csv").write_text("a,b,c,d\n1,5,2,7\n4,2,7,1\n2,9,3,3\n8,1,1,6\n")
    options = "--rows", "1-2", "--rows", "4", "--label-column", "a", "--label-column", "c"
    result = cli("pca", tmp_path / "t.csv", *options, "--format", "json").data
    assert (result["samples"], result["columns"]) == (3, ["b", "d"])
