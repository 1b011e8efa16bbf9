"""The report's "Who is this?", in a real browser."""

import shutil
from collections import Counter
from itertools import groupby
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


def sides_of_the_line(page, group):
    """How many pictures of a group the chart of scores draws on each side of the limit."""
    line, sides = page.locator("#threshold").bounding_box()["x"] + 1, Counter()
    for bar in page.locator(f"#histogram .bars.{group} i").all():
        box = bar.bounding_box()
        assert not box["x"] + 1 < line < box["x"] + box["width"] - 1
        sides["match" if box["x"] + 1 > line else "unknown"] += int(bar.get_attribute("data-pictures"))
    return sides


def place_on_axis(page, chart, value):
    """The x coordinate of a value, judging by the labels of the chart's axis."""
    ticks = page.locator(f"{chart} .ticks span").all()
    middles = [(box := tick.bounding_box())["x"] + box["width"] / 2 for tick in ticks]
    return np.polyval(np.polyfit([float(tick.inner_text()) for tick in ticks], middles, 1), value)


def by_group(model, answers, labels):
    groups = {"known": [], "confused": [], "strangers": []}
    for answer, label in zip(answers, labels, strict=True):
        known = "known" if answer.nearest == label else "confused"
        groups[known if label in model.people else "strangers"].append(answer)
    return groups


@pytest.fixture(scope="module")
def mislabelled(sample, tmp_path_factory):
    """A model, probes with strangers and two wrong labels among them, and the path of their report."""
    train, probe = sample.split("first:3")
    probe.labels[0] = probe.labels[1] = "synthetic-02"
    model, path = FaceModel.train(train[:27]), tmp_path_factory.mktemp("report") / "report.html"
    figures.report(model, path, probe)
    return model, probe, path


@pytest.mark.parametrize("rate", [0.01, 0.125, 0.00001])
def test_the_line_divides_the_recognised_from_the_rejected(orl, visit, tmp_path, rate):
    model = FaceModel.train(orl[0][:15], false_match_rate=rate)
    figures.report(model, tmp_path / "report.html", orl[1])
    page, answers = visit(tmp_path / "report.html"), model.identify(orl[1])
    for group, own in by_group(model, answers, orl[1].labels).items():
        assert sides_of_the_line(page, group) == Counter(answer.status for answer in own)
    limit, line = answers[0].score_limit, page.locator("#threshold").bounding_box()["x"] + 1
    assert page.inner_text("#threshold") == f"limit: {limit:.1f}"
    assert line == pytest.approx(place_on_axis(page, "#histogram", limit), abs=2)
    assert f"about {100 * rate:g}% of strangers’ pictures reach it. That rate is an estimate" in page.inner_text("main")


def test_the_chart_does_not_count_wrong_names_as_successes(mislabelled, visit):
    model, probe, path = mislabelled
    page, answers = visit(path), model.identify(probe)
    right = sum(answer.name == label for answer, label in zip(answers, probe.labels, strict=True))
    assert sides_of_the_line(page, "known")["match"] == right and sides_of_the_line(page, "confused")["match"] == 2
    assert page.inner_text("#histogram .key.known").endswith(f": {right} of 25 recognised correctly")
    assert page.inner_text("#histogram .key.confused").endswith(": 2 of 2 given a wrong name")


def test_the_textbook_view_counts_the_errors_of_a_fixed_threshold(mislabelled, visit):
    model, probe, path = mislabelled
    page, seen = visit(path), []

    def errors(threshold):
        groups = by_group(model, model.identify(probe, threshold=threshold), probe.labels)
        named = {group: sum(answer.status == "match" for answer in own) for group, own in groups.items()}
        rejected = 27 - named["known"] - named["confused"]
        return [f"{named['strangers']} of 9", f"{rejected} of 27", f"{named['confused']} of 27"]

    def check():
        threshold, line = float(page.inner_text("#distance-value")), page.locator("#cut").bounding_box()
        assert page.locator("#textbook tbody td:nth-of-type(1)").all_inner_texts() == errors(threshold)
        assert line["x"] + line["width"] - 1 == pytest.approx(place_on_axis(page, "#distances", threshold), abs=2)
        seen.append(threshold)

    check()
    for key in ("ArrowRight", "Home", "End"):
        page.press("#distance", key)
        check()
    assert seen[2] < seen[0] < seen[1] < seen[3] and errors(seen[3])[:2] == ["9 of 9", "0 of 27"]
    page.locator("#cut span").hover()
    page.mouse.down()
    chart = page.locator("#distances").bounding_box()
    for share in (0.7, 0.2):
        page.mouse.move(chart["x"] + share * chart["width"], chart["y"] + 30)
        check()  # while the button is still held
        assert seen[-1] == pytest.approx(seen[2] + share * (seen[3] - seen[2]), abs=0.01 * seen[3])
    page.mouse.up()
    page.keyboard.press("ArrowLeft")
    check()
    assert seen[-1] < seen[-2]
    assert page.locator("#textbook tbody td:nth-of-type(2)").all_inner_texts() == errors("auto")


def test_one_test_picture_that_is_a_training_picture(sample, sample_model, visit, tmp_path):
    figures.report(sample_model, tmp_path / "report.html", sample[:1])
    page = visit(tmp_path / "report.html")
    assert sides_of_the_line(page, "known") == {"match": 1} and page.inner_text("#false-rejects td") == "0 of 1"
    assert "false accepts cannot be counted" in page.inner_text("#textbook")


def test_photographs_with_a_limit_for_each_person_and_several_faces(data, visit, tmp_path):
    people = {person: sorted((data / "gt" / person).glob("*.jpg")) for person in ("s01", "s02", "s03", "s04")}
    known = [(path, person) for person in ("s01", "s02", "s03") for path in people[person][:3]]
    asked = [(path, person) for person, paths in people.items() for path in paths[3:5]]
    both = np.hstack([np.asarray(Image.open(people[person][5])) for person in ("s01", "s02")])
    Image.fromarray(both).save(tmp_path / "both.jpg")
    asked.append((tmp_path / "both.jpg", "s01"))
    for name, rows in (("known.csv", known), ("asked.csv", asked)):
        (tmp_path / name).write_text("".join(f"{path},{label}\n" for path, label in rows))
    model = FaceModel.train(tmp_path / "known.csv", method="sface", false_match_rate=1e-5)
    figures.report(model, tmp_path / "report.html", tmp_path / "asked.csv")
    page, answers = visit(tmp_path / "report.html"), model.identify(tmp_path / "asked.csv")
    assert len({answer.score_limit for answer in answers}) > 1
    assert "Similarity minus the closest person’s limit" in page.inner_text("#histogram")
    for group, own in by_group(model, answers, [label for _, label in asked]).items():
        assert sides_of_the_line(page, group) == Counter(answer.status for answer in own)
    assert [path for path, (_, text) in cards(page).items() if "This photograph shows 2 faces" in text] == ["both.jpg"]


def test_every_card_agrees_with_identify_and_says_why(mislabelled, visit):
    model, probe, path = mislabelled
    shown, margins = cards(visit(path)), {}
    assert next(iter(shown.values()))[0] == "wrong name" and len(shown) == len(probe)
    for answer, label in zip(model.identify(probe), probe.labels, strict=True):
        name = answer.path if answer.path.startswith(label) else Path(answer.path).name
        (outcome, text), margins[name] = shown[name], abs(answer.score - answer.score_limit)
        assert answer.reason in text
        assert (outcome == "recognised correctly") == (answer.name == label)
        assert outcome.startswith("stranger") == (label not in model.people)
    for _, alike in groupby(shown, key=lambda name: shown[name][0]):
        in_order = [margins[name] for name in alike]
        assert in_order == sorted(in_order)


@pytest.mark.parametrize("source", ["holiday/who.png", "holiday", "mixed"])
def test_a_files_name_is_not_taken_for_a_stranger(workspace, cli, visit, source):
    for copy in ("holiday/who.png", "mixed/who.png", "mixed/synthetic-02_9.png"):
        Path(copy).parent.mkdir(exist_ok=True)
        shutil.copy("faces/synthetic-02/1.png", copy)
    cli("report", "model.npz", "--probe", source, "-o", "report.html")
    page = visit(workspace / "report.html")
    outcome, text = cards(page)["who.png"]
    assert outcome == "recognised" and "Recognised as synthetic-02" in text and page.locator(".mistake").count() == 0


def test_pictures_without_a_face_are_shown_and_no_path_above_the_source(workspace, cli, visit):
    Image.new("RGB", (500, 400), "white").save("wall.jpg")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (60, 50), np.uint8)).save("noise.png")
    lines = [f"{workspace / name},Ann" for name in ("wall.jpg", "noise.png", "gone.png", "faces/synthetic-01/1.png")]
    Path("probe.csv").write_text("\n".join(lines))
    cli("train", workspace / "faces", "-o", "model.npz")
    cli("report", "model.npz", "--probe", workspace / "probe.csv", "-o", "report.html")
    page = visit(workspace / "report.html")
    assert [outcome for outcome, _ in cards(page).values()] == [
        "stranger given a name",
        "no face",
        "no face",
        "unreadable",
    ]
    pictures = page.locator("[data-status=no_face] img")
    sizes = pictures.evaluate_all("all => all.map(each => [each.naturalWidth, each.naturalHeight])")
    assert sizes == [[240, 192], [50, 60]] and "leave out 3 pictures" in page.inner_text("#histogram")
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
        and min(counts[each] for each in ("wrong name", "stranger rejected correctly", "recognised correctly")) >= 2
    )
    failures = {
        a.path for a, label in zip(answers, labels, strict=True) if a.name != (label if label in model.people else None)
    }
    assert listed and failures - shown.keys() == listed.keys()

    page.check("#outcomes [value='stranger rejected correctly']")
    strangers = sorted((a for a in answers[27:] if not a.name), key=lambda answer: -answer.score)
    assert list(cards(page)) == [answer.path for answer in strangers[: counts["stranger rejected correctly"]]]
    assert page.is_hidden("#failures")
    page.check("#outcomes [value='wrong name']")
    assert {outcome for outcome, _ in cards(page, "[data-outcome]:visible").values()} == {"wrong name"}


def test_a_model_without_names(sample, visit, tmp_path):
    figures.report(FaceModel.train(Faces(sample.images[:8])), tmp_path / "report.html", sample[8:10])
    page = visit(tmp_path / "report.html")
    assert page.inner_text("#person") == "no name" and "knows no names" in page.inner_text("#queries")
    assert page.locator("#histogram, #textbook").count() == 0
