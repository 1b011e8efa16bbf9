"""Measure the size of the report, and how often its page lines up a reader's face by itself.

It needs `chromium` on the PATH.
"""

import base64
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from benchmarking import data_folder, print_table
from playwright.sync_api import Page, sync_playwright

from eigenfaces import FaceModel, figures
from eigenfaces.detection.yunet import LANDMARKS

RING = 1 / 6  # the radius of the page's rings, as a share of the distance between the eyes
FIND_EYES = "async (file) => findEyes(await createImageBitmap(new Blob([bytes(file)])))?.map(({ x, y }) => [x, y])"


def sizes(path: Path) -> Iterator[list[object]]:
    large = {"colour": True, "size": "160x192"}
    for name, source, options in [
        ("`orl`", "orl", {}),
        ("`gt`, `--colour --size 160x192`", "gt-train.csv", large),
        ("the same with `--shape`", "gt-train.csv", large | {"shape": True}),
    ]:
        figures.report(model := FaceModel.train(data_folder() / source, method="eigen", **options), path)
        yield [name, len(model.eigenvalues), f"{path.stat().st_size / 1e6:.0f} MB"]


def lining_up(page: Page, model: FaceModel, name: str) -> list[object]:
    """On every fourth test photograph, compare the eyes that the page finds with those that YuNet finds."""
    errors = []
    for scan in model.cropper(detect="always").each(model.listing(data_folder() / f"{name}-test.csv").entries[::4]):
        if scan.faces and (pose := scan.faces[0].alignment):
            eyes = pose.centre + LANDMARKS[:2] * pose.axis
            found = page.evaluate(FIND_EYES, base64.b64encode(Path(scan.entry.path).read_bytes()).decode())
            errors.append(np.abs(np.dot(found, [1, 1j]) - eyes).max() / abs(eyes[1] - eyes[0]) if found else np.nan)
    shares = np.array(errors)
    return [f"`{name}`", len(shares), np.sum(shares <= RING), np.sum(shares > RING), np.isnan(shares).sum()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        print_table(["Model", "Eigenfaces", "Size of the page"], sizes(report := Path(folder, "report.html")))
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(report.as_uri())
        small = FaceModel.train(data_folder() / "gt/s01", method="eigen")
        header = ["Set", "Photographs", "Both eyes in the rings", "Needs adjusting", "No face found"]
        print_table(header, (lining_up(tab, small, name) for name in ("gt", "lookalikes")))
