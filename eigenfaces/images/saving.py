"""Writing pictures, and choosing their names."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array
from eigenfaces.errors import OptionError
from eigenfaces.files import PathLike, replacing


def as_image(pixels: Array) -> Image.Image:
    """(h, w) values on the scale 0 to 255, rounded and clipped."""
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else np.rint(pixels).clip(0, 255).astype(np.uint8))


def save_picture(picture: Array | Image.Image, path: PathLike) -> None:
    image = picture if isinstance(picture, Image.Image) else as_image(picture)
    formats = {
        ".png": "PNG",
        ".pgm": "PPM",
        ".jpg": "JPEG",
        ".jpeg": "JPEG",
        ".tif": "TIFF",
        ".tiff": "TIFF",
        ".bmp": "BMP",
    }
    if (suffix := Path(path).suffix.lower()) not in formats:
        raise OptionError(f"{path}: a picture's name must end in {', '.join(formats)}.")
    with replacing(path) as file:
        image.save(file, formats[suffix], compress_level=3)


def save_sequence(faces: Array, path: PathLike) -> None:
    """(m, h, w) faces as an animation that runs there and back, for a .gif, or else side by side."""
    if Path(path).suffix.lower() != ".gif":
        save_picture(np.hstack(list(faces)), path)
        return
    frames = [as_image(face) for face in [*faces, *faces[-2:0:-1]]]
    pauses = [600 if index in (0, len(faces) - 1) else 80 for index in range(len(frames))]
    with replacing(path) as file:
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=pauses, loop=0)


def signed_levels(eigenface: Array) -> Array:
    """An eigenface as a picture, with zero at middle grey."""
    return 127.5 * (1 + eigenface / np.abs(eigenface).max())


def output_paths(inputs: Sequence[str], folder: PathLike) -> dict[str, Path]:
    """A PNG inside `folder` for each input, keeping the paths below the inputs' common folder."""
    parts = {path: Path(os.path.abspath(path)).parts[1:] or ("picture",) for path in inputs}
    shared = len(os.path.commonprefix([each[:-1] for each in parts.values()]))
    # Compared without case, as Windows and macOS do.
    stems = Counter(str(Path(*each).with_suffix("")).casefold() for each in set(parts.values()))
    taken: Counter[str] = Counter()
    outputs: dict[tuple[str, ...], Path] = {}
    for each in dict.fromkeys(parts.values()):
        relative = Path(*each[shared:])
        stem = relative if stems[str(Path(*each).with_suffix("")).casefold()] > 1 else relative.with_suffix("")
        taken[key := str(stem).casefold()] += 1
        outputs[each] = Path(folder, f"{stem}~{taken[key]}.png" if taken[key] > 1 else f"{stem}.png")
    return {path: outputs[each] for path, each in parts.items()}
