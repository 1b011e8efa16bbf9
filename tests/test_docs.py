import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest
from PIL import Image

from eigenfaces import FaceModel, load_faces, sample_faces
from eigenfaces.cli import main
from tests.tags.making import mwg, packet, region

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "datasets/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL))


def anchors(page):
    """The link targets that GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.*)", text(page).lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def rough(line):
    """The line without what differs between machines: spacing, slashes, exact boxes and the last decimals."""
    line = re.sub(r"(?<=  )\d+ \d+ \d+ \d+(?=  )", "BOX", line.replace("\\", "/"))
    return re.sub(r"(\.\d\d)\d+", r"\1", " ".join(line.split()))


@pytest.mark.parametrize("name", main.commands)
def test_the_manual_has_every_option_and_no_others(name):
    prose = re.sub(r"```.*?```", "", text("docs/commands.md"), flags=re.DOTALL)
    sections = dict(section.split("\n", 1) for section in prose.split("\n## ")[1:])
    options = [param for param in main.commands[name].params if isinstance(param, click.Option)]
    real = {flag for option in options for flag in option.opts + option.secondary_opts}
    own, shared = (
        set(re.findall(r"(?<=[ `\[])--?[a-z0-9][\w-]*", sections[key])) for key in (name, "For every command")
    )
    assert all(set(option.opts) & (own | shared) for option in options)
    assert own - {"-k"} <= real


def unrun_examples():
    """The commands in the manual's `sh` blocks and in the help, which no other test runs."""
    texts = [blocks(page, "sh") for page in PAGES] + [command.help for command in main.commands.values()]
    return sorted(set(re.findall(r"^ *eigenfaces ((?:\S+ )*\S+)(?:  +#.*)?$", "\n".join(texts), re.MULTILINE)))


@pytest.mark.parametrize("example", unrun_examples())
def test_examples_that_are_not_run_can_be_parsed(example):
    name, *words = shlex.split(example)
    main.commands[name].make_context(name, words)


@pytest.fixture
def own_photographs(data):
    """Put the photographs that the manual asks its reader for into the current folder."""
    people = {"Ann": "s01", "Bob": "s02", "Cy": "s03"}
    holiday = [(name, f"{people[name]}/0{number}.jpg") for number in (1, 2) for name in people]
    copies = {f"holiday/IMG_{index}.jpg": source for index, (_, source) in enumerate(holiday, 1)}
    copies |= {f"family/{name}/{Path(source).name}": source for name, source in holiday}
    copies |= {"new-photos/beach.jpg": "s01/09.jpg", "new-photos/party.jpg": "s04/09.jpg", "new.jpg": "s01/13.jpg"}
    copies |= {f"me/{number}.jpg": f"s01/{number:02}.jpg" for number in range(1, 13)}
    copies |= {f"tagged/IMG_{index}.jpg": source for index, (_, source) in enumerate(holiday[:4], 1)}
    for path, source in copies.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(data / "gt" / source, path)
    for number in (1, 2, 3):
        face = region(holiday[number - 1][0], (220, 130, 200, 200), size=(640, 480))
        Path(f"tagged/IMG_{number}.jpg.xmp").write_bytes(packet(mwg(face, size=(640, 480))))
    save_names({f"holiday/IMG_{index}.jpg": name for index, (name, _) in enumerate(holiday, 1)})


def save_names(names):
    """Write names.csv, as the reader does on the naming page."""
    rows = [f"{path},{name}\n" for path, name in names.items()]
    Path("names.csv").write_text("path,label\n" + "".join(rows), encoding="utf-8")


def follow(page, cli, request):
    """Run the page's console examples in order. Yield each command, the lines shown for it, and the lines printed."""
    for example in re.split(r"^\$ ", blocks(page, "console"), flags=re.MULTILINE)[1:]:
        command, *shown = example.splitlines()
        words = shlex.split(command)[1:]
        if {"family", "holiday", "me"} & set(words):
            request.getfixturevalue("own_photographs")
        if words[0] == "enroll" and "--create" not in words:
            save_names({"new-photos/beach.jpg": "Ann", "new-photos/party.jpg": "Dee"})
        yield command, shown, cli(*words).output.splitlines()


@pytest.fixture
def reader_folder(tmp_path, monkeypatch):
    """An empty current folder, apart from the files that the manual tells its reader to use."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "datasets", "datasets")
    Path("mine.py").write_text(blocks("docs/experiments.md", "python"), encoding="utf-8")
    yield tmp_path
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
@pytest.mark.slow
def test_console_examples_print_what_they_show(page, cli, reader_folder, request):
    followed = 0
    for command, shown, printed in follow(page, cli, request):
        assert set(map(rough, shown)) - {"..."} <= set(map(rough, printed)), command
        followed += 1
    assert followed == text(page).count("$ eigenfaces") > 0


@pytest.mark.slow
def test_the_python_in_the_readme(reader_folder, own_photographs):
    *steps, question = blocks("README.md", "python").splitlines()
    exec("\n".join(steps), names := {})
    assert eval(question, names) == "Ann"


@pytest.mark.parametrize("row", range(5))
def test_the_reference_results(row, data, cli):
    options, shown = re.findall(r"^\| `(--split .*)` \| (.*) of \d+", text("docs/benchmarks.md"), re.MULTILINE)[row]
    results = cli("evaluate", data / "orl", *options.split(), "--format", "json").data
    assert [result["correct"] for result in results] == [int(count) for count in re.findall(r"\d+", shown)]


def test_the_folder_layouts_are_read_as_shown(sample, tmp_path):
    rows = text("docs/input-formats.md").split("| Paths |")[1].split("\n\n")[0].splitlines()[2:]
    assert rows
    for number, row in enumerate(rows):
        _, paths, people, *_ = row.split("|")
        folder = tmp_path / str(number) / "faces"
        for path, image in zip(re.findall(r"`(.*?)`", paths), sample.images, strict=False):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / path, "PNG")
        assert {label or "none" for label in load_faces(folder).labels} == set(people.strip().split(", ")), row


def test_the_readme_is_short():
    assert len(text("README.md").split()) <= 800


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_table_cells_are_short(page):
    cells = [cell for line in text(page).splitlines() if line.startswith("|") for cell in line.split("|")]
    assert [cell for cell in cells if len(cell.split()) > 40] == []


def test_every_page_is_in_the_contents():
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in text("README.md")] == []


def test_every_picture_is_shown():
    shown = {name for page in PAGES for name in re.findall(r"!\[.*\]\((?:docs/)?images/(.+)\)", text(page))}
    assert shown == {path.name for path in (ROOT / "docs/images").iterdir()}


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "examples.md"], ids=lambda page: page.name)
def test_pictures_of_real_faces_have_their_credit(page):
    captions = re.findall(r"^!\[.*\n\n(.*)", text(page), re.MULTILINE)
    assert len(captions) == text(page).count("![")
    assert all("AT&T Laboratories Cambridge" in caption for caption in captions)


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
    table = text("docs/model-format.md").split("| Member |")[1].split("\n\n")[0]
    listed = {name for line in table.splitlines()[2:] for name in re.findall(r"`(\w+)`", line.split("|")[1])}
    with np.load(tmp_path / "model.npz", allow_pickle=False) as members:
        assert set(members) == listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_ten_points_file(cli):
    assert "1.28402771" in cli("pca", ROOT / "datasets/ten-points.csv").stdout
