import numpy as np
import pytest

from eigenfaces import FaceModel, sample_faces


@pytest.fixture(scope="package")
def colours():
    """6 people × 4 small reddish pictures, and their labels."""
    faces = sample_faces(6, 4, size=(40, 48))
    tints = np.repeat(np.random.default_rng(0).uniform([0.95, 0.7, 0.5], [1, 0.8, 0.65], (6, 3)), 4, axis=0)
    return np.rint(faces.images[..., None] * tints[:, None, None]).astype(np.uint8), faces.labels


@pytest.fixture(scope="package")
def full_model(colours):
    return FaceModel.train(colours[0], labels=colours[1], shape=True, colour=True)
