"""The page for naming, in a real browser."""

import csv
import hashlib
import os
import re
import shutil
import time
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
from eigenfaces.detection.geometry import Pose
from eigenfaces.errors import EigenfacesWarning, OptionError
from eigenfaces.images.faces import Face, Origin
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
    return visit(write(rows))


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


def saved(page, folder="."):
    """Save the names in a `folder`, under the name that the page chooses, and return the rows."""
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    name = download.value.suggested_filename
    assert name == file_saved_by(page) and not Path(folder, name).exists()
    download.value.save_as(Path(folder, name))
    with open(Path(folder, name), encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def file_saved_by(page):
    return page.inner_text("#saved-file")


def load(page, path):
    """Load a names file, and return what the page says about it."""
    page.evaluate("say('')")
    page.set_input_files("#names-file", path)
    page.wait_for_selector("#said:not(:empty)")
    return page.inner_text("#said")


def look(page):
    """Wait until the question can be answered."""
    page.wait_for_selector("#yes[aria-disabled=false]")


def tick(page, *faces):
    for face in faces:
        page.evaluate_handle("(face) => checkboxes[face]", face).as_element().check()


def write(rows, path="album.html", **options):
    return save_page(rows, Path(path).absolute(), **options)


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
    names = saved(page, "Downloads")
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
    assert piles(page)[0] == ["Group 4", [0, 1, 2, 5, 6]]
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
    look(page)
    page.keyboard.press("y")
    assert piles(page)[1:] == [["Group 2", [3, 4]], ["Group 3", [5, 6, 7]], ["In no group", [8]]]
    assert page.is_hidden("#question")
    for key in ("y", "Control+z", "Control+z"):
        page.keyboard.press(key)
    look(page)
    page.keyboard.press("y")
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
    said = {0: ("Ann", "", ""), 1: ("Bob", "Ann", ""), 2: ("Ann", "", ""), 3: ("", "", "yes"), 4: ("", "", "yes")}
    files = {at: Path(row.path).absolute() for at, row in enumerate(rows)}
    expected = [
        (str(files[at]), "", *cells, hashlib.sha256(files[at].read_bytes()).hexdigest(), "")
        for at, cells in (said | {8: ("Bob", "", "")}).items()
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
    assert Counter(row["label"] for row in saved(page)) == {"Mary": 4, "Amy": 1, "": 1}


def test_work_and_undo_survive_a_reload_and_stay_with_their_model(page, rows, visit):
    first = piles(page)
    name(page, 2, "Ann")
    page.click("#no")
    before = piles(page)
    page.reload()
    assert piles(page) == before and page.inner_text("#asking") == "Is the person on the left Ann?"
    assert "The last step was this: No. Kept" in page.inner_text("#said")
    visit(write(rows, "other.html"))
    assert page.inner_text("#status") == "0 of 9 named" and page.is_disabled("#undo")
    visit(Path("album.html").absolute())
    page.click("#undo")
    page.click("#undo")
    assert piles(page) == first and page.inner_text("#said") == "Undone: Named 2 faces Ann."


def test_a_browser_without_storage_says_so(page):
    assert page.is_hidden("#storage-unavailable")
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new DOMException(); } })")
    page.reload()
    assert page.is_visible("#storage-unavailable")
    name(page, 0, "Ann")
    assert page.is_visible("#storage-unavailable") and len(saved(page)) == 3


def test_a_full_storage_gives_up_old_undo_steps_and_then_says_so(page):
    page.evaluate("""() => {
        localStorage.setItem("room", "x".repeat(1200));
        for (let size = 2 ** 22; size >= 1; size /= 2) {
            try {
                localStorage.setItem(size, "x".repeat(size));
            } catch {}
        }
    }""")
    name(page, 0, "Ann")
    assert page.is_visible("#storage-full") and len(saved(page)) == 3
    page.evaluate("localStorage.removeItem('room')")
    for number in range(8):
        name(page, 0, f"Ann {number}")
    assert page.is_hidden("#storage-full")
    page.reload()
    page.click("#undo")
    assert piles(page)[0] == ["Ann 6", [0, 1, 2]]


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
    page = visit(write(rows))
    page.get_by_role("button", name=f"Yes, these are all {names[0]}").click()
    name(page, 1, names[1])
    name(page, 2, names[2])
    assert [title for title, _ in piles(page)[:3]] == names
    page.locator(".face img").first.click()
    page.locator("#photograph img").evaluate("(image) => image.decode()")
    page.keyboard.press("Escape")
    assert not any(row["label"][0] in "=@" for row in saved(page, "it's here"))
    Path("it's here", file_saved_by(page)).rename("it's here/names (1).csv")
    page.fill("#saved-as", "it's here/names (1).csv")
    cli(*shown_command(page))
    model = FaceModel.load("album.npz")
    assert Counter(model.faces.labels) == dict(zip(names, [3, 2, 2], strict=True))
    assert str(Path(odd).absolute()) in model.paths
    visit(write(rows, "other.html"))
    load(page, "it's here/names (1).csv")
    assert [title for title, _ in piles(page)[:3]] == names


@pytest.mark.posix("it is the program that expands ~ on Windows, and not the shell")
def test_the_saved_file_may_be_given_as_a_shell_would_take_it(page, shown_command):
    name(page, 0, "Ann")
    saved(page)
    for typed, meant in [("~/my files/names.csv", f"{Path.home()}/my files/names.csv"), ('"/a b/n.csv"', "/a b/n.csv")]:
        page.fill("#saved-as", typed)
        assert shown_command(page)[2] == meant


@pytest.mark.parametrize("program", [pytest.param("sh", marks=pytest.mark.posix("Windows has no sh")), "powershell"])
def test_the_command_is_quoted_for_the_users_shell(rows, visit, shown_command, monkeypatch, program):
    monkeypatch.setattr(shell, "ON_WINDOWS", program == "powershell")
    model = Path("Ann's “best” `$HOME` (1); 50%.npz").absolute()
    page = visit(save_page(rows, model.with_suffix(".html")))
    name(page, 0, "Ann")
    saved(page)
    names = r"C:\Users\O’Neil & Co\$(exit 1)\names (1).csv"
    page.fill("#saved-as", f'"{names}"')  # as "Copy as path" gives it
    assert shown_command(page, program) == ["enroll", str(model), names, "--create"]
    assert page.inner_text("#command") == f"eigenfaces enroll {shell.quoted(model)} {shell.quoted(names)} --create"
    page.fill("#saved-as", "-names.csv")
    assert shown_command(page, program)[2] == "./-names.csv"


def test_only_confirmed_guesses_are_enrolled(data, tmp_path, monkeypatch, cli, visit, shown_command):
    monkeypatch.chdir(tmp_path)
    pictures = {who: sorted((data / "unposed" / who).iterdir()) for who in ("p01", "p02", "p03")}
    model = FaceModel.train(pictures["p01"][:5] + pictures["p02"][:5], labels=["Ann"] * 5 + ["Bob"] * 5)
    model.save("our model.npz")
    answers = model.identify(pictures["p01"][5:8], top=2)
    answers += model.identify([pictures["p02"][5], *pictures["p03"][:3]], top=2, threshold=0.001)
    page = visit(save_page(answers, tmp_path / "page.html", model=model, model_path="our model.npz"))
    assert {title: len(faces) for title, faces in piles(page)} == {"Group 1": 3, "Ann?": 3, "In no group": 1}
    assert page.inner_text("#asking") == "Is the person on the left Bob?"
    assert page.locator("figure img").last.evaluate("(image) => image.decode().then(() => image.alt)") == "Bob"
    page.click("#yes")
    assert [row["label"] for row in saved(page)] == ["Bob"] and page.is_visible("#unconfirmed")
    assert page.inner_text("#status") == "1 of 7 named, 3 to confirm"
    name(page, 0, "Cy")
    page.get_by_role("button", name="Yes, these are all Ann").click()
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
        page.goto(write(rows).as_uri())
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
    assert "Read 9 faces of 2 people" in cli(*shown_command(page)).stdout
    assert {each.name for each in FaceModel.load("out/groups.npz").identify("card/both.jpg", all_faces=True)} == {
        "Ann",
        "Bob",
    }
    assert "Read 9 faces of 2 people" in cli("train", "out", "-o", "folders.npz").stdout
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
    assert '"hasModel": true' in Path("mine.html").read_text(encoding="utf-8")


def test_a_page_that_is_full_says_so(rows, visit, monkeypatch):
    monkeypatch.setattr(naming, "_MOST_FACES", 5)
    with pytest.warns(EigenfacesWarning, match="leaves out 4"):
        page = visit(write(rows))
    assert "no room for 4 more" in page.inner_text("h1") and len(piles(page)) == 2


def test_identify_writes_the_page_on_every_run(workspace, cli, visit):
    command = "identify", "model.npz", "faces/synthetic-02", "--page", "new.html", "-o", "answers.csv"
    assert "Open new.html" in cli(*command).stderr
    page = visit(workspace / "new.html")
    assert page.inner_text("#status") == "4 of 4 named"  # The model was trained on these very pictures.
    saved(page)
    model = shell.quoted(workspace / "model.npz")
    assert page.inner_text("#command") == f"eigenfaces enroll {model} {file_saved_by(page)} --create"
    first = Path("new.html").read_bytes()
    assert "Open new.html" in cli(*command).stderr and Path("new.html").read_bytes() == first
    shutil.make_archive("faces", "zip", "faces")
    refusal = cli("identify", "model.npz", "faces.zip", "--page", "new.html", status=2)
    assert "not a separate picture file" in refusal.stderr


def test_a_name_goes_to_the_face_in_its_box(rows, visit):
    path = rows[0].path
    two = [replace(rows[0], box=(0, 0, 16, 16)), replace(rows[5], path=path, box=(20, 20, 16, 16))]
    names = [Entry(path, "Bob", path, box=(16, 14, 22, 28)), Entry(path, "Nobody", path, box=(0, 38, 8, 8))]
    page = visit(write(two, names=names))
    assert piles(page) == [["Group 1", [0]], ["Bob", [1]]]


# No click or key answers a question that was not seen.


@pytest.fixture
def frozen(rows, visit):
    """A page on which time stands still until `page.clock.run_for` is called. Its first question has been seen."""
    page = visit(write(rows))
    page.clock.install(time=time.time())
    page.clock.pause_at(time.time() + 600)
    page.reload()
    page.clock.run_for(1000)
    return page


def steps(page):
    return page.evaluate("work.steps.map((step) => step.said)")


ONE_YES = ["Yes. Joined 3 faces and 2 faces in Group 2."]


def test_a_double_click_answers_once_however_slow_it_is(frozen):
    frozen.hover("#yes")
    for clicks in (1, 2, 3):
        frozen.mouse.down(click_count=clicks)
        frozen.mouse.up(click_count=clicks)
        frozen.clock.run_for(1000)
    assert steps(frozen) == ONE_YES == [frozen.inner_text("#said")] and frozen.is_visible("#question")


def test_a_click_that_began_before_the_question_was_seen_answers_nothing(frozen):
    frozen.click("#yes")
    frozen.click("#no", force=True)
    frozen.mouse.down()
    frozen.clock.run_for(1000)
    frozen.mouse.up()
    assert steps(frozen) == ONE_YES


@pytest.mark.parametrize("key", ["y", "Enter"])
def test_a_held_or_drummed_key_answers_once(frozen, key):
    frozen.focus("#yes")
    for _ in range(3):  # Without an `up`, the later ones are repeats.
        frozen.keyboard.down(key)
        frozen.clock.run_for(1000)
    frozen.keyboard.up(key)
    assert steps(frozen) == ONE_YES
    frozen.click("#undo")
    frozen.clock.run_for(1000)
    frozen.focus("#yes")
    for _ in range(4):
        frozen.keyboard.press(key)
        frozen.clock.run_for(300)
    assert steps(frozen) == ONE_YES


def test_a_half_typed_name_is_given_to_nobody_and_is_not_lost(frozen):
    frozen.get_by_label("Name", exact=True).first.click()
    frozen.keyboard.type("Mar")
    frozen.click("#yes")
    assert steps(frozen) == ONE_YES
    frozen.keyboard.type("got\n")
    assert piles(frozen)[0] == ["Margot", [0, 1, 2, 3, 4]]


def test_enter_twice_and_typing_on_answers_nothing_and_skips_no_group(frozen):
    frozen.get_by_label("Name", exact=True).first.click()
    frozen.keyboard.type("Ann\n\nBob\n\nCy\n")
    for key in ["Enter", *"Nancy", "Space", "Enter"]:
        frozen.clock.run_for(1000)
        frozen.keyboard.press(key)
    assert steps(frozen) == ["Named 3 faces Ann.", "Named 2 faces Bob.", "Named 2 faces Cy."]
    frozen.keyboard.press("Tab")
    frozen.keyboard.press("y")
    assert frozen.inner_text("#said") == "Yes. Added 1 face to Cy, who now has 3 faces."


def test_a_key_only_shows_a_question_that_is_off_the_screen(frozen):
    frozen.set_viewport_size({"width": 800, "height": 400})
    frozen.evaluate("scrollTo(0, 1e6)")
    frozen.keyboard.type("yy")
    assert steps(frozen) == []
    frozen.clock.run_for(1000)
    frozen.keyboard.press("y")
    assert steps(frozen) == ONE_YES


def test_not_sure_decides_nothing(page):
    page.click("#skip")
    assert page.locator("figure img").count() == 3 and steps(page) == []


# Correcting.


def test_undo_in_one_of_two_tabs_is_one_step_back(rows, browser):
    with browser.new_context() as context:
        first, second = context.new_page(), context.new_page()
        address = write(rows).as_uri()
        first.goto(address)
        second.goto(address)
        name(first, 0, "Ann")
        second.get_by_text("3 of 9 named").wait_for()
        name(second, 1, "Bob")
        name(second, 2, "Cy")
        first.get_by_text("7 of 9 named").wait_for()
        first.click("#undo")
        second.get_by_text("5 of 9 named").wait_for()
        assert [title for title, _ in piles(second)] == ["Ann", "Bob", "Group 3", "In no group"]
        assert piles(first) == piles(second)


def test_a_mistaken_merge_can_be_split_after_other_work(page):
    name(page, 0, "Ann")
    name(page, 1, "Bob")
    name(page, 1, "ann")
    assert page.inner_text("#said") == "Merged Bob (2 faces) into Ann."
    name(page, 1, "Cy")
    page.reload()
    page.get_by_role("button", name="Split").click()
    page.locator(".part", has_text="From “Bob”").get_by_role("button").click()
    assert piles(page)[:3] == [["Ann", [0, 1, 2]], ["Bob", [3, 4]], ["Cy", [5, 6]]]
    assert {(row["label"], row["not"]) for row in saved(page)} == {("Ann", ""), ("Bob", "Ann"), ("Cy", "")}


def test_groups_that_were_split_are_not_suggested_again(page):
    page.click("#yes")
    page.get_by_role("button", name="Split").click()
    page.get_by_role("button", name="Split off").first.click()
    page.click("#no")  # about the loose face
    assert page.is_hidden("#question") and [faces for _, faces in piles(page)[:2]] == [[0, 1, 2], [3, 4]]


def test_letter_case_makes_no_second_person(rows, visit, sample_model):
    sample_model.save("album.npz")
    page = visit(write(rows[:5]))
    name(page, 0, "Margot")
    name(page, 1, "SYNTHETIC-03")
    assert [title for title, _ in piles(page)] == ["Margot", "synthetic-03"]
    name(page, 0, "MarGot")
    tick(page, 3, 4)
    page.fill("#destination", "margot")
    page.keyboard.press("Enter")
    assert piles(page) == [["MarGot", [0, 1, 2, 3, 4]]]


def test_a_name_that_was_taken_away_is_not_offered_again(page, rows, visit):
    name(page, 2, "Ane")
    page.click("#no")  # Groups 1 and 2
    page.click("#no")
    assert page.inner_text("#said") == "No. 1 face will not be offered as Ane again."
    tick(page, 5)
    page.get_by_role("button", name="Not Ane").click()
    name(page, 2, "Ann")
    assert [(row["label"], row["not"]) for row in saved(page)] == [("", "Ann"), ("Ann", ""), ("", "Ann")]
    assert page.is_hidden("#question")
    guessed, file = [replace(row, name="Ann") for row in rows[5:8]], file_saved_by(page)
    for later in write(guessed), write(guessed, "other.html", names=file):
        assert dict(piles(visit(later))) == {"Ann": [1], "In no group": [0, 2]} and page.is_hidden("#question")


def test_renaming_a_pile_does_not_bring_back_a_name_that_the_model_still_has(rows, visit, sample_model):
    sample_model.save("album.npz")
    page = visit(write([replace(row, name="synthetic-01") for row in rows[:3]]))
    tick(page, 0)
    page.click("#not-them")
    page.locator(".confirm:visible").click()
    name(page, 0, "Ann")
    assert saved(page)[0]["not"].splitlines() == ["synthetic-01", "Ann"]


def test_a_ticked_face_is_not_confirmed_by_accident(rows, visit):
    page = visit(write([replace(row, name="Ann") for row in rows[:3]]))
    tick(page, 1)
    page.click(".confirm")
    assert page.inner_text("#status") == "0 of 3 named, 3 to confirm"
    page.click("#leave-out")
    page.click("#save")
    assert "nothing to save" in page.inner_text("#said")
    page.locator(".confirm").first.click()
    cells = [(row["label"], row["not"], row["left_out"]) for row in saved(page)]
    assert cells == [("Ann", "", ""), ("", "Ann", "yes"), ("Ann", "", "")]


def test_nobody_asks_about_a_blurred_face_or_two_faces_of_one_photograph(rows, visit):
    blurred = Face(rows[7].path, None, np.full((48, 40), 128, np.uint8), Origin(pose=Pose(20 + 20j, 20)), quality=5)
    both = [replace(rows[0], box=(0, 0, 16, 16)), replace(rows[3], path=rows[0].path, box=(20, 20, 16, 16))]
    page = visit(write([*both, *rows[5:7], replace(rows[7], face=blurred)]))
    assert page.is_hidden("#question")
    assert page.inner_text("#status") == "0 of 4 named; 1 more too blurred to recognise"
    assert page.locator(".face:visible").count() == 4
    page.get_by_role("button", name="Show").click()
    assert page.locator(".face:visible").count() == 5


# Going on later.


def test_the_work_carries_over_to_a_grown_and_moved_album(rows, visit):
    rows = [replace(row, box=(8, 8, 24, 24)) for row in rows]
    page = visit(write(rows[1:]))
    name(page, 0, "Ann")
    tick(page, 7)
    page.click("#leave-out")
    Path("faces").rename("moved")
    numbers = {1: 3, 2: 1, 3: 2}
    later = [
        replace(row, path=row.path.replace("faces", "moved"), box=(9, 7, 25, 25), group=numbers.get(row.group))
        for row in rows
    ]
    visit(write(later))
    assert dict(piles(page)) == {
        "Group 1": [0, 1],
        "Group 2": [2, 3],
        "Group 3": [4],
        "Ann": [5, 6],
        "In no group": [7],
        "Left out": [8],
    }
    assert page.inner_text("#asking") == "Is the person on the left Ann?"
    page.click("#yes")
    assert dict(piles(page))["Ann"] == [4, 5, 6]
    for _ in range(3):
        page.click("#undo")
    assert page.inner_text("#status") == "0 of 9 named"


def test_saved_names_start_a_page_or_are_loaded_in_it(page, rows, visit):
    name(page, 0, "Zoë")
    page.click("#no")
    tick(page, 8)
    page.click("#leave-out")
    first, file, before = saved(page), file_saved_by(page), piles(page)
    visit(write(rows, "started.html", names=file))
    assert piles(page) == before and saved(page, "again") == first
    with open("excel.csv", "w", encoding="utf-8-sig", newline="") as copy:
        csv.writer(copy, delimiter=";").writerows([first[0], *(row.values() for row in first)])
    for number, path in enumerate([file, "excel.csv"]):
        visit(write(rows, f"loaded-{number}.html"))
        assert load(page, path) == f"Loaded 6 faces from {path}."
        assert piles(page) == before and saved(page, f"folder-{number}") == first
    with pytest.warns(EigenfacesWarning, match="has 3 rows about faces that are not on this page"):
        write(rows[:3], "part.html", names=[file])
    assert "lacks the faces of 3 rows" in load(visit(write(rows[:3], "part.html")), file)


def test_what_cannot_be_loaded(page, rows, cli):
    Path("empty.csv").touch()
    Path("other.csv").write_text(f"path,box,label,sha256\n{Path(rows[0].path).absolute()},,Ann,{'0' * 64}\n")
    for path in ("empty.csv", "other.csv", "model.npz", "album.html"):
        assert load(page, path).startswith("Nothing was loaded") and page.is_disabled("#undo")
    assert "--page" in cli("group", "faces", "--names", "other.csv", status=2).stderr
    for command in (["group"], ["identify", "model.npz"]):
        assert "typo.csv" in cli(*command, "faces", "--page", "p.html", "--names", "typo.csv", status=1).stderr


def test_a_saved_name_outlives_other_changes_to_the_model_unless_its_person_was_removed(rows, visit, sample, cli):
    FaceModel.train(sample[:18]).save("album.npz")
    page = visit(write(rows))
    name(page, 0, "synthetic-01")
    name(page, 1, "synthetic-02")
    saved(page)
    name(page, 2, "Cy")
    cli("remove", "album.npz", "synthetic-02")
    assert [title for title, _ in piles(visit(write(rows)))[:3]] == ["synthetic-01", "Group 2", "Cy"]


def test_an_old_page_in_another_browser_drops_no_face_from_the_model(rows, visit, cli, shown_command):
    page = visit(write(rows))
    for place, person in enumerate(["Ann", "Bob"]):
        name(page, place, person)
        saved(page)
        cli(*shown_command(page))
        Path(file_saved_by(page)).unlink()  # The next browser may save within the same second.
        page.evaluate("localStorage.clear()")
        page.reload()
    assert FaceModel.load("album.npz").people == ["Ann", "Bob"]


def test_a_rating_from_a_photo_manager_loses_no_work(workspace, visit):
    def page_after(**tags):
        with Image.open("faces/synthetic-01/1.png") as picture:
            picture.save("a.jpg", **tags)
        return visit(write([Grouped("a.jpg", (8, 8, 24, 24), 1, signature=np.ones(4))]))

    name(page_after(), 0, "Ann")
    assert piles(page_after(comment="five stars")) == [["Ann", [0]]]
    assert piles(page_after(quality=10)) == [["Group 1", [0]]]  # Other pixels may show another face.


def test_damaged_storage_is_ignored_and_work_can_be_forgotten(page):
    page.evaluate('localStorage.setItem(STORAGE_KEY, \'{"changedAt": 1, "decisions": 7}\')')
    page.reload()
    name(page, 0, "Ann")
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#forget")
    assert page.inner_text("#status") == "0 of 9 named" and "Ann" not in page.evaluate("JSON.stringify(localStorage)")


def test_the_whole_cycle(data, tmp_path, monkeypatch, cli, visit, shown_command):
    """Name half, save, train, come back, correct, save, enrol, and check the model after each step."""
    monkeypatch.chdir(tmp_path)
    Path("album").mkdir()

    def add(person, number):
        shutil.copy(data / f"gt/s0{person}/0{number}.jpg", f"album/{person}{number}.jpg")

    def face(stem):
        return page.locator(f"section .face:has(img[title$='{stem}.jpg'])")

    def call(stem, text):
        page.locator(f"section:has(img[title$='{stem}.jpg']) .name").fill(text)
        page.keyboard.press("Enter")

    def save_and_run():
        saved(page)
        cli(*shown_command(page))
        faces = FaceModel.load("family.npz").faces
        names = {Path(path).stem: label for path, label in zip(faces.paths, faces.labels, strict=True)}
        return {who: sorted(stem for stem in names if names[stem] == who) for who in faces.people}

    for person, number in np.ndindex(4, 3):
        add(person + 1, number + 1)
    grouping = "group", "album", "--page", "family.html", "--index", "faces.sqlite"
    cli(*grouping)
    page = visit(tmp_path / "family.html")
    call(11, "Ann")
    saved(page)
    call(21, "Bob")
    assert page.is_visible("#outdated")
    face(31).locator("input").check()
    page.fill("#destination", "Bob")  # a mistake
    page.keyboard.press("Enter")
    expected = {"Ann": ["11", "12", "13"], "Bob": ["21", "22", "23", "31"]}
    assert save_and_run() == expected  # The first command was never run.

    page.reload()
    page.click("#undo")  # What the model has learnt must be taken back too.
    face(13).locator("input").check()
    page.click("#leave-out")
    expected = {"Ann": ["11", "12"], "Bob": ["21", "22", "23"]}
    assert save_and_run() == expected

    call(31, "Cy")  # not saved
    cli("rename", "family.npz", "Bob", "Robert")
    add(1, 4)
    cli(*grouping)
    page.reload()
    assert {title for title, _ in piles(page)} >= {"Ann", "Robert", "Cy", "Left out"}
    assert page.inner_text("#asking") == "Is the person on the left Ann?"
    page.click("#yes")
    face(23).locator("input").check()
    page.get_by_role("button", name="Not Robert").click()
    expected = {"Ann": ["11", "12", "14"], "Cy": ["31", "32", "33"], "Robert": ["21", "22"]}
    assert save_and_run() == expected

    # In another browser, the model alone brings back the names and the corrections.
    cli("remove", "family.npz", "Cy")
    add(2, 4)
    cli("identify", "family.npz", "album", "--page", "new.html", "--index", "faces.sqlite")
    for _ in ("this browser", "another"):
        visit(tmp_path / "new.html")
        sizes = {title: len(faces) for title, faces in piles(page) if not title.startswith("Group")}
        assert sizes == {"Ann": 3, "Robert": 2, "Robert?": 1, "In no group": 1, "Left out": 1}
        while page.is_visible("#question"):
            assert not page.locator("figure").first.locator("img[title$='23.jpg']").count() or "Robert" not in (
                page.inner_text("#asking")
            )
            page.click("#skip")
        page.evaluate("localStorage.clear()")
    page.get_by_role("button", name="Yes, this is Robert").click()
    assert save_and_run() == {"Ann": ["11", "12", "14"], "Robert": ["21", "22", "24"]}


def test_the_smallest_faces_that_the_page_offers_are_learnt(data, tmp_path, monkeypatch, cli, visit, shown_command):
    monkeypatch.chdir(tmp_path)
    Path("album").mkdir()
    for number, width in enumerate([64, 72, 80, 96], 1):  # The faces are a quarter as wide.
        wall = Image.new("RGB", (400, 300), "grey")
        with Image.open(data / f"gt/s01/0{number}.jpg") as picture:
            wall.paste(picture.resize((width, 3 * width // 4), Image.Resampling.LANCZOS), (150, 100))
        wall.save(f"album/{number}.png")
    cli("group", "album", "--page", "family.html", "--min-face", 12)
    page = visit(tmp_path / "family.html")
    for button in [*page.locator(".unfold:visible").all(), *page.locator(".select-all").all()]:
        button.click()
    page.fill("#destination", "Ann")
    page.keyboard.press("Enter")
    names = saved(page)
    assert len(names) >= 3 and min(int(row["box"].split()[2]) for row in names) < 20
    cli(*shown_command(page))
    assert FaceModel.load("family.npz").faces.labels == ["Ann"] * len(names)
