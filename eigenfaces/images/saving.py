"""Writing pictures, and choosing their names."""

import base64
import io
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import FOLDER, PICTURE, Format
from eigenfaces.storage.receipts import Kind, replacing_with_receipt

_PNG_EFFORT = 3  # of 9; more is much slower, and faces hardly get smaller
_FRAME_MS, _REST_MS = 80, 600


def as_image(pixels: Array) -> Image.Image:
    """(h, w) values on the scale 0 to 255 as a Pillow image, rounded and clipped."""
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else np.rint(pixels).clip(0, 255).astype(np.uint8))


def encode_png(picture: Array | Image.Image) -> bytes:
    """An (h, w) array or a Pillow image as the bytes of a PNG file."""
    return _encode(picture, "PNG", icc_profile=None, compress_level=_PNG_EFFORT)


def data_url(face: Array, longest: int = 96) -> str:
    """An (h, w) `face` as a JPEG of at most so many pixels each way, written out for a page to hold."""
    image = as_image(face).copy()
    image.thumbnail((longest, longest))
    return f"data:image/jpeg;base64,{base64.b64encode(_encode(image, 'JPEG', quality=80, optimize=True)).decode()}"


@dataclass(frozen=True)
class PictureFolder:
    """A folder of PNG files that one command writes. `kind` is that of their receipts."""

    folder: PathLike
    names: dict[str, Path]  # for each key, such as an input's path, the file's path below the folder
    kind: Kind = "result"

    @classmethod
    def for_inputs(cls, folder: PathLike, inputs: Sequence[str], kind: Kind = "result") -> "PictureFolder":
        """A file for each of the `inputs`, which keeps its path below their common folder."""
        return cls(folder, _names_for(inputs), kind)

    @classmethod
    def of(cls, folder: PathLike, stems: Sequence[str]) -> "PictureFolder":
        """A file for each of the `stems`."""
        return cls(folder, {stem: Path(f"{stem}.png") for stem in stems})

    @property
    def paths(self) -> list[Path]:
        """Where the files go."""
        return [Path(self.folder, name) for name in self.names.values()]

    def outputs(self) -> list[tuple[PathLike, Format]]:
        """The folder and its files, for `outputs.claim`."""
        return [(self.folder, FOLDER), *((path, PICTURE) for path in self.paths)]

    def save(self, key: str, picture: Array | Image.Image, face: int = 1) -> Path:
        """Write the picture for `key`, and return its path. A second `face` goes to `NAME.face2.png`."""
        name = self.names[key] if face == 1 else self.names[key].with_suffix(f".face{face}.png")
        with replacing_with_receipt(path := Path(self.folder, name), self.folder, self.kind) as file:
            file.write(encode_png(picture))
        return path

    def further_faces(self) -> list[tuple[PathLike, Format]]:
        """The existing files that `save` might replace with a second face or a later one."""
        firsts = set(self.paths)
        others = (path for folder in {path.parent for path in firsts} for path in folder.glob("*.face[0-9]*.png"))
        return [(path, PICTURE) for path in others if path.with_suffix("").with_suffix(".png") in firsts]


def save_sequence(faces: Array, path: PathLike) -> None:
    """Write (m, h, w) `faces` as an animation that runs there and back, for a .gif, or else side by side."""
    suffix = PICTURE.check(path)
    if suffix == ".gif":
        first, *later = (as_image(face) for face in [*faces, *faces[-2:0:-1]])
        pauses = [_REST_MS if index in (0, len(faces) - 1) else _FRAME_MS for index in range(1 + len(later))]
        content = _encode(first, "GIF", save_all=True, append_images=later, duration=pauses, loop=0)
    else:
        content = _encode(np.hstack(list(faces)), Image.registered_extensions()[suffix])
    with replacing_with_receipt(path) as file:
        file.write(content)


def signed_levels(eigenface: Array) -> Array:
    """An (h, w) eigenface as grey levels, with zero at middle grey."""
    return 127.5 * (1 + eigenface / np.abs(eigenface).max())


def _encode(picture: Array | Image.Image, kind: str, **options: Any) -> bytes:
    content = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else as_image(picture)).save(content, kind, **options)
    return content.getvalue()


def _names_for(inputs: Sequence[str]) -> dict[str, Path]:
    parts = {path: Path(os.path.abspath(path)).parts[1:] or ("picture",) for path in inputs}
    shared = len(os.path.commonprefix([each[:-1] for each in parts.values()]))
    # Compared without case, as Windows and macOS do.
    stems = Counter(str(Path(*each).with_suffix("")).casefold() for each in set(parts.values()))
    taken: Counter[str] = Counter()
    names: dict[tuple[str, ...], Path] = {}
    for each in dict.fromkeys(parts.values()):
        relative = Path(*each[shared:])
        stem = relative if stems[str(Path(*each).with_suffix("")).casefold()] > 1 else relative.with_suffix("")
        taken[key := str(stem).casefold()] += 1
        names[each] = Path(f"{stem}~{taken[key]}.png" if taken[key] > 1 else f"{stem}.png")
    return {path: names[each] for path, each in parts.items()}
