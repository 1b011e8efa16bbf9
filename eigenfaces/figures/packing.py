"""The data with which the report's scripts reconstruct faces: the model's components, compressed, and some examples.

The report is a single HTML file, so the components have to be small. Each is rounded to 16-bit integers, compressed and
written as text. `Space.unpack` in page/pixels.js reverses these steps.
"""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from eigenfaces.arrays import Array, Grey
from eigenfaces.blocks import ordered_map
from eigenfaces.detection.yunet import LANDMARKS
from eigenfaces.figures.faces import pair_to_morph
from eigenfaces.model import FaceModel
from eigenfaces.model.sequences import rising_counts
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pixels import PixelSpace
from eigenfaces.reconstruction.repair import INDEPENDENT_PATCHES

# The most numbers that a page's components may have in all. It allows 400 eigenfaces and 400 textures of 160×192 in
# colour.
_MOST_VALUES = 80_000_000
# A larger model is rounded more coarsely. For pages with so many numbers, rounding may add these errors to a
# reconstruction, in grey levels. Small models are then practically exact, ORL's page stays under 10 MB, and half a grey
# level cannot be seen.
_VALUES, _ERRORS = (1e6, 5e6, 12e6), (0.005, 0.035, 0.5)
_PIXELS_PER_LEVEL = 0.02  # At a sharp edge, a shift of this many pixels changes a picture by about one grey level.
_ANIMATION_STEPS = 40


class Example(NamedTuple):
    """A face that the reader can reconstruct. Its `kind` is "training", "unseen" or "stranger"."""

    name: str
    kind: str
    pixels: Grey


def reconstruction_data(model: FaceModel, examples: Sequence[Example]) -> dict[str, Any]:
    """Pack the `examples` and the components of `model`. Only a very large model loses its last components."""
    plain, shaped = model.drawing.plain, model.drawing.shaped
    values_each = plain.mean_face.size * (2 if shaped else 1)
    count = min(plain.count(None), max(1, _MOST_VALUES // values_each))
    error = float(np.interp(count * values_each, _VALUES, _ERRORS))
    framing = replace(model.drawing_cropper(), download=False).framing
    eyes = framing.centre + LANDMARKS[:2] * framing.axis
    stretch = np.divide(model.size, model.preparation.frame)
    faces: list[dict[str, Any]] = [each._asdict() | {"pixels": _text(each.pixels.tobytes())} for each in examples]
    data = {
        "width": model.size[0],
        "height": model.size[1],
        "channels": 3 if model.drawing.in_colour else 1,
        "plain": _packed(plain, count, error) | {"sampled": plain.sampled()},
        "eigenfaces": plain.count(None),
        "shares": plain.shares[:count].tolist(),
        "plainSteps": rising_counts(count, _ANIMATION_STEPS),
        "stretch": stretch.tolist(),
        "eyes": (np.c_[eyes.real, eyes.imag] * stretch).tolist(),
        "eyesInPose": [[eye.real, eye.imag] for eye in LANDMARKS[:2].tolist()],
        "cascade": _cascade(),
        "faces": faces,
    }
    if shaped is None:
        return data
    shape_count, texture_count = shaped.shapes.count(None), min(count, shaped.textures.count(None))
    # Shape and texture components are added in a mixed order. If the page lacks some textures, its animation must stop
    # before it needs one of those, and stopping after `texture_count` components of either kind is always safe.
    has_every_texture = texture_count == shaped.textures.count(None)
    total = shape_count + texture_count if has_every_texture else texture_count
    steps = set(rising_counts(total, _ANIMATION_STEPS))
    for face, fits in zip(faces, ordered_map(partial(_fits, model.drawing, steps), examples, "Fitting"), strict=True):
        face["fits"] = fits
    shapes, textures = shaped.sampled()
    enrolled = np.array([each.pixels for each in examples if each.kind == examples[0].kind])
    return data | {
        "pairToMorph": pair_to_morph(shaped, enrolled),
        "shapes": _packed(shaped.shapes, shape_count, _PIXELS_PER_LEVEL * error) | {"sampled": shapes},
        "textures": _packed(shaped.textures, texture_count, error) | {"sampled": textures},
        "shapeSteps": [[len(fit["shape"]), len(fit["texture"])] for fit in faces[0]["fits"]],
        "independentPatches": INDEPENDENT_PATCHES,
    }


def _fits(drawing: Drawing, counts: set[int], example: Example) -> list[dict[str, list[float]]]:
    """The shape and texture coordinates of an `example`, for each of these `counts` of components."""
    fits = enumerate(islice(drawing.fits(example.pixels), max(counts) + 1))
    return [
        {"shape": fit.shape.astype(float).round(2).tolist(), "texture": fit.texture.astype(float).round(1).tolist()}
        for count, fit in fits
        if count in counts
    ]


def _packed(space: PixelSpace, count: int, error: float) -> dict[str, Any]:
    """The mean and the first `count` components, rounded so that a typical reconstruction changes by about `error`."""
    pictures, variances = [space.mean_face, *space.eigenfaces[:count]], space.eigenvalues[:count].astype(float)
    # A component's rounding error is multiplied by its weight when a face is drawn, and by the face when it is
    # projected. Rounding to multiples of s gives an error of s / √12, and the errors of the components add up.
    gains = np.sqrt(np.r_[1, variances + space.total_variance / space.mean_face.size] * len(pictures) / 12)
    finest = [np.abs(picture).max() / 32767 for picture in pictures]  # Finer steps would not fit into 16 bits.
    steps = np.maximum(error / gains, finest)
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)  # Noise has no long repeats, and searching for them is slow.
    parts = [compressor.compress(_differences(picture / step)) for picture, step in zip(pictures, steps, strict=True)]
    return {
        "values": _text(b"".join(parts) + compressor.flush()),
        "depth": np.atleast_3d(space.mean_face).shape[2],
        "steps": steps.tolist(),
        "spreads": np.sqrt(variances).tolist(),
    }


def _differences(picture: Array) -> bytes:
    """A `picture` rounded to 16-bit integers, in a form that compresses well.

    Neighbouring values are alike, so their differences are stored. Those are renumbered 0, −1, 1, −2 and so on, and all
    their low bytes come before the high bytes, which are mostly zero.
    """
    values = np.rint(picture).astype(np.int16)
    for axis in range(values.ndim):
        values = np.diff(values, axis=axis, prepend=np.int16(0))
    # This renumbering is known as zigzag encoding.
    folded = ((values << 1) ^ (values >> 15)).astype("<u2").ravel()
    return folded.view(np.uint8).reshape(-1, 2).T.tobytes()


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _cascade() -> list[dict[str, Any]]:
    """The stages of scikit-image's frontal-face cascade, with which the page finds the reader's face."""
    from skimage.data import lbp_frontal_face_cascade_filename

    def numbers(element: ElementTree.Element, name: str) -> list[float]:
        return [float(word) for word in element.findtext(name, "").split()]

    def pattern(element: ElementTree.Element) -> dict[str, Any]:
        _, _, feature, *table = map(int, numbers(element, "internalNodes"))
        return {"box": boxes[feature], "table": table, "votes": numbers(element, "leafValues")}

    root = ElementTree.parse(lbp_frontal_face_cascade_filename())
    boxes = [list(map(int, numbers(feature, "rect"))) for feature in root.iterfind("cascade/features/_")]
    return [
        {
            "least": numbers(stage, "stageThreshold")[0],
            "patterns": list(map(pattern, stage.iterfind("weakClassifiers/_"))),
        }
        for stage in root.iterfind("cascade/stages/_")
    ]
