"""The report's presentation view, in a real browser."""

import numpy as np
import pytest
from PIL import Image

from eigenfaces import FaceModel, Faces, figures
from eigenfaces.detection.yunet import LANDMARKS
from eigenfaces.figures import packing, reporting

# Keep every stream that the page gets, so that a test can see whether it has been stopped.
WATCH_CAMERA = """() => {
    const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    window.tracks = [];
    navigator.mediaDevices.getUserMedia = async (wishes) => {
        const stream = await ask(wishes);
        await window.answered;
        tracks.push(...stream.getTracks());
        return stream;
    };
}"""


def coloured(faces):
    return Faces((faces.images[..., None] * [1, 0.8, 0.6]).astype(np.uint8), faces.labels)


@pytest.fixture(scope="module")
def made(sample, tmp_path_factory):
    """A model with shape and colour, pictures that it has not seen, and its report."""
    train, probe = sample.split("first:2")
    model = FaceModel.train(coloured(train), method="eigen", shape=True, colour=True)
    figures.report(model, path := tmp_path_factory.mktemp("presentation") / "report.html")
    return model, model.crop(coloured(probe[:8]), colour=True), path


@pytest.fixture
def page(visit, made):
    page = visit(made[2])
    page.on("filechooser", lambda _: None)  # Playwright misses a chooser that opens just after it starts to listen.
    page.wait_for_selector("main")
    return press(page, "p")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return page


def canvas(page, name="#stage-pixels"):
    read = "c => [c.width, c.getContext('2d').getImageData(0, 0, c.width, c.height).data.join()]"
    width, levels = page.locator(name).evaluate(read)
    return np.array(levels.split(","), int).reshape(-1, width, 4)[..., :3]


def count(page):
    return int(page.inner_text("#stage-value").split()[0])


def rmse(first, second):
    return np.sqrt(np.mean(np.square(np.clip(first, 0, 255) - np.clip(second, 0, 255).astype(float))))


def open_own(page, picture, tmp_path):
    Image.fromarray(picture).save(tmp_path / "me.png")
    with page.expect_file_chooser() as chooser:
        press(page, "o")
    chooser.value.set_files(tmp_path / "me.png")
    page.wait_for_selector("#stage-own")


def camera_states(page):
    return page.evaluate("tracks.map(track => track.readyState)")


@pytest.mark.parametrize(("width", "height"), [(1920, 1080), (1024, 768), (1280, 600), (800, 1280)])
def test_the_face_fills_the_screen_and_the_keys_are_in_view(page, made, tmp_path, width, height):
    page.set_viewport_size({"width": width, "height": height})
    open_own(page, made[1][0], tmp_path)
    for key, face in (("l", "#stage-own"), ("b", "#stage"), ("r", "#stage"), ("m", "#stage")):
        box = press(page, key).locator(face).bounding_box()
        assert box["height"] == pytest.approx(height * (1 if width > height else 0.6), abs=1)
        assert box["width"] / box["height"] == pytest.approx(80 / 96, abs=0.01)
        assert page.locator("#stage-panel").evaluate(
            "p => [p.scrollWidth - p.clientWidth, p.scrollHeight - p.clientHeight]"
        ) == [0, 0]


def test_each_step_equals_pythons_with_and_without_shape(page, made):
    model, face = made[0], made[0].drawn_faces[:1]
    for keys in (["Home"], ["ArrowRight"] * 7, ["End"]):
        press(page, *keys)
        assert rmse(canvas(page), model.drawing.redraw(face, count(page))[0]) < 0.6
    assert count(page) == model.drawing.space.count(None)
    for keys in (["s"], ["ArrowLeft"] * 9, ["Home"]):
        press(page, *keys)
        drawn = model.drawing.plain.redraw(face, count(page))[0]
        assert np.abs(canvas(page) - drawn.clip(0, 255)).max() < 0.6
        assert float(page.inner_text("#stage-detail").split("error:")[1].split()[0]) == pytest.approx(
            rmse(drawn, face), abs=0.06
        )


def test_space_plays_to_the_person_and_pauses(page, made):
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 60)
    press(page, "s", "ArrowDown", "Space").clock.run_for(1000)
    paused = count(press(page, "Space"))
    page.clock.run_for(1000)
    assert 0 < paused == count(page) < 23
    page.focus("[data-action=random] >> visible=true")  # Space must not press this button too.
    press(page, "End", "ArrowLeft", "Space").clock.run_for(1000)
    assert page.inner_text("#stage-value") == "23 of 23" and np.array_equal(canvas(page), canvas(page, "#original"))
    assert not np.array_equal(canvas(page), made[0].drawn_faces[0])


def test_the_morph_follows_pythons(page, made):
    assert press(page, "m").inner_text("#stage-value") == "0%"
    page.fill("#stage-slider", "10")
    first, second = (canvas(page, f"#stage-sides canvas >> nth={index}") for index in (0, 1))
    middle = made[0].drawing.morph(first, second, 3)[1]
    assert rmse(canvas(page), middle) < 0.5 * rmse((first + second) / 2, middle)
    assert np.array_equal(canvas(press(page, "Home")), first) and np.array_equal(canvas(press(page, "End")), second)
    press(page, "s").fill("#stage-slider", "5")
    assert np.abs(canvas(page) - made[0].drawing.plain.morph(first, second, 5)[1]).max() < 0.6
    for key, end, before in (("n", "End", second), ("ArrowDown", "Home", first)):
        assert rmse(canvas(press(page, key, end)), before) > 5


def test_random_faces_vary_as_much_as_pythons(page, made):
    plain = made[0].drawing.plain
    page.evaluate("() => { let seed = 1; Math.random = () => (seed = (seed * 16807) % 2147483647) / 2147483647; }")
    assert rmse(canvas(press(page, "r")), canvas(press(page, "Space"))) > 5
    press(page, "s")
    weights = plain.transform(np.array([canvas(press(page, "Space")) for _ in range(20)])) / np.sqrt(plain.eigenvalues)
    assert weights[:, : plain.sampled()].std() == pytest.approx(1, abs=0.2)
    assert weights[:, plain.sampled() :].std() < 0.1


def test_the_view_says_which_components_it_shows(page, made):
    shapes, textures = (each.count(None) for each in (made[0].drawing.shaped.shapes, made[0].drawing.shaped.textures))
    assert page.inner_text("#stage-value") == f"0 of {shapes + textures}"
    said = page.inner_text("#stage-panel")
    assert f"{shapes} shape components" in said and f"{textures} textures" in said and "S for the 23 plain" in said
    assert "Plain eigenfaces" in said and "Shape and texture" not in said
    said = press(page, "s").inner_text("#stage-panel")
    assert "plain" not in said.lower() and "Shape and texture" in said


def test_a_random_face_keeps_its_strength(page):
    press(page, "r", "ArrowRight")
    assert [press(page, key).inner_text("#stage-value") for key in ("s", "Space")] == ["Strength 1.1"] * 2


def test_a_volunteer_is_warned_of_a_poor_likeness(page, made, sample, visit, tmp_path, monkeypatch):
    assert "disfigure" in page.inner_text("#drop") and page.is_hidden("#stage-caution")
    open_own(page, made[1][0], tmp_path)
    assert "disfigure" in page.inner_text("#stage-panel")
    model = FaceModel.train(Faces(sample.images[:4], ["Ann", "Ann", None, None]), method="eigen")
    for enough, is_warned in ((4, True), (3, False)):
        monkeypatch.setattr(reporting, "_ENOUGH_PEOPLE", enough)
        figures.report(model, path := tmp_path / f"{enough}.html")
        assert ("too few people" in visit(path).inner_text("#drop")) == is_warned


@pytest.mark.parametrize("is_grey", [False, True])
def test_ones_own_face_gets_every_component(page, made, sample, tmp_path, is_grey):
    model, face = made[0], np.dstack([sample.images[4]] * 3) if is_grey else made[1][2]
    open_own(page, face, tmp_path)
    press(page, "Space", "End")
    assert count(page) == model.drawing.space.count(None)
    assert rmse(canvas(page), face) < 1.15 * rmse(model.drawing.redraw(face[None])[0], face)
    assert count(press(page, "s")) == len(model.eigenvalues)
    assert (
        np.abs(canvas(page) - type(model.drawing)(model.drawing.plain).redraw(face[None])[0].clip(0, 255)).max() < 0.6
    )
    press(page, "x")
    assert not page.locator("#choices .yours").count() and not canvas(page, "#stage-own").any()


def test_a_large_model_is_rounded_more_but_not_visibly(made, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "_VALUES", (1, 2, 3))
    figures.report(made[0], path := tmp_path / "report.html")
    assert path.stat().st_size < 0.6 * made[2].stat().st_size
    assert rmse(canvas(press(visit(path), "p", "s", "End")), made[0].drawn_faces[0]) < 0.8


def test_two_clicks_or_the_keys_line_up_a_face(page, tmp_path):
    picture = np.full((300, 400), 40, np.uint8)
    picture[137:144, 167:174] = picture[147:154, 227:234] = 255
    open_own(page, picture, tmp_path)
    assert "No face was found" in page.inner_text("#stage-note")
    box = page.locator("#stage-own").bounding_box()
    for x, y in ((230.5, 150.5), (170.5, 140.5)):  # The picture covers the frame's height, and is centred.
        page.mouse.click(box["x"] + box["width"] / 2 + (x - 200) * box["height"] / 300, y * box["height"] / 300)
    seen = canvas(page, "#original")
    assert all(seen[int(y), int(x), 0] > 240 for x, y in page.evaluate("data.eyes"))
    assert np.abs(canvas(press(page, "ArrowUp"), "#original")[:-1] - seen[1:]).mean() < 0.1
    before = [float(page.input_value(each)) for each in ("#zoom", "#tilt")]
    press(page, "+", "w")
    assert [float(page.input_value(each)) for each in ("#zoom", "#tilt")] == pytest.approx(np.add(before, [0.04, 2]))


def test_the_page_finds_the_eyes_where_yunet_does(page, data, made, tmp_path):
    model = made[0]
    for person, turn in (("s04", 0), ("s09", 15), ("s17", -10)):
        with Image.open(data / "gt" / person / "12.jpg") as photograph:
            picture = np.asarray(photograph.rotate(turn, Image.Resampling.BICUBIC))
        open_own(press(page, "b"), picture, tmp_path)
        pose = model.cropper(detect="always")(model.listing(tmp_path / "me.png").entries)[0].faces[0].alignment
        rings = page.evaluate("data.eyes.map(([x, y]) => toFrame().inverse().transformPoint({ x, y }).toJSON())")
        eyes = pose.centre + LANDMARKS[:2] * pose.axis
        assert np.abs([complex(ring["x"], ring["y"]) for ring in rings] - eyes).max() < 0.2 * abs(eyes[1] - eyes[0])


def test_a_picture_from_the_camera_never_leaves_the_page(page):
    requests = []
    page.context.on("request", requests.append)
    page.evaluate(WATCH_CAMERA)
    press(page, "c").wait_for_selector("#stage-note:has-text('Press Space')")
    assert camera_states(page) == ["live"]
    press(page, "Space").wait_for_selector("#stage-own")
    assert camera_states(page) == ["ended"]
    red, green, _ = canvas(page, "#original").mean(axis=(0, 1))
    assert green > 2 * red  # Chromium's fake camera shows a green picture.
    press(page, "Space", "End", "m", "Escape")
    assert requests == [] and page.evaluate("localStorage.length + sessionStorage.length") == 0
    policy = page.get_attribute("[http-equiv=Content-Security-Policy]", "content").split("; ")
    assert {source for rule in policy for source in rule.split()[1:]} == {"'none'", "data:", "'unsafe-inline'"}
    assert {"default-src 'none'", "form-action 'none'"} < set(policy)


@pytest.mark.parametrize("way", ["Escape", "r", "x", "hidden", "late"])
def test_the_camera_stops_when_it_is_not_shown(page, made, tmp_path, way):
    page.evaluate(WATCH_CAMERA)
    if way == "x":
        open_own(page, made[1][0], tmp_path)
    if way == "late":  # The reader allows the camera after they have moved on.
        page.evaluate("() => { window.answered = new Promise((resolve) => (window.answer = resolve)); }")
        press(page, "c", "b").evaluate("answer()")
    else:
        press(page, "c").wait_for_selector("#stage-note:has-text('Press Space')")
    if way == "hidden":
        page.evaluate(
            "Object.defineProperty(document, 'hidden', { value: true }).dispatchEvent(new Event('visibilitychange'))"
        )
    elif way != "late":
        press(page, way)
    page.wait_for_function("() => tracks.length === 1 && tracks[0].readyState === 'ended'")


def test_a_refused_camera_and_a_bad_file_are_explained(page, tmp_path):
    page.evaluate(
        "() => { navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException('', 'NotAllowedError')); }"
    )
    press(page, "c").wait_for_selector("#stage-note:has-text('did not allow the camera')")
    (tmp_path / "notes.jpg").write_bytes(b"no picture")
    page.set_input_files("#stage-file", tmp_path / "notes.jpg")
    page.wait_for_selector("#stage-note:has-text('cannot read that file')")
    assert page.is_visible("#stage")


def test_full_screen_and_the_way_back(page):
    press(page, "f").wait_for_function("() => document.fullscreenElement")
    assert count(press(page, "ArrowRight")) == 1
    page.click("[data-action=leave]")
    page.wait_for_function("() => !document.fullscreenElement")
    assert page.is_hidden("#stage")
    page.press("#present", "Enter")
    assert page.is_visible("#stage") and press(page, "Escape").is_hidden("#stage")
