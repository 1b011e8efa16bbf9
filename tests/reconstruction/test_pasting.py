import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from eigenfaces import FaceModel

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


def test_a_ready_crop_is_pasted_at_its_own_size(sample, sample_model):
    face, mask = np.asarray(Image.fromarray(sample.images[0]).resize((160, 192))), np.zeros((192, 160), bool)
    mask[:40, :50] = True
    assert np.abs(sample_model.reconstruct(face, paste=True)[0] / 1.0 - face).mean() < 3
    [whole] = sample_model.reconstruct(np.where(mask, np.uint8(255), face), mask=mask, paste=True)
    assert_array_equal(whole[~mask], face[~mask])
    assert whole[mask].max() < 230
