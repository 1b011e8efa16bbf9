"""Draw the pictures in docs/images, all from the synthetic sample. The report's needs `chromium` on the PATH."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright
from skimage import data

from eigenfaces import FaceModel, evaluate, figures, sample_faces

ROOT = Path(__file__).parent.parent
IMAGES = ROOT / "docs/images"
WIDEST = 1100  # pixels
FISHERS = {"method": "fisher", "pca_components": range(40, 161, 20), "ridge": [0, 0.3]}


def keep(name: str, *paths: Path) -> None:
    """Save the pictures at `paths` one above the other, small enough for a repository."""
    parts = [Image.open(path).convert("RGB") for path in paths]
    whole = Image.new("RGB", (max(part.width for part in parts), sum(part.height for part in parts)), "white")
    for index, part in enumerate(parts):
        whole.paste(part, (0, sum(above.height for above in parts[:index])))
    whole.thumbnail((WIDEST, 10 * WIDEST))
    whole.quantize(256, dither=Image.Dither.NONE).save(IMAGES / f"{name}.png", optimize=True)


with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    for script in sorted((ROOT / "scripts/examples").glob("*.py")):
        subprocess.run([sys.executable, script], cwd=scratch, check=True)
        keep(script.stem, scratch / f"{script.stem}.png")

    train, test = sample_faces().split("first:5")
    model, scene = FaceModel.train(train, method="fisher"), Image.fromarray(data.coffee()).convert("L")
    scene.paste(Image.fromarray(test.images[12]), (440, 60))
    shaped = FaceModel.train(train, shape=True)
    drawings = {
        "shape": [figures.plain_and_shape(shaped, test[[10, 47, 101, 131]])],
        "shapes": [figures.shapes(shaped)],
        "error": [figures.error(model, test)],
        "basis": [figures.eigenfaces(model, 5, grey=True), figures.basis(model, 6, grey=True)],
        "matches": [figures.matches(FaceModel.train(train, method="eigen"), test, 3)],
        "overfitting": [figures.accuracy(evaluate(train, probe=test, **FISHERS))],
        "cup": [figures.reconstruction(model, data.coffee(), detect="never")],
        "facemap": [figures.facemap(model, scene, window=model.size[0])],
    }
    for name, drawn in drawings.items():
        for index, figure in enumerate(drawn):
            figures.save(figure, scratch / f"{name}{index}.png")
        keep(name, *sorted(scratch.glob(f"{name}?.png")))

    figures.report(FaceModel.train(train[:160]), scratch / "report.html", test)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((scratch / "report.html").as_uri())
        for index, height in ((0, 742), (3, 1000)):
            box = page.locator("section").nth(index).bounding_box() | {"height": height}
            page.screenshot(path=scratch / f"report{index}.png", full_page=True, clip=box)
    keep("report", *sorted(scratch.glob("report?.png")))
