import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio
from sklearn.decomposition import PCA

from eigenfaces import FaceModel, load_faces
from eigenfaces.errors import DataError, PictureError


def psnr(truth, results):
    return np.mean(
        [
            peak_signal_noise_ratio(a, b.clip(0, 255), data_range=255)
            for a, b in zip(truth / 1.0, results / 1.0, strict=True)
        ]
    )


def test_the_restoration_targets_on_orl(data):
    train, test = load_faces(data / "orl").split("first:8")
    model, truth = FaceModel.train(train), test.images
    assert psnr(truth, model.reconstruct(truth, k=100)) >= 23.0
    mask = np.zeros((112, 92), bool)
    mask[40:62, 10:82] = True
    filled = model.reconstruct(np.where(mask, 0, truth), mask=mask)
    assert psnr(truth[:, mask], filled[:, mask]) >= 19.5
    assert_array_equal(filled[:, ~mask], truth[:, ~mask])
    noisy = np.random.default_rng(0).normal(truth, 40)
    assert psnr(truth, model.reconstruct(noisy, denoise=True)) >= 26
    assert psnr(truth, model.reconstruct(truth, denoise=True)) > 40


def test_reconstruction_is_the_exact_projection(sample, sample_model):
    train, test = sample.split("first:4")
    pca = PCA(20, svd_solver="full").fit(train.vectors / 1.0)
    scores = pca.transform(test.vectors / 1.0)
    assert_allclose(sample_model.transform(test.images, 20), scores, atol=0.5)
    assert_allclose(
        sample_model.reconstruct(test, k=20).reshape(len(test), -1), pca.inverse_transform(scores), atol=0.05
    )
    assert_allclose(sample_model.reconstruct(train), train.images, atol=0.01)
    assert_allclose(sample_model.transform(sample_model.inverse_transform(scores), 20), scores, atol=0.01)
    with pytest.raises(DataError, match="only 47"):
        sample_model.reconstruct(test, k=48)


def test_what_a_mask_hides_plays_no_part_even_when_scaled(sample, sample_model):
    face, mask = np.kron(sample.images[5], np.ones((2, 2), np.uint8)), np.zeros((192, 160), bool)
    mask[71:111, 33:127] = True
    black, white = (sample_model.reconstruct(np.where(mask, np.uint8(level), face), mask=mask) for level in (0, 255))
    assert np.abs(black - white).max() < 3
    with pytest.raises(PictureError, match="mask is 50×10"):
        sample_model.reconstruct(face, mask=np.eye(10, 50))
    with pytest.raises(DataError, match="all white"):
        sample_model.reconstruct(face, mask=np.ones((96, 80)))


def test_morph_is_a_straight_walk(sample, sample_model):
    start, middle, end = sample_model.morph(sample.images[0], sample.images[6], 3)
    assert_allclose([start, end, middle], [sample.images[0], sample.images[6], (start + end) / 2], atol=0.01)


def test_samples_have_the_variances_of_face_space(sample_model):
    drawn = sample_model.sample(1500, k=3)
    assert_allclose(sample_model.pixels.transform(drawn, 3).var(axis=0), sample_model.eigenvalues[:3], rtol=0.12)
    assert_array_equal(drawn[:2], sample_model.sample(2, k=3))


def test_the_commands(workspace, cli):
    pair = ["faces/synthetic-01/1.png", "faces/synthetic-02/1.png"]
    cli("morph", "model.npz", *pair, "-o", "m.gif", "--steps", 5)
    cli("morph", "model.npz", *pair, "-o", "m.png", "--steps", 5)
    with Image.open("m.gif") as animation, Image.open("m.png") as strip:
        assert (animation.n_frames, strip.size) == (8, (200, 48))
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli("sample", "model.npz", "-o", folder, "-n", 2, "--seed", seed)
    a, b, c = ((workspace / folder / "sample-2.png").read_bytes() for folder in "abc")
    assert a == b != c
    [row] = cli("reconstruct", "model.npz", pair[0], "-o", "out", "-k", 3, "--format", "json").data
    assert row["psnr"] == pytest.approx(psnr(load_faces(pair[0]).images, load_faces("out/1.png").images))
