import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenfaces import FaceModel, Faces, FaceSpace, evaluate, group, load_faces, sample_faces
from eigenfaces.errors import DataError, EigenfacesWarning, OptionError
from eigenfaces.recognition import METHODS
from eigenfaces.samples.fetching import write_sample


@pytest.fixture(scope="module")
def others():
    faces = sample_faces(20, 4, seed=5)
    return Faces(faces.images, [f"Other {label}" for label in faces.labels], [f"other/{path}" for path in faces.paths])


def test_a_method_that_learns_nothing_needs_no_background(sample, others, data):
    for background in (others, FaceModel.train(others, method="sface")):
        model = FaceModel.train(sample[::6], method="sface", background=background)
        assert all(answer.distance < 1e-3 for answer in model.identify(sample[::6]))


@pytest.mark.parametrize("method", [name for name in METHODS if name != "sface"])
def test_the_space_is_the_backgrounds_alone(sample, others, method):
    space = FaceSpace(method).fit(others.images, others.labels)
    for background in (others, FaceModel.train(others, method=method)):
        model = FaceModel.train(sample[::6], method=method, background=background)
        expected = space.transform(sample.images)
        assert_allclose(model.project(sample).coordinates, expected, atol=1e-3 * expected.std())
        assert_allclose(model.mean_face, others.images.mean(axis=0), atol=1e-3)
        assert model.people == sample.people and model.info()["background"] == 20


def test_background_people_are_neither_named_nor_stored(sample, others, tmp_path):
    FaceModel.train(sample[:12], background=others).save(tmp_path / "model.npz")
    content, model = (tmp_path / "model.npz").read_bytes(), FaceModel.load(tmp_path / "model.npz")
    assert b"Other" not in content and b"other/" not in content
    assert not any(face.tobytes() in content for face in others.images) and sample.images[0].tobytes() in content
    assert {answer.nearest for answer in model.identify(others)} <= set(sample.people)


def test_one_picture_will_do_and_changes_refit_nothing(sample, others, monkeypatch):
    model = FaceModel.train(sample[:1], background=others)
    before = model.project(sample).coordinates, model.eigenfaces
    monkeypatch.setattr("eigenfaces.pca.PCA.fit_up_to", None)
    model.enroll(sample[6::6]).remove("synthetic-01")
    assert_array_equal(model.project(sample).coordinates, before[0])
    assert_array_equal(model.eigenfaces, before[1])
    assert [answer.name for answer in model.identify(sample[::6])] == [None, *sample.people[1:]]


def test_a_models_settings_are_taken_and_never_overruled(sample, others):
    background = FaceModel.train(others, method="eigen", lighting="equalize")
    info = FaceModel.train(sample, background=background, k=5, metric="cosine").info()
    assert [info[key] for key in ("method", "lighting", "components", "metric")] == ["eigen", "equalize", 5, "cosine"]
    for option in ({"method": "gabor"}, {"size": "40x48"}, {"drop_first": 2}):
        with pytest.raises(OptionError, match="background model was trained with"):
            FaceModel.train(sample, background=background, **option)


def test_the_sources_own_people_are_left_out_of_the_background(sample):
    with pytest.warns(EigenfacesWarning, match="Left 12 pictures"):
        assert FaceModel.train(sample[:7], background=sample).info()["background"] == 10
    with pytest.raises(DataError, match="Everybody in the background"):
        FaceModel.train(sample, background=sample)


def test_crops_in_another_framing_are_refused(data, orl, orl_model):
    for gallery, background in ((orl[0], data / "lfw62-train.csv"), (data / "yaleb-train.csv", orl[0])):
        with pytest.raises(DataError, match="framed differently"):
            FaceModel.train(gallery, background=background)
    with pytest.raises(DataError, match="framed differently"):
        FaceModel.train(data / "lfw62-train.csv", background=orl_model)
    assert FaceModel.train(orl[1][:5], background=orl[0][5:]).people == ["s1"]


@pytest.mark.parametrize("pictures", [1, 5])
def test_one_person_fits_the_background_that_they_came_from(orl, pictures):
    background = FaceModel.train(orl[0][100:], method="eigen")
    for start in range(0, 100, 5):
        assert len(FaceModel.train(orl[0][start : start + pictures], background=background).people) == 1


@pytest.mark.parametrize("method", ["gabor", "kernel"])
def test_a_background_that_holds_one_of_the_pictures_is_refused(sample, others, method, tmp_path):
    leaky = FaceModel.train(np.r_[others.images, sample.images[:1]], labels=[*others.labels, "x"], method=method)
    FaceModel.train(sample[6:], background=leaky).save(tmp_path / "on.npz")
    for use in (
        lambda: FaceModel.train(sample, background=leaky),
        lambda: FaceModel.train(sample, background=tmp_path / "on.npz"),
        lambda: FaceModel.load(tmp_path / "on.npz").enroll(sample[:1]),
        lambda: evaluate(sample, "first:3", background=leaky),
        lambda: evaluate(sample[1:], probe=sample[:1], background=leaky),
        lambda: evaluate(sample[1:], probe=sample[:1], background=leaky.faces),
    ):
        with pytest.raises(DataError, match="background was learnt from 1 picture"):
            use()


@pytest.mark.parametrize("options", [{"method": "eigen"}, {"method": "lbph"}, {"method": "fisher"}, {"k": 20}, {}])
def test_a_background_that_cannot_help_never_joins_strangers(orl, options):
    background, album = FaceModel.train(orl[0][150:], **options), orl[1][:50]
    with pytest.warns(EigenfacesWarning, match="background was not used"):
        assert [row.group for row in group(album, background=background)] == [row.group for row in group(album)]


def test_on_the_command_line(workspace, cli):
    write_sample("others", 10, 3, size=(40, 48), seed=5)
    assert "--background" in cli("train", "others", "-o", "others.npz", "--labels", ".*").stderr
    cli("train", "others", "-o", "others.npz")
    for background in ("others", "others.npz"):
        result = cli("train", "faces", "-o", "class.npz", "--background", background)
        assert "background of 10 people" in result.stdout and "--background" not in result.stderr
        result = cli("evaluate", "faces", "--split", "first:1", "--background", background, "--format", "json")
        assert result.data[0]["accuracy"] > 0.8 and "look better than it is" in result.stderr
    assert "is an input" in cli("train", "faces", "-o", "others.npz", "--background", "others.npz", status=1).stderr


def test_a_background_of_photographs_cures_one_picture_each(data):
    with pytest.warns(EigenfacesWarning):
        background = FaceModel.train(data / "background.csv", method="gabor")
        halves = {name: [load_faces(data / f"{name}-{h}.csv") for h in ("train", "test")] for name in ("lfw62p", "gt")}
    train, test = halves["lfw62p"]
    assert evaluate(train.split("first:1")[0], probe=test, background=background)[0].accuracy >= 0.5
    train, test = halves["gt"]
    for known, pictures, named in ((3, 5, 0.6), (6, 1, 0.35)):
        few = train.split(f"first:{pictures}")[0]
        [result] = evaluate(few, probe=test, known=known, repeats=40, background=background)
        assert result.known_named >= named and result.strangers_named <= 0.02
