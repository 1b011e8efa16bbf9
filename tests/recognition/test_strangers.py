from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data as pictures

from eigenfaces import FaceModel, evaluate, sample_faces
from eigenfaces.recognition.strangers.distribution import ScoreDistribution


@pytest.mark.parametrize(
    ("name", "known", "draws", "strangers", "named"),
    [
        ("orl", 30, 40, 0.02, 0.9),
        *(("orl", known, 20, 0.03, 0.65) for known in (1, 2, 3, 5, 10)),
        ("yaleb", 28, 30, 0.02, 0.65),
        ("lfw62", 46, 10, 0.03, 0.3),
    ],
)
def test_default_stranger_rates(data, name, known, draws, strangers, named):
    [result] = evaluate(data / f"{name}-train.csv", probe=data / f"{name}-test.csv", known=known, repeats=draws)
    assert result.strangers_named <= strangers
    assert result.known_named >= named


@pytest.mark.parametrize("known", [10, 30])
def test_with_one_picture_each(orl, known):
    [result] = evaluate(orl[0].split("first:1")[0], probe=orl[1], known=known, repeats=20)
    assert result.strangers_named <= 0.03 and result.known_named > 0.3


@pytest.mark.parametrize(("name", "known"), [("orl", 2), ("orl", 30), ("yaleb", 28)])
def test_the_other_methods_are_calibrated_too(data, name, known):
    options = {"probe": data / f"{name}-test.csv", "known": known, "repeats": 6, "size": "56x64"}
    for result in evaluate(data / f"{name}-train.csv", method=["eigen", "fisher"], **options):
        assert result.strangers_named <= 0.03 and result.known_named > 0.05


def test_the_one_threshold_serves_as_a_fixed_one():
    train, test = sample_faces().split("first:5")
    model = FaceModel.train(train[:150])
    named = [answer.name is not None for answer in model.identify(test, threshold=model.threshold)]
    assert np.mean(named[:150]) > 0.5 and np.mean(named[150:]) < 0.05


def test_a_distance_of_zero_in_one_dimension_names_nobody():
    train, test = sample_faces(40, 3).split("first:2")
    answers = FaceModel.train(train[:60], method="eigen", k=1, metric="cosine").identify(test[30:])
    assert {(answer.distance, answer.name) for answer in answers} == {(0, None)}


def test_a_higher_false_match_rate_is_roughly_met(orl):
    [result] = evaluate(orl[0], probe=orl[1], known=30, repeats=40, false_match_rate=0.2)
    assert 0.1 < result.strangers_named < 0.3


@pytest.mark.parametrize("method", ["gabor", "eigen", "fisher"])
@pytest.mark.parametrize("people", [2, 40])
def test_blanks_noise_and_objects_are_no_face(orl, method, people):
    model, random = FaceModel.train(orl[0][: 5 * people], method=method), np.random.default_rng(0)
    things = [np.full((112, 92), level, np.uint8) for level in (0, 1, 128, 255)]
    things += [random.integers(0, 256, (112, 92), np.uint8), random.normal(0.5, 0.03, (112, 92))]
    for name in (
        "coffee",
        "brick",
        "coins",
        "clock",
        "horse",
        "moon",
        "page",
        "retina",
        "rocket",
        "shepp_logan_phantom",
    ):
        things.append(Image.fromarray(getattr(pictures, name)()).convert("L").resize((92, 112)))
    statuses = [answer.status for answer in model.identify(things)]
    assert "match" not in statuses and set(statuses[:6]) == {"no_face"} and statuses.count("unknown") <= 2


@pytest.mark.parametrize("method", ["gabor", "eigen", "fisher"])
@pytest.mark.parametrize("people", [2, 9, 30])
def test_status_threshold_and_stranger_rate_tell_one_story(orl, method, people):
    model = FaceModel.train(orl[0][: 5 * people], method=method)
    for answer in model.identify(orl[1], top=2):
        if answer.status != "no_face":
            assert (answer.status == "match") == (answer.distance <= answer.threshold) == (answer.stranger_rate <= 0.01)
    assert all(answer.name == answer.nearest for answer in model.identify(orl[1], threshold=None))
    own = orl[0][: 5 * people]
    assert [answer.name for answer in model.identify(own)] == own.labels


@pytest.mark.parametrize(("people", "accepted"), [(2, 0.3), (10, 0.45), (30, 0.6)])
def test_verify_people_never_seen(orl, people, accepted):
    model, strangers = FaceModel.train(orl[0][: 5 * people]), orl[1][150:]
    outcomes = {True: [], False: []}
    for first, second in combinations(range(len(strangers)), 2):
        same = strangers.labels[first] == strangers.labels[second]
        if same or (first + second) % 3 == 0:
            outcomes[same].append(model.verify(strangers.images[first], strangers.images[second]).same)
    assert np.mean(outcomes[False]) <= 0.03 and np.mean(outcomes[True]) >= accepted


@given(st.integers(8, 2000), st.floats(1e-6, 0.9))
def test_a_tails_rate_and_score_are_inverses(people, rate):
    tail = ScoreDistribution.fit(np.random.default_rng(people).normal(size=500), people)
    assert tail.rate(tail.score(rate)) == pytest.approx(rate)


def test_a_tail_recovers_a_known_distribution():
    tail = ScoreDistribution.fit(-np.random.default_rng(0).exponential(size=100_000), 100)
    assert tail.score(0.001) == pytest.approx(np.log(0.001), rel=0.03)
