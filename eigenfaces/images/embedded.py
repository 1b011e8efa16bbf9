"""The metadata inside a picture file that matters for face tags: its XMP, its orientation, and older kinds of tags."""

import io
import os
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from PIL import ExifTags, Image, IptcImagePlugin

from eigenfaces.arrays import Size
from eigenfaces.images.decode import decoding, has_metadata, orientation_of
from eigenfaces.sources.opening import open_file
from eigenfaces.sources.xmp import LARGEST_PACKET

WITHOUT_XMP = (".pgm", ".ppm", ".pbm", ".pnm", ".bmp")  # These formats have no place for metadata.

_SMALL_FILE = 2**16  # bytes; searching a smaller file for a word is quicker than having Pillow open it
_SIGNS_OF_XMP = (b"adobe", b"xmp", b"RDF")
_SIGN_OF_REGIONS = b"Regions"  # Both conventions have a field with this name.
_SEARCHED_FORMATS = ("GIF", "JPEG2000", "PSD")  # Pillow does not give their XMP, which is stored as plain text.
_START, _END = b"<x:xmpmeta", b"</x:xmpmeta>"
# A JPEG keeps XMP beyond 64 kB in pieces. Each starts with this, a digest, the whole length, and its own offset.
_EXTENSION = b"http://ns.adobe.com/xmp/extension/\0"
_OFFSET = slice(len(_EXTENSION) + 36, len(_EXTENSION) + 40)
# The XMP fields that replace older ones: each with its number in IPTC's record 2, and its EXIF tag if it has one.
_OLDER_FIELDS = {
    "dc:subject": (25, None),
    "dc:title": (5, None),
    "dc:description": (120, ExifTags.Base.ImageDescription),
    "dc:creator": (80, ExifTags.Base.Artist),
    "dc:rights": (116, ExifTags.Base.Copyright),
    "photoshop:City": (90, None),
    "photoshop:State": (95, None),
    "photoshop:Country": (101, None),
    "photoshop:Headline": (105, None),
    "photoshop:Credit": (110, None),
    "photoshop:Source": (115, None),
}


class Embedded(NamedTuple):
    """What a picture file says about itself."""

    size: Size  # upright
    orientation: int  # the EXIF orientation, from 1 to 8, that turns the stored pixels upright
    packets: tuple[bytes, ...] = ()  # of XMP, the main one first
    # The fields of the older standards IPTC and EXIF, under the names that they have in XMP.
    older: dict[str, list[str]] = {}  # noqa: RUF012 - It is never changed.

    @property
    def stored_size(self) -> Size:
        """The width and height before the orientation is applied."""
        return (self.size[1], self.size[0]) if self.orientation >= 5 else self.size


def may_hold_tags(picture: str | bytes) -> bool:
    """A quick test that rules out most small pictures without face tags. The `picture` is a path or its content."""
    if isinstance(picture, str):
        if picture.lower().endswith(WITHOUT_XMP) or not os.path.isfile(picture):
            return False
        try:
            with open(picture, "rb", buffering=0) as file:
                picture = file.read(_SMALL_FILE)
        except OSError:
            return False
    if len(picture) >= _SMALL_FILE:
        return True
    if not any(sign in picture for sign in _SIGNS_OF_XMP):
        return False
    # XMP that does not end in the usual way is compressed or damaged, so only parsing it can tell.
    return _SIGN_OF_REGIONS in picture or _END not in picture or b"<!DOCTYPE" in picture


def read_embedded(picture: str | bytes, name: str) -> Embedded:
    """The metadata of a `picture`, which is a path or a file's content, and is called `name` in a `PictureError`."""
    with decoding(name), io.BytesIO(picture) if isinstance(picture, bytes) else open(picture, "rb") as file:
        image: Any = open_file(file, name)
        # TIFF and HEIC pictures are turned by their decoders, which also report the upright size.
        turned = image.tag_v2.get(ExifTags.Base.Orientation) if image.format == "TIFF" else None
        turned = turned or image.info.get("original_orientation")
        orientation = orientation_of(image, file)
        size = image.size[::-1] if orientation >= 5 else image.size
        orientation = int(turned) if turned in range(2, 9) else orientation
        return Embedded(size, orientation, tuple(filter(None, _packets(image, file))), _older_fields(image))


def _packets(image: Image.Image, file: BinaryIO) -> list[bytes]:
    if image.format == "PNG" and "xmp" not in image.info and has_metadata(image, file):
        image.load()  # The XMP may follow the pixels.
    main = image.info.get("xmp") or b""
    if not main and image.format in _SEARCHED_FORMATS:
        file.seek(0)
        _, start, rest = file.read(LARGEST_PACKET).partition(_START)
        main = start + b"".join(rest.partition(_END)[:2])
    pieces = [content for _, content in getattr(image, "applist", ()) if content.startswith(_EXTENSION)]
    extension = b"".join(piece[_OFFSET.stop :] for piece in sorted(pieces, key=lambda piece: piece[_OFFSET]))
    # Phones fill the extension with megabytes of depth maps, which are not worth parsing.
    extension = extension if _SIGN_OF_REGIONS in extension else b""
    return [main.encode() if isinstance(main, str) else bytes(main), extension]


def _older_fields(image: Any) -> dict[str, list[str]]:
    """The texts in the IPTC fields of an `image`, or else in its EXIF fields, by their names in XMP."""
    iptc: Any = {}
    exif: Any = {}
    with suppress(Exception):  # Damage to one kind of metadata is no reason to refuse the rest.
        iptc = IptcImagePlugin.getiptcinfo(image) or {}
    with suppress(Exception):
        exif = image.getexif() if image.format != "PNG" or "exif" in image.info else {}  # A PNG would be decoded.
    fields = {}
    for name, (number, tag) in _OLDER_FIELDS.items():
        found = iptc.get((2, number)) or (tag and exif.get(tag))
        values = found if isinstance(found, list) else [found]
        if texts := [text for each in values if isinstance(each, str | bytes) and (text := _decoded(each))]:
            fields[name] = texts
    return fields


def _decoded(text: str | bytes) -> str:
    """Decode a `text` from IPTC or EXIF, neither of which reliably gives its encoding. Pillow assumed Latin-1."""
    content = (text.encode("latin-1", "replace") if isinstance(text, str) else text).strip(b"\0 ")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
