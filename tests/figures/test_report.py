"""The report in a real browser."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from eigenfaces import FaceModel, Faces, figures, sample_faces

NAME = "</script><b>"
QUIET = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser(missing):
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        missing("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    faces = sample_faces(12, 6)
    labels = [NAME if label == "synthetic-01" else label for label in faces.labels]
    train, probe = Faces(faces.images, labels, faces.paths).split("first:4")
    probe.labels[5] = NAME  # Wrong, so that there is a mistake to show first.
    model, path = FaceModel.train(train[:40]), tmp_path_factory.mktemp("report") / "report.html"
    figures.report(model, path, probe)
    return model, probe, path


@pytest.fixture
def page(browser, made):
    page, problems, url = browser.new_page(), [], made[2].as_uri()
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith(("data:", url)) or problems.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert problems == []


def pixels(page, canvas):
    read = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data].filter((_, i) => i % 4 == 0)"
    return np.reshape(page.locator(canvas).evaluate(read), (96, 80))


def test_the_pages_reconstruction_equals_pythons(page, made):
    page.locator("#choices button").nth(3).click()
    face = pixels(page, "#original")
    assert any(np.array_equal(face, image) for image in made[1].images)
    for count in (1, 12, 39):
        page.fill("#components", str(count))
        assert np.abs(pixels(page, "#rebuilt") - made[0].reconstruct(face, k=count)[0].clip(0, 255)).max() < 0.6


def test_sliders_work_by_keyboard(page, made):
    model, before = made[0], pixels(page, "#rebuilt")
    page.press("#components", "ArrowRight")
    assert (pixels(page, "#rebuilt") != before).any()
    page.press("#from-mean", "Space")
    page.locator("#sliders input").nth(1).press("End")
    expected = model.mean_face + 3 * np.sqrt(model.eigenvalues[1]) * model.eigenfaces[1]
    assert np.abs(pixels(page, "#changed") - expected.clip(0, 255)).max() < 0.6
    page.press("#reset", "Enter")
    assert np.abs(pixels(page, "#changed") - model.mean_face).max() < 0.6


def test_the_scatter_shows_faces_by_pointer_and_keyboard(page, made):
    page.locator("#scatter circle").first.hover(force=True)
    gallery = made[0].faces
    assert page.inner_text("#pointed small") == gallery.paths[made[0].transform(gallery)[:, 0].argmin()]
    names, shown = set(), set()
    for _ in range(40):
        page.press("#scatter", "ArrowRight")
        names.add(page.inner_text("#pointed b"))
        shown.add(page.get_attribute("#pointed img", "src"))
    assert (names, len(shown)) == (set(made[0].people), 40)


def test_mistakes_come_first_and_names_stay_text(page):
    mistakes = page.locator("#queries li").evaluate_all("items => items.map(item => item.className == 'mistake')")
    assert mistakes == sorted(mistakes, reverse=True) and mistakes[0] and len(mistakes) == 24
    assert NAME in page.locator("#queries li").first.inner_text()
    assert page.locator("#histogram .known, #histogram .strangers, #threshold").count() == 3


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_sizes_for_orl_and_all_of_lfw(data, cli, tmp_path):
    for name, probe, megabytes in (("orl", "orl", 10), ("lfw", "lfw62-test.csv", 25)):
        cli("train", data / name, "-o", tmp_path / "model.npz")
        cli("report", tmp_path / "model.npz", "--probe", data / probe, "-o", page := tmp_path / "report.html")
        assert page.stat().st_size < megabytes * 10**6
    assert "sample of 1,200 of the" in page.read_text(encoding="utf-8")
