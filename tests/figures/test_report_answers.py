"""The report's "Who is this?", in a real browser."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from eigenfaces import FaceModel, Faces, figures
from eigenfaces.figures import reporting

ITEMS = "all => all.map(each => [each.querySelector('.path').title, each.dataset.outcome, each.innerText])"


def cards(page, which="#queries li:visible"):
    """For each path, its outcome and its text."""
    return {path: (outcome, text) for path, outcome, text in page.locator(which).evaluate_all(ITEMS)}


@pytest.mark.parametrize("rate", [0.01, 0.125, 0.00001])
def test_the_line_divides_the_named_from_the_others(orl, visit, tmp_path, rate):
    model = FaceModel.train(orl[0][:15], false_match_rate=rate)
    figures.report(model, tmp_path / "report.html", orl[1])
    page, answers = visit(tmp_path / "report.html"), model.identify(orl[1])
    line = page.locator("#threshold").bounding_box()["x"] + 1
    for group, own in (("known", answers[:15]), ("strangers", answers[15:])):
        sides = Counter()
        for bar in page.locator(f".bars.{group} i").all():
            box = bar.bounding_box()
            assert not box["x"] + 1 < line < box["x"] + box["width"] - 1
            sides["match" if box["x"] + 1 < line else "unknown"] += int(bar.get_attribute("data-pictures"))
        assert sides == Counter(answer.status for answer in own)
    assert page.inner_text("#threshold") == f"limit: {100 * rate:g}%"
    middles = {
        tick.inner_text(): (box := tick.bounding_box())["x"] + box["width"] / 2
        for tick in page.locator(".ticks span").all()
    }
    assert line == pytest.approx(middles["100%"] + np.log10(rate) * (middles["100%"] - middles["10%"]), abs=2)


def test_every_card_agrees_with_identify_and_says_why(sample, visit, tmp_path):
    train, probe = sample.split("first:3")
    probe.labels[0] = "synthetic-02"
    model = FaceModel.train(train[:27])
    figures.report(model, tmp_path / "report.html", probe)
    shown = cards(visit(tmp_path / "report.html"))
    assert next(iter(shown.values()))[0] == "wrong name" and len(shown) == len(probe)
    for answer, label in zip(model.identify(probe), probe.labels, strict=True):
        outcome, text = shown[answer.path if answer.path.startswith(label) else Path(answer.path).name]
        assert answer.reason in text
        assert (outcome == "rightly named") == (answer.name == label)
        assert outcome.startswith("stranger") == (label not in model.people)


@pytest.mark.parametrize("source", ["holiday/who.png", "holiday", "mixed"])
def test_a_files_name_is_not_taken_for_a_stranger(workspace, cli, visit, source):
    for copy in ("holiday/who.png", "mixed/who.png", "mixed/synthetic-02_9.png"):
        Path(copy).parent.mkdir(exist_ok=True)
        shutil.copy("faces/synthetic-02/1.png", copy)
    cli("report", "model.npz", "--probe", source, "-o", "report.html")
    page = visit(workspace / "report.html")
    outcome, text = cards(page)["who.png"]
    assert outcome == "named" and "Recognised as synthetic-02" in text and page.locator(".mistake").count() == 0


def test_pictures_without_a_face_are_shown_and_no_path_above_the_source(workspace, cli, visit):
    Image.new("RGB", (500, 400), "white").save("wall.jpg")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 40), np.uint8)).save("noise.png")
    lines = [f"{workspace / name},Ann" for name in ("wall.jpg", "noise.png", "gone.png", "faces/synthetic-01/1.png")]
    Path("probe.csv").write_text("\n".join(lines))
    cli("train", workspace / "faces", "-o", "model.npz")
    cli("report", "model.npz", "--probe", workspace / "probe.csv", "-o", "report.html")
    page = visit(workspace / "report.html")
    assert [outcome for outcome, _ in cards(page).values()] == ["stranger named", "no face", "no face", "error"]
    pictures = page.locator("[data-status=no_face] figure:first-child img")
    assert pictures.evaluate_all("all => all.map(each => each.naturalWidth)") == [96, 40]
    assert workspace.name not in Path("report.html").read_text(encoding="utf-8")


def test_cards_are_shared_out_and_the_other_failures_listed(sample, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "_MOST_CARDS", 12)
    train, test = sample.split("first:3")
    labels = ["synthetic-09"] * 9 + test.labels[9:]
    model, probe = FaceModel.train(train[:27]), Faces(test.images, labels, [f"{n}.png" for n in range(36)])
    figures.report(model, tmp_path / "report.html", probe)
    page, answers = visit(tmp_path / "report.html"), model.identify(probe)
    shown, listed = cards(page), cards(page, "#failures li")
    counts = Counter(outcome for outcome, _ in shown.values())
    assert (
        counts.total() == 12
        and min(counts[each] for each in ("wrong name", "stranger turned away", "rightly named")) >= 2
    )
    failures = {
        a.path for a, label in zip(answers, labels, strict=True) if a.name != (label if label in model.people else None)
    }
    assert listed and failures - shown.keys() == listed.keys()

    page.check("#outcomes [value='stranger turned away']")
    strangers = sorted((a for a in answers[27:] if not a.name), key=lambda answer: answer.stranger_rate)
    assert list(cards(page)) == [answer.path for answer in strangers[: counts["stranger turned away"]]]
    assert page.is_hidden("#failures")
    page.check("#outcomes [value='wrong name']")
    assert {outcome for outcome, _ in cards(page, "[data-outcome]:visible").values()} == {"wrong name"}


def test_a_model_without_names(sample, visit, tmp_path):
    figures.report(FaceModel.train(Faces(sample.images[:8])), tmp_path / "report.html", sample[8:10])
    page = visit(tmp_path / "report.html")
    assert page.inner_text("#person") == "no name" and "knows no names" in page.inner_text("#queries")
