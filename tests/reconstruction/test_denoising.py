import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from PIL import Image
from scipy.ndimage import gaussian_filter

from eigenfaces import FaceModel
from eigenfaces.reconstruction.denoising import Denoiser, Grain


def with_noise(picture, sigma, jpeg_quality=None):
    noisy = np.rint(np.random.default_rng(0).normal(picture, sigma)).clip(0, 255).astype(np.uint8)
    if jpeg_quality:
        Image.fromarray(noisy).save(file := io.BytesIO(), "JPEG", quality=jpeg_quality)
        return np.asarray(Image.open(file))
    return noisy


def gain_over_the_best_blur(model, clean, noisy):
    """In dB. The blur is given the advantage of a width that is chosen by looking at the right answer."""
    results = list(model.reconstruct_each(noisy, denoise=True, original=clean))
    names = ("face", "restored", "truth")
    faces, denoised, truths = (np.array([getattr(each, name) for each in results], float) for name in names)
    blurs = (gaussian_filter(faces, width, axes=(1, 2)) for width in np.geomspace(0.2, 6, 30))
    return 10 * np.log10(min(np.mean((each - truths) ** 2) for each in blurs) / np.mean((denoised - truths) ** 2))


@pytest.mark.slow
@pytest.mark.parametrize(("size", "colour"), [("40x48", False), ("80x96", True), ("160x192", False)])
def test_it_beats_the_best_blur_on_photographs_of_unseen_people(data, size, colour):
    known = [data / f"gt/s{person:02}/{number:02}.jpg" for person in range(1, 11) for number in (1, 2, 3)]
    model = FaceModel.train(known, method="eigen", size=size, colour=colour)
    clean = [np.asarray(Image.open(data / f"gt/s{person}/05.jpg")) for person in (23, 24, 25)]
    # Reducing a face averages most of its noise away, so there is little to gain from weak noise at a small size.
    for sigma, jpeg_quality, least_gain in [(10, None, 0), (30, None, 0.5), (30, 75, 0.5)]:
        noisy = [with_noise(each, sigma, jpeg_quality) for each in clean]
        assert gain_over_the_best_blur(model, clean, noisy) > least_gain


@pytest.mark.slow
@pytest.mark.parametrize("size", ["23x28", "184x224"])
def test_it_beats_the_best_blur_on_cropped_faces_that_are_resized(data, size):
    model = FaceModel.train([data / f"orl/s{person}" for person in range(1, 11)], method="eigen", size=size)
    clean = [np.asarray(Image.open(data / f"orl/s{person}/1.pgm")) for person in range(21, 27)]
    assert gain_over_the_best_blur(model, clean, [with_noise(each, 25) for each in clean]) > 0.3


@pytest.mark.parametrize("sigma", [8, 20])
def test_the_noise_level_is_estimated(sample, sigma):
    noisy = np.random.default_rng(0).normal(sample.images[:5], sigma)
    assert_allclose([Grain.of(face, 1).level for face in noisy], sigma, rtol=0.15)


@settings(max_examples=15, deadline=None)
@given(arrays(np.uint8, st.tuples(st.integers(1, 3), st.integers(4, 20), st.integers(4, 20))))
def test_a_training_face_without_noise_hardly_changes(faces):
    denoised = Denoiser(faces)(faces[0], Grain(0, 1))
    assert_allclose(denoised, faces[0], atol=0.5)
