import io

import numpy as np
import pytest
from PIL import Image

from eigenfaces import audit, load_faces
from eigenfaces.samples.fetching import write_sample


@pytest.fixture(scope="module", params=["orl", "gt"])
def faces(request, data):
    return load_faces(data / request.param)


def test_a_clean_set_raises_few_alarms(faces):
    assert len(audit(faces)) <= 4


def test_planted_wrong_names_are_found(faces):
    spoilt, random = faces[:], np.random.default_rng(0)
    moved = random.choice(len(faces), 10, replace=False)
    for index in moved:
        spoilt.labels[index] = random.choice([name for name in faces.people if name != faces.labels[index]])
    slips = audit(spoilt)
    hits = {(s.path, s.other_label) for s in slips if s.kind == "mislabelled"} & {
        (faces.paths[i], faces.labels[i]) for i in moved
    }
    assert len(hits) >= 9 and len(slips) - len(hits) <= 4
    assert [slip.doubt for slip in slips] == sorted(slip.doubt for slip in slips)


def test_one_person_under_two_names_is_one_finding(faces):
    spoilt = faces[:]
    spoilt.labels[:4] = ["alias"] * 4
    about = [slip for slip in audit(spoilt) if "alias" in (slip.label, slip.other_label)]
    assert [(slip.kind, {slip.label, slip.other_label}) for slip in about] == [
        ("same_person", {"alias", faces.labels[0]})
    ]


def test_copies_and_near_copies(orl):
    Image.fromarray(orl[0].images[7]).resize((69, 84)).save(small := io.BytesIO(), "JPEG", quality=60)
    pictures = [*orl[0].images[:50], orl[0].images[3], Image.open(small)]
    slips = audit(pictures, labels=[*orl[0].labels[:50], "s9", "s2"])
    assert [(s.kind, s.path, s.other_path) for s in slips[:2]] == [
        ("duplicate", "#51", "#4"),
        ("duplicate", "#52", "#8"),
    ]
    assert [slip.kind for slip in audit(orl[0].images[[0, 0, 9]])] == ["duplicate"]


def test_train_mentions_a_slip_and_audit_names_it(tmp_path, cli):
    write_sample(faces := tmp_path / "faces", 12, 6)
    assert "audit" not in cli("train", faces, "-o", tmp_path / "a.npz").stderr
    assert cli("audit", faces, "--format", "json").data == []
    (faces / "synthetic-03/1.png").rename(faces / "synthetic-06/moved.png")
    assert "moved.png. `eigenfaces audit " in cli("train", faces, "-o", tmp_path / "b.npz").stderr
    [row] = cli("audit", faces, "--format", "csv").data
    assert (row["kind"], row["label"], row["other_label"]) == ("mislabelled", "synthetic-06", "synthetic-03")
