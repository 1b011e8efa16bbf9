"""Cutting out whole faces, from the hair to the chin, which is what a model made from photographs reconstructs.

Faces are recognised best from a *tight crop*, which leaves out the hair and the background. They look best in a *whole
crop*, which shows the head. So such a model cuts each face twice, at the same size in pixels. The face's pose in the
tight crop is `Preparation.framing`, and its pose in the whole crop is `whole_framing`.

The classes here extend `cropping.Cropper` to accept either kind of crop as input. In this module, "whole" always refers
to the face. It has nothing to do with `decode.WholePicture`, which is an uncropped picture.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import groupby
from typing import Any, Self

import numpy as np
from PIL import Image

from eigenfaces.arrays import BoolArray, Grey, Size
from eigenfaces.blocks import allocate, on_cluster, ordered_map, spans
from eigenfaces.detection.finding import find_in_crop
from eigenfaces.detection.geometry import Found, Pose
from eigenfaces.errors import PictureError
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Face, Faces, preparation_of
from eigenfaces.images.index import Seen, looking_at
from eigenfaces.images.reframing import beyond_picture, reframed
from eigenfaces.images.saving import as_image
from eigenfaces.sources.entries import Entry

_FACES_AT_ONCE = 32
# A face in a crop that is this many times as large as a whole crop's face shows that the crop is tight. The detector
# measured up to 1.02 in whole crops, and 1.2 or more in tight ones.
_LARGEST_WHOLE = 1.12


@dataclass(frozen=True, eq=False)
class EitherCropper(Cropper):
    """A `Cropper` whose input may be either a tight crop or a whole crop, which it converts to its own framing.

    The `other_framing` is that of the kind of crop that it does not make. A picture of the model's size is assumed to
    be a tight crop, unless the detector finds a whole face in it. The rule is this way round because the detector
    misses many tight crops, but hardly any whole faces.
    """

    other_framing: Pose | None = None

    @classmethod
    def like(cls, cropper: Cropper, **changes: Any) -> Self:
        """A cropper of this class with the options of another `cropper`, apart from these `changes`."""
        return cls(**{each.name: getattr(cropper, each.name) for each in fields(Cropper)} | changes)

    def blocks(self, entries: Sequence[Entry], most: int = 64, among: Sequence[Entry] = ()) -> list[list[Entry]]:
        """See `Cropper.blocks`. Here even a crop needs the detector, which a cluster's workers must be sent."""
        if on_cluster():
            _ = self.finder  # This loads the detector.
        return super().blocks(entries, most, among)

    def _find(self, seen: Seen, size: Size, entry: Entry) -> list[Found] | None:
        """As in `Cropper`, but a crop of the other kind counts as a picture with a face that has to be cut out."""
        found = super()._find(seen, size, entry)
        if found is not None or self.other_framing is None:
            return found
        was_cut_earlier = entry.face and entry.face.is_in_photograph
        if was_cut_earlier or size != self.preparation.size or self.preparation.detect != "auto":
            return None
        pose = find_in_crop(self.finder, self._crop(seen, None))
        whole_framing = self.whole_framing or self.other_framing
        makes_whole_crops = whole_framing == self.framing
        if pose is None or pose.side >= _LARGEST_WHOLE * whole_framing.side:  # It is a tight crop.
            return [Found(self.other_framing, 0)] if makes_whole_crops else None
        return None if makes_whole_crops else [Found(pose, 0)]

    def _refined(self, seen: Seen, pose: Pose) -> Pose:
        return pose if pose == self.other_framing else super()._refined(seen, pose)  # A crop is aligned already.


@dataclass(frozen=True, eq=False)
class WholeCropper(EitherCropper):
    """A `Cropper` with a `whole_framing`, which also gives the whole crops of faces that were cut tightly before."""

    extend: Callable[[Grey], Grey] | None = None  # guesses the rest of an (h, w) whole face from its tight crop

    def cut_again(self, faces: Sequence[Face]) -> list[Grey]:
        """The whole crops of `faces` that were cut tightly. Each is (h, w), or (h, w, 3) if `colour` is set."""
        # Consecutive faces from one picture are cut together. A face without a digest gets a group of its own.
        by_picture = [list(same) for _, same in groupby(faces, lambda face: face.origin.digest or object())]
        crops = []
        with looking_at([Entry(first.path, None, first.source[0]) for first, *_ in by_picture], self.index) as pictures:
            for seen, same_picture in zip(pictures, by_picture, strict=True):
                with seen:
                    crops += [self._cut_again(seen, face) for face in same_picture]
        return crops

    def _cut_again(self, seen: Seen, face: Face) -> Grey:
        """The whole crop of a `face`: the one that it has, a new one from its photograph, or one made from a crop."""
        width, height = self.preparation.size
        mode = "RGB" if self.colour else "L"
        shape = (height, width, 3) if self.colour else (height, width)
        if face.whole is not None and face.whole.shape == shape:
            return face.whole
        with suppress(PictureError):  # The picture may have gone since it was read.
            if face.picture is not None and face.alignment and seen.digest == face.origin.digest:
                return self._crop(seen, face.alignment, mode)
        best = next(each for each in (face.whole, face.colour, face.crop) if each is not None)
        crop = self.preparation.fitted(Image.fromarray(best).convert(mode))
        return crop if best is face.whole else reframed(crop, self.preparation.framing or self.framing, self.framing)

    def _find(self, seen: Seen, size: Size, entry: Entry) -> list[Found] | None:
        return None if _can_give_whole_crop(entry.face) else super()._find(seen, size, entry)

    def _aligned(self, seen: Seen, size: Size, entry: Entry, full_path: str, found: Found) -> Face:
        face = super()._aligned(seen, size, entry, full_path, found)
        if self.extend is None or not is_tight_crop(face, self):
            return face
        # Only a tight crop was given, so the rest of the head is guessed in grey. Each colour channel changes alike.
        crop = self.extend(face.crop)
        change = (crop.astype(np.float32) - face.crop)[..., None]
        colour = None if face.colour is None else np.asarray(as_image(face.colour + change))
        return face._replace(crop=crop, colour=colour)

    def _as_given(self, seen: Seen, face: Face, earlier: Face | None) -> Face:
        if earlier is None or not _can_give_whole_crop(earlier):
            return super()._as_given(seen, face, earlier)
        [crop] = self.cut_again([earlier])
        colour = crop if self.colour else None
        return earlier._replace(path=face.path, label=face.label, crop=in_grey(crop), colour=colour)


def is_tight_crop(face: Face, cropper: Cropper) -> bool:
    """Whether a `cropper` of whole faces was given only the tight crop of this `face`."""
    return cropper.whole_framing is not None and face.alignment == cropper.preparation.framing


def beyond_tight_crop(size: Size, tight: Pose, whole: Pose) -> BoolArray:
    """The (h, w) mask of the pixels in a whole crop that lie outside the tight crop. Both crops have this `size`."""
    return beyond_picture(size, size, tight, whole) > 0


def can_be_whole(faces: Faces) -> bool:
    """Whether the `faces` are from photographs, and a whole crop can be had for most of them."""
    return faces.are_photographs and 2 * sum(map(_can_give_whole_crop, faces.records())) > len(faces)


def whole_crops_of(faces: Faces, whole_framing: Pose, colour: bool) -> Grey:
    """The (m, h, w) crops of `faces` at a `whole_framing`, or (m, h, w, 3) in `colour`."""
    records = faces.records()
    crops = allocate((*faces.images.shape, 3) if colour else faces.images.shape, np.uint8)
    index = next((face.kept_by.index for face in records if face.kept_by), None)
    cropper = WholeCropper(preparation_of(faces), colour=colour, index=index, whole_framing=whole_framing)
    missing = []
    for place, face in enumerate(records):
        if face.whole is not None and face.whole.shape == crops.shape[1:]:
            crops[place] = face.whole
        else:
            missing.append(place)
    parts = [missing[part] for part in spans(len(missing), _FACES_AT_ONCE)] if missing else []
    blocks = [[records[place] for place in part] for part in parts]
    stage = "Cropping" if len(parts) > 1 else ""  # A single block needs no progress bar.
    for part, block in zip(parts, ordered_map(cropper.cut_again, blocks, stage), strict=True):
        crops[part] = block
    return crops


def in_grey(crop: Grey) -> Grey:
    """An (h, w) or (h, w, 3) `crop` as (h, w)."""
    return crop if crop.ndim == 2 else np.asarray(Image.fromarray(crop).convert("L"))


def all_in_grey(crops: Grey) -> Grey:
    """Some (m, h, w) or (m, h, w, 3) `crops` as (m, h, w)."""
    if crops.ndim == 3:
        return crops
    greys = allocate(crops.shape[:3], np.uint8)
    for grey, crop in zip(greys, crops, strict=True):
        grey[:] = in_grey(crop)
    return greys


def _can_give_whole_crop(face: Face | None) -> bool:
    """Whether the record of a `face` has its whole crop, or a photograph from which that can be cut."""
    return face is not None and (face.whole is not None or (face.is_in_photograph and face.picture is not None))
