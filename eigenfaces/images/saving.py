"""Writing pictures, and choosing their names."""

import base64
import io
import math
import os
import struct
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from eigenfaces.arrays import Array, Size
from eigenfaces.images.decode import open_picture, to_srgb
from eigenfaces.storage.files import PathLike
from eigenfaces.storage.outputs import FOLDER, PICTURE, Format, writing_output
from eigenfaces.storage.paths import name_key, shared_depth, widest_mode

_PNG_EFFORT = 3  # of 9; more is much slower, and faces hardly get smaller
_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
_FRAME_MS = 80  # how long an animation shows each frame, in milliseconds
_REST_MS = 600  # how long it shows the first and the last frame
_END_MS = 2000  # how long it shows the last frame if it then jumps back to the start
_PALETTE_PIXELS = 100_000  # A larger sample is slower, and its colours look no better.
_CAPTION_SHARE = 0.06  # The height of a caption, as a share of its picture's. It can be read from the back of a hall.
_SMALLEST_CAPTION = 9  # pixels; the smallest legible text
_LEAST_CAPTIONED = 64  # pixels; a picture that is less high has no room for a caption
SCREEN = (1920, 1080)  # Whole photographs in an animation are shrunk to fit a projector of this size.


def as_image(pixels: Array) -> Image.Image:
    """(h, w) values on the scale 0 to 255 as a Pillow image, rounded and clipped."""
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else np.rint(pixels).clip(0, 255).astype(np.uint8))


def encode_png(pixels: Array, profile: bytes | None = None, effort: int = _PNG_EFFORT) -> bytes:
    """(h, w) or (h, w, c) `pixels` as the bytes of a PNG file, with an ICC `profile` if one is given."""
    if pixels.dtype == np.uint16:
        return _deep_png(pixels, profile)
    return _encode(pixels, "PNG", icc_profile=profile, compress_level=effort)


def data_url(face: Array, longest: int = 96) -> str:
    """An (h, w) `face` as a small JPEG, at most `longest` pixels wide and high, in a URL that a web page can embed."""
    image = as_image(face).copy()
    image.thumbnail((longest, longest))
    return f"data:image/jpeg;base64,{base64.b64encode(_encode(image, 'JPEG', quality=80, optimize=True)).decode()}"


@dataclass(frozen=True)
class PictureFolder:
    """A folder of PNG files that one command writes."""

    folder: PathLike
    names: dict[str, Path]  # for each key, such as an input's path, the file's path below the folder

    @classmethod
    def for_inputs(cls, folder: PathLike, inputs: Sequence[str]) -> "PictureFolder":
        """A file for each of the `inputs`, which keeps its path below their common folder."""
        return cls(folder, _names_for(inputs))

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

    def save(self, key: str, picture: Array, profile: bytes | None = None) -> Path:
        """Write the `picture` for `key`, with its ICC `profile`, and return its path."""
        path = Path(self.folder, self.names[key])
        with writing_output(path, self.folder, widest=widest_mode([key], path)) as file:
            file.write(encode_png(picture, profile))
        return path


def save_sequence(faces: Array | Sequence[Array], path: PathLike, made_from: Sequence[PathLike] = ()) -> None:
    """Save (m, h, w) `faces` side by side or, for a .gif, as an animation that runs forwards and backwards.

    The file will be no easier to read than the pictures that it is `made_from`.
    """
    if PICTURE.check(path) == ".gif":
        save_animation(faces, path, made_from, and_back=True)
    else:
        save_picture(tiled(list(faces), len(faces)), path, made_from)


def save_animation(
    frames: Array | Sequence[Array],
    path: PathLike,
    made_from: Sequence[PathLike] = (),
    *,
    step_ms: int = _FRAME_MS,
    and_back: bool = False,
) -> None:
    """Save (h, w) or (h, w, 3) `frames` as a GIF that repeats.

    It pauses on the first and on the last frame. With `and_back`, it plays backwards before it starts again.
    """
    images = [as_image(frame) for frame in frames]
    if images[0].mode == "RGB":  # With its own 256 colours in each frame, the background would flicker.
        palette = _palette_for(images)
        images = [image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images]
    pauses = [_REST_MS if index in (0, len(images) - 1) else step_ms for index in range(len(images))]
    if and_back:
        images, pauses = images + images[-2:0:-1], pauses + pauses[-2:0:-1]
    else:
        pauses[-1] = _END_MS
    content = _encode(images[0], "GIF", save_all=True, append_images=images[1:], duration=pauses, loop=0)
    with writing_output(path, widest=widest_mode(made_from, path)) as file:
        file.write(content)


def save_picture(
    pixels: Array, path: PathLike, made_from: Sequence[PathLike] = (), profile: bytes | None = None
) -> None:
    """Save `pixels` in the format that `path` names. Only a PNG keeps transparency, 16 bits and the ICC `profile`."""
    kind = Image.registered_extensions()[PICTURE.check(path)]
    content = (
        encode_png(pixels, profile) if kind == "PNG" else _encode(viewable(pixels, profile, None), kind, quality=90)
    )
    with writing_output(path, widest=widest_mode(made_from, path)) as file:
        file.write(content)


def viewable(pixels: Array, profile: bytes | None = None, room: Size | None = SCREEN) -> Array:
    """Any `pixels` with their ICC `profile` as opaque 8-bit grey or sRGB, shrunk to fit into `room` if necessary."""
    # Pixels with 16 bits or transparency go through a PNG in memory, so that they are converted as a file's would be.
    is_plain = pixels.dtype == np.uint8 and pixels.shape[2:] in ((), (3,))
    with open_picture(pixels if is_plain else encode_png(pixels, profile, effort=0)) as picture:
        image = picture.colour() if np.atleast_3d(pixels).shape[2] >= 3 else picture.grey()
        image.thumbnail(room or image.size, Image.Resampling.LANCZOS)
        return np.asarray(to_srgb(image, profile) if profile else image)


def tiled(pictures: Sequence[Array], columns: int) -> Array:
    """The `pictures` in rows of so many `columns`. Those that are smaller than the others get a black border."""
    if len(pictures) == 1:
        return pictures[0]
    images = [as_image(picture) for picture in pictures]
    width, height = max(image.width for image in images), max(image.height for image in images)
    mode = "RGB" if any(image.mode == "RGB" for image in images) else "L"
    sheet = Image.new(mode, (width * min(columns, len(images)), height * math.ceil(len(images) / columns)))
    for index, image in enumerate(images):
        row, column = divmod(index, columns)
        sheet.paste(image, (column * width + (width - image.width) // 2, row * height + (height - image.height) // 2))
    return np.asarray(sheet)


def captioned(picture: Array, text: str) -> Array:
    """A `picture` with a short `text` in its top left corner, unless it is so small that this would hide the face."""
    image = as_image(picture).copy()
    if image.height >= _LEAST_CAPTIONED:
        font = ImageFont.load_default(max(_SMALLEST_CAPTION, _CAPTION_SHARE * image.height))
        pen, margin = ImageDraw.Draw(image), max(1, image.height // 80)
        right, bottom = pen.textbbox((margin, 0), text, font)[2:]
        pen.rectangle((0, 0, right + margin, bottom + margin), "black")
        pen.text((margin, 0), text, "white", font)
    return np.asarray(image)


def signed_levels(eigenface: Array) -> Array:
    """An (h, w) eigenface as grey levels, with zero at middle grey."""
    return 127.5 * (1 + eigenface / np.abs(eigenface).max())


def _palette_for(images: Sequence[Image.Image]) -> Image.Image:
    """256 colours for all the RGB `images`, chosen from an even sample of their pixels."""
    stride = math.ceil(len(images) * images[0].width * images[0].height / _PALETTE_PIXELS)
    sample = np.concatenate([np.asarray(image).reshape(-1, 3)[::stride].copy() for image in images])
    return Image.fromarray(sample[None]).quantize(256)


def _encode(picture: Array | Image.Image, kind: str, **options: Any) -> bytes:
    content = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else as_image(picture)).save(content, kind, **options)
    return content.getvalue()


def _deep_png(pixels: Array, profile: bytes | None) -> bytes:
    """A PNG file with 16 bits for each channel, which Pillow can write only in grey."""
    height, width, channels = np.atleast_3d(pixels).shape
    chunks = [b"IHDR" + struct.pack(">2I5B", width, height, 16, _PNG_COLOUR_TYPES[channels], 0, 0, 0)]
    if profile:
        chunks.append(b"iCCPprofile\0\0" + zlib.compress(profile))
    # Each row starts with a 0, which means that it is not filtered.
    rows = np.pad(np.ascontiguousarray(pixels, ">u2").reshape(height, -1).view(np.uint8), ((0, 0), (1, 0)))
    chunks += [b"IDAT" + zlib.compress(rows.tobytes(), _PNG_EFFORT), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _names_for(inputs: Sequence[str]) -> dict[str, Path]:
    parts = {path: Path(os.path.abspath(path)).parts[1:] or ("picture",) for path in inputs}
    shared = shared_depth(each[:-1] for each in parts.values())
    stems = Counter(name_key(str(Path(*each).with_suffix(""))) for each in set(parts.values()))
    taken: Counter[str] = Counter()
    names: dict[tuple[str, ...], Path] = {}
    for each in dict.fromkeys(parts.values()):
        relative = Path(*each[shared:])
        stem = relative if stems[name_key(str(Path(*each).with_suffix("")))] > 1 else relative.with_suffix("")
        taken[key := name_key(str(stem))] += 1
        names[each] = Path(f"{stem}~{taken[key]}.png" if taken[key] > 1 else f"{stem}.png")
    return {path: names[each] for path, each in parts.items()}
