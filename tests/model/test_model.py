import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from eigenfaces import FaceModel, Faces, sample_faces
from eigenfaces.blocks import machine
from eigenfaces.errors import DataError, EigenfacesWarning, ModelError, ResourceError
from eigenfaces.model import pipeline


@pytest.mark.parametrize(
    "options", [{}, {"method": "eigen", "k": 0.9, "lighting": "equalize"}, {"method": "fisher", "size": "32x32"}]
)
@pytest.mark.parametrize("people", [3, 24])
def test_a_saved_model_answers_the_same(tmp_path, sample, options, people):
    model = FaceModel.train(sample_faces(people, 5, seed=1), **options)
    model.save(path := tmp_path / "model")
    loaded = FaceModel.load(path)
    if os.name == "posix":
        assert path.stat().st_mode & 0o777 == 0o600
    path.unlink()
    assert loaded.info() == model.info()
    assert loaded.identify(sample, top=2) == model.identify(sample, top=2)
    assert loaded.verify(*sample.images[:2]) == model.verify(*sample.images[:2])
    assert_array_equal(loaded.reconstruct(sample), model.reconstruct(sample))


@pytest.mark.posix("Windows cannot replace an open file, so a model is read whole there, and closed")
def test_commands_read_only_what_they_need(workspace, cli, monkeypatch):
    read, original = [], zipfile.ZipFile.open
    monkeypatch.setattr(
        zipfile.ZipFile, "open", lambda self, member: read.append(member.filename) or original(self, member)
    )
    cli("info", "model.npz")
    assert read == ["format_version.npy", "header.npy"]
    cli("identify", "model.npz", "faces")
    assert "gallery_coordinates.npy" in read and not {"pixels_eigenfaces.npy", "crops.npy"} & set(read)


def test_unusable_model_files(workspace):
    whole = Path("model.npz").read_bytes()
    Path("cut.npz").write_bytes(whole[: len(whole) // 2])
    Path("flipped.npz").write_bytes(whole[:9000] + bytes(50) + whole[9050:])
    np.savez("foreign.npz", a=1)
    np.savez("newer.npz", format_version=6)
    np.savez("pickled.npz", format_version=np.array({}))
    cases = {"gone.npz": "no such", "cut.npz": "cut off", "flipped.npz": "damaged", "foreign.npz": "not an eigenfaces"}
    cases |= {
        "newer.npz": "Upgrade",
        "pickled.npz": "damaged",
        "faces": "cannot be read",
        "faces/synthetic-01/1.png": "not an",
    }
    for path, words in cases.items():
        with pytest.raises(ModelError, match=f"{path}.*{words}"):
            FaceModel.load(path)


def test_too_little_to_train_on(sample):
    for faces, k, words in [
        (sample[:1], None, "at least 2"),
        (sample[[0, 0, 0]], None, "identical"),
        (sample[:9], 9, "only 8"),
    ]:
        with pytest.raises(DataError, match=words):
            FaceModel.train(faces, method="eigen", k=k)


@pytest.mark.parametrize("method", ["gabor", "eigen"])
def test_the_smallest_models(sample, method):
    for chosen in ([0, 1], [0, 6]):
        model = FaceModel.train(sample[chosen], method=method)
        assert [answer.name for answer in model.identify(sample[chosen])] == sample[chosen].labels
        assert sum(answer.name is not None for answer in model.identify(sample[12:])) <= 3


def test_pictures_without_a_person_never_count_as_people(sample):
    nameless = FaceModel.train(Faces(sample.images, paths=sample.paths))
    [answer] = nameless.identify(sample[7], threshold=None)
    assert (answer.status, answer.nearest, answer.nearest_path, nameless.threshold) == (
        "unknown",
        None,
        sample.paths[7],
        None,
    )
    mixed = FaceModel.train(Faces(sample.images, sample.labels[:60] + [None] * 12, sample.paths))
    [answer] = mixed.identify(sample[70])
    assert (answer.name, len(mixed.people)) == (None, 10) and answer.nearest_path.startswith(f"{answer.nearest}/")


def test_the_model_does_not_change_with_the_callers_array(sample):
    faces = sample[:8]
    model = FaceModel.train(Faces(faces.images, faces.labels))
    faces.images[:] = 0
    assert_array_equal(model.faces.images, sample.images[:8])


@pytest.mark.parametrize("options", [{}, {"method": "eigen", "k": 15, "metric": "cosine", "false_match_rate": 0.05}])
@pytest.mark.slow
def test_enroll_and_remove_equal_training(sample, options):
    def answers(model):
        return model.identify(sample_faces(14, 8)[7::8], top=2)

    model = FaceModel.train(sample[:48], **options)
    assert answers(model.enroll(sample[48:])) == answers(FaceModel.train(sample, **options))
    assert answers(model.remove("synthetic-01")) == answers(FaceModel.train(sample[6:], **options))


def test_k_is_a_ceiling_after_remove(sample):
    model = FaceModel.train(sample[:18], method="eigen", k=15).remove("synthetic-03")
    assert model.info()["components"] == 11
    assert model.enroll(sample[18:]).info()["components"] == 15


def test_remove_leaves_nothing(workspace, cli):
    face = FaceModel.load("model.npz").faces.images[4].tobytes()
    assert face in Path("model.npz").read_bytes()
    cli("remove", "model.npz", "synthetic-02")
    left = Path("model.npz").read_bytes()
    assert face not in left and b"synthetic-02" not in left


def test_changes_that_are_refused_change_nothing(workspace, cli):
    before, picture = Path("model.npz").read_bytes(), "faces/synthetic-01/1.png"
    assert "--name" in cli("enroll", "model.npz", picture, status=1).stderr
    again = cli("enroll", "model.npz", picture, "--name", "synthetic-01")
    assert "1 picture is unchanged." in again.stdout and "Warning" not in again.stderr
    assert "does not know Ann" in cli("remove", "model.npz", "Ann", status=1).stderr
    assert "Nothing was changed" in cli("remove", "model.npz", *FaceModel.load("model.npz").people, status=1).stderr
    assert Path("model.npz").read_bytes() == before


def test_enrolling_a_photograph_twice_changes_nothing(data, orl):
    model = FaceModel.train(orl[0][:15]).enroll(data / "gt/s01/01.jpg", "new")
    assert model.enroll(data / "gt/s01/01.jpg", "new").info()["images"] == 16 and model.changes.unchanged == 1


def test_the_same_picture_under_two_names_is_reported(sample):
    with pytest.warns(EigenfacesWarning, match=r"\(Ann\) and .* \(Bob\)"):
        FaceModel.train(Faces(sample.images[[0, 1, 0]], ["Ann", "Ann", "Bob"]))


def test_simultaneous_changes_lose_nothing(workspace, sample):
    commands = [["remove", "model.npz", "synthetic-01"]]
    for index, name in enumerate("abc"):
        np.savez(f"{name}.npz", faces=sample.images[30 + 6 * index :][:6])
        commands.append(["enroll", "model.npz", f"{name}.npz", "--name", name])
    running = [subprocess.Popen([sys.executable, "-m", "eigenfaces", *words]) for words in commands]
    assert [process.wait() for process in running] == [0] * 4
    assert FaceModel.load("model.npz").people == ["a", "b", "c", "synthetic-02", "synthetic-03", "synthetic-04"]


def test_a_gallery_on_disk_gives_the_same_model(workspace, monkeypatch):
    expected = FaceModel.load("model.npz").identify("faces", top=2)
    monkeypatch.setattr(machine, "SPILL_BYTES", 1000)
    FaceModel.train("faces").save("spilled.npz")
    model = FaceModel.load("spilled.npz")
    assert isinstance(model.faces.images, np.memmap)
    assert model.identify("faces", top=2) == expected


def test_a_job_too_large_is_refused_before_decoding(workspace, monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 2**28)
    monkeypatch.delattr(pipeline, "read_faces")
    with pytest.raises(ResourceError, match="smaller --size"):
        FaceModel.train("faces", size="2048x2048")


@pytest.mark.posix("On Windows, the whole model is read at once.")
def test_a_model_that_is_used_after_its_block_is_not_called_damaged(workspace):
    with FaceModel.open("model.npz") as model:
        pass
    with pytest.raises(ModelError, match="was closed"):
        model.identify("faces")
