"""Picture files, Pillow images and arrays, as upright grey pixels."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np
from PIL import Image, UnidentifiedImageError

from eigenfaces.arrays import Array, Size
from eigenfaces.errors import DataError, PictureError
from eigenfaces.files import PathLike
from eigenfaces.images.levels import to_grey, to_levels
from eigenfaces.images.limits import MOST_PIXELS, lenient_pillow

PictureLike: TypeAlias = PathLike | Image.Image | Array

_ORIENTATION_TAG = 0x0112
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_GAP = rb"(?:\s|#[^\r\n]*[\r\n])+"
_NETPBM_HEADER = re.compile(rb"P([56])" + _GAP + rb"(\d+)" + _GAP + rb"(\d+)" + _GAP + rb"(\d+)\s")
# Pillow would hand these to Ghostscript, or recognises them without being able to read them.
_NOT_PICTURES = {"EPS", "WMF", "MPEG", "HDF5", "BUFR", "GRIB"}
LFS_SIGNATURE = b"version https://git-lfs"


class Picture:
    """A picture whose upright `size` is known, and whose pixels are decoded on request."""

    def __init__(self, image: Image.Image, name: str, owned: bool) -> None:
        self.name = name
        self._image = image
        self._owned = owned
        self._grey: Image.Image | None = None
        width, height = image.size
        if width * height > MOST_PIXELS:
            raise _too_large(name)
        if not width * height:
            raise PictureError(name, "the picture has no pixels")
        self._orientation = _orientation(image)
        self.size: Size = (height, width) if self._orientation >= 5 else (width, height)

    def grey(self, short_side: int | None = None) -> Image.Image:
        """The pixels. With `short_side`, a large picture may come smaller, but not below that.

        A picture is decoded once, so a later call gives what the first one gave.
        """
        if self._grey is None:
            with _decoding(self.name):
                self._grey = self._upright(_flatten(self._drafted(short_side), "L"), short_side)
        return self._grey

    def colour(self) -> Image.Image:
        with _decoding(self.name):
            return self._upright(_flatten(self._image, "RGB"), None)

    def _drafted(self, short_side: int | None) -> Image.Image:
        if short_side and self._owned and min(self.size) >= 2 * short_side:
            self._image.draft("L", (short_side, short_side))  # A JPEG can skip most of the work.
        return self._image

    def _upright(self, image: Image.Image, short_side: int | None) -> Image.Image:
        if short_side and (factor := min(image.size) // short_side) > 1:
            image = image.reduce(factor)
        return image.transpose(_UPRIGHT[self._orientation]) if self._orientation in _UPRIGHT else image


@contextmanager
def open_picture(picture: PictureLike, name: str = "") -> Iterator[Picture]:
    """Open a file by its content, whatever its extension. Every failure is a `PictureError`."""
    if isinstance(picture, Image.Image):
        yield Picture(picture, name or "picture", owned=False)
    elif isinstance(picture, np.ndarray):
        yield Picture(_from_array(picture, name or "array"), name or "array", owned=False)
    else:
        name = name or os.fspath(picture)
        with _decoding(name):
            if not Path(picture).is_file():  # Opening a pipe would wait for ever.
                raise PictureError(name, "not a file" if Path(picture).exists() else "no such file; check the path")
            file = Path(picture).open("rb")  # noqa: SIM115 - closed below, outside the error translation
        with file:
            with _decoding(name):
                image = _open(file, name)
            yield Picture(image, name, owned=True)


def is_picture(path: PathLike) -> bool:
    """Whether a file's content starts as a picture does."""
    try:
        with Path(path).open("rb") as file, lenient_pillow():
            _open(file, "")
    except PictureError:
        return True  # A picture with a fault, which reading it will report.
    except Exception:
        return False
    return True


def _open(file: BinaryIO, name: str) -> Image.Image:
    start = file.read(512)
    if start.startswith(LFS_SIGNATURE):
        raise PictureError(name, "a Git LFS pointer, not the picture; run `git lfs pull`")
    if header := _NETPBM_HEADER.match(start):
        return _open_netpbm(file, header, name)
    file.seek(0)
    image = _open_with_pillow(
        file, may_be_heif=start[4:8] == b"ftyp" and start[8:11] in (b"hei", b"hev", b"mif", b"msf")
    )
    if image.format in _NOT_PICTURES:
        raise UnidentifiedImageError
    return image


def _open_netpbm(file: BinaryIO, header: re.Match[bytes], name: str) -> Image.Image:
    kind, width, height, white = map(int, header.groups())
    if width * height > MOST_PIXELS:
        raise _too_large(name)
    expected = width * height * (3 if kind == 6 else 1) * (2 if white > 255 else 1)
    surplus = file.seek(0, io.SEEK_END) - header.end() - expected
    if surplus > 0 and b"\r\n" in header.string[: header.end() + 1] and header[0].endswith(b"\r"):
        file.seek(header.end() + 1)
        pixels = file.read()
        if surplus > 1 and pixels.count(b"\n") == pixels.count(b"\r\n"):
            raise PictureError(
                name, "damaged by line-end conversion (\\n became \\r\\n); get it again, as a binary file"
            )
        # Only the header has Windows line ends. Pillow would take the last \n for a pixel.
        return Image.open(io.BytesIO(header[0][:-1] + b"\n" + pixels))
    if kind == 5 and white == 255 and surplus >= 0:  # What research sets hold; Pillow's parser is slower.
        file.seek(header.end())
        return Image.frombuffer("L", (width, height), file.read(expected), "raw", "L", 0, 1)
    file.seek(0)
    return Image.open(file)


def _open_with_pillow(file: BinaryIO, may_be_heif: bool) -> Image.Image:
    try:
        return Image.open(file)
    except UnidentifiedImageError:
        if not may_be_heif:
            raise
    from pillow_heif import HeifImageFile  # Not registered with Pillow, which would change it for everybody.

    file.seek(0)
    return HeifImageFile(file)


def _from_array(pixels: Array, name: str) -> Image.Image:
    if pixels.ndim != 2 and not (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4)):
        raise PictureError(name, f"a picture's array has shape (h, w) or (h, w, 3), not {pixels.shape}")
    with _decoding(name):
        return Image.fromarray(to_grey(pixels))


def _orientation(image: Image.Image) -> int:
    # Pillow turns a TIFF itself, and would decode a whole PNG just to look for EXIF at its end.
    if image.format == "TIFF" or (image.format == "PNG" and not {"exif", "Raw profile type exif"} & set(image.info)):
        return 1
    try:
        with lenient_pillow():
            orientation = image.getexif().get(_ORIENTATION_TAG, 1)
    except Exception:  # Broken EXIF is no reason to refuse good pixels.
        return 1
    return int(orientation) if orientation in _UPRIGHT else 1


def _flatten(image: Image.Image, mode: str) -> Image.Image:
    """Convert to "L" or "RGB": deep pixels are scaled, not clipped, and what is transparent shows white."""
    if image.mode in ("I", "F") or image.mode.startswith("I;"):
        # Pillow has already stretched a PGM's own maximum to 65535; other formats do not say what is white.
        deep = np.asarray(image)
        declared = image.format == "PPM" and image.mode != "F"
        image = Image.fromarray(
            ((deep.astype(np.uint32) + 128) // 257).astype(np.uint8) if declared else to_levels(deep)
        )
    elif image.mode == "LAB":
        image = image.getchannel("L")
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image.load()
    return image if image.mode == mode else image.convert(mode)


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        with lenient_pillow():
            yield
    except PictureError:
        raise
    except DataError as error:
        raise PictureError(name, str(error)) from error
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except UnidentifiedImageError as error:
        raise PictureError(name, "not a picture, or an empty or damaged one; save it as JPEG or PNG") from error
    except MemoryError:
        raise
    except Exception as error:  # Damaged bytes make decoders fail in every possible way.
        if isinstance(error, OSError) and error.errno:
            raise PictureError(name, f"cannot be read: {error.strerror}") from error
        raise PictureError(name, f"cut off or damaged ({str(error).strip()}); get a whole copy") from error


def _too_large(name: str) -> PictureError:
    return PictureError(name, f"over the limit of {MOST_PIXELS // 10**6} megapixels; scale it down")
