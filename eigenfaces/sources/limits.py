"""Pillow's limit on a picture's size, which is raised only while we read one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from eigenfaces.errors import PictureError, filtered_warnings

MOST_PIXELS = 250_000_000  # Phones take pictures of 200 megapixels, which is beyond Pillow's own limit.

_lock = threading.Lock()
_found: list[int | None] = []  # the limit as each reader found it; the first one is the caller's own


@contextmanager
def lenient_pillow() -> Iterator[None]:
    """Within the block, Pillow allows `MOST_PIXELS` and keeps quiet about broken EXIF.

    The limit is one setting for the whole process, so the last thread to leave puts it back.
    """
    with _lock:
        _found.append(Image.MAX_IMAGE_PIXELS)
        if Image.MAX_IMAGE_PIXELS is not None:
            Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)
    try:
        with filtered_warnings("ignore", module=r"PIL\."):
            yield
    finally:
        with _lock:
            Image.MAX_IMAGE_PIXELS = _found.pop()


def too_large(name: str) -> PictureError:
    """The error for the picture called `name`, which has more than `MOST_PIXELS`."""
    return PictureError(name, f"over the limit of {MOST_PIXELS // 10**6} megapixels; scale it down")
