import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest

from eigenfaces import FaceModel, sample_faces
from eigenfaces.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "datasets/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL))


def rough(line):
    """Without the spacing, and without the last digits of a distance, which differ between machines."""
    return re.sub(r"(\.\d\d)\d+", r"\1", " ".join(line.split()))


@pytest.mark.parametrize("name", main.commands)
def test_the_manual_has_every_option_and_no_others(name):
    sections = dict(section.split("\n", 1) for section in text("docs/commands.md").split("\n## ")[1:])
    options = [param for param in main.commands[name].params if isinstance(param, click.Option)]
    real = {flag for option in options for flag in option.opts + option.secondary_opts}
    own, shared = (
        set(re.findall(r"(?<=[ `\[])--?[a-z0-9][\w-]*", sections[key])) for key in (name, "For every command")
    )
    assert all(set(option.opts) & (own | shared) for option in options)
    assert own - {"-k"} <= real


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md", "docs/teaching.md"])
@pytest.mark.slow
def test_console_examples_print_what_they_show(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = blocks(page, "console").split("$ ")[1:]
    assert examples
    for example in examples:
        command, *shown = example.splitlines()
        printed = cli(*shlex.split(command, comments=True)[1:]).stdout.splitlines()
        assert set(map(rough, shown)) <= set(map(rough, printed))


@pytest.mark.parametrize(("page", "count"), [("README.md", 4), ("docs/experiments.md", 2)])
def test_the_orl_commands(page, count, data, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = [shlex.split(line, comments=True)[1:] for line in blocks(page, "sh").splitlines() if " orl" in line]
    assert len(commands) == count
    for words in commands:
        cli(*(data / word if (data / word).exists() else word for word in words))


@pytest.mark.slow
def test_the_python_page_runs(tmp_path):
    subprocess.run([sys.executable, "-W", "error", "-c", blocks("docs/python.md", "python")], cwd=tmp_path, check=True)
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("script", sorted((ROOT / "scripts/examples").glob("*.py")), ids=lambda script: script.stem)
@pytest.mark.slow
def test_examples_run_and_are_shown(script, tmp_path):
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    assert (tmp_path / f"{script.stem}.png").exists()
    assert f"(images/{script.stem}.png)" in text("docs/examples.md")


def test_the_format_page_lists_the_members(tmp_path):
    FaceModel.train(sample_faces(20, 2, size=(16, 16))).save(tmp_path / "model.npz")
    table = text("docs/model-format.md").split("| member |")[1].split("\n\n")[0]
    listed = {name for line in table.splitlines()[2:] for name in re.findall(r"`(\w+)`", line.split("|")[1])}
    with np.load(tmp_path / "model.npz", allow_pickle=False) as members:
        assert set(members) == listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in text(target).lower()


def test_the_ten_points_file(cli):
    assert "1.28402771" in cli("pca", ROOT / "datasets/ten-points.csv").stdout
