"""The report's faces and points, in a real browser."""

import base64
import re

import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.ndimage import gaussian_filter

from eigenfaces import FaceModel, Faces, figures, sample_faces
from eigenfaces.figures import packing

NAME = "</script><b>"
LONG_NAME = "Wolfeschlegelsteinhausenbergerdorff_Hubert-Blaine"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    faces = sample_faces(12, 6)
    labels = [{"synthetic-01": NAME, "synthetic-02": LONG_NAME}.get(label, label) for label in faces.labels]
    train, probe = Faces(faces.images, labels, faces.paths).split("first:4")
    model, path = FaceModel.train(train[:40]), tmp_path_factory.mktemp("report") / "report.html"
    figures.report(model, path, probe)
    return model, probe, path


@pytest.fixture
def page(visit, made):
    return visit(made[2])


def pixels(page, canvas):
    read = "c => [c.width, c.getContext('2d').getImageData(0, 0, c.width, c.height).data.join()]"
    width, colours = page.locator(canvas).evaluate(read)
    return np.array(colours.split(",")[::4], int).reshape(-1, width)


def state(page):
    """All that the controls say and the page shows."""
    controls = page.locator("input, select").evaluate_all("all => all.map(each => [each.value, each.checked])")
    faces = [pixels(page, canvas).tolist() for canvas in ("#original", "#rebuilt", "#changed")]
    return controls, faces, page.inner_text("main")


def test_training_faces_come_first_and_the_others_are_marked(page, made):
    captions = page.locator("#choices button").all_inner_texts()
    assert captions == ["training"] * 6 + ["new picture"] * 3 + ["new person"] * 3
    for kind, faces in (("training", made[0].faces), ("unseen", made[1][:20]), ("stranger", made[1][20:])):
        page.locator(f"#choices .{kind}").last.click()
        assert any(np.array_equal(pixels(page, "#original"), image) for image in faces.images)


def test_the_pages_reconstruction_and_its_figures_equal_pythons(page, made):
    page.locator("#choices .unseen").last.click()
    model, face = made[0], pixels(page, "#original")
    for count in (0, 1, 12, 39):
        page.fill("#components", str(count))
        drawn = model.reconstruct(face, k=count)[0]
        assert np.abs(pixels(page, "#rebuilt") - drawn.clip(0, 255)).max() < 0.6
        captured = 1 - np.sum((drawn - face) ** 2) / np.sum((model.mean_face - face) ** 2)
        assert float(re.search(r"([\d.]+)%", page.inner_text("#summary"))[1]) == pytest.approx(100 * captured, abs=0.06)
    assert "39 weights are stored instead of 7,680 pixels, a compression of 197 to 1" in page.inner_text("#summary")


def test_the_demo_on_orl_arrives_at_the_person(data, cli, visit, tmp_path):
    cli("demo", data / "orl", "-o", tmp_path)
    page = visit(tmp_path / "report.html")
    page.press("#components", "End")
    assert np.array_equal(pixels(page, "#rebuilt"), pixels(page, "#original"))
    summary = page.inner_text("#summary")
    assert "100.0% of how this face differs from the mean face" in summary and "RMS error: 0.0 " in summary


def test_a_page_that_cannot_hold_every_eigenface_says_so(made, page, visit, tmp_path, monkeypatch):
    assert not page.locator("#left-out").count()
    monkeypatch.setattr(packing, "_MOST_VALUES", 2 * 7 * 80 * 96)
    figures.report(model := FaceModel.train(made[1], method="eigen", shape=True), tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    page.press("#components", "End")
    assert page.inner_text("#used") == "7 of 7" and "first 7 of the model’s 23 eigenfaces" in page.inner_text(
        "#left-out"
    )
    assert "never quite exact" in page.inner_text("#verdict")
    drawn = model.drawing.plain.redraw(pixels(page, "#original")[None], 7)[0]
    assert np.abs(pixels(page, "#rebuilt") - drawn.clip(0, 255)).max() < 0.6
    for key in ("p", "End"):
        page.keyboard.press(key)
    assert page.inner_text("#stage-value") == "7 of 7"


def test_a_picture_of_ones_own_is_moved_zoomed_and_rebuilt(page, made, tmp_path):
    face, exif = made[1].images[3], Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # as a phone saves it, on its side
    Image.fromarray(np.rot90(face)).save(tmp_path / "me.jpg", exif=exif, quality=100)
    page.set_input_files("#file", tmp_path / "me.jpg")
    page.wait_for_selector("#choices .yours")
    seen = pixels(page, "#original")
    assert np.abs(seen - face).max() <= 2 and page.locator("#guide circle").count() == 2
    assert np.abs(pixels(page, "#own-rebuilt") - made[0].reconstruct(seen, 20)[0].clip(0, 255)).max() < 0.6
    page.press("#own", "ArrowUp")
    assert np.array_equal(pixels(page, "#original")[:-1], seen[1:])
    box = page.locator("#own").bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 20 + box["width"] / 4, box["y"] + 20)
    page.mouse.up()
    assert np.abs(pixels(page, "#original")[:-1, 21:] - seen[1:, 1:-20]).mean() < 2
    page.fill("#zoom", "-1")
    assert page.inner_text("#zoom-value") == "0.50×" and (pixels(page, "#original")[:20] == 128).all()


def test_a_dropped_file_is_taken_or_refused_in_words(page, tmp_path):
    drop = """content => {
        const files = new DataTransfer();
        files.items.add(new File([bytes(content)], "dropped"));
        byId("drop").dispatchEvent(new DragEvent("drop", { dataTransfer: files, bubbles: true, cancelable: true }));
    }"""
    page.evaluate(drop, base64.b64encode(b"no picture").decode())
    assert "JPEG" in page.wait_for_selector("#file-error").inner_text()
    Image.new("RGB", (300, 200), (255, 0, 0)).save(tmp_path / "red.png")
    page.evaluate(drop, base64.b64encode((tmp_path / "red.png").read_bytes()).decode())
    page.wait_for_selector("#placing")
    assert (pixels(page, "#original") == 76).all() and page.is_hidden("#file-error")


@pytest.mark.parametrize("name", ["orl", "yaleb", "lfw62"])
def test_the_guide_is_on_the_mean_faces_eyes(data, name, visit, tmp_path):
    model = FaceModel.train(data / f"{name}-train.csv", method="eigen", k=5)
    figures.report(model, tmp_path / "report.html")
    rings = visit(tmp_path / "report.html").locator("#guide circle")
    spots = -gaussian_filter(model.mean_face, model.size[0] / 50)  # An eye is the darkest place near it.
    for x, y in rings.evaluate_all("rings => rings.map(ring => [ring.cx.baseVal.value, ring.cy.baseVal.value])"):
        rows, columns = np.indices(spots.shape)
        away = np.hypot(columns + 0.5 - x, rows + 0.5 - y) / model.size[0]
        assert away.flat[np.where(away < 0.14, spots, -np.inf).argmax()] < 0.08  # The ring's radius is 0.07.


def test_sliders_work_by_keyboard_and_show_their_values(page, made):
    model, before = made[0], pixels(page, "#rebuilt")
    page.press("#components", "ArrowRight")
    assert (pixels(page, "#rebuilt") != before).any() and page.inner_text("#used") == "21 of 39"
    page.press("#from-mean", "Space")
    page.locator("#sliders input").nth(1).press("End")
    expected = model.mean_face + 3 * np.sqrt(model.eigenvalues[1]) * model.eigenfaces[1]
    assert np.abs(pixels(page, "#changed") - expected.clip(0, 255)).max() < 0.6
    assert page.locator("#sliders output").all_inner_texts()[:2] == ["0.0 σ", "+3.0 σ"]
    page.press("#centre", "Enter")
    assert np.abs(pixels(page, "#changed") - model.mean_face).max() < 0.6


@pytest.mark.parametrize("way", ["reset", "back"])
def test_reset_and_back_leave_controls_and_pictures_as_they_were(page, way, tmp_path):
    before = state(page)
    Image.new("L", (50, 50)).save(tmp_path / "black.png")
    page.set_input_files("#file", tmp_path / "black.png")
    page.wait_for_selector("#placing")
    page.fill("#components", "3")
    page.check("#from-mean")
    page.fill("#slider-0", "2")
    page.select_option("#person", index=4)
    page.locator("#outcomes input").last.check()
    page.press("#distance", "End")
    assert state(page) != before
    if way == "reset":
        page.click("#reset")
    else:
        page.goto("about:blank")
        page.go_back()
        page.wait_for_selector("main")
    assert state(page) == before


def test_resetting_the_points_leaves_the_readers_picture(page, made, tmp_path):
    Image.fromarray(made[1].images[3]).save(tmp_path / "me.png")
    page.set_input_files("#file", tmp_path / "me.png")
    page.wait_for_selector("#placing")
    before = state(page)
    page.select_option("#person", index=4)
    page.click("#reset-scatter")
    assert state(page) == before and page.is_visible("#choices .yours")


@pytest.mark.parametrize("colour", ["white", "black", "grey"])
def test_nothing_of_a_blank_picture_is_said_to_be_captured(page, tmp_path, colour):
    Image.new("RGB", (300, 200), colour).save(tmp_path / "blank.png")
    page.set_input_files("#file", tmp_path / "blank.png")
    page.wait_for_selector("#placing")
    for count in ("1", "39"):
        page.fill("#components", count)
        assert "%" not in page.inner_text("#summary") and "A blank picture" in page.inner_text("#summary")


@pytest.mark.parametrize("way", ["list", "picture", "point"])
def test_escape_lets_go_of_a_point_however_it_was_pinned(page, way):
    if way == "list":
        page.focus("#person")
        page.select_option("#person", index=4)
    else:
        page.locator("#pictures button" if way == "picture" else "#scatter circle").nth(2).click(force=True)
    assert page.inner_text("#pin").startswith("Pinned")
    page.keyboard.press("Escape")
    assert page.inner_text("#pin") == ""


def test_on_a_phone_the_face_never_hides_the_slider_that_has_the_focus(page):
    page.set_viewport_size({"width": 375, "height": 560})
    page.focus("#centre")
    for _ in range(9):
        page.keyboard.press("Shift+Tab")
        face, slider = (page.locator(each).bounding_box() for each in ("figure:has(> #changed)", ":focus"))
        assert face["y"] >= 0 and face["y"] + face["height"] <= slider["y"] <= 560 - slider["height"]
    assert page.locator(":focus").get_attribute("id") == "slider-0"


@pytest.mark.parametrize(("width", "height"), [(568, 320), (667, 375), (844, 390)])
def test_on_a_phone_held_sideways_the_face_stays_in_view(page, width, height):
    def in_view(selector):
        box = page.locator(selector).bounding_box()
        return box["y"] >= -1 and box["y"] + box["height"] <= height + 1

    page.set_viewport_size({"width": width, "height": height})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator("#components").evaluate("slider => slider.scrollIntoView({ block: 'end' })")
    assert in_view("#rebuilt") and in_view("#components")
    for slider, edge in (("#slider-0", "start"), ("#slider-3", "center"), ("#slider-7", "end")):
        page.locator(slider).evaluate("(slider, block) => slider.scrollIntoView({ block })", edge)
        face, box = (page.locator(each).bounding_box() for each in ("#changed", slider))
        assert in_view("#changed") and in_view(slider) and face["x"] + face["width"] <= box["x"]
    page.locator("#scatter").evaluate("chart => chart.scrollIntoView({ block: 'end' })")
    assert in_view("#scatter") and in_view("#pointed img")


@pytest.mark.parametrize("picture", ["#pictures button >> nth=2", "#scatter circle >> nth=12", "#pointed img"])
def test_a_second_click_unpins_a_picture(page, picture):
    for is_pinned in (True, False, True):
        page.click(picture, force=True)
        assert page.inner_text("#pin").startswith("Pinned") == is_pinned
        assert page.locator("#pictures [aria-pressed=true]").count() == is_pinned


def test_choosing_a_person_shows_their_pictures(page, made):
    assert page.locator("#person option").all_inner_texts() == made[0].people
    page.select_option("#person", label="synthetic-05")
    assert page.locator("#pictures button").count() == page.locator("#scatter .same").count() == 4
    page.locator("#pictures button").nth(2).click()
    assert page.inner_text("#pointed small") == "synthetic-05/3.png"


def test_pointing_shows_a_picture_and_a_click_pins_it(page):
    first, second = page.locator("#scatter circle").nth(12), page.locator("#scatter circle").nth(21)
    first.hover(force=True)
    assert page.inner_text("#pointed small") == "synthetic-04/1.png" and page.input_value("#person") == "synthetic-04"
    first.click(force=True)
    second.hover(force=True)
    assert page.inner_text("#pointed small") == "synthetic-04/1.png"
    page.press("#scatter", "Escape")
    first.hover(force=True)
    second.hover(force=True)
    assert page.inner_text("#pointed small") == "synthetic-06/2.png"


@pytest.mark.parametrize(("key", "back", "axis"), [("ArrowUp", "ArrowDown", 1), ("ArrowRight", "ArrowLeft", 0)])
def test_the_keyboard_steps_through_one_person_and_up_goes_up(page, made, key, back, axis):
    page.select_option("#person", label="synthetic-03")
    own, visited = made[0].faces[8:12], []
    for press in [back] * 4 + [key] * 4:
        page.press("#scatter", press)
        visited.append((page.inner_text("#pointed small"), float(page.get_attribute(".chosen", "cy"))))
    assert [path for path, _ in visited[3:7]] == [own.paths[i] for i in made[0].transform(own)[:, axis].argsort()]
    assert key != "ArrowUp" or visited[3][1] > visited[7][1]
    page.press("#scatter", "PageDown")
    assert page.inner_text("#pointed b") == "synthetic-04"


@pytest.mark.parametrize("width", [340, 1200])
def test_it_fits_the_screen_and_names_stay_whole_text(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.select_option("#person", label=LONG_NAME)
    page.press("#distance", "End")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    lines = "names => names.map(name => name.clientHeight / parseFloat(getComputedStyle(name).lineHeight))"
    assert max(page.locator(".name").evaluate_all(lines)) < 1.5
    assert NAME in page.inner_text("#queries")


def test_sizes_for_orl_and_all_of_lfw(data, cli, tmp_path):
    for name, probe, megabytes in (("orl", "orl", 10), ("lfw", "lfw62-test.csv", 25)):
        cli("train", data / name, "-o", tmp_path / "model.npz")
        cli("report", tmp_path / "model.npz", "--probe", data / probe, "-o", page := tmp_path / "report.html")
        assert page.stat().st_size < megabytes * 10**6
    assert "sample of 1,200 of the" in page.read_text(encoding="utf-8")
