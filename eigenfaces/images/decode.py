"""Decoding picture files, Pillow images and arrays into upright pixels."""

import hashlib
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from eigenfaces.arrays import Array, Grey, Size
from eigenfaces.detection.geometry import Pose, cut, reduction
from eigenfaces.detection.yunet import FINE_SIDE
from eigenfaces.errors import DataError, PictureError
from eigenfaces.sources.levels import black_and_white, to_grey, to_levels
from eigenfaces.sources.opening import (
    MOST_PIXELS,
    PictureLike,
    lenient_pillow,
    open_file,
    too_large,
    unsupported_format,
)

_DEEP_COLOUR = re.compile(r"(RGB[AX]?|LA);16[BLN]")
_PNG_END = 2**16  # bytes; metadata that follows the pixels lies within these
_SMALLEST_COPY = 640  # pixels along the long side, which is enough for the face in most photographs


class WholePicture(NamedTuple):
    """Upright pixels that keep their bit depth, their transparency and their ICC colour `profile`."""

    pixels: Array  # uint8 or uint16; (h, w), or (h, w, c) with grey and alpha, RGB, or RGB and alpha
    profile: bytes | None = None

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def in_colour(self) -> bool:
        """Whether it has red, green and blue channels."""
        return np.atleast_3d(self.pixels).shape[2] >= 3

    def with_layer(self, layer: Array, opacity: Array, *, fills_holes: bool = False) -> "WholePicture":
        """This picture under an 8-bit `layer` of the same size, which has an (h, w) `opacity` from 0 to 255.

        Transparent pixels stay transparent, unless the layer `fills_holes`.
        """
        pixels, covered = np.atleast_3d(self.pixels).copy(), opacity > 0
        colours, alpha = np.dsplit(pixels, [3 if self.in_colour else 1])
        weight = opacity[covered, None] / np.float32(255)
        white = black_and_white(colours)[1] if pixels.dtype == np.uint16 else 255
        new = np.atleast_3d(layer)[covered] * np.float32(max(white, 255) / 255)
        colours[covered] = np.rint(weight * new + (1 - weight) * colours[covered])
        if fills_holes:
            alpha[covered] = np.iinfo(pixels.dtype).max
        return self._replace(pixels=pixels.reshape(self.pixels.shape))


class Picture:
    """A picture whose upright `size` is known, and whose pixels are decoded only when they are needed.

    `name` is used in errors. If the `image` comes from a `file` that we opened, it can be decoded at a reduced size,
    which is quicker.
    """

    def __init__(self, image: Image.Image, name: str, file: BinaryIO | None = None) -> None:
        self.name, self._image, self._file = name, image, file
        self._decoded: dict[int, Image.Image] = {}  # by how many times smaller than the picture they are
        self._is_drafted = False
        width, height = image.size
        if width * height > MOST_PIXELS:
            raise too_large(name)
        if not width * height:
            raise PictureError(name, "the picture has no pixels")
        self._orientation, self._profile = orientation_of(image, file), image.info.get("icc_profile") or b""
        self._deep: Array | None = None
        self.size: Size = (height, width) if self._orientation >= 5 else (width, height)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the picture's file, or of its pixels if it has no file."""
        if self._file is None:
            return hashlib.sha256(self._image.tobytes()).hexdigest()
        self._file.seek(0)
        return hashlib.file_digest(self._file, "sha256").hexdigest()  # type: ignore[call-overload]

    def has_more_frames(self) -> bool:
        """Whether its file holds more pictures, as an animation does. A phone's preview does not count."""
        with suppress(Exception):  # Damage further on is no reason to refuse the first.
            return self._file is not None and self._image.format != "MPO" and getattr(self._image, "is_animated", False)
        return False

    def suits_browsers(self) -> bool:
        """Whether every browser shows its file as we do. Browsers agree on rotation only for the EXIF of a JPEG."""
        image, is_upright = self._image, self._orientation == 1
        if image.format in ("JPEG", "MPO"):
            return is_upright or ("exif" in image.info and "xmp" not in image.info)
        return is_upright and image.format in ("PNG", "WEBP", "GIF") and image.mode in ("L", "P", "RGB", "RGBA")

    def grey(self, short_side: int | None = None) -> Image.Image:
        """The grey pixels. With `short_side`, a large picture may be reduced, but not below that size."""
        return self._decode("L", min(self.size) // short_side if short_side else 1)

    def colour(self) -> Image.Image:
        """The pixels in RGB, at full size."""
        return self._decode("RGB", 1)

    @property
    def rgb_profile(self) -> bytes | None:
        """The ICC profile of the picture's RGB pixels, such as Display P3. None means sRGB."""
        return self._profile if _colour_space(self._profile) == b"RGB " else None

    def for_display(self) -> Image.Image:
        """A copy in RGB, at full size, that a viewer shows in the same colours as the original."""
        is_grey = _colour_space(self._profile) == b"GRAY"
        image = to_srgb(self.grey(), self._profile) if is_grey else self.colour().copy()
        image.info = {"icc_profile": self.rgb_profile}
        return image

    def whole(self) -> WholePicture:
        """The pixels at full size, with all their bits and their transparency."""
        is_grey = Image.getmodebase(self._image.mode) == "L" and self._image.mode != "P"
        flat, image = self.grey() if is_grey else self.colour(), self._image
        if self._deep is not None:
            pixels = self._deep
        elif image.mode.startswith("I") and not _is_negative(image) and _fits_16_bits(image):
            pixels = np.asarray(image).astype(np.uint16)
        elif image.has_transparency_data:
            pixels = np.asarray(image.convert("LA" if is_grey else "RGBA"))
        else:
            pixels = None
        if pixels is None:
            whole = WholePicture(np.asarray(flat))
        else:  # Pillow cannot hold several channels of 16 bits, so each channel is turned on its own.
            channels = np.moveaxis(np.atleast_3d(pixels), 2, 0)
            upright = np.dstack([np.asarray(self._upright(Image.fromarray(each), min(self.size))) for each in channels])
            whole = WholePicture(upright[..., 0] if pixels.ndim == 2 else upright)
        fits = _colour_space(self._profile) == (b"RGB " if whole.in_colour else b"GRAY")
        return whole._replace(profile=self._profile if fits else None)

    def at_least(self, long_side: int) -> Image.Image:
        """The pixels, in colour if they have any, with at least that `long_side` or else at full size.

        A JPEG is quicker to decode at a half, a quarter or an eighth of its size. Each size is decoded only once. Below
        the size that a search ends with, decoding saves little more time, so smaller copies are made from that one.
        """
        shrink = reduction(max(self.size), max(long_side, _SMALLEST_COPY))
        if shrink not in self._decoded:
            if shrink > (searched := reduction(max(self.size), FINE_SIDE)):
                self._decoded[shrink] = self.at_least(FINE_SIDE).reduce(shrink // searched)
            else:
                mode = "L" if self._image.mode in ("1", "L", "I", "F") else "RGB"
                self._decoded[shrink] = self._decode(mode, shrink)
        return self._decoded[shrink]

    def sharp_enough(self, pose: Pose, framing: Pose) -> tuple[Image.Image, float]:
        """The pixels with enough detail to bring the face at `pose` to the size of `framing`, and their scale."""
        image = self.at_least(round(max(self.size) * framing.side / pose.side))
        return image, max(image.size) / max(self.size)

    def cut(self, pose: Pose, size: Size, framing: Pose, mode: str = "L") -> Grey:
        """The crop of `size`, in Pillow's `mode`, in which the face at `pose` comes to lie at `framing`."""
        image, zoom = self.sharp_enough(pose, framing)
        return cut(image, pose.scaled(zoom), size, framing, mode)

    def _decode(self, mode: str, shrink: int) -> Image.Image:
        """The upright pixels in that `mode`, up to `shrink` times smaller."""
        if self._file and not self._image.format and self._image.mode == mode and shrink <= 1:
            return self._image  # A plain PGM is decoded already, and research sets have thousands.
        least = max(1, min(self.size) // max(shrink, 1))
        with decoding(self.name):
            # A JPEG is never reduced from its full size, or its pixels would depend on what was asked for before.
            is_spent = shrink > 1 and self._image.format in ("JPEG", "MPO") and not getattr(self._image, "tile", ())
            if self._file and (self._is_drafted or is_spent):
                self._file.seek(0)
                self._image = open_file(self._file, self.name)
            if self._file and shrink > 1:
                self._is_drafted = self._image.draft(mode, (least, least)) is not None  # A JPEG can skip most work.
            is_deep = self._file and any(
                _DEEP_COLOUR.match(_raw_mode(tile)) for tile in getattr(self._image, "tile", ())
            )
            if self._file and is_deep:
                self._deep = _all_bits(self._image, self._file, self.name)
                # Colour and opacity are scaled apart, since a program may use all 16 bits for only one of them.
                parts = np.dsplit(self._deep, [3 if self._deep.shape[2] > 2 else 1])
                self._image = Image.fromarray(np.dstack([to_levels(part) for part in parts if part.size]))
            return self._upright(_flatten(self._image, mode), least)

    def _upright(self, image: Image.Image, short_side: int) -> Image.Image:
        if (factor := min(image.size) // short_side) > 1:
            image = image.reduce(factor)
        if self._orientation == 1:
            return image
        # Only the orientation is passed on, since Pillow would try to rewrite the rest, which is often broken.
        bare = image.copy()
        bare.info.clear()
        bare.getexif()[ExifTags.Base.Orientation] = self._orientation
        return ImageOps.exif_transpose(bare)


@contextmanager
def open_picture(picture: PictureLike, name: str = "") -> Iterator[Picture]:
    """Open a file by its content, whatever its extension. Every failure is a `PictureError`."""
    if isinstance(picture, Image.Image):
        yield Picture(picture, name or "picture")
    elif isinstance(picture, np.ndarray):
        yield Picture(_from_array(picture, name or "array"), name or "array")
    elif isinstance(picture, bytes):
        with decoding(name or "picture"):
            image = open_file(content := io.BytesIO(picture), name or "picture")
        yield Picture(image, name or "picture", content)
    else:
        name = name or os.fspath(picture)
        with decoding(name):
            if not os.path.isfile(picture):  # Opening a pipe would wait for ever.
                raise PictureError(name, "not a file" if Path(picture).exists() else "no such file; check the path")
            file = open(picture, "rb")  # noqa: SIM115 - closed below, outside the error translation
        with file:
            with decoding(name):
                image = open_file(file, name)
            yield Picture(image, name, file)


def _from_array(pixels: Array, name: str) -> Image.Image:
    if pixels.ndim != 2 and not (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4)):
        raise PictureError(name, f"a picture's array has shape (h, w) or (h, w, 3), not {pixels.shape}")
    with decoding(name):
        return Image.fromarray(to_levels(pixels) if pixels.shape[2:] == (3,) else to_grey(pixels))


def orientation_of(image: Image.Image, file: BinaryIO | None) -> int:
    """The EXIF orientation that still has to be applied to an `image`, which may come from a `file`."""
    if image.format in (None, "PPM") and file:  # These have no metadata.
        return 1
    # Pillow turns a TIFF itself, and would decode a whole PNG just to look for metadata at its end.
    if image.format == "TIFF" or (image.format == "PNG" and file and not has_metadata(image, file)):
        return 1
    try:
        with lenient_pillow():
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except Exception:  # Broken EXIF is no reason to refuse good pixels.
        return 1
    return int(orientation) if orientation in range(2, 9) else 1


def has_metadata(png: Image.Image, file: BinaryIO) -> bool:
    """Whether a `png` may have EXIF or XMP, before its pixels or at the end of its `file`."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - _PNG_END))
    return bool(re.search(rb"exif|xmp", repr(list(png.info)).encode().lower() + file.read().replace(b"eXIf", b"exif")))


def _raw_mode(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _all_bits(image: Image.Image, file: BinaryIO, name: str) -> Array:
    """The (h, w, c) uint16 pixels of an `image` that has several channels of 16 bits.

    Pillow keeps only the high byte, which is nearly 0 if only 10 or 12 of the bits are used. Decoding the `file` again
    in the other byte order gives the low byte.
    """
    high = np.asarray(image)
    file.seek(0)
    again: Any = open_file(file, name)
    mode = _raw_mode(again.tile[0])
    if mode.startswith("LA"):  # Grey and alpha take four bytes, which Pillow can read as if they were RGBA.
        again.tile = [tile._replace(args="RGBA") for tile in again.tile]
        return np.asarray(again).view(">u2").astype(np.uint16)
    is_big_endian = mode[-1] == "B" or (mode[-1] == "N" and sys.byteorder == "big")
    swapped = mode[:-1] + ("L" if is_big_endian else "B")
    again.tile = [t._replace(args=(swapped, *t.args[1:]) if isinstance(t.args, tuple) else swapped) for t in again.tile]
    return high.astype(np.uint16) << 8 | np.asarray(again)


def _fits_16_bits(image: Image.Image) -> bool:
    pixels = np.asarray(image)
    return bool(pixels.min() >= 0 and pixels.max() < 2**16)


def _is_negative(image: Image.Image) -> bool:
    """Whether this is a TIFF in which zero is white. Pillow obeys that only for 8 bits and fewer."""
    return getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0


def _colour_space(profile: bytes) -> bytes:
    """The kind of pixels that an ICC `profile` describes, from its header."""
    return profile[16:20]


def to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """The `image` in sRGB, converted as its ICC `profile` says."""
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError):  # A damaged profile is no reason to refuse good pixels.
        return ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")  # type: ignore[return-value]
    return image.convert("RGB")


def _flatten(image: Image.Image, mode: str) -> Image.Image:
    """Convert to "L" or "RGB". Pixels of more than 8 bits are scaled, not clipped, and transparency becomes white."""
    if image.mode in ("I", "F") or image.mode.startswith("I;"):
        # Pillow has already stretched a PGM's own maximum to 65535; other formats do not say what is white.
        deep = np.asarray(image)
        declared = image.format == "PPM" and image.mode != "F"
        levels = ((deep.astype(np.uint32) + 128) // 257).astype(np.uint8) if declared else to_levels(deep)
        image = Image.fromarray(255 - levels if _is_negative(image) else levels)
    elif image.mode == "CMYK" and mode == "RGB" and image.info.get("icc_profile"):
        image = to_srgb(image, image.info["icc_profile"])
    elif image.mode == "LAB":
        image = image.getchannel("L")
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image.load()
    return image if image.mode == mode else image.convert(mode)


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turn every failure in the block into a `PictureError` for the picture called `name`."""
    try:
        with lenient_pillow():
            yield
    except PictureError:
        raise
    except DataError as error:
        raise PictureError(name, str(error)) from error
    except Image.DecompressionBombError as error:
        raise too_large(name) from error
    except UnidentifiedImageError as error:
        if kind := unsupported_format(name):
            raise PictureError(name, f"the {kind} format is not supported; save a copy as JPEG or PNG") from error
        raise PictureError(
            name, "not a picture, or an empty or damaged one; try saving a copy as JPEG or PNG"
        ) from error
    except MemoryError:
        raise
    except Exception as error:  # Damaged bytes make decoders fail in every possible way.
        if isinstance(error, OSError) and error.errno:
            raise PictureError(name, f"cannot be read: {error.strerror}") from error
        raise PictureError(name, f"cut off or damaged ({str(error).strip()}); get a complete copy") from error
