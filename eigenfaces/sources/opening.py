"""Recognising a picture file by its content, and opening it without decoding its pixels."""

import io
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TypeAlias

from PIL import Image, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from eigenfaces.arrays import Array
from eigenfaces.errors import PictureError, filtered_warnings
from eigenfaces.storage.files import PathLike

PictureLike: TypeAlias = PathLike | Image.Image | Array | bytes
"""A picture: its path, its pixels, or the content of its file."""

_GAP = rb"(?:\s|#[^\r\n]*[\r\n])+"
_NETPBM_HEADER = re.compile(rb"P([56])" + _GAP + rb"(\d+)" + _GAP + rb"(\d+)" + _GAP + rb"(\d+)\s")
# Pillow would hand these to Ghostscript, or recognises them without being able to read them.
_NOT_PICTURES = {"EPS", "WMF", "MPEG", "HDF5", "BUFR", "GRIB"}
_LFS_SIGNATURE = b"version https://git-lfs"
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*")
# Canon's three formats, and those of Fujifilm, Olympus, Panasonic, Minolta and Sigma.
_RAW_SIGNATURE = re.compile(
    rb"(?s)II\*\0.{4}CR\x02|.{4}ftypcrx|II.{4}HEAPCCDR|FUJIFILMCCD|IIR[OS]|MMOR|IIU\0|\0MRM|FOVb"
)
RAW_SUFFIXES = (
    *(".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".raf", ".orf", ".rw2"),
    *(".pef", ".srw", ".3fr", ".erf", ".iiq", ".dcr", ".mrw", ".x3f"),
)
_UNSUPPORTED_FORMATS = {
    ".jxl": "JPEG XL",
    ".jxr": "JPEG XR",
    ".wdp": "JPEG XR",
    ".bpg": "BPG",
    ".flif": "FLIF",
    ".exr": "OpenEXR",
    ".hdr": "Radiance HDR",
    ".xcf": "GIMP XCF",
    ".dcm": "DICOM",
    ".svg": "SVG",
}

MOST_PIXELS = 250_000_000  # Phones take pictures of 200 megapixels, which is beyond Pillow's own limit.

_lock = threading.Lock()
_earlier_limits: list[int | None] = []  # Pillow's limit as each thread found it; the first is the caller's own


@contextmanager
def lenient_pillow() -> Iterator[None]:
    """Within the block, Pillow allows `MOST_PIXELS` and keeps quiet about broken EXIF.

    The limit is one setting for the whole process, so the last thread to leave puts it back.
    """
    with _lock:
        _earlier_limits.append(Image.MAX_IMAGE_PIXELS)
        if Image.MAX_IMAGE_PIXELS is not None:
            Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)
    try:
        with filtered_warnings("ignore", module=r"PIL\."):
            yield
    finally:
        with _lock:
            Image.MAX_IMAGE_PIXELS = _earlier_limits.pop()


def is_picture(source: PathLike | bytes) -> bool:
    """Whether a file starts as a picture does. The `source` is its path or its content."""
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file, lenient_pillow():
            open_file(file, "")
    except PictureError:
        return True  # It is a damaged picture, and reading it will report that.
    except Exception:
        return False
    return True


def unsupported_format(name: str) -> str | None:
    """The picture format that a file's `name` indicates, if it is one that Pillow cannot read."""
    return _UNSUPPORTED_FORMATS.get(os.path.splitext(name)[1].lower())


def open_file(file: BinaryIO, name: str) -> Image.Image:
    """The picture in the binary `file`, which is called `name` in errors."""
    start = file.read(512)
    if start.startswith(_LFS_SIGNATURE):
        raise PictureError(name, "a Git LFS pointer, not the picture; run `git lfs pull`")
    if _RAW_SIGNATURE.match(start) or (start.startswith(_TIFF_SIGNATURES) and _is_raw_tiff(file, start, name)):
        raise PictureError(name, "this is a camera's raw file, and raw files are not read; export it as JPEG or TIFF")
    if header := _NETPBM_HEADER.match(start):
        return _open_netpbm(file, header, name)
    file.seek(0)
    image = _open_with_pillow(
        file, may_be_heif=start[4:8] == b"ftyp" and start[8:11] in (b"hei", b"hev", b"mif", b"msf")
    )
    if image.format in _NOT_PICTURES:
        raise UnidentifiedImageError
    return image


def _is_raw_tiff(file: BinaryIO, start: bytes, name: str) -> bool:
    """Most raw files are TIFFs that begin with a thumbnail, which Pillow would take for the picture."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(start[:8])
    file.seek(tags.next)
    tags.load(file)
    is_thumbnail = tags.get(Tag.NewSubfileType) == 1 and Tag.SubIFDs in tags
    return is_thumbnail or Tag.DNGVersion in tags or name.lower().endswith(RAW_SUFFIXES)


def _open_netpbm(file: BinaryIO, header: re.Match[bytes], name: str) -> Image.Image:
    kind, width, height, white = map(int, header.groups())
    if width * height > MOST_PIXELS:
        raise too_large(name)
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
    if kind == 5 and white == 255 and surplus >= 0:  # Research sets use this form, and Pillow reads it more slowly.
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
    from pillow_heif import HeifImageFile  # Registering it would change Pillow for the whole process.

    file.seek(0)
    return HeifImageFile(file)


def too_large(name: str) -> PictureError:
    """The error for the picture called `name`, which has more than `MOST_PIXELS`."""
    return PictureError(name, f"over the limit of {MOST_PIXELS // 10**6} megapixels; use a smaller copy")
