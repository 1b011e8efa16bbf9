import csv
import errno

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenfaces.errors import OutputError
from eigenfaces.storage.delimited import csv_line
from eigenfaces.storage.files import replacing
from eigenfaces.storage.outputs import CSV, claim


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), OutputError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, seen):
    (tmp_path / "a").write_text("old")
    with pytest.raises(seen), replacing(tmp_path / "a") as file:
        file.write(b"half")
        raise failure
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_an_input_is_recognised_under_another_name(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "b").hardlink_to(tmp_path / "a")
    with pytest.raises(OutputError, match="is an input"):
        claim([(tmp_path / "b", CSV)], [tmp_path / "a"])


@pytest.mark.parametrize("text", ["=SUM(A1)", "+cmd", "-2+3", "@x", "\t=1", " =1"])
def test_formulas_stay_text(text):
    assert next(csv.reader([csv_line([text, -1.5, "-7"])])) == [f"'{text}", "-1.5", "-7"]


@given(st.lists(st.text(st.characters(exclude_characters="\0")).map("a{}".format), min_size=1))
def test_other_text_survives_csv(cells):
    assert next(csv.reader([csv_line(cells)])) == cells
