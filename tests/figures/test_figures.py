import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenfaces import FaceModel, Faces, figures, load_faces


def test_eigenfaces_share_a_scale_symmetric_about_zero(sample_model):
    figure = figures.eigenfaces(sample_model, 5)
    mean, *panels = (axes.images[0] for axes in figure.axes if axes.images)
    [(low, high)] = {panel.get_clim() for panel in panels}
    assert low == -high and len(panels) == 5
    assert_allclose(mean.get_array(), sample_model.mean_face)
    assert "synthetic" in figure.get_suptitle()
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_spectrum_adds_up(sample_model):
    eigenvalues, cumulative = (axes.lines[0].get_ydata() for axes in figures.spectrum(sample_model).axes)
    assert_allclose(cumulative, np.cumsum(eigenvalues) / eigenvalues.sum(), rtol=1e-4)


def test_the_ladder_shows_its_errors(sample, sample_model):
    error = np.sqrt(np.mean((sample_model.reconstruct(sample[5], k=7) - sample.images[5]) ** 2))
    assert figures.reconstruction(sample_model, sample[5], [7]).axes[0].get_title() == f"k = 7, error {error:.1f}"


def test_a_thousand_people_with_awkward_names(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (1000, 8, 8), np.uint8)
    figure = figures.scatter(FaceModel.train(Faces(images, [f"_$\\{n}^$ 李" for n in range(1000)]), method="eigen"))
    entries = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert (entries[0], entries[-1], len(entries)) == ("_$\\0^$ 李", "984 others", 17)
    figures.save(figure, tmp_path / "scatter.png")


@pytest.mark.parametrize(
    ("words", "name", "start"),
    [
        (["eigenfaces"], "a.png", b"\x89PNG"),
        (["spectrum"], "a.SVG", b"<?xml"),
        (["reconstruction", "--probe", "faces"], "a.pdf", b"%PDF"),
        (["scatter", "--3d"], "a.png", b"\x89PNG"),
        (["mean"], "a.png", b"\x89PNG"),
    ],
)
def test_plot(workspace, cli, words, name, start):
    cli("plot", "model.npz", *words, "-o", name)
    assert (workspace / name).read_bytes().startswith(start)


def test_eigenfaces_as_picture_files(workspace, cli):
    cli("plot", "model.npz", "images", "-o", "out")
    model, saved = FaceModel.load("model.npz"), load_faces("out").images
    assert len(saved) == 16
    assert_allclose(saved[-1], model.mean_face, atol=0.5)
    assert np.corrcoef(saved[0].ravel(), model.eigenfaces[0].ravel())[0, 1] > 0.999


def test_figures_leave_the_backend_alone():
    program = (
        "import sys; from eigenfaces import *; figures.eigenfaces(FaceModel.train(sample_faces(2, 2)))._repr_png_();"
        "print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
