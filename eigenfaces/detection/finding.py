"""Choosing a detector, finding the faces in a picture with it, and deciding which face is the main one.

The detectors in `yunet.py` and `cascade.py` search a picture at one scale. This module runs them at several scales,
from a small ("coarse") copy, which shows the large faces, to a large ("fine") one, which shows the small faces. Since
photographs may be stored sideways or upside down, the coarse copies are also searched after each quarter turn.
"""

import math
import statistics
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, Size
from eigenfaces.detection.cascade import Cascade
from eigenfaces.detection.geometry import Box, Found, Pose, distinct
from eigenfaces.detection.yunet import YuNet
from eigenfaces.errors import ResourceError, require_choice, warn
from eigenfaces.networks.pretrained import YUNET_WEIGHTS, load_yunet

DETECTORS = ("auto", "yunet", "cascade")
# Raise this whenever a change to the search can add, move or remove a face, so that stored searches are repeated.
SEARCH_VERSION = 5

Detector: TypeAlias = YuNet | Cascade
Pixels: TypeAlias = Callable[[int], Image.Image]

# The cache files and addresses for which YuNet has failed, so that a command waits and warns only once.
_failed: set[tuple[Path, str]] = set()
_held: ContextVar[list[ResourceError] | None] = ContextVar("held", default=None)
_AT_THE_EDGE = 0.4  # In choosing the main face, a face at the edge counts as this fraction of its size.
_COARSE_SCALES = 2  # These are always searched. Only these are tried every way up, since the finer ones are slow.
_SMALLEST_PIXELS = 20  # By default no smaller faces are looked for, since few of them can be recognised.
_BLURRED_SIDE = 32  # pixels; the landmarks of a smaller face are too rough to align it for recognition
_PORTRAIT = 0.2  # A face whose side is this share of the picture's long side is assumed to be the main one.
_NEAR_LARGEST_ZOOM = 0.75  # No finer scale is added once this share of a detector's largest zoom is reached.
_CROP_WIDTH = 128  # pixels, at which both detectors see a face well
_USUAL_SPAN = 1.1  # A face's side as a multiple of its crop's width, about midway between ORL and Yale B.


def choose_detector(name: str, download: bool = True) -> Detector:
    """The detector with this `name`.

    "auto" is YuNet if it is in the cache or, with `download`, can be downloaded. Otherwise it is the cascade, and a
    failed download gives a warning.
    """
    require_choice("detector", name, DETECTORS)
    if name == "cascade":
        return Cascade()
    attempt = YUNET_WEIGHTS.path, YUNET_WEIGHTS.address
    download = name == "yunet" or (download and attempt not in _failed)
    try:
        return YuNet(load_yunet(download))
    except ResourceError as error:
        if name == "yunet":
            raise ResourceError(f"{error} `--detector cascade` works without it.") from error
        if download:
            _failed.add(attempt)
            _report(error)
        return Cascade()


@contextmanager
def holding_failures() -> Iterator[list[ResourceError]]:
    """Give YuNet a new chance, and collect its failure in a list, so that the block can decide to stop.

    The warning about the cascade is given after the block, and only if the block raises no error.
    """
    failures: list[ResourceError] = []
    _failed.clear()
    token = _held.set(failures)
    try:
        yield failures
    except BaseException:
        _failed.clear()  # Nobody has been warned, so the next use of the cascade must not be silent.
        raise
    finally:
        _held.reset(token)
    for failure in failures:
        _report(failure)


def _report(failure: ResourceError) -> None:
    if (held := _held.get()) is None:
        warn(f"Faces are found with the cascade detector, which is slower and misses more than YuNet. {failure}")
    else:
        held.append(failure)


def smallest_face(size: Size, detector: Detector, min_face: float | None = None) -> float:
    """The side, in pixels, of the smallest face that a full search by `detector` looks for in a picture of `size`.

    A search for small faces finds everything that a search for larger ones finds. So a stored result can be reused for
    a larger minimum size, by keeping the faces whose `found_up_to` is at least that size.
    """
    return min_face or max(_SMALLEST_PIXELS, detector.smallest_share * max(size))


def _rated_side(face: Found) -> float:
    """The side of a `face` for comparing with `min_face`.

    A tiny face counts as `_SMALLEST_PIXELS` wide, so that it is kept by default. In a thumbnail it may be the only one.
    """
    return max(face.pose.side, _SMALLEST_PIXELS)


class _Scale(NamedTuple):
    """One step of a search, in which the picture is scaled to this `long_side`."""

    long_side: int
    needed_up_to: float  # pixels; the earlier scales are enough for faces that are larger than this


def _scales(detector: Detector, size: Size) -> list[_Scale]:
    """Every scale at which a picture of `size` can be searched, coarsest first. `min_face` decides which are used."""
    full, sides = max(size), detector.long_sides(max(size))
    # A scale is needed for the faces that were too small to be seen clearly at the scale before it.
    limits = [math.inf, *(detector.clear_side * full / side for side in sides[:-1])]
    limits[:_COARSE_SCALES] = [math.inf] * min(len(limits), _COARSE_SCALES)
    # Each further scale is twice the last one. These are used only if `min_face` is smaller than its default.
    while sides[-1] < _NEAR_LARGEST_ZOOM * full * detector.largest_zoom:
        seen_well = min(round(detector.clear_side * full / sides[-1]), smallest_face(size, detector))
        limits.append(math.nextafter(seen_well, 0))  # Faces of exactly that size need no further scale.
        sides.append(2 * sides[-1])
    return list(map(_Scale, sides, limits))


def find_faces(
    detector: Detector, at_least: Pixels, size: Size, large_enough: float = 0, min_face: float | None = None
) -> list[Found]:
    """The faces that `detector` finds in a picture of `size`, in the picture's pixels, main face first.

    `at_least(n)` gives the picture with a long side of n pixels or more, if it is that large. Small faces take most of
    the time, so the search stops at the first scale that shows a face whose side is `large_enough`. Infinity finds
    every face down to `min_face`, which is as in `smallest_face`. Searching further only adds faces: it never moves or
    removes one.
    """
    search = _Search(detector, at_least, size)
    smallest = smallest_face(size, detector, min_face)
    enough = max(large_enough, smallest)
    faces: list[Found] = []
    for long_side, needed_up_to in _scales(detector, size):
        largest = _largest(faces)
        if smallest > needed_up_to or largest >= enough:
            break
        # First search the picture as it is, and also turned the way that makes most of the faces so far upright.
        likely_turns = {0, *statistics.multimode(map(_turn_of, faces))[:1]}
        new = _with_limits(search.in_full(long_side, faces, likely_turns), needed_up_to, largest)
        # These faces are settled. The other new ones may be seen better when the picture is turned another way.
        settled = [face for face in new if face.score >= detector.sure and _turn_of(face) in likely_turns]
        # The main face could still be a sideways one. So the other turns may be skipped only in a portrait.
        if _largest(settled) >= _PORTRAIT * max(size):
            faces += new
            new, settled = [], []
            largest = _largest(faces)
            if largest >= enough:
                break
            if long_side in search.coarse_sides[:-1]:  # Turned faces are left to the next scale, which sees more.
                continue
        # Then search the other quarter turns. If a face is found twice, its first entry in the list is kept.
        other_turns = {1, 2, 3} - likely_turns
        turned = _with_limits(search.quickly(long_side, faces + settled, other_turns), needed_up_to, largest)
        faces += distinct(settled + turned + new)
    wanted = [face for face in faces if face.found_up_to >= smallest]
    return sorted(wanted, key=lambda face: -prominence(face.pose, size))


def _turn_of(face: Found) -> int:
    """The number of anticlockwise quarter turns of its picture that make a `face` upright."""
    return round(face.pose.tilt() / 90) % 4


def _largest(faces: list[Found]) -> float:
    return max(map(_rated_side, faces), default=0)


def _with_limits(faces: list[Found], needed_up_to: float, after: float) -> list[Found]:
    """The `faces` from one scale, with `found_up_to` and `found_after` filled in. See `Found`."""
    return [face._replace(found_up_to=min(needed_up_to, _rated_side(face)), found_after=after) for face in faces]


class _Search:
    """Searches a picture of `size` at one scale at a time. In each method, `turns` lists the quarter turns to try."""

    def __init__(self, detector: Detector, at_least: Pixels, size: Size) -> None:
        self._detector, self._at_least, self._size = detector, at_least, size
        self.coarse_sides = detector.long_sides(max(size))[:_COARSE_SCALES]

    def quickly(self, long_side: int, known: list[Found], turns: set[int]) -> list[Found]:
        """A cheaper and stricter search, for the `turns` at which faces are unlikely. It skips the fine scales.

        The picture is searched at half the size, where three turns cost less than one turn does at the full size. But
        if no face is `known` yet, the picture may be sideways, as scans often are, and so its size is not halved.
        """
        if not turns or long_side not in self.coarse_sides:
            return []
        if known and long_side == self.coarse_sides[-1]:
            # No finer scale will try these turns, so this one is reduced no further than to half the picture's size.
            long_side = min(long_side, max(self._size) // 2)
        elif known:
            long_side //= 2
        found = self.in_full(max(1, long_side), known, turns)
        return [face for face in found if face.score >= self._detector.enough_if_turned]

    def in_full(self, long_side: int, known: list[Found], turns: set[int]) -> list[Found]:
        """The faces that show at this `long_side`, other than the `known` ones."""
        image = self._at_least(long_side)
        zoom = max(image.size) / max(self._size)
        new = self._detector.search(image, long_side, [face.pose.scaled(zoom) for face in known], sorted(turns))
        return [Found(self._sharpened(face.pose.scaled(1 / zoom), zoom), face.score) for face in new]

    def _sharpened(self, pose: Pose, zoom: float) -> Pose:
        """The `pose` of a face that was found at this `zoom`. If it was tiny there, it is refined in a larger copy."""
        if zoom == 1 or zoom * pose.side >= _BLURRED_SIDE:
            return pose
        image = self._at_least(round(max(self._size) * 2 * _BLURRED_SIDE / pose.side))
        zoom = max(image.size) / max(self._size)
        return self._detector.refined(image, pose.scaled(zoom)).scaled(1 / zoom)


def find_in_box(detector: Detector, at_least: Pixels, size: Size, box: Box) -> list[Pose]:
    """The one face in a `box`, if there is one. The other arguments are as in `find_faces`."""
    wanted = Pose.around(box)
    image = at_least(round(max(size) * _CROP_WIDTH / wanted.side))
    zoom = max(image.size) / max(size)
    corner, side = (wanted.centre - (1 + 1j) * wanted.side) * zoom, max(1, round(2 * wanted.side * zoom))
    x, y = round(corner.real), round(corner.imag)
    around = image.crop((x, y, x + side, y + side))
    min_face = 1 if side / 2 < detector.clear_side else None  # The box may come from a search for tiny faces.
    found = find_faces(detector, lambda _: around, around.size, math.inf, min_face)
    faces = [face.pose.shifted(complex(x, y)).scaled(1 / zoom) for face in found]
    if faces := sorted(filter(wanted.overlaps, faces), key=lambda face: abs(face.centre - wanted.centre)):
        return faces[:1]
    # A doubtful face may be found in the full picture but missed in this part of it. The box is evidence that a face
    # is there, so YuNet is asked again with a lower threshold.
    pose = detector.presumed(image, wanted.scaled(zoom)) if isinstance(detector, YuNet) else None
    return [pose.scaled(1 / zoom)] if pose else []


def find_in_crop(detector: Detector, crop: Array, exactly: bool = False, leniently: bool = False) -> Pose | None:
    """The pose of the face that fills a grey or RGB `crop`, if the `detector` or, failing that, the cascade finds it.

    Finding it `exactly` takes a little longer. `leniently` also accepts a candidate of YuNet's that it cannot confirm,
    such as a face under a patterned mask.
    """
    height, width = crop.shape[:2]
    zoom = _CROP_WIDTH / max(width, height / 2)
    face = Image.fromarray(np.rint(crop).astype(np.uint8))
    face = face.resize((max(1, round(zoom * width)), max(1, round(zoom * height))), Image.Resampling.BICUBIC)
    margin = _CROP_WIDTH // 2  # Detectors expect a head round the face.
    image = Image.fromarray(np.pad(np.asarray(face), [(margin, margin), (margin, margin), (0, 0)][: crop.ndim], "edge"))
    # YuNet misses a face that is cut as tightly as Yale B's, which the cascade finds.
    finders: list[Detector] = [detector] if isinstance(detector, Cascade) else [detector, Cascade()]

    def attempts() -> Iterator[tuple[Detector, Iterable[Found]]]:
        for finder in finders:
            for long_side in finder.long_sides(max(image.size))[:_COARSE_SCALES]:
                yield finder, finder.search(image, long_side, [])
        if leniently and isinstance(detector, YuNet):
            yield detector, detector.candidates(image, max(image.size))

    for finder, found in attempts():
        for pose in sorted((each.pose for each in found), key=lambda each: -prominence(each, image.size)):
            pose = (finder.refined(image, pose) if exactly else pose).shifted(-(1 + 1j) * margin).scaled(1 / zoom)
            if pose.side > min(width, height) / 3 and pose.axis.real > abs(pose.axis.imag):  # large and upright
                return pose
    return None


def place_in_crops(detector: Detector, mean_face: Array) -> Pose:
    """The upright pose of the face in a set of cropped faces, which `detector` finds in their (h, w) `mean_face`."""
    height, width = mean_face.shape
    if pose := find_in_crop(detector, mean_face, exactly=True):
        return Pose(pose.centre, complex(pose.side))
    return Pose(complex(width, height) / 2, complex(_USUAL_SPAN * width))


def prominence(face: Pose, size: Size) -> float:
    """How much a `face` stands out in a picture of this `size`. The main face is the large one near the middle."""
    from_middle = abs(complex(2 * face.centre.real / size[0] - 1, 2 * face.centre.imag / size[1] - 1))
    return face.side * _AT_THE_EDGE**from_middle
