import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from sklearn import decomposition

from eigenfaces import PCA, FaceModel, Faces, FaceSpace, evaluate, figures, load_faces
from eigenfaces.errors import DataError, OptionError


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
    assert (entries[0], entries[-1], len(entries)) == ("_$\\0^$ 李", "992 others", 9)
    figures.save(figure, tmp_path / "scatter.png")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "name", "start"),
    [
        (["eigenfaces"], "a.png", b"\x89PNG"),
        (["spectrum"], "a.SVG", b"<?xml"),
        (["reconstruction", "--probe", "faces"], "a.pdf", b"%PDF"),
        (["scatter", "--3d"], "a.png", b"\x89PNG"),
        (["mean"], "a.png", b"\x89PNG"),
        (["basis", "--grey", "-n", "3"], "a.png", b"\x89PNG"),
        (["scatter", "--space", "recogniser"], "a.png", b"\x89PNG"),
        (["average", "--labels", r"(\d)\.png"], "a.png", b"\x89PNG"),
        (["reconstruction", "-k", "0,3,0.9"], "a.png", b"\x89PNG"),
        (["facemap", "--probe", "faces/synthetic-01/1.png", "-k", "0"], "a.png", b"\x89PNG"),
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


def panels(figure):
    return {axes.get_title(): axes.images[0] for axes in figure.axes if axes.images}


@pytest.mark.parametrize("pca", [PCA(4), decomposition.PCA(4, svd_solver="full")], ids=["ours", "theirs"])
def test_eigenfaces_of_a_fitted_pca_in_grey(sample, pca):
    mean, *drawn = panels(figures.eigenfaces(pca.fit(sample.vectors / 255), size=sample.size, grey=True)).values()
    assert_allclose(mean.get_array(), sample.images.mean(axis=0) / 255)
    assert_allclose([each.get_array().ravel() for each in drawn], pca.components_)
    assert {each.get_cmap().name for each in drawn} == {"gray"}
    with pytest.raises(OptionError, match="size="):
        figures.eigenfaces(pca)


def test_a_fisher_model_shows_fisherfaces_and_says_what_its_eigenfaces_are(sample):
    model = FaceModel.train(sample, method="fisher")
    drawn = np.array([each.get_array() for each in panels(figures.basis(model)).values()])
    centred = sample.images - model.mean_face
    assert_allclose(np.tensordot(centred, drawn, [(1, 2), (1, 2)]), model.project(sample).coordinates, atol=1e-3)
    assert "plot basis" in figures.eigenfaces(model).get_supxlabel()
    [points, *_] = figures.scatter(model, space="recogniser").axes[0].collections
    assert_allclose(points.get_offsets(), model.project(sample[:6]).coordinates[:, :2], atol=1e-3)


@pytest.mark.parametrize("method", ["eigen", "gabor", "kernel", "2dpca"])
def test_a_face_space_has_its_own_basis(sample, method):
    space = FaceSpace(method, 3).fit(sample.images, sample.labels)
    centred = space.features_(sample.images) - space.projection_.mean
    coordinates = space.transform(sample.images).reshape(len(sample), 3, -1).sum(axis=2)
    assert np.corrcoef(centred @ space.components_.T, coordinates, rowvar=False).diagonal(3).min() > 0.9
    assert space.basis_pictures().shape == (3, 96, 80) and len(panels(figures.basis(space))) == 3


def test_a_method_without_a_basis_says_so(sample):
    model = FaceModel.train(sample[:12], method="lbph")
    assert not hasattr(model.space, "components_")
    for draw in (lambda: figures.basis(model), lambda: figures.scatter(model, space="recogniser")):
        with pytest.raises(DataError, match="learns no basis"):
            draw()


@pytest.mark.parametrize("method", ["gabor", "fisher", "kernel", "2dpca", "lbph", "sface"])
def test_only_a_model_with_a_basis_suggests_plotting_it(sample, method, request):
    if method == "sface":
        request.getfixturevalue("data")  # The network's file comes with the real data.
    model = FaceModel.train(sample[:18], method=method)
    is_suggested = "plot basis" in " ".join(figures.eigenfaces(model, 1).get_supxlabel().split())
    assert is_suggested == (method not in ("lbph", "sface"))
    assert not is_suggested or panels(figures.basis(model, 1))


@pytest.mark.parametrize("words", [["basis"], ["average"], ["scatter", "--space", "recogniser"]])
def test_the_figure_that_an_error_suggests_can_be_drawn(workspace, cli, sample, words):
    FaceModel.train(Faces(sample.images[:6]), method="lbph").save("unlabelled.npz")
    plot = "plot", "unlabelled.npz", "-o", "a.png"
    suggested = re.findall("`(.*?)`", cli(*plot, *words, status=1).stderr)[-1].split()
    cli(*plot, *(suggested[1:] if suggested[0] == "plot" else [words[0], *suggested]))
    assert (workspace / "a.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize("command", ["evaluate", "info", "morph", "pca", "plot", "project", "sample"])
def test_the_examples_in_the_help_run(workspace, cli, command):
    (workspace / "table.csv").write_text("a,b,c\n1,5,2\n4,2,7\n2,9,3\n8,1,1\n")
    for name, path in zip(("ann.jpg", "bob.jpg"), workspace.glob("faces/*/1.png"), strict=False):
        with Image.open(path) as picture:
            picture.save(name)
    examples = re.findall(rf"^ +eigenfaces ({command} .*)", cli(command, "--help").stdout, re.MULTILINE)
    assert examples
    for example in examples:
        cli(*shlex.split(example))


def test_a_long_caption_stays_inside_a_narrow_figure(sample_model):
    figure = figures.eigenfaces(sample_model, 1)
    figure.draw_without_rendering()
    [caption] = (text for text in figure.texts if text.get_text() == figure.get_supxlabel())
    assert 0 < caption.get_window_extent().x0 < caption.get_window_extent().x1 < figure.bbox.width


def test_average_faces_of_people_and_of_labels(sample, sample_model):
    assert_allclose(panels(figures.average(sample_model))["synthetic-02 (4)"].get_array(), sample.images[6:10].mean(0))
    drawn = panels(figures.average(sample_model, sample, labels=["$odd", "even"] * 36))
    assert_allclose(drawn["$odd (36)"].get_array(), sample.images[::2].mean(axis=0))


def test_options_that_do_not_apply_are_named(workspace, cli):
    assert (
        "--space does not apply"
        in cli("plot", "model.npz", "mean", "--space", "pixels", "-o", "a.png", status=2).stderr
    )
    assert "--probe" in cli("plot", "model.npz", "facemap", "-o", "a.png", status=2).stderr


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_one_result_is_a_title_and_no_bar(sample):
    figure = figures.evaluation([result := evaluate(sample, "first:2", method="eigen", k=3)[0]])
    assert figure.get_suptitle().startswith(f"eigen, k = 3: accuracy {result.accuracy:.1%}")
    assert [axes.get_title() for axes in figure.axes[:3]] == ["ROC", "Cumulative match", "Confusion: eigen, k = 3"]
    titles = [axes.get_title() for axes in figures.evaluation(evaluate(sample[:12], "first:2", method="lbph")).axes]
    assert titles == ["ROC", "Confusion: lbph", ""]  # The last is the colour bar.


def test_no_k_is_chosen_by_the_test_pictures(sample):
    results = evaluate(sample, "first:4", method="fisher", ridge=0, pca_components=[15, 36])
    assert results[0].accuracy > results[1].accuracy
    curve, roc, _, confusion, _ = figures.evaluation(results).axes
    assert list(curve.lines[0].get_xdata()) == [15, 36]
    assert legend(roc)[0].startswith("fisher, PCA to 36, k = 11") and "PCA to 36, k = 11" in confusion.get_title()


def test_matches_puts_mistakes_first_beside_their_nearest_pictures(sample, sample_model):
    probes = sample.split("first:4")[1]
    probes.labels[9] = "synthetic-01"
    figure, answers = figures.matches(sample_model, probes, 2), sample_model.identify(probes[9], top=3)
    asked, *nearest = (axes.images[0].get_array() for axes in figure.axes[:4])
    assert np.array_equal(asked, probes.images[9]) and figure.axes[4].texts[0].get_text().startswith("WRONG NAME")
    assert np.array_equal(nearest, [sample.images[sample.paths.index(answer.nearest_path)] for answer in answers])
    assert "wrong name (1)" in figure.get_supxlabel() and len(figure.axes) == 12


def test_a_scatter_of_some_people_along_other_axes(sample_model):
    [axes] = figures.scatter(sample_model, axes=[5, 6], people=["synthetic-02", "synthetic-07"]).axes
    assert legend(axes) == ["synthetic-02", "synthetic-07"] and axes.get_xlabel().startswith("eigenface 5 ")
    expected = sample_model.transform(sample_model.faces[24:28])[:, 4:6]
    assert np.asarray(axes.collections[1].get_offsets()) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("people", "colours"), [(16, 16), (17, 9)])
def test_no_two_people_in_a_scatter_share_a_colour(people, colours):
    images = np.random.default_rng(0).integers(0, 256, (people, 8, 8), np.uint8)
    [axes] = figures.scatter(FaceModel.train(Faces(images, list(map(str, range(people)))), method="eigen")).axes
    assert len({tuple(points.get_facecolor()[0]) for points in axes.collections}) == len(legend(axes)) == colours


def test_one_dimension_is_a_histogram(sample):
    [axes] = figures.scatter(FaceModel.train(sample[:10], method="fisher"), space="recogniser").axes
    assert legend(axes) == ["synthetic-01", "synthetic-02"] and axes.get_ylabel() == "number of pictures"
    assert [sum(bar.get_height() for bar in bars) for bars in axes.containers] == [6, 4]


def test_scatter_and_matches_on_the_command_line(workspace, cli):
    cli("rename", "model.npz", "synthetic-01", "Lee, Bo")
    plot = "plot", "model.npz", "-o", "figure.svg"
    cli(*plot, "scatter", "--axes", "2,3,4", "--people", '"Lee, Bo", synthetic-03')
    cli(*plot, "matches", "--probe", "faces", "-n", 2)
    assert "--probe" in cli(*plot, "matches", status=2).stderr
    assert "does not know Zoe" in cli(*plot, "scatter", "--people", "Zoe", status=1).stderr
    assert "no axis 16" in cli(*plot, "scatter", "--axes", "1,16", status=1).stderr
    for options in (["--axes", "1,1"], ["--axes", "1,2,3,4"], ["--axes", "1,2", "--3d"]):
        assert "different axes" in cli(*plot, "scatter", *options, status=2).stderr


def test_each_panel_can_be_drawn_alone(sample):
    results = evaluate(sample, "first:2", method="eigen", k=3, threshold=[1000, 2000])
    titles = {"accuracy": "Accuracy", "errors": "Errors", "roc": "ROC", "cmc": "Cumulative", "confusion": "Confusion"}
    for panel, title in titles.items():
        [drawn] = filter(None, (axes.get_title() for axes in figures.evaluation(results, panel).axes))
        assert drawn.startswith(title)
    with pytest.raises(OptionError, match="needs several thresholds"):
        figures.evaluation(results[:1], "errors")
    with pytest.raises(OptionError, match="one of accuracy, errors"):
        figures.evaluation(results, "det")


def test_the_panel_option(workspace, cli):
    command = ["evaluate", "faces", "--method", "eigen", "--split", "first:2", "--panel", "ROC"]
    assert "Add --plot roc.png" in cli(*command, status=2).stderr
    cli(*command, "--plot", "roc.png")
    with Image.open("roc.png") as picture:
        assert picture.width / picture.height == pytest.approx(6.8 / 5, rel=0.02)
