"""Draw the pictures in docs/images.

The README and the guides show the ORL faces, by AT&T Laboratories Cambridge, from the folder in EIGENFACES_DATA.
The screenshots need `chromium` on the PATH. Give any of `figures`, `pages` and `examples` to draw only those.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from benchmarking import data_folder
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright
from skimage import data

from eigenfaces import FaceModel, Faces, evaluate, figures, group, load_faces, save_page

ROOT = Path(__file__).parent.parent
IMAGES = ROOT / "docs/images"
WIDTH = 880  # pixels, about the width of a page on GitHub


def keep(name: str, path: Path, colours: int = 64) -> None:
    """Save the picture at `path` as docs/images/`name`.png, with few `colours` to keep the file small."""
    picture = Image.open(path).convert("RGB")
    picture.thumbnail((WIDTH, 10 * WIDTH), Image.Resampling.LANCZOS)
    picture.quantize(colours, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE).save(
        IMAGES / f"{name}.png", optimize=True
    )


def overview(model: FaceModel, face: np.ndarray) -> Figure:
    """The README's picture: the first eigenfaces, above a training `face` reconstructed from more and more of them."""
    top = {"mean face": model.mean_face} | {f"eigenface {i + 1}": model.eigenfaces[i] for i in range(6)}
    bottom = {f"{k} eigenfaces": model.reconstruct(face[None], k)[0] for k in (2, 5, 10, 25, 75, 150)}
    bottom["original"] = face
    figure = Figure(figsize=(10, 3.9), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(2, 7).flat, (top | bottom).items(), strict=True):
        grey_levels = {} if title.startswith("eigenface") else {"vmin": 0, "vmax": 255}
        axes.imshow(picture, cmap="gray", **grey_levels)
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    return figure


def orl() -> tuple[Faces, Faces, Faces]:
    """ORL's training pictures, those of the first 32 people alone, and the test pictures."""
    train, test = load_faces(data_folder() / "orl").split("first:5")
    return train, train[:160], test


def draw_figures(scratch: Path) -> None:
    train, known, test = orl()
    model = FaceModel.train(known, method="eigen")
    cup = model.crop(data.coffee(), detect="never")[0]
    three_kinds = np.stack([known.images[30], test.images[170], cup])
    overfitting = evaluate(train, probe=test, method="fisher", pca_components=range(40, 161, 20), ridge=[0, 0.3])
    drawings = {
        "overview": overview(FaceModel.train(train, method="eigen"), train.images[45]),
        "eigenfaces": figures.eigenfaces(model, 11, grey=True),
        "reconstruction": figures.reconstruction(model, three_kinds, [0, 10, 50, 150], detect="never"),
        "matches": figures.matches(model, test[[27, 63, 172]], 3),
        "fisherfaces": figures.basis(FaceModel.train(train, method="fisher"), 6, grey=True),
        "shape": figures.plain_and_shape(FaceModel.train(train, shape=True), test[[10, 47, 101, 131]]),
        "error": figures.error(model, test),
        "overfitting": figures.accuracy(overfitting),
    }
    for name, figure in drawings.items():
        figures.save(figure, scratch / f"{name}.png")
        keep(name, scratch / f"{name}.png")


def draw_pages(scratch: Path) -> None:
    _, known, test = orl()
    figures.report(FaceModel.train(known, shape=True), scratch / "report.html", test)
    save_page(group([data_folder() / "orl" / person for person in ("s5", "s10")], method="sface"), scratch / "n.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 570})
        page.goto((scratch / "report.html").as_uri())
        page.wait_for_selector("main")
        section, end = page.locator("section").first.bounding_box(), page.locator("#drop").bounding_box()
        clip = section | {"height": end["y"] - section["y"]}
        page.screenshot(path=scratch / "report.png", full_page=True, clip=clip)
        page.locator("#textbook").screenshot(path=scratch / "threshold.png", style="#textbook { padding: 0 20px 20px }")
        page.set_viewport_size({"width": 1280, "height": 720})
        for key in ["p", *["ArrowRight"] * 24]:
            page.keyboard.press(key)
        page.screenshot(path=scratch / "presentation.png")
        page.set_viewport_size({"width": 1100, "height": 570})
        page.goto((scratch / "n.html").as_uri())
        page.get_by_label("Name", exact=True).first.fill("Bob")
        page.keyboard.press("Enter")
        page.set_viewport_size({"width": 1100, "height": 590})
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=scratch / "naming.png")
    for name in ("report", "presentation", "threshold", "naming"):
        keep(name, scratch / f"{name}.png", colours=256)


def draw_examples(scratch: Path) -> None:
    for script in sorted((ROOT / "scripts/examples").glob("*.py")):
        subprocess.run([sys.executable, script], cwd=scratch, check=True)
        keep(script.stem, scratch / f"{script.stem}.png", colours=192)


if __name__ == "__main__":
    parts = {"figures": draw_figures, "pages": draw_pages, "examples": draw_examples}
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or parts:
            parts[part](Path(folder))
