"""The main path through the report and the naming page, in Firefox.

Playwright drives only its own build of Firefox, so these tests use Mozilla's Marionette.
"""

import csv
import shutil
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from PIL import Image

from eigenfaces import FaceModel, figures

# Marionette's own preferences turn off updates and telemetry. Without name lookups, nothing else goes online either.
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}
FAKE_CAMERA = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}
PATIENCE = 60  # seconds, which only a failing test waits


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(missing, tmp_path_factory, downloads):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        missing("needs Firefox on the PATH")
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    saving["browser.download.alwaysOpenPanel"] = False
    saving["security.fileuri.strict_origin_policy"] = True  # as users have it; Marionette would turn it off
    folder = str(tmp_path_factory.mktemp("firefox"))
    settings = {"headless": True, "prefs": OFFLINE | FAKE_CAMERA | saving, "workspace": folder, "gecko_log": folder}
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # It drops sockets while it waits.
        driver = Marionette(app="fxdesktop", bin=program, port=0, **settings)
    try:
        driver.start_session()
        driver.timeout.implicit = PATIENCE
        yield driver
    finally:
        driver.cleanup()


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.navigate(Path(path).absolute().as_uri())
        self.wait_until(lambda: self.evaluate("!document.querySelector('#loading')"))

    def __getitem__(self, selector):
        """The first element that matches."""
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def wait_until(self, condition):
        Wait(self.driver, PATIENCE).until(lambda _: condition())

    def press(self, *keys):
        """Type into whatever has the focus."""
        self.driver.actions.sequence("key", "keyboard").send_keys("".join(keys)).perform()

    def pixels(self, canvas):
        width, height = (self[canvas].get_property(side) for side in ("width", "height"))
        image = f"document.querySelector('{canvas}').getContext('2d').getImageData(0, 0, {width}, {height})"
        return np.array(self.evaluate(f"{image}.data.join()").split(",")[::4], int).reshape(height, width)


@pytest.fixture
def page(firefox):
    """A tab. The test fails if a page's script raises an error, or breaks the page's security policy."""
    yield Page(firefox)
    with firefox.using_context("chrome"):
        errors = firefox.execute_script("""
            const all = Services.console.getMessageArray();
            Services.console.reset();
            const isError = (each) => each instanceof Ci.nsIScriptError && each.logLevel === each.error;
            return all.filter((each) => isError(each) && each.sourceName.startsWith("file:")).map(String);
        """)
    assert errors == []


@pytest.fixture(scope="module")
def report(sample, tmp_path_factory):
    """A model, pictures of its people and of strangers, and the path of their report."""
    train, probe = sample.split("first:4")
    model, path = FaceModel.train(train[:40]), tmp_path_factory.mktemp("report") / "report.html"
    figures.report(model, path, probe)
    return model, probe, path


def test_building_and_changing_a_face(page, report):
    model, _, path = report
    page.open(path)
    page["#choices .unseen"].click()
    face = page.pixels("#original")
    page["#components"].send_keys(Keys.ARROW_RIGHT)
    assert page["#used"].text == "21 of 39"
    assert np.abs(page.pixels("#rebuilt") - model.reconstruct(face, k=21)[0].clip(0, 255)).max() < 0.6
    page["#from-mean"].click()
    page["#slider-1"].send_keys(Keys.END)
    expected = model.mean_face + 3 * np.sqrt(model.eigenvalues[1]) * model.eigenfaces[1]
    assert np.abs(page.pixels("#changed") - expected.clip(0, 255)).max() < 0.6
    page["#reset"].click()
    assert page["#used"].text == "20 of 39" and not page["#from-mean"].is_selected()


def test_a_picture_of_ones_own(page, report, tmp_path):
    model, probe, path = report
    Image.fromarray(probe.images[3]).save(tmp_path / "me.png")
    page.open(path)
    page["#file"].send_keys(str(tmp_path / "me.png"))
    page.wait_until(page["#placing"].is_displayed)
    seen = page.pixels("#original")
    assert np.abs(seen - probe.images[3]).max() <= 2
    assert np.abs(page.pixels("#own-rebuilt") - model.reconstruct(seen, 20)[0].clip(0, 255)).max() < 0.6


def test_presenting(page, report, data):
    model, _, path = report
    page.open(path)
    page.press("p", Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    assert page["#stage-value"].text == "2 of 39"
    drawn = model.reconstruct(page.pixels("#original"), 2)[0]
    assert np.abs(page.pixels("#stage-pixels") - drawn.clip(0, 255)).max() < 0.6
    assert page["#stage"].rect["height"] == pytest.approx(page.evaluate("innerHeight"), abs=1)
    page.press("m", Keys.END)
    assert np.array_equal(page.pixels("#stage-pixels"), page.pixels("#stage-sides figure:last-child canvas"))
    page.press("r", Keys.HOME)
    assert np.abs(page.pixels("#stage-pixels") - model.mean_face).max() < 0.6

    page.press("c")
    page.wait_until(lambda: "Press Space" in page["#stage-note"].text)
    page.evaluate("void (window.track = document.querySelector('#video').srcObject.getTracks()[0])")
    page.press(" ")
    assert page["#stage-own"].is_displayed() and page.evaluate("window.track.readyState") == "ended"
    page.evaluate("document.querySelector('#stage-file').hidden = false")  # Marionette cannot use a file dialogue.
    page["#stage-file"].send_keys(str(data / "gt/s04/12.jpg"))
    page.wait_until(lambda: "If the eyes are in the rings" in page["#stage-note"].text)
    page.press(" ", Keys.END)
    drawn = model.reconstruct(page.pixels("#original"))[0]
    assert np.abs(page.pixels("#stage-pixels") - drawn.clip(0, 255)).max() < 0.6
    page.press(Keys.ESCAPE)
    assert not page["#stage"].is_displayed()


def test_points_and_answers(page, report):
    model, probe, path = report
    page.open(path)
    page.all("#person option")[model.people.index("synthetic-05")].click()
    page.all("#pictures button")[2].click()
    assert page["#pointed small"].text == "synthetic-05/3.png" and page["#pin"].text.startswith("Pinned")
    cards = page.all("#queries li")
    statuses = Counter(card.get_attribute("data-status") for card in cards)
    assert statuses == Counter(answer.status for answer in model.identify(probe))
    assert page.evaluate("[...document.querySelectorAll('#queries img')].every((image) => image.naturalWidth > 0)")
    (choice := page.all("#outcomes input")[1]).click()
    assert {card.get_attribute("data-outcome") for card in cards if card.is_displayed()} == {
        choice.get_attribute("value")
    }


def test_dragging_the_threshold(page, report):
    model, probe, path = report
    page.open(path)
    chart, thresholds = page["#distances"], []
    for share in (-0.3, 0.3):  # of the chart's width, from its middle
        page.evaluate("document.querySelector('#distances').scrollIntoView({ block: 'center' })")
        mouse = page.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(0, 0, origin=chart).pointer_down()
        mouse.pointer_move(round(share * chart.rect["width"]), 0, origin=chart).pointer_up().perform()
        thresholds.append(float(page["#distance-value"].text))
        strangers = model.identify(probe[20:], threshold=thresholds[-1])
        accepted = page["#textbook [data-groups~=strangers] td b"].text
        assert int(accepted) == sum(answer.status == "match" for answer in strangers)
    assert thresholds[0] < thresholds[1]


def test_from_an_unnamed_album_to_a_model(page, downloads, data, cli, words_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("album").mkdir()
    names, who = ["Ann", "Zoë Li", "Cy"], {}
    for person, number in np.ndindex(3, 4):
        copy = shutil.copy(data / f"gt/s0{person + 1}/0{number + 1}.jpg", tmp_path / f"album/IMG_{number}{person}.jpg")
        who[str(copy)] = names[person]
    cli("group", "album", "--page", "album.html")
    page.open("album.html")

    page[".face img"].click()
    page.wait_until(lambda: page["#photograph img"].get_property("naturalWidth") == 640)
    page.press(Keys.ESCAPE)
    page[".heading input"].click()
    for _ in names:  # Enter goes on to the next group.
        page.press(who[page["section:has(.heading input:focus) img"].get_attribute("title")], Keys.ENTER)
    assert page["#status"].text == "12 of 12 named"
    page[".face input"].click()
    page["#leave-out"].click()
    assert page["#status"].text == "11 of 12 named"
    page.driver.refresh()
    page["#undo"].click()
    assert page["#status"].text == "12 of 12 named"

    def save_and_run():
        page["#save"].click()
        saved = downloads / page["#saved-file"].text
        page.wait_until(lambda: saved.exists() and saved.stat().st_size)
        cli(*words_of(page["#command"].text))
        return saved, Counter(FaceModel.load(tmp_path / "album.npz").faces.labels)

    monkeypatch.chdir(downloads)
    first, learnt = save_and_run()
    with first.open(encoding="utf-8", newline="") as file:
        assert {row["path"]: row["label"] for row in csv.DictReader(file)} == who
    assert learnt == dict.fromkeys(names, 4)

    # Firefox gives a copy of the page a storage of its own, which is empty.
    page.open(shutil.copy(tmp_path / "album.html", tmp_path / "album/copy.html"))
    assert page.evaluate("localStorage.length") == 0
    page.wait_until(lambda: page["#status"].text == "12 of 12 named")
    page[".face:has(img[title$='IMG_00.jpg']) input"].click()
    page["#destination"].send_keys("cy", Keys.ENTER)
    assert page["#said"].text == "Added 1 face to Cy, who now has 5 faces."
    second, learnt = save_and_run()
    assert second != first and learnt == {"Ann": 3, "Zoë Li": 4, "Cy": 5}
    page.open(tmp_path / "album.html")
    page.wait_until(lambda: "Added 1 face to Cy" in page["#said"].text)
