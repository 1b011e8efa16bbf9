"""Each answer's reason has the quantities that decided it."""

import re

import numpy as np
import pytest

from eigenfaces import FaceModel, Faces, load_faces


def number(pattern, reason):
    return float(re.search(pattern.replace("#", r"(-?[\d.]+)"), reason)[1])


@pytest.mark.parametrize("method", ["gabor", "eigen", "fisher", "lbph"])
@pytest.mark.parametrize("people", [1, 3, 9])
@pytest.mark.parametrize("rate", [0.01, 0.125])
def test_no_reason_contradicts_its_status(sample, method, people, rate):
    train, test = sample.split("first:3")
    model = FaceModel.train(train[: 3 * people], method=method if people > 1 else "gabor", false_match_rate=rate)
    answers = model.identify(test, top=2)
    pairs = [model.verify(test.images[0], other) for other in test.images[1:8]]
    assert {each.status for each in answers} == {"match", "unknown"}
    for each in answers + pairs:
        share, limit = number("#% of strangers", each.reason), number("limit is #%", each.reason)
        assert limit == 100 * rate and (share <= limit) == (each.status == "match"), each
        if "is allowed" in each.reason and "beyond" not in each.reason:
            texture, allowed = number("texture of #,", each.reason), number("# is allowed", each.reason)
            assert texture <= allowed if each.status == "match" else texture >= allowed


def test_without_peers_the_texture_that_is_allowed_belongs_to_the_person(sample):
    reasons = [answer.reason for answer in FaceModel.train(sample[:4]).identify(sample) if answer.status != "no_face"]
    assert len({number("# is allowed", reason) for reason in reasons}) == 1 < len(set(reasons))


def test_the_lead_in_a_reason_is_that_of_the_distances(orl):
    model = FaceModel.train(orl[0][:150], method="eigen")
    for answers in model.identify_each(orl[1][140:160], top=30):
        first, *others = (answer.distance for answer in answers)
        reason = answers[0].reason
        assert number("#% nearer than the 4", reason) == pytest.approx(
            100 - 100 * first / np.mean(others[:4]), abs=0.51
        )
        lead = (np.mean(others) - first) / np.std(others)
        assert number("# standard deviations ahead of 29", reason) == pytest.approx(lead, abs=0.051)


def test_a_network_gives_the_cosine_and_the_one_that_was_needed(data):
    faces = load_faces(data / "unposed-train.csv")
    model = FaceModel.train(faces[np.isin(faces.labels, faces.people[:5])])
    answers = [answer for answer in model.identify(data / "unposed-test.csv") if answer.nearest]
    assert {answer.status for answer in answers} == {"match", "unknown"}
    for answer in answers:
        cosine, needed = number("of #", answer.reason), number("where # is", answer.reason)
        assert cosine >= needed if answer.name else cosine <= needed
        assert (cosine, needed) == pytest.approx((1 - answer.distance, 1 - answer.threshold), abs=0.02)


def test_the_other_ways_of_deciding(sample, sample_model):
    face, blank = sample.images[5], np.full_like(sample.images[0], 128)
    distance = sample_model.identify(face)[0].distance
    assert "beyond the fixed threshold of 0" in sample_model.identify(face, threshold=0)[0].reason
    reason = sample_model.identify(face, threshold=1.5)[0].reason
    assert reason == f"the distance of {distance:.5g} is within the fixed threshold of 1.5"
    assert sample_model.verify(face, sample.images[9], threshold=None).reason.startswith("no threshold")
    assert sample_model.identify(face, neighbors=3)[0].reason.startswith("chosen by 3 pictures' vote")
    assert sample_model.identify(blank)[0].reason == sample_model.verify(face, blank).reason
    assert "not look like a face" in sample_model.identify(blank)[0].reason
    assert "cannot be read" in sample_model.identify([b"nothing"])[0].reason
    assert FaceModel.train(Faces(sample.images[:8])).identify(face)[0].reason == "the model knows no names"


def test_no_threshold_is_shown_that_is_not_used(workspace, cli):
    first, second = "faces/synthetic-01/1.png", "faces/synthetic-01/2.png"
    commands = ["train faces -o model.npz --method eigen", "info model.npz", f"identify model.npz {first}"]
    for command in [*commands, f"verify model.npz {first} {second}"]:
        assert "threshold" not in cli(*command.split()).stdout.lower()
    [row] = cli("identify", "model.npz", first, "--format", "csv").data
    assert list(row)[-2:] == ["note", "reason"] and row["reason"] in cli("identify", "model.npz", first).stdout
