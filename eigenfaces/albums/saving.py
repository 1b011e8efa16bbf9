"""Groups as folders, ready to be renamed and trained on, with a page that shows them."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from eigenfaces.albums.copies import digest_of, folders_for, make_ready, original_of, put_copy, safe_name
from eigenfaces.albums.grouping import Grouped
from eigenfaces.blocks import ordered_map
from eigenfaces.detection.geometry import Patch, Pose
from eigenfaces.errors import OutputError, counted, listed
from eigenfaces.images.decode import open_picture
from eigenfaces.images.saving import data_url, encode_png
from eigenfaces.sources.folders import KEEP_OUT
from eigenfaces.storage.files import PathLike, replacing
from eigenfaces.storage.marks import Mark
from eigenfaces.storage.outputs import PAGE, claim

PAGE_NAME = "groups.html"
# A cut-out has its face in the middle, with room round it, and is too large to be taken for a ready crop.
_CUT_OUT_SPAN = 2.1  # times the face's side
_CUT_OUT_SIDES = (256, 768)
_FACES_ON_THE_PAGE = 4000  # about 12 MB
_FEWEST_SHOWN = 4


def check_folder(folder: PathLike, force: bool = False) -> list[Path]:
    """Make `folder` ready for `save_groups`, and give the earlier copies in it, which that will replace.

    Without `force`, it raises if they have been sorted by hand since, or may be the only ones left.
    """
    make_ready(folder, force)
    claim([(Path(folder, PAGE_NAME), PAGE)], force=force)
    earlier, moved, orphans = [], [], []
    for line in Path(folder, KEEP_OUT).read_text(encoding="utf-8", errors="replace").splitlines():
        with suppress(ValueError, TypeError):
            name, digest, original = json.loads(line)
            path = Path(folder, name)
            is_inside = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
            if not (is_inside and path.is_file() and digest_of(path.read_bytes()) == digest):
                moved.append(name)
                continue
            earlier.append(path)
            if original and not os.path.exists(original):
                orphans.append(name)
    if moved and not force:
        raise OutputError(
            f"{folder} has been sorted by hand since it was written. Choose another output, or use --force."
        )
    if orphans and not force:
        raise OutputError(
            f"{folder} may hold the only copy of {counted(len(orphans), 'picture')}: {listed(orphans, 3)}. "
            "Choose another output, or use --force."
        )
    return earlier


def save_groups(faces: Sequence[Grouped], folder: PathLike, *, force: bool = False) -> Path:
    """Write a subfolder of `folder` for each group among the `faces`, and a page of them all, whose path it returns.

    A picture of one person is copied, and a face in a picture of several is cut out. Faces that are in no group lie
    loose in `folder`, where `train` takes them for nobody. `force` is as in `check_folder`.
    """
    earlier = check_folder(folder, force)
    inside = os.path.realpath(folder)
    if any(Path(os.path.realpath(face.path)).is_relative_to(inside) for face in faces):
        raise OutputError(f"{folder} holds pictures that are being grouped, so it stays. Choose another output.")
    for path in earlier:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # Only an empty folder goes.
            path.parent.rmdir()
    members: defaultdict[str, list[Grouped]] = defaultdict(list)
    found = sorted((face for face in faces if face.crop is not None), key=lambda face: face.group or len(faces) + 1)
    digits = max(2, len(str(max((face.group or 0 for face in found), default=0))))
    titles = {face.group: face.name or f"group-{face.group:0{digits}}" for face in found if face.group}
    folders = folders_for(titles.values())
    with Path(folder, KEEP_OUT).open("w", encoding="utf-8") as record:
        for face, (name, content) in zip(found, ordered_map(_file_for, found, "Copying"), strict=True):
            subfolder = folders[titles[face.group]] if face.group else ""
            members[subfolder].append(face)
            path, is_new = put_copy(Path(folder, subfolder), name, content)
            if is_new:
                original = os.path.abspath(face.path) if os.path.isfile(face.path) else None
                record.write(json.dumps([path.relative_to(folder).as_posix(), digest_of(content), original]) + "\n")
    _write_page(page := Path(folder, PAGE_NAME), members, [face for face in faces if face.crop is None])
    return page


def _file_for(face: Grouped) -> tuple[str, bytes]:
    assert face.entry is not None
    if face.pose is None or face.box is None:
        return original_of(face.entry)
    side = int(np.clip(_CUT_OUT_SPAN * face.pose.side, *_CUT_OUT_SIDES))
    framing = Pose(complex(side, side) / 2, side / _CUT_OUT_SPAN)
    with open_picture(face.entry.picture, face.path) as picture:
        image = picture.at_least(round(max(picture.size) * framing.side / face.pose.side))
        pose = face.pose.scaled(max(image.size) / max(picture.size))
    pixels = Patch(image, pose, (side, side), framing, image.mode, Image.Resampling.BICUBIC).view(
        pose, (side, side), framing
    )
    return f"{safe_name(Path(face.path).stem)}.face-{face.box[0]}-{face.box[1]}.png", encode_png(pixels)


def _write_page(path: Path, members: dict[str, list[Grouped]], faceless: list[Grouped]) -> None:
    from jinja2 import Environment, PackageLoader

    each = max(_FEWEST_SHOWN, _FACES_ON_THE_PAGE // max(len(members), 1))
    if sum(map(len, members.values())) <= _FACES_ON_THE_PAGE:
        each = _FACES_ON_THE_PAGE
    sections = [
        {
            "folder": folder,
            "count": len(faces),
            "faces": [(f.path, data_url(f.crop)) for f in faces[:each] if f.crop is not None],
        }
        for folder, faces in list(members.items())[: _FACES_ON_THE_PAGE // _FEWEST_SHOWN]
    ]
    template = Environment(loader=PackageLoader("eigenfaces.albums", "page"), autoescape=True).get_template(PAGE_NAME)
    text = template.render(
        mark=Mark(), sections=sections, members=members, faceless=faceless, name_of=lambda path: Path(path).name
    )
    with replacing(path) as file:
        file.write(text.encode(errors="xmlcharrefreplace"))
