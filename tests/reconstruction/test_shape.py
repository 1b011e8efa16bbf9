import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import transform
from skimage.transform import SimilarityTransform

from eigenfaces import FaceModel, Faces, load_faces, sample_faces
from eigenfaces.errors import DataError, ModelError, OptionError
from eigenfaces.reconstruction.caricature import without_pose
from eigenfaces.reconstruction.flow import edges, flow_to, inverse, warp
from eigenfaces.reconstruction.heads import head_motion

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shaped(sample):
    return FaceModel.train(sample.split("first:4")[0], shape=True)


def mean_errors(model, faces, k):
    errors = [each.errors() for each in model.reconstruct_each(faces, k)]
    return np.mean([(each["psnr"], each["ssim"]) for each in errors], axis=0)


@pytest.fixture(scope="module")
def unseen_orl(data):
    """A plain model and a shape model of ORL's first 34 people, and the faces of the others."""
    faces = load_faces(data / "orl")
    is_known = np.array([int(label[1:]) <= 34 for label in faces.labels])
    plain, shaped = (FaceModel.train(faces[is_known], method="eigen", shape=shape) for shape in (False, True))
    return plain, shaped, faces[~is_known]


def test_the_targets_on_orl(unseen_orl):
    plain, shaped, faces = unseen_orl
    for k, least in ((50, 0.04), (150, 0.05)):
        psnr, ssim = mean_errors(shaped, faces, k) - mean_errors(plain, faces, k)
        assert psnr >= 0 and ssim >= least


def test_a_flow_finds_a_shift_and_its_inverse_undoes_it(sample):
    face = sample.images[0]
    flow = flow_to(np.roll(face, (3, -2), axis=(0, 1)), edges(face))
    assert_allclose(np.median(flow[25:70, 20:60], axis=(0, 1)), [3, -2], atol=0.3)
    assert np.abs(warp(warp(face, flow), inverse(flow)) - face)[10:-10, 10:-10].mean() < 1


def test_recognition_is_untouched(sample, sample_model, shaped, colours, full_model):
    plain = FaceModel.train(colours[0], labels=colours[1])
    for one, other, probes in ((sample_model, shaped, sample), (plain, full_model, colours[0][:, ::-1])):
        assert_array_equal(one.faces.images, other.faces.images)
        assert_array_equal(one.eigenfaces, other.eigenfaces)
        assert [(a.name, a.distance) for a in one.identify(probes)] == [
            (a.name, a.distance) for a in other.identify(probes)
        ]


def test_k_counts_shapes_and_textures(sample, shaped):
    space, face = shaped.drawing.shaped, sample.images[5]
    assert space.count(None) == 25 + 47
    for k, parts in {0: [0, 0], 1: [0, 1], 20: [6, 14], 70: [23, 47], 72: [25, 47]}.items():
        assert list(map(len, space.describe(face, k))) == parts
    assert_allclose(shaped.reconstruct(face, 0)[0], space.mean_face)
    assert len(space.describe(face, space.count(0.9))[1]) == space.textures.count(0.9)
    with pytest.raises(DataError, match="only 72"):
        shaped.reconstruct(face, 73)


def test_a_morph_moves_the_features_from_one_picture_to_the_other(sample, shaped):
    face = sample.images[5]
    left, right = np.roll(face, -3, axis=1), np.roll(face, 3, axis=1)
    start, middle, end = shaped.morph(left, right, 3)
    assert_allclose([start, end], [left, right], atol=0.01)
    assert np.abs(middle - face).mean() < 0.4 * np.abs(left / 2 + right / 2 - face).mean()


def test_a_caricature_lies_further_from_the_mean(sample, sample_model, shaped):
    face, template = sample.images[0], shaped.drawing.shaped.template
    flows = (flow_to(shaped.reconstruct(face, exaggerate=factor)[0], template) for factor in (1, 2))
    once, twice = (without_pose(flow, template).ravel() for flow in flows)
    assert once @ twice / (once @ once) == pytest.approx(2, abs=0.35)
    mean = sample_model.reconstruct(face, exaggerate=0)[0]
    assert_allclose(sample_model.reconstruct(face, exaggerate=2)[0], 2.0 * face - mean, atol=0.05)
    assert_allclose(sample_model.reconstruct(face, 0, exaggerate=2)[0], sample_model.mean_face, atol=0.05)
    for wrong in ({"exaggerate": float("nan")}, {"exaggerate": "2"}, {"exaggerate": 2, "denoise": True}):
        with pytest.raises(OptionError, match="exaggerate"):
            shaped.reconstruct(face, **wrong)


def moved(face, down=0, right=0, zoom=1, degrees=0):
    centre = (np.array(face.shape[::-1]) - 1) / 2
    about_centre = SimilarityTransform(translation=-centre) + SimilarityTransform(
        scale=zoom, rotation=np.radians(degrees)
    )
    motion = about_centre + SimilarityTransform(translation=centre + np.array([right, down]))
    return transform.warp(face.astype(float), motion.inverse, mode="edge", order=3)


@pytest.mark.parametrize("pose", [{"down": 4}, {"right": -4}, {"zoom": 1.08}, {"degrees": 7}])
def test_a_caricature_leaves_the_pose_alone(unseen_orl, pose):
    """The mean face has no features of its own to exaggerate, however it is posed. Doubling the pose would give 1."""
    for model, most in zip(unseen_orl[:2], (0.6, 0.3), strict=True):
        mean, inside = model.drawing.space.mean_face, np.s_[20:-20, 16:-16]
        face = moved(mean, **pose)
        once, twice = (model.reconstruct(face, exaggerate=factor)[0] for factor in (1, 2))
        assert np.abs(twice - once)[inside].mean() < most * np.abs(once - mean)[inside].mean()


def errors_for_every_k(space, face):
    return np.array([np.sqrt(np.mean((np.rint(fit.drawn).clip(0, 255) - face) ** 2)) for fit in space.fits(face)])


def test_more_components_never_raise_the_error(unseen_orl):
    _, model, faces = unseen_orl
    for face in [*faces.images[::4], model.faces.images[0], faces.images[0, ::-1]]:
        errors = errors_for_every_k(model.drawing.shaped, face)
        assert len(errors) == 25 + 339 + 1 and np.diff(errors).max() < 1e-4 and errors[-1] < 0.8 * errors[0]
    # Those are the errors that a user is shown.
    shown = [next(model.reconstruct_each(face, k)).errors()["rmse"] for k in (0, 11, 16, 100)]
    assert_allclose(shown, errors[[0, 11, 16, 100]], atol=0.005)


def test_nor_do_they_for_colour_or_grey_pictures_in_a_colour_model(full_model):
    grey = sample_faces(1, 1, size=(40, 48), seed=3).images
    pictures = [*grey, *(grey[..., None] * [1, 0.7, 0.6]).astype(np.uint8)]
    counts = range(full_model.drawing.space.count(None) + 1)
    errors = [[each.errors()["rmse"] for each in full_model.reconstruct_each(pictures, k)] for k in counts]
    assert np.diff(errors, axis=0).max() < 0.005


def test_a_training_face_comes_back_almost_whole(unseen_orl):
    model = unseen_orl[1]
    assert max(each.errors()["rmse"] for each in model.reconstruct_each(model.faces[3::60])) < 6


def test_the_borders_have_no_streaks(unseen_orl):
    _, model, faces = unseen_orl
    some = faces.images[::10]
    drawn = [model.reconstruct(some, 20), model.reconstruct(some, 20, exaggerate=2), model.sample(8)]
    for pictures in (*drawn, model.morph(some[0], some[5], 5)[1:-1]):
        for turns in range(4):  # In a streak, the outermost pixels repeat.
            outermost = np.rot90(pictures, turns, axes=(1, 2))[:, :3]
            assert np.mean(np.ptp(outermost, axis=1) < 0.01) < 0.01


def test_the_file_keeps_everything_and_damage_is_named(full_model, colours, tmp_path):
    full_model.save(path := tmp_path / "model.npz")
    assert_array_equal(FaceModel.load(path).reconstruct(colours[0][:2], 10), full_model.reconstruct(colours[0][:2], 10))
    with np.load(path) as file:
        members = dict(file)
    for name in ("shape_template", "shape_eigenfaces", "texture_mean_face", "colour_eigenfaces", "colour_crops"):
        np.savez(path, **members | {name: members[name][1:]})
        with pytest.raises(ModelError, match=name):
            FaceModel.load(path)


def test_edits_keep_shape_and_colour_and_removing_leaves_nothing(colours, tmp_path):
    pictures, labels = colours
    FaceModel.train(pictures[:20], labels=labels[:20], shape=True, colour=True).save(tmp_path / "before.npz")
    model = FaceModel.load(tmp_path / "before.npz").enroll(pictures[20:], "Ann").rename("Ann", "Bea")
    assert_array_equal(model.drawn_faces, pictures)
    model.remove("Bea").save(tmp_path / "after.npz")
    with np.load(tmp_path / "before.npz") as before, np.load(tmp_path / "after.npz") as after:
        assert set(before) == set(after)
        for name in set(before) - {"header"}:
            assert_allclose(after[name], before[name], atol=1e-3, rtol=1e-3, err_msg=name)


def test_a_background_is_what_draws(colours, full_model):
    own = sample_faces(2, 2, size=(40, 48), seed=5)
    for background in (full_model, Faces(*colours)):
        model = FaceModel.train(Faces(own.images, "aabb"), background=background, shape=True, colour=True).remove("b")
        assert_allclose(model.drawing.space.mean_face, full_model.drawing.space.mean_face, atol=1)
    with pytest.raises(OptionError, match="without this --shape"):
        FaceModel.train(own, background=FaceModel.train(Faces(*colours)), shape=True)


def test_the_smallest_sets(sample):
    assert np.isfinite(FaceModel.train(sample[:2], size=(8, 8), shape=True).reconstruct(sample[9:10])).all()
    with pytest.raises(DataError, match="at least 8 pixels"):
        FaceModel.train(sample, size=(4, 4), shape=True)
    with pytest.raises(DataError, match="the same shape"):
        FaceModel.train(np.ones((3, 30, 30), np.uint8) * np.uint8([10, 60, 110])[:, None, None], shape=True)


def test_a_morph_has_one_mouth_when_a_mouth_is_as_low_as_other_chins(shaped):
    faces = sample_faces(31, 6).images
    first, middle, last = shaped.morph(faces[5], faces[-1], 3)[:, 64:86, 34:46].mean(axis=2)
    # With two mouths, each has about half of the contrast.
    contrasts = [np.ptp(rows - gaussian_filter(rows, 2)) for rows in (first, middle, last)]
    assert contrasts[1] > 0.63 * min(contrasts[0], contrasts[2])


def test_a_pasted_caricature_stretches_the_photographs_own_pixels(data):
    model = FaceModel.train(sorted(data.glob("yalea/subject0*.normal")), method="eigen")
    with Image.open(data / "gt/s01/01.jpg") as picture:
        photograph = np.asarray(picture)
    left, top, side, _ = model.identify(photograph)[0].box
    face = np.s_[top : top + side, left : left + side]
    [result] = model.reconstruct_each(photograph, exaggerate=3, paste=True)
    before, after = (each[face].astype(float) for each in (photograph, result.pasted))
    assert np.abs(after - before).mean() > 5 and np.abs(head_motion(result.face, result.restored)).max() < 0.03
    assert np.abs(np.diff(after, axis=0)).mean() == pytest.approx(np.abs(np.diff(before, axis=0)).mean(), rel=0.2)
    assert_array_equal(result.pasted[:, : left - side // 3], photograph[:, : left - side // 3])
    [barely] = model.reconstruct(photograph, exaggerate=1.001, paste=True)
    assert np.abs(barely[face] - before).max() <= 1
