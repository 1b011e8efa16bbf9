"""Every reason compares one number with one limit, and those two explain the answer by themselves."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from eigenfaces import FaceModel, Faces, load_faces, sample_faces
from eigenfaces.model import identifying
from eigenfaces.recognition.classifiers import NearestPicture
from eigenfaces.recognition.features import Features
from eigenfaces.recognition.methods import DEFINITIONS, Method
from eigenfaces.recognition.metrics import Euclidean
from eigenfaces.recognition.rule import StrangerRule
from eigenfaces.recognition.strangers import MATCH_SCORE, SIMILARITY
from eigenfaces.recognition.subspaces import Unprojected

SCORE = re.compile(r"the (?:match score|similarity) is (\S+) and (\S+) is needed\.$")
DISTANCE = re.compile(r"the distance is (\S+) and (?:at most (\S+) is allowed|there is no limit)\.$")
NO_FACE_REASONS = ("The picture does not look like a face.", "No face was found in the picture.")
STORED = sorted(Path(__file__).parents[1].glob("model/format-*/*.model"))
LONG_NAME = "Wolfeschlegelsteinhausenbergerdorff {0} " * 5


def says_recognised(reason):
    """What a reader concludes from the two numbers in a reason."""
    assert len(reason) <= 130
    if found := SCORE.search(reason):
        return float(found[1]) >= float(found[2])
    found = DISTANCE.search(reason)
    return float(found[1]) <= float(found[2] or "inf")


def check(answers):
    """Check the reasons of answers or verifications, and return their statuses."""
    for each in answers:
        if each.status == "no_face":
            assert each.reason in NO_FACE_REASONS and each.score is None
            continue
        recognised = each.status == "match"
        assert says_recognised(each.reason) == recognised == each.reason.startswith(("Recognised", "Also")), each
        assert len(re.findall(r" -?\d", each.reason)) == (1 if each.threshold is None else 2)
        assert (each.distance <= (math.inf if each.threshold is None else each.threshold)) == recognised
        if found := SCORE.search(each.reason):
            assert (each.score >= each.score_limit) == recognised
            assert [float(found[1]), float(found[2])] == pytest.approx([each.score, each.score_limit], abs=0.0501)
        else:
            assert each.score is each.score_limit is None
    return {each.status for each in answers}


def check_every_way_to_ask(model, images, **options):
    answers = model.identify(images, top=3, **options)
    middle = float(np.median([answer.distance for answer in answers if answer.distance is not None]))
    for threshold in ("auto", middle, "none"):
        check(model.identify(images[:6], top=2, threshold=threshold, **options))
        check([model.verify(images[0], other, threshold=threshold, **options) for other in images[:5:2]])
    if model.info()["classifier"] == "nearest":
        check(model.identify(images[:6], top=2, neighbors=3, **options))
    return check(answers)


@pytest.fixture(scope="module")
def small():
    return sample_faces(12, 4, size=(32, 40))


class Thumbnail(Features):
    def __call__(self, faces):
        return faces[:, ::8, ::8].reshape(len(faces), 120).astype(np.float32)


@pytest.mark.parametrize("rate", [0.01, 0.2])
def test_a_method_with_features_of_ones_own(sample, monkeypatch, rate):
    method = Method(Thumbnail(), Unprojected(), NearestPicture, Euclidean, StrangerRule())
    monkeypatch.setitem(DEFINITIONS, "own", method)
    model = FaceModel.train(sample[:36:2], method="own", false_match_rate=rate)
    assert check_every_way_to_ask(model, sample.images) == {"match", "unknown"}


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method} for method in ("gabor", "eigen", "fisher", "2dpca", "kernel", "lbph")),
        {"method": "eigen", "classifier": "crc"},
        {"method": "gabor", "classifier": "lrc"},
        {"method": "eigen", "k": 1},
        {"method": "gabor", "false_match_rate": 0.125},
    ],
    ids=str,
)
@pytest.mark.parametrize("people", [3, 9])
def test_the_two_numbers_explain_the_answer(small, options, people):
    train, test = small.split("first:3")
    named = Faces(train.images, [LONG_NAME + label for label in train.labels])[: 3 * people]
    model = FaceModel.train(named, **options)
    assert "unknown" in check_every_way_to_ask(model, test.images)
    assert "match" in check(model.identify(named))


@pytest.mark.parametrize("pictures", [2, 4])
@pytest.mark.parametrize("on_a_background", [False, True])
def test_a_gallery_of_one_person(sample, pictures, on_a_background):
    model = FaceModel.train(sample[:pictures], background=sample[24:] if on_a_background else None)
    assert check_every_way_to_ask(model, sample.images[:24]) >= {"match", "unknown"}


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_models_of_older_formats(path, request):
    if path.stem == "sface":
        request.getfixturevalue("data")  # The network comes with the face data.
    with np.load(path.with_suffix(".recorded")) as recorded:
        model, crops = FaceModel.load(path), recorded["probe_crops"][:6]
    assert check(model.identify(crops, top=2, detect="never")) - {"no_face"}
    assert check([model.verify(*crops[:2], detect="never")]) - {"no_face"}


@pytest.mark.parametrize("method", ["gabor", "eigen"])
def test_real_faces_have_one_limit_and_a_higher_score_is_never_worse(orl, method):
    answers = FaceModel.train(orl[0][:150], method=method).identify(orl[1])
    assert check(answers) == {"match", "unknown"} and {answer.score_limit for answer in answers} == {10}
    rates = [answer.stranger_rate for answer in sorted(answers, key=lambda answer: -answer.score)]
    assert rates == sorted(rates)


def test_a_pair_whose_own_distance_is_too_large_scores_below_the_limit(orl):
    weak, full = (FaceModel.train(orl[0][:100], method="eigen", k=k) for k in (1, None))
    pairs = [orl[1].images[first : first + 2] for first in range(100, 200, 5)]
    by_weak, by_full = ([model.verify(*pair) for pair in pairs] for model in (weak, full))
    assert check(by_weak) == {"match", "different"}
    assert any(one.score < one.score_limit <= other.score for one, other in zip(by_weak, by_full, strict=True))


def test_sface_gives_the_similarity_and_the_one_that_was_needed(data):
    faces = load_faces(data / "unposed-train.csv")
    model = FaceModel.train(faces[np.isin(faces.labels, faces.people[:5])])
    answers = [answer for answer in model.identify(data / "unposed-test.csv") if answer.nearest]
    assert check(answers) == {"match", "unknown"}
    assert check([model.verify(answers[1].path, other.path) for other in answers[2:20:4]]) == {"match", "different"}
    for answer in answers:
        assert "the similarity is" in answer.reason
        assert (answer.score, answer.score_limit) == pytest.approx(
            (1 - answer.distance, 1 - answer.threshold), abs=0.02
        )


OPENINGS = st.sampled_from([*identifying.CLOSEST, *identifying.VOTED, *identifying.NEXT, *identifying.PAIR])
NAMES = st.text() | st.just(LONG_NAME)
GAPS = st.sampled_from([0, 1e-15, 1e-9, 1e-4, 0.04, 3]).flatmap(lambda gap: st.sampled_from([gap, -gap]))


@settings(max_examples=300)
@given(st.floats(-100, 100), GAPS, st.sampled_from([MATCH_SCORE, SIMILARITY]), OPENINGS, NAMES)
def test_rounding_never_carries_a_score_over_its_limit(limit, gap, scale, opening, name):
    reason = identifying.sentence(opening, name, identifying.compare_score(limit + gap, limit, scale))
    assert says_recognised(reason) == (limit + gap >= limit)


@settings(max_examples=300)
@given(st.floats(0, 1e300), GAPS, OPENINGS, NAMES)
@example(1.2345678901234567e-300, 1e-15, identifying.VOTED.recognised, LONG_NAME)
def test_rounding_never_carries_a_distance_over_its_threshold(threshold, gap, opening, name):
    distance = abs(threshold * (1 + gap))
    reason = identifying.sentence(opening, name, identifying.compare_distance(distance, threshold))
    assert says_recognised(reason) == (distance <= threshold)


def test_digits_are_added_only_where_they_are_needed():
    assert identifying.compare_score(3.14, 4.2, MATCH_SCORE) == "the match score is 3.1 and 4.2 is needed"
    assert identifying.compare_score(9.97, 10, MATCH_SCORE) == "the match score is 9.97 and 10.00 is needed"
    assert identifying.compare_distance(12345.6, 5000) == "the distance is 12346 and at most 5000 is allowed"


def test_the_wording_of_each_kind_of_answer(sample, sample_model):
    face, blank = sample.images[5], np.full_like(sample.images[0], 128)
    first, second = sample_model.identify(face, top=2)
    assert first.reason == f"Recognised as synthetic-01: the match score is {first.score:.1f} and 10.0 is needed."
    assert second.reason.startswith(f"Next comes {second.nearest}, but the match score is")
    reason = sample_model.identify(face, threshold=0)[0].reason
    assert reason == f"Closest to synthetic-01, but the distance is {first.distance:.3g} and at most 0 is allowed."
    assert sample_model.verify(face, sample.images[9], threshold=None).reason.endswith("and there is no limit.")
    assert sample_model.identify(face, neighbors=3)[0].reason.startswith("Recognised as synthetic-01 by the vote")
    assert sample_model.identify(blank)[0].reason == sample_model.verify(face, blank).reason
    assert check(sample_model.identify(blank)) == {"no_face"}
    assert "cannot be read" in sample_model.identify([b"nothing"])[0].reason
    assert FaceModel.train(Faces(sample.images[:8])).identify(face)[0].reason == "The model knows no names."


def test_a_table_shows_the_reason_and_csv_adds_the_score(workspace, cli):
    first, second = "faces/synthetic-01/1.png", "faces/synthetic-01/2.png"
    commands = ["train faces -o model.npz --method eigen", "info model.npz", f"identify model.npz {first}"]
    for command in [*commands, f"verify model.npz {first} {second}"]:
        assert not re.search("threshold|score_limit", cli(*command.split()).stdout.lower())
    for command in (["identify", "model.npz", first], ["verify", "model.npz", first, second]):
        [row] = cli(*command, "--format", "csv").data
        last = ["note", "reason", "score", "score_limit"]
        last += ["full_path", "file_bytes", "pixels"] * (command[0] == "identify")
        assert list(row)[-len(last) :] == last and row["reason"] in cli(*command).stdout
