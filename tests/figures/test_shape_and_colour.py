import numpy as np
import pytest
from PIL import Image

from eigenfaces import FaceModel, Faces, figures
from eigenfaces.reconstruction.flow import warp

pytestmark = pytest.mark.slow


def canvas(page, name):
    read = "c => [c.width, c.getContext('2d').getImageData(0, 0, c.width, c.height).data.join()]"
    width, levels = page.locator(name).evaluate(read)
    return np.array(levels.split(","), int).reshape(-1, width, 4)[..., :3]


def test_the_report_draws_in_colour_and_has_sliders_for_shape(sample, visit, tmp_path):
    pictures = (sample.images[:24, ..., None] * [1, 0.8, 0.6]).astype(np.uint8)
    train, probe = Faces(pictures, sample.labels[:24]).split("first:5")
    figures.report(model := FaceModel.train(train, shape=True, colour=True), tmp_path / "report.html", probe)
    page = visit(tmp_path / "report.html")
    page.fill("#components", "7")
    assert np.array_equal(canvas(page, "#original"), pictures[0])
    assert np.abs(canvas(page, "#rebuilt") - model.drawing.plain.redraw(pictures[:1], 7)[0].clip(0, 255)).max() < 0.6
    page.get_by_label("Shape 2").fill("2")
    shapes = model.drawing.shaped.shapes
    expected = warp(pictures[0], -2 * np.sqrt(shapes.eigenvalues[1]) * shapes.eigenfaces[1], order=1)
    assert np.abs(canvas(page, "#changed") - expected).max() < 1
    Image.fromarray(pictures[3]).save(own := tmp_path / "own.png")
    page.set_input_files("#file", own)
    page.wait_for_selector("#choices .yours")
    assert np.abs(canvas(page, "#original") - pictures[3]).max() <= 1


def test_the_commands(workspace, cli):
    for path in workspace.glob("faces/*/*.png"):
        Image.fromarray((np.asarray(Image.open(path))[..., None] * [1, 0.8, 0.6]).astype(np.uint8)).save(path)
    assert "--shape" in cli("plot", "model.npz", "shapes", "-o", "no.png", status=1).stderr
    record = cli("train", "faces", "-o", "full.npz", "--shape", "--color", "--format", "json").data
    assert list(record.items())[-4:] == [("shape", True), ("colour", True), ("pca_components", None), ("ridge", None)]
    for kind in ("shapes", "error", "mean", "average", "reconstruction", "eigenfaces"):
        cli("plot", "full.npz", kind, "-o", f"{kind}.png")
    cli("plot", "full.npz", "images", "-n", 1, "-o", "out")
    cli("sample", "full.npz", "-n", 1, "-o", "out")
    cli("morph", "full.npz", "faces/synthetic-01/1.png", "faces/synthetic-02/1.png", "-o", "out/morph.gif")
    cli("reconstruct", "full.npz", "faces/synthetic-01/1.png", "-o", "out", "--exaggerate", 1.5)
    for name in ("mean.png", "sample-1.png", "morph.gif", "1.png"):
        with Image.open(f"out/{name}") as picture:
            red, _, blue = np.asarray(picture.convert("RGB")).mean(axis=(0, 1))
        assert blue / red == pytest.approx(0.6, abs=0.02)
