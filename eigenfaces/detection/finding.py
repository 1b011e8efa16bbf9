"""Choosing a detector, finding the faces in a picture with it, and deciding which face is the main one."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from eigenfaces.arrays import Array, Size
from eigenfaces.detection.cascade import Cascade
from eigenfaces.detection.geometry import Box, Found, Pose, scaled_to
from eigenfaces.detection.yunet import YuNet
from eigenfaces.errors import ResourceError, require_choice, warn
from eigenfaces.networks.pretrained import YUNET_WEIGHTS, load_yunet

DETECTORS = ("auto", "yunet", "cascade")
# Raise this whenever a change to the search can add, move or remove a face, so that stored searches are repeated.
SEARCH_VERSION = 3

Detector: TypeAlias = YuNet | Cascade
Pixels: TypeAlias = Callable[[int], Image.Image]

# The cache files and addresses for which YuNet has failed, so that a command waits and warns only once.
_failed: set[tuple[Path, str]] = set()
_held: ContextVar[list[ResourceError] | None] = ContextVar("held", default=None)
_AT_THE_EDGE = 0.4  # In choosing the main face, a face at the edge counts as this fraction of its size.
_COARSE_SCALES = 2  # These are always searched. Only these decide on a rotation, since the finer ones are slow.
_SMALLEST_PIXELS = 20  # By default no smaller faces are looked for, since few of them can be recognised.
_BLURRED_SIDE = 32  # pixels; the landmarks of a smaller face are too rough to align it for recognition
_OVERVIEW = 768  # pixels along the long side, which is enough for the coarse scales of both detectors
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

    A search for smaller faces includes the result of one for larger faces. That result consists of the faces whose
    `found_up_to` is at least this side.
    """
    return min_face or max(_SMALLEST_PIXELS, detector.smallest_share * max(size))


def _rated_side(face: Found) -> float:
    """The side that is compared with `min_face`. A tiny face that shows anyway may be the only one in a thumbnail."""
    return max(face.pose.side, _SMALLEST_PIXELS)


class _Scale(NamedTuple):
    """One step of a search, in which the picture is scaled to this `long_side`."""

    long_side: int
    needed_up_to: float  # pixels; the earlier scales are enough for faces that are larger than this


def _scales(detector: Detector, size: Size) -> list[_Scale]:
    """Every scale at which a picture of `size` can be searched, coarsest first. `min_face` decides how many are."""
    full, sides = max(size), detector.long_sides(max(size))
    limits = [math.inf, *(detector.clear_side * full / side for side in sides[:-1])]
    limits[:_COARSE_SCALES] = [math.inf] * min(len(limits), _COARSE_SCALES)
    # Further scales double until the largest zoom is nearly reached. They are only for faces smaller than usual.
    while sides[-1] < 0.75 * full * detector.largest_zoom:
        seen_well = min(round(detector.clear_side * full / sides[-1]), smallest_face(size, detector))
        limits.append(math.nextafter(seen_well, 0))  # Faces of exactly that size need no further scale.
        sides.append(2 * sides[-1])
    return list(map(_Scale, sides, limits))


class _Search:
    """The search of a picture of `size` that is rotated by so many `quarters`, at finer and finer scales."""

    def __init__(self, detector: Detector, at_least: Pixels, size: Size, quarters: int = 0) -> None:
        self._detector, self._at_least, self._size, self._quarters = detector, at_least, size, quarters
        self._scales = _scales(detector, size)
        self.found: list[Found] = []
        self.scales_done = 0

    @property
    def best_score(self) -> float:
        return max((face.score for face in self.found), default=0)

    def until(self, side: float, smallest: float, most_scales: int | None = None) -> "_Search":
        """Go on until a face of this `side` is found, or the `smallest` faces would show, or `most_scales` are done."""
        for long_side, needed_up_to in self._scales[self.scales_done : most_scales]:
            if smallest > needed_up_to or any(_rated_side(face) >= side for face in self.found):
                break
            largest, new = max(map(_rated_side, self.found), default=0), self._new_faces(long_side)
            self.found += [face._replace(found_up_to=needed_up_to, found_after=largest) for face in new]
            self.scales_done += 1
        return self

    def _new_faces(self, long_side: int) -> list[Found]:
        image = self._at_least(long_side)
        image = image.rotate(90 * self._quarters, expand=True) if self._quarters else image
        # The same central square in the rotated and the original picture, used to convert poses between them.
        turned = Pose(complex(*image.size) / 2, max(image.size))
        own = Pose(complex(*self._size) / 2, max(self._size) * 1j**self._quarters)
        new = self._detector.search(image, long_side, [face.pose.carried(own, turned) for face in self.found])
        zoom = max(image.size) / max(self._size)
        return [Found(self._sharpened(face.pose.carried(turned, own), zoom), face.score) for face in new]

    def _sharpened(self, pose: Pose, zoom: float) -> Pose:
        """The `pose` of a face that was found at this `zoom`. If it was blurred there, it is placed again."""
        if zoom == 1 or zoom * pose.side >= _BLURRED_SIDE:
            return pose
        image = self._at_least(round(max(self._size) * 2 * _BLURRED_SIDE / pose.side))
        zoom = max(image.size) / max(self._size)
        return self._detector.refined(image, pose.scaled(zoom)).scaled(1 / zoom)


def find_faces(
    detector: Detector, at_least: Pixels, size: Size, large_enough: float = 0, min_face: float | None = None
) -> list[Found]:
    """The faces that `detector` finds in a picture of `size`, in the picture's pixels, main face first.

    `at_least(n)` gives the picture with a long side of n pixels or more, if it is that large. Small faces take most of
    the time, so the search stops at the first scale that shows a face whose side is `large_enough`. Infinity finds
    every face down to `min_face`, which is as in `smallest_face`. Searching further only adds faces: it never moves or
    removes one.
    """
    smallest, usual = smallest_face(size, detector, min_face), smallest_face(size, detector)
    upright = _Search(detector, at_least, size).until(0, max(smallest, usual))
    turned = _turned_search(detector, at_least, size, upright)
    faces = (turned or upright).until(max(large_enough, smallest), smallest).found
    if turned:
        # If there is a sure upright face too, only the largest face was turned, as when somebody is lying down.
        others = upright.until(max(large_enough, smallest), smallest).found
        sure_up_to = max((face.found_up_to for face in others if face.score >= detector.sure), default=0)
        sure_after = min((face.found_after for face in others if face.score >= detector.sure), default=0)
        others = [face._replace(found_after=max(face.found_after, sure_after)) for face in others]
        faces = _distinct(faces + [face.found_at_most(sure_up_to) for face in others])
    faces = [face.found_at_most(_rated_side(face)) for face in faces]
    return sorted((face for face in faces if face.found_up_to >= smallest), key=lambda f: -prominence(f.pose, size))


def _turned_search(detector: Detector, at_least: Pixels, size: Size, upright: _Search) -> _Search | None:
    """The search of the rotation that is better than the `upright` one, if any. `min_face` never changes the answer.

    A scanned photograph may be sideways or upside down. If no face reaches the detector's `sure` score, the other three
    rotations are tried. The best of them is used if it scores above both the upright one and `enough_if_turned`.
    """
    if upright.best_score >= detector.sure:
        return None
    # Most pictures that come here show nobody. Shrinking them once is much quicker than doing so for each rotation.
    overview = scaled_to(at_least(_OVERVIEW), min(_OVERVIEW, max(size)))

    def pixels(long_side: int) -> Image.Image:
        return overview if long_side <= _OVERVIEW else at_least(long_side)

    usual, scales = smallest_face(size, detector), min(upright.scales_done, _COARSE_SCALES)
    turns = [_Search(detector, pixels, size, quarters).until(0, usual, scales) for quarters in (1, 2, 3)]
    best = max(turns, key=lambda search: search.best_score)
    if best.best_score <= detector.enough_if_turned:
        return None
    return best if upright.until(0, usual).best_score < min(best.best_score, detector.sure) else None


def _distinct(faces: list[Found]) -> list[Found]:
    """The `faces` without repeats. Of two that overlap, the one from the coarser scale stays, or else the first."""
    kept: list[Found] = []
    for face in sorted(faces, key=lambda face: -face.found_up_to):
        if not any(face.pose.overlaps(other.pose) for other in kept):
            kept.append(face)
    return kept


def find_in_box(detector: Detector, at_least: Pixels, size: Size, box: Box) -> list[Pose]:
    """The one face in a `box`, if there is one. The other arguments are as in `find_faces`."""
    left, top, width, height = box
    wanted = Pose(complex(left + width / 2, top + height / 2), max(width, height))
    image = at_least(round(max(size) * _CROP_WIDTH / wanted.side))
    zoom = max(image.size) / max(size)
    corner, side = (wanted.centre - (1 + 1j) * wanted.side) * zoom, max(1, round(2 * wanted.side * zoom))
    x, y = round(corner.real), round(corner.imag)
    around = image.crop((x, y, x + side, y + side))
    min_face = 1 if side / 2 < detector.clear_side else None  # The box may come from a search for tiny faces.
    found = find_faces(detector, lambda _: around, around.size, math.inf, min_face)
    faces = [face.pose.shifted(complex(x, y)).scaled(1 / zoom) for face in found]
    return sorted(filter(wanted.overlaps, faces), key=lambda face: abs(face.centre - wanted.centre))[:1]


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
            yield detector, detector.candidates(image, max(image.size), least=0.3)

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
