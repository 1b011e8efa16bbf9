"""Models made from photographs recognise a tight crop, and reconstruct the whole face."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from eigenfaces import FaceModel, load_faces, save_reconstruction
from eigenfaces.detection.finding import find_in_crop
from eigenfaces.errors import OptionError
from eigenfaces.images import cropping
from eigenfaces.images.cropping import colours_of
from eigenfaces.images.embedding import embeddings_of
from eigenfaces.model.training import train_contents
from eigenfaces.sources.entries import of_many_people


@pytest.fixture(scope="module")
def pictures(data):
    return sorted(data.glob("gt/s0[123]/0[1-4].jpg"))


@pytest.fixture(scope="module")
def model(pictures):
    return FaceModel.train(pictures, method="eigen", colour=True)


def test_recognition_keeps_the_tight_crops(model, pictures):
    tight = load_faces(pictures)
    assert_array_equal(model.faces.images, tight.images)
    only_tight = FaceModel(train_contents(tight, model.recipe, whole=False))
    assert_allclose(model.gallery.coordinates, only_tight.gallery.coordinates, atol=0.01)
    assert model.drawing_cropper().framing.side < 0.7 * only_tight.drawing_cropper().framing.side


def test_every_way_to_a_drawn_face_gives_the_same_one(model, pictures, tmp_path):
    model.save(tmp_path / "model.npz")
    for source in (pictures, load_faces(pictures), FaceModel.load(tmp_path / "model.npz").faces):
        assert_array_equal(model.crop(source, colour=True), model.drawn_faces)
    assert_allclose(model.reconstruct(pictures[:2]), model.drawn_faces[:2], atol=0.1)
    assert_array_equal(
        FaceModel.train(load_faces(pictures), method="gabor", colour=True).drawn_faces, model.drawn_faces
    )


@pytest.mark.parametrize("whole", [False, True])
def test_enrolling_keeps_the_framing(model, pictures, whole, tmp_path):
    FaceModel(train_contents(load_faces(pictures[:2]), model.recipe, whole=whole)).save(tmp_path / "model.npz")
    grown = FaceModel.load(tmp_path / "model.npz").enroll(pictures[4:], "Bob")
    expected = model.crop(pictures) if whole else model.faces.images
    assert_array_equal(grown.drawn_faces, np.delete(expected, [2, 3], axis=0))


def test_either_crop_can_be_recognised_and_drawn(model):
    for crops in (model.faces.images, model.drawn_greys):
        assert [answer.nearest for answer in model.identify(crops)] == model.faces.labels
        errors = np.abs(model.crop(crops) / 1.0 - model.drawn_greys)[:, 25:70, 20:60].mean(axis=(1, 2))
        assert errors.max() < 4


def test_a_tight_crop_in_which_no_face_is_detected_is_still_tight(model, data):
    photographs = load_faces(sorted(data.glob("unposed/*/*"))[::10], detect="always", labels=[None] * 20)
    assert any(find_in_crop(model.cropper().finder, crop) is None for crop in photographs.images)
    errors = np.abs(model.crop(photographs.images) / 1.0 - model.crop(photographs))[:, 25:70, 20:60]
    assert errors.mean(axis=(1, 2)).max() < 5


def test_both_crops_of_a_face_have_the_same_coordinates(model):
    expected, tight = model.transform(model.faces), model.faces.images
    projected = model.project(tight, space="pixels").coordinates
    for found in (model.transform(tight), model.transform(tight / 1.0), projected):
        assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)
    unrounded = model.inverse_transform(expected / 2)
    assert_allclose(model.transform(unrounded), expected / 2, atol=0.05)


def test_a_tight_crop_comes_back_framed_as_it_was_given(model, pictures):
    tight = colours_of(load_faces(pictures[:2]))
    assert np.abs(model.reconstruct(tight) - tight).mean() < 5
    noisy = (tight + np.random.default_rng(0).normal(0, 20, tight.shape)).clip(0, 255).astype(np.uint8)
    for result, truth in zip(model.reconstruct_each(noisy, denoise=True, original=tight), tight, strict=True):
        assert_array_equal(result.truth, truth)
        assert result.errors()["rmse"] < 10


@pytest.mark.parametrize("is_tight", [False, True])
def test_hidden_eyes_are_filled_in_either_crop(model, pictures, is_tight):
    [truth] = colours_of(load_faces(pictures[:1])) if is_tight else model.drawn_faces[:1]
    mask = np.zeros((96, 80), bool)
    mask[15:50, 8:72] = True
    [filled] = model.reconstruct(np.where(mask[..., None], np.uint8(0), truth), mask=mask)
    assert_array_equal(filled[~mask], truth[~mask])
    assert np.abs(filled - truth)[mask].mean() < 12


def test_faces_as_originals_are_framed_like_their_reconstructions(model):
    for result in model.reconstruct_each(model.faces[:2], original=model.faces[:2]):
        assert result.errors()["rmse"] < 1


def test_a_pasted_animation_searches_its_photograph_once(model, pictures, tmp_path, monkeypatch):
    large, searches, search = Image.open(pictures[0]).resize((2880, 2160)), [], cropping.find_faces
    monkeypatch.setattr(cropping, "find_faces", lambda *given: searches.append(1) or search(*given))
    results = save_reconstruction(model, large, tmp_path / "build.gif", k=[0, 3, 11], paste=True)
    assert len(searches) == 1
    [full_size] = model.reconstruct(large, 3, paste=True)
    expected = np.asarray(Image.fromarray(full_size).resize((1440, 1080), Image.Resampling.LANCZOS))
    assert np.quantile(np.abs(results[3][0].pasted / 1.0 - expected), 0.999) < 5


def test_beyond_the_edge_of_a_picture_there_are_no_streaks(model, pictures):
    _, top, side, _ = model.identify(pictures[0])[0].box
    cut_off = np.array(Image.open(pictures[0]))[top + side // 12 :]
    cut_off[:2, np.arange(640) // 8 % 2 == 0] = 255
    [crop] = model.crop(cut_off)
    assert np.abs(np.diff(crop[:4] / 1.0, 2, axis=1)).max() < 5


def test_a_morph_is_pasted_into_the_first_photograph(model, pictures, cli, tmp_path):
    first, second = pictures[0], pictures[-1]
    frames, photograph = model.morph(first, second, 3, paste=True), np.asarray(Image.open(first))
    assert frames.shape == (3, *photograph.shape) and (frames != photograph).any(axis=(0, 3)).mean() < 0.2
    ends = embeddings_of(load_faces([first, second], detect="always"))
    start, middle, end = embeddings_of(load_faces(list(frames), detect="always")) @ ends.T
    assert start[0] > 0.7 and end[1] > 0.6 and end[0] < middle[0] < start[0]
    model.save(tmp_path / "model.npz")
    cli("morph", tmp_path / "model.npz", first, second, "--paste", "--steps", 2, "-o", tmp_path / "morph.gif")
    with Image.open(tmp_path / "morph.gif") as animation:
        assert animation.size == (640, 480)


def test_a_pasted_morph_fits_on_a_screen(sample, sample_model):
    large = Image.fromarray(sample.images[0]).resize((1000, 1200))
    assert sample_model.morph(large, sample.images[-1], 2, paste=True, detect="never").shape == (2, 1080, 900)
    with pytest.raises(OptionError, match="at most 100 steps"):
        sample_model.morph(large, large, 101, paste=True)


def test_a_part_of_a_set_shows_as_many_people_as_possible(sample, workspace, cli):
    labels = [*"a" * 20, *"bcc"]
    assert ["".join(labels[at] for at in of_many_people(labels, n)) for n in (3, 5, 6)] == ["abc", "aabcc", "aaabcc"]
    assert FaceModel.train(sample, max_pictures=12).faces.labels == sample.people
    facts = cli("train", "faces", "-o", "model.npz", "--max-pictures", 8, "--format", "json").data
    assert (facts["images"], len(facts["people"])) == (8, 4)
    with pytest.raises(OptionError, match="max_pictures"):
        FaceModel.train(sample, max_pictures=0)


@pytest.mark.filterwarnings("ignore:Used only the main face", "ignore:Skipped")
def test_a_volunteer_looks_like_themselves_but_not_at_k_0(data):
    """The manual's recipe, with fewer and smaller pictures."""
    others = load_faces(sorted(data.glob("lfw-photos/*/*_000[12].jpg"))[:900], size="60x72", labels=[None] * 900)
    model = FaceModel.train(others, method="eigen", k=800)
    volunteers = sorted(data.glob("gt/s0*/09.jpg"))
    own = embeddings_of(load_faces(volunteers))
    for k, (least, most) in {None: (0.7, 1), 0: (-1, 0.25)}.items():
        pasted = embeddings_of(load_faces(model.reconstruct(volunteers, k, paste=True)))
        assert least < np.vecdot(own, pasted).mean() < most


def test_the_benchmark_measures_the_manuals_recipe():
    root = Path(__file__).parents[2]
    [options] = re.findall(r"train lfw -o lfw.npz (.*)", (root / "docs/lecture.md").read_text(encoding="utf-8"))
    assert f'RECIPE = "{options}"' in (root / "scripts/benchmark_volunteer.py").read_text(encoding="utf-8")
