"""Suggested commands can be pasted into a real shell, and arguments mean the same on Windows as elsewhere."""

import subprocess
import sys
from pathlib import Path

import pytest

from eigenfaces import shell

AWKWARD = [
    *("plain.npz", "007", "1kb", "0x10", "1e3", "./a.b", "-a.b", "Ann Li", "Zoë 李", "a,b", "@home", "#1", "50%"),
    *("Ann's", "Ann’s", "“best”", "„best“", "$HOME", "$(exit 1)", "`n", "a;b", "a & b", "(1)", "{1}", "[1]", "a|b"),
    r"C:\Users\Ann O'Neil\$photos\names (1).csv",
    r"\\server\c$\names.csv",
]


@pytest.mark.parametrize("program", [pytest.param("sh", marks=pytest.mark.posix("Windows has no sh")), "powershell"])
def test_a_quoted_word_reaches_the_program_unchanged(program, words_of, monkeypatch):
    monkeypatch.setattr(shell, "ON_WINDOWS", program == "powershell")
    assert words_of(" ".join(["eigenfaces", *map(shell.quoted, AWKWARD)]), program) == AWKWARD


def test_an_ordinary_windows_path_is_quoted_as_the_command_prompt_needs_it_too(monkeypatch):
    monkeypatch.setattr(shell, "ON_WINDOWS", True)
    assert shell.quoted(r"C:\Ann's photos\a.npz") == '"' + r"C:\Ann's photos\a.npz" + '"'
    assert shell.quoted(Path("model.npz")) == "model.npz"


def test_only_the_home_folder_and_wildcards_are_expanded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a 1.jpg", "a [1].jpg", "b.png"):
        Path(name).touch()
    assert list(shell.expanded(["*.jpg", "?.png", "a [1].*"])) == ["a 1.jpg", "a [1].jpg", "b.png", "a [1].jpg"]
    literal = ["a [1].jpg", "[b].png", "$PATH", "%PATH%", "100%%", "*.gif", r"([^/]*)_\d"]
    assert list(shell.expanded(literal)) == literal
    assert [Path(each) for each in shell.expanded(["~/a"])] == [Path.home() / "a"]


def test_brackets_in_an_output_do_not_select_another_file(workspace):
    Path("album 1.npz").write_bytes(earlier := Path("model.npz").read_bytes())
    command = ["train", "faces", "--method", "eigen", "-o", "album [1].npz"]
    subprocess.run([sys.executable, "-m", "eigenfaces", *command], check=True, capture_output=True)
    assert Path("album [1].npz").exists() and Path("album 1.npz").read_bytes() == earlier
