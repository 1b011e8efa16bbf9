from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image
from scipy.spatial.distance import cdist, pdist
from skimage import data as pictures

from eigenfaces import FaceModel, evaluate, load_faces, sample_faces
from eigenfaces.recognition.features.gabor import Gabor, contrast, signatures_of
from eigenfaces.recognition.features.gabor.weights import IDENTIFY, VERIFY
from eigenfaces.recognition.strangers.peers import KnownSignatures, as_units


@pytest.mark.parametrize(
    ("name", "known", "draws", "strangers", "named"),
    [
        ("orl", 30, 40, 0.02, 0.9),
        *(("orl", known, 20, 0.02, 0.75) for known in (1, 2, 3, 5, 10)),
        ("yaleb", 28, 20, 0.02, 0.62),
        ("lfw62", 46, 10, 0.03, 0.4),
    ],
)
def test_default_stranger_rates(data, name, known, draws, strangers, named):
    [result] = evaluate(data / f"{name}-train.csv", probe=data / f"{name}-test.csv", known=known, repeats=draws)
    assert result.strangers_named <= strangers
    assert result.known_named >= named


@pytest.mark.parametrize("known", [10, 30])
def test_with_one_picture_each(orl, known):
    [result] = evaluate(orl[0].split("first:1")[0], probe=orl[1], known=known, repeats=20)
    assert result.strangers_named <= 0.02 and result.known_named > 0.45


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
    assert 0.08 < result.strangers_named < 0.3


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


@pytest.mark.parametrize(("people", "accepted"), [(2, 0.5), (10, 0.5), (30, 0.5)])
def test_verify_people_never_seen(orl, people, accepted):
    model, strangers = FaceModel.train(orl[0][: 5 * people]), orl[1][150:]
    outcomes = {True: [], False: []}
    for first, second in combinations(range(len(strangers)), 2):
        same = strangers.labels[first] == strangers.labels[second]
        if same or (first + second) % 3 == 0:
            outcomes[same].append(model.verify(strangers.images[first], strangers.images[second]).same)
    assert np.mean(outcomes[False]) <= 0.03 and np.mean(outcomes[True]) >= accepted


@given(st.sampled_from([IDENTIFY, VERIFY]), st.floats(1e-6, 0.999))
def test_a_rate_and_its_limit_are_inverses(scoring, rate):
    assert scoring.rate(np.array(scoring.limit(rate))) == pytest.approx(rate)


def test_signatures_are_the_cosine_distances_of_pooled_symmetric_features(sample):
    features = Gabor()(sample.images)
    pooled = features[:, :5120].reshape(-1, 40, 8, 2, 4, 2).sum(axis=(3, 5)).reshape(len(sample), -1)
    known = KnownSignatures(signatures_of(features[6:]), np.arange(66), contrast)
    found, _ = known.compare(as_units(signatures_of(features[:6])), np.tile(np.arange(66), (6, 1)))
    assert_allclose(found, cdist(pooled[:6], pooled[6:], "cosine"), atol=2e-4)


@pytest.fixture(scope="module")
def sets(data):
    """The halves of each set, at one size."""
    halves = {
        name: [load_faces(data / f"{name}-{half}.csv", size="64x64") for half in ("train", "test")]
        for name in ("orl", "yaleb", "lfw62", "gt")
    }
    return halves | {"sample": load_faces(sample_faces(), size="64x64").split("first:5")}


def of(faces, people):
    return faces[np.isin(faces.labels, people)]


def named(model, faces):
    return np.mean([answer.name is not None for answer in model.identify(faces.images[:: 1 + len(faces) // 150])])


CAMERAS = [("lfw62", "gt"), ("lfw62", "yaleb"), ("orl", "lfw62"), ("gt", "orl"), ("orl", "sample")]


@pytest.mark.parametrize(("first", "second"), CAMERAS)
def test_somebody_from_another_camera_does_not_lend_their_name(sets, first, second):
    own, (others, probes), rates = of(sets[first][0], sets[first][0].people[:22]), sets[second], []
    for start in range(0, 12, 2):
        new = of(others, others.people[start : start + 1 + start % 4 // 2])
        model = FaceModel.train(np.r_[own.images, new.images], labels=own.labels + [f"new {n}" for n in new.labels])
        rates.append(named(model, of(probes, probes.people[12:])))
        assert [answer.name for answer in model.identify(new.images)] == [f"new {name}" for name in new.labels]
    assert np.mean(rates) <= 0.05


@pytest.mark.parametrize(
    ("first", "second", "method"),
    [*((*pair, "gabor") for pair in CAMERAS), *(("gt", second, "sface") for second in ("orl", "lfw62", "yaleb"))],
)
def test_faces_from_another_camera_are_faces_and_differ(sets, first, second, method):
    model, faces = FaceModel.train(sets[first][0][:200], method=method), sets[second][0]
    assert np.mean([answer.status == "no_face" for answer in model.identify(faces.images[:200])]) <= 0.02
    firsts = faces.split("first:1")[0].images[:20]
    assert np.mean([model.verify(*pair).same for pair in combinations(firsts, 2)]) <= 0.03


def test_an_enrolled_picture_is_never_no_face(sample):
    blank = np.full_like(sample.images[:1], 128)
    model = FaceModel.train(sample).enroll(blank, "Wall")
    assert model.identify(blank)[0].status == "unknown"
    assert model.identify(np.asarray(pictures.brick()[:96, :80]))[0].status == "no_face"


def test_objects_never_match(data, sets):
    for name in ("orl", "lfw62"):
        answers = FaceModel.train(sets[name][0]).identify(data / "objects", detect="never")
        assert len(answers) == 148 and "match" not in {answer.status for answer in answers}


@pytest.mark.parametrize("people", [3, 5])
@pytest.mark.parametrize("slip", [{0: "s2"}, {0: "alias", 1: "alias"}])
def test_a_slip_in_the_labels_spares_the_others(orl, people, slip):
    train, others = orl[0][: 5 * people], orl[1][10 : 5 * people]
    labels = [slip.get(index, label) for index, label in enumerate(train.labels)]
    clean, slipped = (named(FaceModel.train(train.images, labels=each), others) for each in (train.labels, labels))
    assert slipped >= clean - 0.1 > 0.5


@pytest.mark.parametrize("people", [3, 12])
def test_bursts_let_no_more_strangers_in(orl, people):
    firsts, rates = orl[0].split("first:1")[0], []
    for start in range(0, 40 - people, 4):
        known = firsts[start : start + people]
        burst = [np.roll(face, shift, 1) for face in known.images for shift in (-1, 0, 1)]
        model = FaceModel.train(np.array(burst), labels=np.repeat(known.labels, 3))
        rates.append(named(model, orl[1][~np.isin(orl[1].labels, known.labels)]))
    assert np.mean(rates) <= 0.02


def test_in_a_small_gallery_the_rate_is_graded_and_obeyed(orl):
    strict, lax = (FaceModel.train(orl[0][:15], false_match_rate=rate) for rate in (0.01, 0.2))
    answers = strict.identify(orl[1][15:])
    rates = {answer.stranger_rate for answer in answers}
    assert len(rates) > 40 and all(rate == float(f"{rate:.2g}") for rate in rates)
    assert min(answer.threshold for answer in answers + strict.identify(orl[0][:15])) > 0
    assert named(strict, orl[1][15:]) <= 0.02 < 0.04 < named(lax, orl[1][15:]) < 0.3


@pytest.mark.parametrize("people", [3, 30])
def test_verify_keeps_the_models_units(orl, people):
    model, faces = FaceModel.train(orl[0][: 5 * people]), orl[1].images[150::5]
    pairs = list(combinations(range(len(faces)), 2))
    results = [model.verify(faces[first], faces[second], threshold=model.threshold) for first, second in pairs]
    assert_allclose([each.distance for each in results], pdist(model.project(faces).coordinates, "cosine"), atol=1e-5)
    assert np.mean([each.same for each in results]) < 0.25
    assert model.verify(*faces[:2]).stranger_rate == model.verify(*faces[1::-1]).stranger_rate
