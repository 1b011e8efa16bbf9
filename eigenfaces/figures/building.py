"""What the report's script needs to build faces: the eigenfaces, and some faces to build."""

import base64
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import Array, Grey
from eigenfaces.detection.yunet import LANDMARKS
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.saving import as_image
from eigenfaces.model import FaceModel
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pixels import PixelSpace

_BASIS_BYTES = 4_600_000  # This keeps the page for ORL under 10 MB.
_FEWEST_EIGENFACES = 60  # unless even those would have more than `_MOST_WEIGHTS`
_MOST_WEIGHTS = 4_000_000
_LEAPS = 4
_SHAPE_SLIDERS = 4


class Example(NamedTuple):
    """A face to build. Its `kind` is "training", "unseen" or "stranger"."""

    name: str
    kind: str
    pixels: Grey


def building_data(model: FaceModel, examples: Sequence[Example]) -> dict[str, Any]:
    """The first eigenfaces of `model`, as many as fit on a page, and the `examples`.

    Where there are more, each example is also drawn here with several larger numbers of them, up to all.
    """
    plain, shaped = model.drawing.plain, model.drawing.shaped
    total, weights = len(plain.eigenvalues), plain.mean_face.size
    count = min(total, max(min(_FEWEST_EIGENFACES, _MOST_WEIGHTS // weights + 1), _BASIS_BYTES // (2 * weights)))
    leaps = np.unique(np.linspace(count, total, _LEAPS + 1).round().astype(int))[1:].tolist()
    basis = plain.basis(count)
    steps = np.abs(basis).max(axis=1) / 32767  # The weights are sent as 16-bit multiples of these.
    framing = Cropper(model.preparation, mean_face=model.mean_face, download=False).framing
    eyes, stretch = framing.centre + LANDMARKS[:2] * framing.axis, np.divide(model.size, model.preparation.frame)
    return {
        "width": model.size[0],
        "height": model.size[1],
        "channels": 3 if model.drawing.in_colour else 1,
        "mean": _packed(plain.mean_face, "<f4"),
        "basis": _packed(np.rint(basis / steps[:, None]), "<i2"),
        "steps": steps.tolist(),
        "spreads": np.sqrt(plain.eigenvalues[:count]).tolist(),
        "shares": plain.shares[:count].tolist(),
        "shapes": _flows(shaped.shapes) if shaped else [],
        "leaps": leaps,
        "stretch": stretch.tolist(),
        "eyes": (np.c_[eyes.real, eyes.imag] * stretch).tolist(),
        "faces": [
            {
                "name": name,
                "kind": kind,
                "pixels": _packed(face, "u1"),
                "leaps": [_packed(np.asarray(as_image(Drawing(plain).redraw(face[None], k)[0])), "u1") for k in leaps],
            }
            for name, kind, face in examples
        ],
    }


def _flows(shapes: PixelSpace) -> list[str]:
    """The first `shapes`, each as the flow of one standard deviation."""
    pairs = zip(shapes.eigenfaces[:_SHAPE_SLIDERS], shapes.eigenvalues, strict=False)
    return [_packed(flow * np.sqrt(variance), "<f4") for flow, variance in pairs]


def _packed(values: Array, dtype: str) -> str:
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()
