"""`edit`: a face, plus the mean of one set of faces, minus the mean of another."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from eigenfaces import FaceModel, sample_faces
from eigenfaces.arrays import brightness
from eigenfaces.errors import DataError, EigenfacesWarning, OptionError, PictureError
from eigenfaces.reconstruction.heads import head_motion

BENCHMARK = Path(__file__).parents[2] / "scripts/benchmark_arithmetic.py"
ONE, TWO, THREE = (f"faces/synthetic-0{person}/1.png" for person in (1, 2, 3))


def lit(faces):
    """The faces with a lamp to their left."""
    return np.rint(faces * np.linspace(1, 0.4, faces.shape[-1])).astype(np.uint8)


@pytest.fixture(scope="module")
def lamp(sample):
    return {"add": lit(sample.images[:18:6]), "subtract": sample.images[:18:6]}


@pytest.fixture(scope="module")
def stranger():
    return sample_faces(1, 1, seed=7).images[0]


@pytest.fixture(scope="module")
def smile(data):
    """A grey model of photographs, and Yale A's smiles."""
    kinds = {"add": "happy", "subtract": "normal"}
    sets = {option: sorted(data.glob(f"yalea/subject0[1356].{kind}")) for option, kind in kinds.items()}
    return FaceModel.train([*sets["add"], *sets["subtract"]], method="eigen"), sets


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "options"),
    [
        *((change, {}) for change in ("happy", "surprised", "glasses", "leftlight")),
        ("happy", {"shape": True, "size": (120, 144)}),
    ],
)
def test_it_beats_pixel_arithmetic_whichever_people_are_held_out(data, change, options):
    errors = runpy.run_path(BENCHMARK)["squared_errors"](data / "yalea", change, **options)
    unchanged, by_pixels, edited = np.moveaxis(errors, 1, 0)
    assert (edited < by_pixels).all() and (edited.mean(axis=0) < unchanged.mean(axis=0)).all()


@pytest.mark.slow
def test_it_beats_pixel_arithmetic_on_pictures_that_are_not_aligned(data):
    errors = runpy.run_path(BENCHMARK)["squared_errors"](data / "yalea", "happy", detect="never")
    _, by_pixels, edited = errors.mean(axis=0)
    assert (edited < by_pixels).all()


def test_a_light_is_added_and_taken_away(sample_model, lamp, stranger):
    whole = np.abs(lit(stranger) - stranger.astype(float)).mean()
    [edited], [half] = (sample_model.edit(stranger, **lamp, amount=amount) for amount in (1, 0.5))
    assert np.abs(edited - lit(stranger)).mean() < 0.1 * whole
    assert np.abs(half - stranger).mean() == pytest.approx(whole / 2, rel=0.2)
    assert np.abs(sample_model.edit(lit(stranger), **lamp, amount=-1)[0] - stranger).mean() < 0.2 * whole


def test_a_motion_is_added_as_a_motion(sample, sample_model, stranger):
    faces, inside = sample.images[:18:6], np.s_[20:-20, 20:-20]
    [edited] = sample_model.edit(stranger, add=np.roll(faces, 3, axis=1), subtract=faces)
    truth = np.roll(stranger, 3, axis=0).astype(float)
    assert np.abs(edited - truth)[inside].mean() < 0.25 * np.abs(stranger - truth)[inside].mean()


def test_a_motion_on_which_the_examples_disagree_is_left_out(sample, sample_model, stranger):
    faces = sample.images[:24:6]
    fidgeting = np.array([np.roll(face, rows, axis=0) for face, rows in zip(faces, (5, -3, 4, -2), strict=True)])
    [edited] = sample_model.edit(stranger, add=fidgeting, subtract=faces[::-1])
    by_their_mean = np.roll(stranger, 1, axis=0).astype(float)
    assert np.abs(edited - stranger).mean() < 0.3 * np.abs(by_their_mean - stranger).mean()


def test_no_difference_changes_nothing(sample_model, lamp, stranger):
    assert_array_equal(sample_model.edit(stranger, **lamp, amount=0)[0], stranger)
    [same] = sample_model.edit(stranger, add=lamp["add"], subtract=lamp["add"])
    assert np.abs(same - stranger).mean() < 0.5


def test_a_grey_model_keeps_colour_and_grey_stays_grey(sample_model, lamp, stranger):
    coloured = (stranger[..., None] * [1, 0.8, 0.6]).astype(np.uint8)
    first, second = sample_model.edit([coloured, stranger], **lamp)
    assert_allclose(first.mean(axis=(0, 1)) / first[..., 0].mean(), [1, 0.8, 0.6], atol=0.04)
    assert second.shape == first.shape and not np.ptp(second, axis=2).any()


@pytest.mark.parametrize("shape", [(96, 80), (192, 160, 4), (130, 80, 3), (96, 200, 2)])
def test_pasting_keeps_the_size_the_depth_and_the_transparency(sample_model, lamp, shape, tmp_path):
    dtype = np.uint8 if len(shape) == 3 else np.uint16
    pixels = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=shape, dtype=dtype)
    Image.fromarray(pixels).save(path := tmp_path / "picture.png")
    [same], [edited] = (sample_model.edit(path, **lamp, amount=each, paste=True, detect="never") for each in (0, 1))
    assert_array_equal(same, pixels, strict=True)
    assert edited.dtype == dtype and edited.mean() < 0.97 * pixels.mean()
    if shape[2:] in ((2,), (4,)):
        assert_array_equal(edited[..., -1], pixels[..., -1])


def test_a_pasted_smile_keeps_the_photographs_detail_and_colour(data, smile):
    model, sets = smile
    with Image.open(data / "gt/s10/01.jpg") as picture:
        large = np.asarray(picture.resize((1920, 1440), Image.Resampling.LANCZOS))
    grain = np.random.default_rng(0).normal(0, 6, large.shape[:2])[..., None]  # far finer than the model's pixels
    photograph = np.rint(large + grain).clip(0, 255).astype(np.uint8)
    assert_array_equal(model.edit(photograph, **sets, amount=0, paste=True)[0], photograph)
    [pasted] = model.edit(photograph, **sets, paste=True)
    left, top, side, _ = model.identify(photograph)[0].box
    face = np.s_[top : top + side, left : left + side]
    change = gaussian_filter(np.abs(brightness(pasted) - brightness(photograph)), 8)
    assert change[top + 2 * side // 3 : top + side, left + side // 4 : left + 3 * side // 4].mean() > 8  # the mouth
    assert not change[:, : left - side // 8].any() and not change[: top - side // 4].any()
    before, after = (each[face].astype(float) for each in (photograph, pasted))
    assert np.diff(after, axis=0).std() == pytest.approx(np.diff(before, axis=0).std(), rel=0.2)
    assert_allclose(*(each.mean(axis=(0, 1)) / each.mean() for each in (before, after)), atol=0.02)


def test_a_pasted_face_keeps_its_size(data, smile):
    """An open mouth makes the detector frame a face more widely, so that the eyes of the examples move together."""
    model, sets = smile
    surprise = {"add": [path.with_suffix(".surprised") for path in sets["subtract"]], "subtract": sets["subtract"]}
    with Image.open(data / "gt/s01/01.jpg") as picture:
        photograph = np.asarray(picture)
    left, top, side, _ = model.identify(photograph)[0].box
    eyes = np.s_[top + side // 4 : top + side // 2, left + side // 8 : left + 7 * side // 8]
    before, after = (brightness(each[eyes]) for each in (photograph, model.edit(photograph, **surprise, paste=True)[0]))
    assert abs(head_motion(before, after)[2]) < 0.025


def test_a_pasted_light_reaches_the_forehead_and_leaves_no_seam(data, smile):
    model, sets = smile
    lamp = {"add": [path.with_suffix(".leftlight") for path in sets["subtract"]], "subtract": sets["subtract"]}
    with Image.open(data / "gt/s01/01.jpg") as picture:
        photograph = np.asarray(picture)
    assert_array_equal(model.edit(photograph, **lamp, amount=0, paste=True)[0], photograph)
    [pasted] = model.edit(photograph, **lamp, paste=True)
    ratio = gaussian_filter(brightness(pasted) + 20, 2) / gaussian_filter(brightness(photograph) + 20, 2)
    left, top, side, _ = model.identify(photograph)[0].box
    for row in (top, top + side // 2):  # the hairline and the cheeks
        assert ratio[row, left + 3 * side // 4] < 0.8 * ratio[row, left + side // 4]
    assert np.abs(np.gradient(ratio[: top + side // 8])).max() < 0.04 and ratio[:, : left - side // 2] == pytest.approx(
        1
    )


def test_examples_without_a_face_are_skipped_or_refused(data, smile):
    (model, sets), wall, face = smile, np.full((300, 300), 90, np.uint8), data / "yalea/subject12.normal"
    with pytest.warns(EigenfacesWarning, match="Skipped 1 picture of --add"):
        results = list(model.edit_each([wall, face], add=[wall, sets["add"][0]], subtract=sets["subtract"][0]))
    assert [each.status for each in results] == ["no_face", "ok"]
    with pytest.raises(DataError, match="--subtract has no usable picture"):
        model.edit(face, add=face, subtract=wall)
    with pytest.raises(PictureError, match="no face"):
        model.edit(wall, add=face, subtract=face)


@pytest.mark.parametrize("amount", [float("nan"), 6, "1", None])
def test_a_wrong_amount_is_refused(sample_model, lamp, stranger, amount):
    with pytest.raises(OptionError, match="--amount"):
        sample_model.edit(stranger, **lamp, amount=amount)


def test_the_command(workspace, cli):
    Path("broken.png").write_bytes(b"not a picture")
    sets = "--add", TWO, "--subtract", THREE
    rows = cli("edit", "model.npz", ONE, "broken.png", *sets, "-o", "out", "--format", "json", status=1).data
    assert [row["status"] for row in rows] == ["ok", "error"]
    assert Path(rows[0]["output"]) == Path("out/faces/synthetic-01/1.png")
    with Image.open(rows[0]["output"]) as saved:
        assert_array_equal(saved, FaceModel.load("model.npz").edit(ONE, add=TWO, subtract=THREE)[0])
    assert "is an input" in cli("edit", "model.npz", ONE, *sets, "-o", "faces/synthetic-02", "--force", status=1).stderr


@pytest.mark.parametrize(
    "words",
    [
        [ONE, "--add", TWO, THREE, "--subtract", ONE],  # as a wildcard gives them
        [ONE, f"--add={TWO}", THREE, "--subtract", ONE],
        ["--add", TWO, "--add", THREE, "--subtract", ONE, ONE],
    ],
)
def test_several_examples_are_not_taken_for_pictures_to_edit(workspace, cli, words):
    assert "2 faces in --add and 1 face in --subtract" in cli("edit", "model.npz", *words, "-o", "out").stderr
    assert [path.name for path in Path("out").rglob("*.png")] == ["1.png"]
