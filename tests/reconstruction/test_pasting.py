import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import binary_erosion, laplace

from eigenfaces import FaceModel
from eigenfaces.arrays import brightness
from eigenfaces.images.decode import open_picture
from eigenfaces.reconstruction.blending import face_oval, without_surroundings
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pixels import PixelSpace

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=[False, True], ids=["grey", "colour"])
def model(data, request):
    return FaceModel.train(sorted(data.glob("gt/s0[123]/0*.jpg")), method="eigen", colour=request.param)


@pytest.fixture(scope="module")
def photograph(data):
    return np.asarray(Image.open(data / "gt/s01/01.jpg"))


def test_a_face_goes_back_where_it_was_without_a_seam(model, photograph, data):
    [whole] = model.reconstruct(data / "gt/s01/01.jpg", paste=True)  # A training face comes back as it was.
    changed = (whole != photograph).any(axis=2)
    assert 0.02 < changed.mean() < 0.2
    assert np.abs(whole / 1.0 - photograph)[changed].mean() < 4
    difference = np.abs(model.reconstruct(photograph, 0, paste=True)[0] / 1.0 - photograph).mean(axis=2)
    rim = np.cumsum(difference > 0, axis=1) == 1  # the first changed pixel of each row
    assert difference.max() > 40 and np.quantile(difference[rim], 0.99) < 3


def test_fine_detail_is_kept_only_where_the_reconstruction_matches(model, photograph):
    [face] = model.cropper()(model.listing(photograph).entries)[0].faces
    left, top, side, _ = face.origin.box
    features = np.s_[top + side // 5 : top + side * 4 // 5, left + side // 4 : left + side * 3 // 4]

    def detail(picture):
        return laplace(picture.mean(axis=2))[features].ravel()

    pasted = [detail(model.reconstruct(photograph, k, paste=True)[0]) for k in (None, 0)]
    kept = [each @ detail(photograph) / np.square(detail(photograph)).sum() for each in pasted]
    assert kept[0] > 0.7 and kept[1] < 0.1


def test_the_reconstruction_itself_lands_on_the_face(model, data):
    """A stranger's reconstruction differs from the photograph, so no kept detail can hide a shift."""
    path, cropper = data / "gt/s05/09.jpg", model.drawing_cropper()
    [face], [result] = cropper(model.listing(path).entries)[0].faces, model.reconstruct_each(path, paste=True)
    with open_picture(result.pasted) as picture:
        crops = [cropper.pixels(picture, face.alignment.shifted(pixel)) for pixel in (0, 1, -1, 1j, -1j)]
    assert np.abs(crops - brightness(result.restored))[:, 25:75, 20:60].mean(axis=(1, 2)).argmin() == 0


def test_outside_a_mask_nothing_changes_and_the_original_scores_it(model, photograph):
    left, top, width, height = model.identify(photograph)[0].box
    mask = np.zeros(photograph.shape[:2], bool)
    mask[top + height // 2 : top + height // 2 + 15, left + width // 4 : left + width // 2] = True
    mask[:20, :20] = True  # far from the face
    damaged = np.where(mask[..., None], np.uint8([0, 255, 0]), photograph)
    [result] = model.reconstruct_each(damaged, mask=mask, paste=True, original=photograph)
    mask[:20, :20] = False
    assert_array_equal(result.pasted[~mask], damaged[~mask])
    assert_allclose(result.pasted[mask].mean(axis=0), photograph[mask].mean(axis=0), atol=15)
    assert result.errors()["psnr"] > 30


def around_the_mouth(model, photograph, half_width, bottom):
    """A mask that starts below the nose. Its sizes are shares of the face's box, measured from the box's centre."""
    left, top, side, _ = model.identify(photograph)[0].box
    rows, columns = (np.indices(photograph.shape[:2]) - np.reshape([top, left], (2, 1, 1))) / side - 0.5
    return (abs(columns) < half_width) & (rows > 0.17) & (rows < bottom)


@pytest.mark.parametrize(
    ("half_width", "bottom", "at_the_edge"),
    [(0.25, 0.45, False), (0.3, 0.9, False), (0.8, 0.42, False), (0.25, 0.6, True)],
    ids=["mouth", "below the crop", "beside the crop", "at the picture's edge"],
)
def test_a_strangers_mouth_is_filled_without_stripes_or_remains(model, data, half_width, bottom, at_the_edge):
    truth = np.asarray(Image.open(data / "gt/s05/09.jpg"))
    mask = around_the_mouth(model, truth, half_width, bottom)
    if at_the_edge:
        rows, columns = mask.nonzero()
        truth, mask = (each[: rows.max() - 15, : columns.max() + 30] for each in (truth, mask))
    damaged = np.where(mask[..., None], np.uint8([0, 255, 0]), truth)
    [filled] = model.reconstruct(damaged, mask=mask, paste=True)
    assert_array_equal(filled[~mask], truth[~mask])
    assert (filled[..., 1] / 1.0 - filled[..., 0])[mask].max() < 30  # No green is left.
    assert np.abs(filled / 1.0 - truth)[mask].mean() < 30
    inner = binary_erosion(mask, iterations=2)
    roughness = [np.abs(laplace(each.mean(axis=2)))[inner] for each in (filled, truth)]
    assert roughness[0].mean() < roughness[1].mean() / 2 and roughness[0].max() < roughness[1].max()


def test_a_filled_mouth_has_lips_unless_the_photograph_is_grey(model, photograph):
    mask, lips = around_the_mouth(model, photograph, 0.25, 0.45), around_the_mouth(model, photograph, 0.1, 0.36)
    [filled] = model.reconstruct(photograph, mask=mask, paste=True)
    redness = (filled[..., 0] / 1.0 - filled[..., 1]) / filled.mean(axis=2).clip(1)
    assert redness[lips].mean() > redness[mask & ~lips].mean() + 0.05
    if not model.drawing.in_colour:
        [grey] = model.reconstruct(np.dstack([photograph[..., 1]] * 3), mask=mask, paste=True)
        assert not np.ptp(grey, axis=2).any()


def test_a_morph_leaves_the_second_faces_collar_behind(model, data):
    first, second = data / "gt/s01/01.jpg", np.array(Image.open(data / "gt/s02/01.jpg"))
    [face] = model.drawing_cropper()(model.listing(second).entries)[0].faces
    rows, columns = np.indices(second.shape[:2])
    places = (columns + 1j * rows - face.alignment.centre) / face.alignment.axis
    dressed = np.where(((abs(places.real) > 0.33) & (places.imag > 0.33))[..., None], np.uint8(255), second)
    host, framing = model.crop(first)[0], model.drawing_cropper().framing
    plain, collared = (without_surroundings(model.crop(each)[0], host, framing) for each in (second, dressed))
    corners = np.s_[74:84, np.r_[6:12, 68:74]]
    assert np.abs(model.crop(dressed)[0] / 1.0 - host)[corners].mean() > 100
    assert np.abs(collared - host)[corners].mean() < 10
    assert np.abs(plain - host)[30:70, 25:55].mean() > 10


def test_the_last_component_changes_no_more_than_the_others(model, data):
    last = model.drawing.space.count(None)
    steps = [model.reconstruct_each(data / "gt/s05/09.jpg", k, paste=True) for k in (last - 1, last)]
    before, after = (next(step).errors()["rmse"] for step in steps)
    assert 0.95 * before < after <= before


def test_the_chin_the_jaw_and_the_forehead_are_pasted(model, photograph):
    [face] = model.cropper()(model.listing(photograph).entries)[0].faces
    difference = np.abs(model.reconstruct(photograph, 0, paste=True)[0] / 1.0 - photograph).mean(axis=2)
    for place in (0.52j, -0.35 + 0.35j, 0.35 + 0.35j, -0.45j):
        point = face.alignment.centre + place * face.alignment.axis
        row, column = round(point.imag), round(point.real)
        assert difference[row - 4 : row + 5, column - 4 : column + 5].mean() > 2


@pytest.mark.parametrize("shape", [False, True])
def test_another_light_costs_no_eigenfaces(model, shape):
    faces = model.drawn_faces[::3]
    drawing = Drawing.fit(faces, PixelSpace.fit(model.drawn_greys[::3]), shape)
    oval = face_oval(model.size, model.drawing_cropper().framing)
    lit = (faces[0].T + 25 * np.cos(np.linspace(0, np.pi, model.size[0]))[:, None] + 20).T
    count = drawing.space.count(None)
    drawn = drawing.redraw_in_place(lit, count, oval), drawing.redraw(lit[None], count)[0]
    in_place, projected = (np.abs(each - lit)[oval == 1].mean() for each in drawn)
    assert in_place < 3 and projected > 10


def test_a_ready_crop_is_pasted_at_its_own_size(sample, sample_model):
    face, mask = np.asarray(Image.fromarray(sample.images[0]).resize((160, 192))), np.zeros((192, 160), bool)
    mask[:40, :50] = True
    assert np.abs(sample_model.reconstruct(face, paste=True)[0] / 1.0 - face).mean() < 3
    [whole] = sample_model.reconstruct(np.where(mask, np.uint8(255), face), mask=mask, paste=True)
    assert_array_equal(whole[~mask], face[~mask])
    assert whole[mask].max() < 230
