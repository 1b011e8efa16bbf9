"""The options for reading pictures, and deciding whether a set holds cropped faces or photographs."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from eigenfaces.arrays import Array, Size
from eigenfaces.blocks import ordered_map
from eigenfaces.errors import OptionError, require_choice, warn
from eigenfaces.images.cropping import Cropper, Scan, spread
from eigenfaces.images.faces import Faces
from eigenfaces.images.index import Index, with_sizes
from eigenfaces.images.labelling import with_tags
from eigenfaces.images.preparation import (
    DETECT_MODES,
    LONGEST_SIDE,
    PHOTO_CROP,
    Preparation,
    are_in_colour,
    are_of_many_sizes,
    check_size,
    fills,
    is_thumbnail,
    photo_framing,
    same_shape,
)
from eigenfaces.sources.entries import Entry, Listing
from eigenfaces.sources.listing import Labels, Sources, list_sources
from eigenfaces.storage.files import PathLike

FaceSource: TypeAlias = Sources | Faces

# These samples are large enough to show what is usual in a set, and take a fraction of a second.
_SIZED_PICTURES = 200
SEARCHED_PICTURES = 15
_AVERAGED_CROPS = 100


class Plan(NamedTuple):
    """The `cropper` for the pictures of a `listing`. The scans that deciding on it needed are `done` already."""

    listing: Listing
    cropper: Cropper
    done: dict[int, Scan] = {}  # noqa: RUF012 - never changed

    @property
    def is_of_photographs(self) -> bool:
        """Whether the set was taken for photographs, and not for cropped faces."""
        return self.cropper.preparation.ready_size is None

    def scans(self) -> Iterator[Scan]:
        """The scan of every picture, in order."""
        return self.cropper.each(self.listing.entries, self.done)


@dataclass(frozen=True)
class Reading:
    """The keywords of `load_faces`, which explains them."""

    size: Size | None = None
    detect: str | None = None
    detector: str = "auto"
    labels: Labels = None
    encoding: str | None = None
    strict: bool = False
    stored_size: Size | None = None
    min_face: float | None = None
    index: PathLike | Index | None = None
    library: PathLike | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", check_size(self.size))
        object.__setattr__(self, "stored_size", check_size(self.stored_size))
        side = self.min_face
        if side is not None and (isinstance(side, bool) or not isinstance(side, Real) or not 1 <= side < math.inf):
            raise OptionError(f"min_face must be a number of pixels, 1 or more, not {side!r}.")

    @classmethod
    def among(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Those of some keyword `options` that are about reading pictures."""
        return {name: value for name, value in options.items() if name in cls.__dataclass_fields__}

    def listing(self, source: FaceSource, like: Preparation | None = None, keep_going: bool = False) -> Listing:
        """The entries of `source`. Faces that are stored as vectors get the shape of those that they must be `like`.

        With `keep_going`, one unusable source among several becomes an entry that fails when it is read.
        """
        if isinstance(source, Listing) and isinstance(self.labels, str) and source.pattern == self.labels:
            return source
        if isinstance(source, Listing) and source.has_read_tags:  # Its labels are final.
            return source
        size = self.stored_size or ((like.ready_size or like.size) if like else self.size)
        source = source.listing() if isinstance(source, Faces) else source
        return list_sources(
            source, labels=self.labels, size=size, encoding=self.encoding, keep_going=keep_going, library=self.library
        )

    def tagged(self, listing: Listing) -> Listing:
        """The `listing` with the names and boxes of its pictures' face tags. Only the users of labels ask for this."""
        return with_tags(listing, self.detector, None if self.index is None else Index.at(self.index))

    def following(self, preparation: Preparation, mean_face: Array, **options: Any) -> Cropper:
        """A cropper with these `options`, for faces that must fit others with this `preparation` and `mean_face`."""
        if self.size not in (None, preparation.size):
            size = "{}x{}".format(*preparation.size)
            raise OptionError(f"The model's faces are {size}, and their size cannot be changed. Leave out --size.")
        return self.cropper(preparation.detecting(self.detect), mean_face=mean_face, **options)

    def cropper(self, preparation: Preparation, **options: Any) -> Cropper:
        """A cropper for this `preparation` that searches as these options say. The other `options` are its own."""
        index = None if self.index is None else Index.at(self.index)
        return Cropper(preparation, self.detector, min_face=self.min_face, index=index, **options)

    def for_others(self) -> Self:
        """The options for a second source, to which the first one's labels and size do not apply."""
        return replace(self, labels=None, size=None, detect=None, strict=False, min_face=None)

    def plan(self, listing: Listing, **options: Any) -> Plan:
        """Decide from a sample how to crop the pictures of a `listing`. The `options` are those of `Cropper`."""
        require_choice("detect", detect := self.detect or "auto", DETECT_MODES)
        entries, size = listing.entries, self.size or PHOTO_CROP
        for_photographs = self.cropper(Preparation(size, detect, None, photo_framing(size), in_colour=True), **options)
        sized = with_sizes([entries[index] for index in spread(len(entries), _SIZED_PICTURES)], for_photographs.index)
        usual = _most_common([found for _, found in sized] or [PHOTO_CROP])
        if detect == "always" or any(entry.box for entry in entries):
            return Plan(listing, for_photographs)
        if detect == "auto" and (scans := _scans_if_photographs(sized, usual, for_photographs)):
            if self.min_face is not None:  # The sample was searched for faces of the usual sizes.
                return Plan(listing, for_photographs)
            places = {id(entry): index for index, entry in enumerate(entries)}
            return Plan(listing, for_photographs, {places[key]: scan for key, scan in scans.items()})
        shrink = min(1, LONGEST_SIDE / max(usual))
        natural = max(1, round(usual[0] * shrink)), max(1, round(usual[1] * shrink))
        # With a given size, cropped faces are resized whole and not trimmed, as they are in research papers.
        preparation = Preparation(self.size or natural, detect, usual, stretched=self.size is not None)
        cropped = [entry for entry, found in sized if not preparation.needs_search(found, entry.is_crop)]
        some = [cropped[at] for at in spread(len(cropped), SEARCHED_PICTURES)]
        colours = [face.colour for scan in self.cropper(preparation, colour=True).scan(some) for face in scan.faces]
        preparation, crops = replace(preparation, in_colour=are_in_colour(colours)), []
        if len(cropped) < len(entries) and detect == "auto":  # Any photographs must be framed like the mean crop.
            sample = self.cropper(preparation).scan([cropped[at] for at in spread(len(cropped), _AVERAGED_CROPS)])
            crops = [face.crop for scan in sample for face in scan.faces]
        mean_face = np.mean(crops, axis=0) if crops else None
        # A few odd pictures among cropped faces are no reason to download a detector.
        download = preparation.in_colour and for_photographs.embeds
        return Plan(listing, replace(for_photographs, preparation=preparation, mean_face=mean_face, download=download))


def _scans_if_photographs(sized: Sequence[tuple[Entry, Size]], usual: Size, cropper: Cropper) -> dict[int, Scan]:
    """Some scans, by the `id` of their entry, if the `sized` pictures need aligning. Otherwise there are none.

    Pictures need aligning if they have real background around the face, or if they were cropped one by one.
    """
    large = [entry for entry, size in sized if not entry.is_crop and not is_thumbnail(size)]
    mostly_large = len(large) > len(sized) / 2
    many_sizes = are_of_many_sizes([size for entry, size in sized if not entry.is_crop])
    if not (mostly_large or many_sizes):
        return {}
    candidates = large if mostly_large else [entry for entry, _ in sized]
    sample = [candidates[index] for index in spread(len(candidates), SEARCHED_PICTURES)]
    # What kind of pictures these are does not depend on the size of the faces that are wanted.
    sampler = cropper if cropper.min_face is None else replace(cropper, min_face=None)
    _ = sampler.finder  # It is loaded here, and sent to any workers.
    scans = list(chain.from_iterable(ordered_map(sampler.scan, [[entry] for entry in sample], "Reading")))
    faces = [(face.origin.pose, scan.size) for scan in scans for face in scan.faces[:1] if face.origin.pose]
    if not mostly_large:  # Thumbnails without a face are used whole, which would not go with a few aligned ones.
        need_aligning = len(faces) > len(sample) / 2
    elif faces:
        tightly_cropped = sum(same_shape(size, usual) and fills(face, size) for face, size in faces)
        need_aligning = many_sizes or tightly_cropped < len(faces) * 3 / 4
    else:
        warn("No face was found in a sample of the pictures, so each whole picture is used as a face.")
        need_aligning = False
    return dict(zip(map(id, sample), scans, strict=True)) if need_aligning else {}


def _most_common(sizes: list[Size]) -> Size:
    """The most common of the `sizes`. If several are equally common, the middle one."""
    tied = sorted(statistics.multimode(sizes), key=lambda size: (size[0] * size[1], size))
    return tied[len(tied) // 2]
