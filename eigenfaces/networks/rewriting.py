"""Changing a network's graph once, and keeping the result, since `onnx` takes most of a second to import."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from eigenfaces.errors import OutputError, ResourceError
from eigenfaces.networks.running import how_to_repair
from eigenfaces.storage.files import clear_dead_drafts, replacing


def rewritten(path: Path, edit: Callable[[Any], None]) -> bytes:
    """The ONNX file at `path`, after `edit` has changed its graph.

    The result is saved beside that file, with a checksum of the result and of the module that defines `edit`. That
    module contains the original file's checksum. A copy that is damaged or out of date is therefore made again.
    """
    copy, recipe = path.with_suffix(".prepared"), inspect.getsource(sys.modules[edit.__module__]).encode()
    with suppress(OSError), copy.open("rb") as file:
        checksum, content = file.read(hashlib.sha256().digest_size), file.read()
        if checksum == hashlib.sha256(recipe + content).digest():
            return content
    try:
        import onnx
    except Exception as error:
        raise ResourceError(how_to_repair("onnx", error)) from error
    model = onnx.load_from_string(path.read_bytes())
    edit(model.graph)
    content = model.SerializeToString()
    clear_dead_drafts([copy])
    with suppress(OutputError), replacing(copy) as saved:  # A shared cache may be read-only.
        saved.write(hashlib.sha256(recipe + content).digest() + content)
    return content
