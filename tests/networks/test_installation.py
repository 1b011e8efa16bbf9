"""The package installs on every system, whether or not onnxruntime has a wheel for it."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads(Path(__file__).parents[2].joinpath("pyproject.toml").read_text("utf-8"))["project"]
PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15", "3.16"]


def required(python, system="linux", machine="x86_64", version="#1 SMP Debian", implementation="CPython"):
    """The requirements that pip installs on this system, by name."""
    environment = {"python_version": python, "sys_platform": system, "platform_machine": machine}
    environment |= {"platform_version": version, "platform_python_implementation": implementation}
    requirements = map(Requirement, PROJECT["dependencies"])
    return {each.name: each for each in requirements if not each.marker or each.marker.evaluate(environment)}


def mac(machine, darwin):
    return "darwin", machine, f"Darwin Kernel Version {darwin}.6.0: Mon Jul 29 21:14:30 PDT 2024"


@pytest.mark.parametrize(
    ("system", "with_wheels"),
    [
        (("linux", "x86_64"), PYTHONS[:4]),
        (("linux", "aarch64"), PYTHONS[:4]),
        (("win32", "AMD64", "10.0.22631"), PYTHONS[:4]),
        (("win32", "ARM64", "10.0.26100"), PYTHONS[:4]),
        (mac("arm64", 25), PYTHONS[:4]),
        (mac("arm64", 23), PYTHONS[:4]),
        (mac("arm64", 22), PYTHONS[:3]),
        (mac("x86_64", 24), PYTHONS[:3]),
        (mac("arm64", 21), []),
        (mac("x86_64", 20), []),
        (mac("x86_64", 19), []),
        (("linux", "armv7l"), []),
        (("linux", "ppc64le"), []),
        (("freebsd14", "amd64"), []),
        (("linux", "x86_64", "#1 SMP Debian", "PyPy"), []),
    ],
)
@pytest.mark.parametrize("name", ["onnx", "onnxruntime"])
def test_the_runtime_is_required_exactly_where_it_has_wheels(name, system, with_wheels):
    assert [python for python in PYTHONS if name in required(python, *system)] == with_wheels


def test_python_3_15_gets_a_scikit_image_that_needs_no_compiler():
    newest, usual = (required(python)["scikit-image"].specifier for python in ("3.15", "3.14"))
    assert newest.prereleases and "0.26.0" not in newest and "0.27.0rc1" in newest and "0.27.0" in newest
    assert not usual.prereleases and "0.26.0" in usual


def test_every_requirement_has_a_lower_bound():
    for requirement in map(Requirement, PROJECT["dependencies"]):
        assert ">=" in {each.operator for each in requirement.specifier}, requirement
