"""Finding the user's code from its name, and reporting what goes wrong in it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from eigenfaces.errors import DataError, EigenfacesError, OptionError


def imported(reference: str) -> Any:
    """What MODULE:NAME stands for. MODULE is a Python file, with or without its .py, or else an installed module."""
    module, _, name = (part.strip() for part in reference.rpartition(":"))
    if not module or not name:
        raise OptionError(
            f"{reference!r} is not of the form MODULE:NAME. "
            "For example, mine:features is the function `features` in mine.py."
        )
    with blamed_on(reference, OptionError):
        file = Path(f"{module.removesuffix('.py')}.py")
        with _importing_from(file.parent):
            return attrgetter(name)(_run(file) if file.is_file() or module.endswith(".py") else import_module(module))


@contextmanager
def blamed_on(name: str, kind: type[EigenfacesError] = DataError) -> Iterator[None]:
    """Within the block, turn any error into one of this `kind` that has the `name` of the user's code in it."""
    try:
        yield
    except (EigenfacesError, MemoryError):
        raise
    except Exception as error:
        raise kind(f"{name} failed with {type(error).__name__}: {' '.join(str(error).split())}") from error


def _run(file: Path) -> ModuleType:
    """The `file` as a module. Its name is none that another has, since it may be called `features` or `test`."""
    spec = spec_from_file_location(f"eigenfaces_own_{file.stem}", file)
    assert spec and spec.loader  # Every .py file has both.
    sys.modules[spec.name] = module = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[spec.name]  # A cluster is then sent the code itself, and does not look for the module.
    return module


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    sys.path.append(entry := str(folder.resolve()))
    try:
        yield
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(entry)]
