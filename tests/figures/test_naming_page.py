"""The page for naming, in a real browser."""

import csv
import os
import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from eigenfaces import FaceModel, group, load_faces, shell
from eigenfaces.albums import naming
from eigenfaces.albums.grouping import Grouped
from eigenfaces.albums.naming import save_page
from eigenfaces.errors import EigenfacesWarning, OptionError
from eigenfaces.sources.entries import Entry
from eigenfaces.sources.opening import lenient_pillow


@pytest.fixture
def rows(workspace):
    """Groups 1 and 2 are alike, and 3 is not. Of the two loose faces, the first is like group 3."""
    groups = [1, 1, 1, 2, 2, 3, 3, None, None]
    kinds = {1: [1, 0, 0, 0], 2: [0.6, 0.8, 0, 0], 3: [0, 0, 1, 0]}
    signatures = [*(kinds[number] for number in groups[:7]), [0, -0.9, 0.4, 0], [0, 0, 0, 1]]
    return [
        Grouped(str(path), group=number, signature=np.float32(signature))
        for path, number, signature in zip(sorted(Path("faces").glob("*/*")), groups, signatures, strict=False)
    ]


@pytest.fixture
def page(rows, visit):
    return visit(save_page(rows, Path("album.html").absolute()))


def piles(page):
    """The name or the title of each pile, with its faces."""
    return page.locator("section").evaluate_all(
        """(all) => all.map((each) => {
            const [title, ...faces] = each.querySelectorAll("input");
            return [title.value || title.placeholder.split(":")[0], faces.map(({ face }) => face)];
        })"""
    )


def name(page, place, text):
    page.get_by_label("Name", exact=True).nth(place).fill(text)
    page.keyboard.press("Enter")


def saved(page, path="names.csv"):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    assert download.value.suggested_filename == "names.csv"
    download.value.save_as(path)
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def shown_command(words_of):
    """The words after `eigenfaces` in a page's command, as a real shell reads them."""
    return lambda page, *program: words_of(page.inner_text("#command"), *program)


def allowed(name):
    """A file name without the characters that this system forbids."""
    return re.sub('[<>"?]', "", name) if os.name == "nt" else name


def test_from_an_unnamed_album_to_a_model_in_15_actions(data, tmp_path, monkeypatch, cli, visit, shown_command):
    monkeypatch.chdir(tmp_path)
    training, test = (load_faces(data / f"unposed-{half}.csv") for half in ("train", "test"))
    album, who = tmp_path / allowed('Ann\'s "best" $photos'), {}
    album.mkdir()
    for number, index in enumerate(np.random.default_rng(0).permutation(len(training))):
        who[str(shutil.copy(training.paths[index], album / f"IMG_{number}.jpg"))] = training.labels[index]
    cli("group", album.name, "--page", "it's an album.html")
    page, actions = visit(tmp_path / "it's an album.html"), 1
    page.get_by_label("Name", exact=True).first.click()
    while (focused := page.locator("section:has(.heading input:focus)")).count():
        page.keyboard.type(who[focused.locator("img").first.get_attribute("title")] + "\n")
        actions += 1
    while page.is_visible("#question"):
        left, right = (who[side.locator("img").first.get_attribute("title")] for side in page.locator("figure").all())
        page.click("#yes" if left == right else "#no")
        actions += 1
    names = saved(page, "Downloads/names.csv")
    assert actions + 2 <= 15  # with saving, and running the command
    assert len(names) >= 0.95 * len(training) and all(row["label"] == who[row["path"]] for row in names)
    monkeypatch.chdir("Downloads")
    cli(*shown_command(page))
    answers = FaceModel.load(tmp_path / "it's an album.npz").identify(test.paths)
    assert np.mean([answer.name == label for answer, label in zip(answers, test.labels, strict=True)]) >= 0.95


def test_the_same_name_merges_and_undo_parts_again(page):
    first = piles(page)
    assert first == [["Group 1", [0, 1, 2]], ["Group 2", [3, 4]], ["Group 3", [5, 6]], ["In no group", [7, 8]]]
    assert page.is_disabled("#undo")
    name(page, 0, "Zoë  Li")
    name(page, 2, " Zoe\u0308 Li")
    assert piles(page)[0] == ["Zoë Li", [0, 1, 2, 5, 6]] and page.inner_text("#status") == "5 of 9 named"
    name(page, 0, "")
    assert piles(page)[0] == ["Group 3", [0, 1, 2, 5, 6]]
    for _ in range(3):
        page.click("#undo")
    assert piles(page) == first and page.is_disabled("#undo")


def test_a_name_counts_without_enter_and_the_command_is_ready_to_copy(page):
    fields = page.get_by_label("Name", exact=True)
    fields.nth(0).fill("Ann")
    fields.nth(2).fill("Ann")
    page.keyboard.press("Tab")
    fields.nth(1).fill("Bob")
    assert Counter(row["label"] for row in saved(page)) == {"Ann": 5, "Bob": 2}
    assert page.evaluate("String(getSelection())").strip() == page.inner_text("#command")


def test_an_unknown_ready_crop_is_offered_its_person(orl, orl_model, tmp_path, visit):
    answers = orl_model.identify(orl[1].paths[::25], threshold=1e-6)
    page, guesses = visit(save_page(answers, tmp_path / "page.html", model=orl_model)), []
    while page.is_visible("#question"):
        guesses.append(Path(page.locator("figure img").first.get_attribute("title")).parent.name)
        assert page.inner_text("#asking") == f"Is the person on the left {guesses[-1]}?"
        page.click("#yes")
    assert len(guesses) == 8


def test_questions_come_likeliest_first_and_hopeless_ones_never(page, rows):
    def sides():
        paths = [str(Path(row.path).absolute()) for row in rows]
        figures = page.locator("figure").all()
        return [[paths.index(img.get_attribute("title")) for img in each.locator("img").all()] for each in figures]

    name(page, 0, "Ann")
    assert sides() == [[3, 4], [0, 1, 2]] and page.inner_text("#asking") == "Is the person on the left Ann?"
    page.click("#no")
    assert sides() == [[7], [5, 6]]
    page.keyboard.press("y")
    assert piles(page)[1:] == [["Group 2", [3, 4]], ["Group 3", [5, 6, 7]], ["In no group", [8]]]
    assert page.is_hidden("#question")
    page.keyboard.press("y")
    for key in ("Control+z", "Control+z", "y"):
        page.keyboard.press(key)
    assert piles(page)[0] == ["Ann", [0, 1, 2, 3, 4]]


def test_selecting_moving_and_leaving_out(page, rows):
    name(page, 0, "Ann")
    page.get_by_role("checkbox").nth(1).check()
    page.get_by_role("checkbox").nth(8).check()
    page.fill("#destination", "Bob")
    page.get_by_role("button", name="Move").click()
    page.get_by_role("button", name="Select all").nth(1).click()
    page.click("#leave-out")
    assert dict(piles(page)) == {
        "Ann": [0, 2],
        "Bob": [1, 8],
        "Group 3": [5, 6],
        "In no group": [7],
        "Left out": [3, 4],
    }
    expected = [
        (str(Path(rows[at].path).absolute()), "", who) for at, who in {0: "Ann", 1: "Bob", 2: "Ann", 8: "Bob"}.items()
    ]
    assert [tuple(row.values()) for row in saved(page)] == expected


def test_the_keyboard_is_enough(page):
    while not page.locator(".heading input:focus").count():
        page.keyboard.press("Tab")
    page.keyboard.type("Mary\nAmy\n")  # with letters that are keys of the page too
    for key in ["Tab", "Tab", "ArrowLeft", "Enter"]:
        page.keyboard.press(key)
    assert Path(page.inner_text("#caption")).match("synthetic-02/1.png")
    for key in ["Escape", "Space", "m", *"Mary", "Enter", "ArrowDown", "Space", "Delete"]:
        page.keyboard.press(key)
    assert dict(piles(page)) == {
        "Mary": [0, 1, 2, 4],
        "Amy": [3],
        "Group 3": [5, 6],
        "In no group": [8],
        "Left out": [7],
    }
    assert Counter(row["label"] for row in saved(page)) == {"Mary": 4, "Amy": 1}


def test_work_survives_a_reload_and_stays_with_its_album(page, rows, visit):
    name(page, 2, "Ann")
    page.click("#no")
    before = piles(page)
    page.reload()
    assert piles(page) == before and page.inner_text("#asking") == "Is the person on the left Ann?"
    visit(save_page(rows[::-1], Path("album.html").absolute()))
    assert page.inner_text("#status") == "0 of 9 named"


def test_a_browser_without_storage_says_so(page):
    assert page.is_hidden("#forgetful")
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new DOMException(); } })")
    page.reload()
    name(page, 0, "Ann")
    assert page.is_visible("#forgetful") and len(saved(page)) == 3


@pytest.mark.parametrize(
    "names",
    [
        ["</script><img src=x onerror=alert(1)>", '=HYPERLINK("x"), Jr', "__proto__"],
        ["-5", "@李 'O\\", "loose"],
        ["Li; Ann", "Li; Bob", "Li|Cy"],
    ],
)
def test_names_and_paths_stay_text(rows, visit, cli, shown_command, names):
    odd = shutil.copy(rows[0].path, allowed('<b>#1, 100% "é?".png'))
    rows = [replace(row, name=names[0]) if row.group == 1 else row for row in [replace(rows[0], path=odd), *rows[1:]]]
    page = visit(save_page(rows, Path("album.html").absolute()))
    name(page, 1, names[1])
    name(page, 2, names[2])
    assert [title for title, _ in piles(page)[:3]] == names
    page.locator(".face img").first.click()
    page.locator("#photograph img").evaluate("(image) => image.decode()")
    page.keyboard.press("Escape")
    assert not any(row["label"][0] in "=@" for row in saved(page, "it's here/names (1).csv"))
    page.fill("#saved-as", "it's here/names (1).csv")
    cli(*shown_command(page))
    model = FaceModel.load("album.npz")
    assert Counter(model.faces.labels) == dict(zip(names, [3, 2, 2], strict=True))
    assert str(Path(odd).absolute()) in model.paths


@pytest.mark.posix("it is the program that expands ~ on Windows, and not the shell")
def test_the_saved_file_may_be_given_as_a_shell_would_take_it(page, shown_command):
    for typed, meant in [("~/my files/names.csv", f"{Path.home()}/my files/names.csv"), ('"/a b/n.csv"', "/a b/n.csv")]:
        page.fill("#saved-as", typed)
        assert shown_command(page)[1] == meant


@pytest.mark.parametrize("program", [pytest.param("sh", marks=pytest.mark.posix("Windows has no sh")), "powershell"])
def test_the_command_is_quoted_for_the_users_shell(rows, visit, shown_command, monkeypatch, program):
    monkeypatch.setattr(shell, "ON_WINDOWS", program == "powershell")
    model = Path("Ann's “best” `$HOME` (1); 50%.npz").absolute()
    page = visit(save_page(rows, model.with_suffix(".html")))
    names = r"C:\Users\O’Neil & Co\$(exit 1)\names (1).csv"
    page.fill("#saved-as", f'"{names}"')  # as "Copy as path" gives it
    assert shown_command(page, program) == ["train", names, "-o", str(model)]
    assert page.inner_text("#command") == f"eigenfaces train {shell.quoted(names)} -o {shell.quoted(model)}"
    page.fill("#saved-as", "-names.csv")
    assert shown_command(page, program)[1] == "./-names.csv"


def test_only_matches_and_accepted_guesses_are_enrolled(data, tmp_path, monkeypatch, cli, visit, shown_command):
    monkeypatch.chdir(tmp_path)
    pictures = {who: sorted((data / "unposed" / who).iterdir()) for who in ("p01", "p02", "p03")}
    model = FaceModel.train(pictures["p01"][:5] + pictures["p02"][:5], labels=["Ann"] * 5 + ["Bob"] * 5)
    model.save("our model.npz")
    answers = model.identify(pictures["p01"][5:8], top=2)
    answers += model.identify([pictures["p02"][5], *pictures["p03"][:3]], top=2, threshold=0.001)
    page = visit(save_page(answers, tmp_path / "page.html", model=model, model_path="our model.npz"))
    assert {title: len(faces) for title, faces in piles(page)} == {"Group 1": 3, "Ann": 3, "In no group": 1}
    assert page.inner_text("#asking") == "Is the person on the left Bob?"
    assert page.locator("figure img").last.evaluate("(image) => image.decode().then(() => image.alt)") == "Bob"
    assert Counter(row["label"] for row in saved(page)) == {"Ann": 3}
    page.click("#yes")
    name(page, 0, "Cy")
    saved(page)
    cli(*shown_command(page))
    assert Counter(FaceModel.load("our model.npz").faces.labels) == {"Ann": 8, "Bob": 6, "Cy": 3}


def colour_in(page, selector):
    """The colour that the screen shows in the middle of an element."""
    page.locator(selector).screenshot(path="shot.png")
    with Image.open("shot.png") as shot:
        return shot.convert("RGB").getpixel((shot.width // 2, shot.height // 2))


@pytest.mark.parametrize(
    ("file", "orientation", "is_linked"),
    [
        ("a.jpg", 1, True),
        ("a.jpg", 6, True),
        ("a.jpg", 7, True),
        ("a.png", 1, True),
        ("a.png", 8, False),
        ("a.webp", 3, False),
        ("a.ppm", 1, False),
        ("a.tif", 1, False),
        ("a.heic", 1, False),
    ],
)
def test_a_click_shows_the_photograph_with_the_face_marked(workspace, visit, file, orientation, is_linked):
    import pillow_heif

    pillow_heif.register_heif_opener()
    upright = Image.new("RGB", (1200, 900), "blue")
    upright.paste("red", (800, 100, 920, 220))
    upright.getexif()[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)  # the opposite turn
    exif = Image.Exif()
    exif[0x0112] = orientation
    with lenient_pillow():
        ImageOps.exif_transpose(upright).save(file, exif=exif)
    page = visit(save_page([Grouped(file, (800, 100, 120, 120), signature=np.ones(4))], workspace / "page.html"))
    assert np.allclose(colour_in(page, ".face img"), (255, 0, 0), atol=30)
    page.click(".face img")
    source = page.locator("#photograph img").evaluate("(image) => image.decode().then(() => image.src)")
    assert source.startswith("file:") == is_linked
    assert np.allclose(colour_in(page, "#photograph div"), (255, 0, 0), atol=30)


def test_a_photograph_that_has_gone(rows, browser):
    with browser.new_page() as page:
        page.goto(save_page(rows, Path("album.html").absolute()).as_uri())
        Path(rows[0].path).unlink()
        page.locator(".face img").first.click()
        page.get_by_text("The photograph has been moved or deleted.").wait_for()


def test_the_page_of_an_archive_names_the_copies(data, tmp_path, monkeypatch, cli, visit, shown_command):
    monkeypatch.chdir(tmp_path)
    Path("card").mkdir()
    for person, number in np.ndindex(2, 3):
        shutil.copy(data / f"gt/s0{person + 1}/0{number + 1}.jpg", f"card/{person}{number}.jpg")
    shutil.copy("card/00.jpg", "card/again.jpg")
    pair = [np.asarray(Image.open(data / f"gt/s0{person}/07.jpg"))[:, 170:470] for person in (1, 2)]
    Image.fromarray(np.hstack(pair)).save("card/both.jpg")
    shutil.make_archive("card", "zip", "card")
    assert "group -o" in cli("group", "card.zip", "--page", "page.html", status=2).stderr
    cli("group", "card.zip", "-o", "out")
    page = visit(tmp_path / "out/groups.html")
    name(page, 0, "Ann")
    name(page, 1, "Bob")
    assert all(Path(row["path"]).is_relative_to(tmp_path / "out") for row in saved(page))
    assert "Read 9 pictures of 2 people" in cli(*shown_command(page)).stdout
    assert {each.name for each in FaceModel.load("out/groups.npz").identify("card/both.jpg", all_faces=True)} == {
        "Ann",
        "Bob",
    }
    assert "Read 9 pictures of 2 people" in cli("train", "out", "-o", "folders.npz").stdout
    cli("group", "card.zip", "-o", "out")


def test_what_is_refused_before_any_work(workspace, cli, sample):
    Path("mine.html").write_text("mine")
    assert "--force" in cli("group", "faces", "--page", "mine.html", status=1).stderr
    assert ".html" in cli("group", "faces", "--page", "page.jpg", status=2).stderr
    assert "Nothing was written" in cli("group", "faces", "typo", "--page", "page.html", status=1).stderr
    with pytest.raises(OptionError, match="not a separate picture file"):
        save_page(group(sample.images[:4]), "page.html")
    assert Path("mine.html").read_text() == "mine" and not list(Path().glob("page.*"))
    cli("group", "faces", "--page", "mine.html", "--force", "--model", "model.npz")
    assert '"enrols": true' in Path("mine.html").read_text(encoding="utf-8")


def test_a_page_that_is_full_says_so(rows, visit, monkeypatch):
    monkeypatch.setattr(naming, "_MOST_FACES", 5)
    with pytest.warns(EigenfacesWarning, match="leaves out 4"):
        page = visit(save_page(rows, Path("album.html").absolute()))
    assert "no room for 4 more" in page.inner_text("h1") and len(piles(page)) == 2


def test_identify_writes_the_page_on_every_run(workspace, cli, visit):
    command = "identify", "model.npz", "faces/synthetic-02", "--page", "new.html", "-o", "answers.csv"
    assert "Open new.html" in cli(*command).stderr
    page = visit(workspace / "new.html")
    assert page.inner_text("#command") == f"eigenfaces enroll {shell.quoted(workspace / 'model.npz')} names.csv"
    first = Path("new.html").read_bytes()
    assert "Open new.html" in cli(*command).stderr and Path("new.html").read_bytes() == first
    shutil.make_archive("faces", "zip", "faces")
    refusal = cli("identify", "model.npz", "faces.zip", "--page", "new.html", status=2)
    assert "not a separate picture file" in refusal.stderr


def test_a_name_goes_to_the_face_in_its_box(rows, visit):
    path = rows[0].path
    two = [replace(rows[0], box=(0, 0, 16, 16)), replace(rows[5], path=path, box=(20, 20, 16, 16))]
    names = [Entry(path, "Bob", path, box=(16, 14, 22, 28)), Entry(path, "Nobody", path, box=(0, 38, 8, 8))]
    page = visit(save_page(two, Path("album.html").absolute(), names=names))
    assert piles(page) == [["Group 1", [0]], ["Bob", [1]]]
