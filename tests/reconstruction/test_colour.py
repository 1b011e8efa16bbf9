import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.decomposition import PCA

from eigenfaces import FaceModel, Faces, load_faces
from eigenfaces.errors import EigenfacesWarning


def test_colour_eigenfaces_are_the_exact_pca_of_the_colours(colours):
    pictures = colours[0]
    model, vectors = FaceModel.train(Faces(pictures[:20]), colour=True), pictures.reshape(24, -1) / 1.0
    pca = PCA(8, svd_solver="full").fit(vectors[:20])
    expected = pca.inverse_transform(pca.transform(vectors[20:])).reshape(4, 48, 40, 3)
    for probes in (pictures[20:], Faces(pictures[20:])):
        assert_allclose(model.reconstruct(probes, 8), expected, atol=0.05)


def test_ready_crops_in_colour_files_keep_their_colours(colours, tmp_path):
    for number, picture in enumerate(colours[0]):
        Image.fromarray(picture).save(tmp_path / f"{number}.png")
    assert_array_equal(FaceModel.train(load_faces(tmp_path), colour=True).drawn_faces, colours[0])


@pytest.mark.slow
@pytest.mark.parametrize("shape", [False, True])
def test_grey_pictures_give_no_blue_faces(colours, shape):
    pictures = colours[0].copy()
    pictures[::2] = pictures[::2, ..., :1]
    model = FaceModel.train(pictures[:20], colour=True, shape=shape)
    skin = model.sample(40)[:, 20:34, 14:26].mean(axis=(1, 2))
    assert (skin[:, 0] > skin[:, 2]).all()
    grey, start = model.reconstruct(pictures[22])[0], model.morph(pictures[22], pictures[23], 3)[0]
    assert np.ptp([grey, start], axis=-1).max() < 0.01


def test_a_set_without_colour_gets_a_warning(sample):
    with pytest.warns(EigenfacesWarning, match="any colour"):
        model = FaceModel.train(sample[:6], colour=True)
    assert_allclose(model.reconstruct(sample[:1])[0, ..., 1], sample.images[0], atol=0.05)


@pytest.mark.slow
def test_repairs_are_in_colour(colours, full_model):
    face, mask = colours[0][0], np.zeros((48, 40), bool)
    mask[18:26, 8:32] = True
    filled = full_model.reconstruct(np.where(mask[..., None], np.uint8([0, 0, 255]), face), mask=mask)[0]
    assert_array_equal(filled[~mask], face[~mask])
    assert_allclose(filled[mask].mean(axis=0), face[mask].mean(axis=0), atol=4)
    noisy = np.random.default_rng(0).normal(face, 20)
    assert np.std(full_model.reconstruct(noisy, denoise=True)[0] - face) < 10
