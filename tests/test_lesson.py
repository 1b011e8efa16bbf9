import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from PIL import Image

from eigenfaces import load_faces

LESSON = Path(__file__).parent.parent / "docs/lesson.ipynb"


@pytest.fixture
def olivetti(data, tmp_path):
    """What `fetch olivetti` writes: ORL's faces at 64×64, as s1/1.png and so on."""
    faces = load_faces(data / "orl", size=(64, 64))
    for image, path in zip(faces.images, map(Path, faces.paths), strict=True):
        (folder := tmp_path / "olivetti" / path.parent.name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{path.stem}.png")
    return "olivetti"


@pytest.mark.slow
@pytest.mark.parametrize("is_real", [False, True], ids=["sample", "olivetti"])
def test_the_lesson_runs_and_shows_what_it_says(is_real, request, tmp_path):
    lesson = nbformat.read(LESSON, 4)
    assert lesson.cells[1].source == "FOLDER = None"
    lesson.cells[1].source = f"FOLDER = {request.getfixturevalue('olivetti') if is_real else None!r}"
    nbformat.write(lesson, path := tmp_path / "lesson.ipynb")
    run = "from nbclient.cli import main; main()"
    subprocess.run([sys.executable, "-c", run, path, "--inplace"], check=True, cwd=tmp_path)
    outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 17
    assert not any(output.get("name") == "stderr" for output in outputs)
    eigen, fisher = map(float, re.findall(r"([\d.]+)% right", printed))
    plain, gabor = map(int, re.findall(r"(\d+)% of known", printed))
    assert eigen + 10 < fisher and plain < gabor
    without, with_shape = map(float, re.findall(r"mean error of ([\d.]+)", printed))
    assert with_shape < without
