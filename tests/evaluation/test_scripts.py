import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from eigenfaces import evaluate
from eigenfaces.recognition import METHODS

SCRIPTS = Path(__file__).parents[2] / "scripts"


def output_of(script, *words, folder):
    command = [sys.executable, "-X", "utf8", SCRIPTS / script, *words]
    return subprocess.check_output(command, cwd=folder, encoding="utf-8")


def test_the_classic_tables_have_every_method(data, tmp_path):
    printed = output_of("classic_tables.py", "--short", folder=tmp_path)
    classic = [name for name in METHODS if name != "sface"]
    assert re.findall(r"^\| ([\w, ]+) \| \d", printed, re.MULTILINE) == [*classic, "eigen, crc", "eigen, lrc"] * 4
    assert "| 2dpca | 93.0 (" in printed


def test_yale_b_by_the_angle_of_the_light_gives_the_reference_values(data, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    subset = runpy.run_path(str(SCRIPTS / "classic_tables.py"))["light_subset"]
    results = evaluate(data / "yaleb-train.csv", probe=data / "yaleb-test.csv", method=["eigen", "gabor"], by=subset)
    results = [result for result in results if result.condition]
    assert [result.tested for result in results] == [456, 455, 526, 714] * 2
    expected = [90.1, 42.0, 5.9, 3.1, 100, 100, 95.4, 97.5]
    assert [100 * result.accuracy for result in results] == pytest.approx(expected, abs=0.5)


def test_eigenfaces_with_an_svm_on_lfw(data, tmp_path):
    printed = output_of("examples/eigenfaces_and_svm.py", data / "lfw", folder=tmp_path)
    nearest, svm = map(float, re.findall(r"([\d.]+)%", printed))
    assert "1,288 pictures of 7 people" in printed and nearest < svm and svm > 75
