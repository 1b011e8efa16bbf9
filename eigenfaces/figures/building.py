"""The data from which the report's script reconstructs faces: the eigenfaces, and some example faces."""

import base64
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import Array, Grey
from eigenfaces.detection.yunet import LANDMARKS
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.saving import as_image
from eigenfaces.model import FaceModel
from eigenfaces.reconstruction.drawing import Drawing

_BASIS_BYTES = 4_600_000  # This keeps the page for ORL under 10 MB.
_FEWEST_EIGENFACES = 60  # Large faces get this many anyway, unless they would exceed `_MOST_WEIGHTS` numbers.
_MOST_WEIGHTS = 4_000_000
_LEAPS = 4  # how many values of k are reconstructed in advance, beyond the eigenfaces on the page
_SHAPE_SLIDERS = 4


class Example(NamedTuple):
    """A face that the reader can reconstruct. Its `kind` is "training", "unseen" or "stranger"."""

    name: str
    kind: str
    pixels: Grey


def building_data(model: FaceModel, examples: Sequence[Example]) -> dict[str, Any]:
    """Pack the `examples`, and as many eigenfaces of `model` as fit on a page.

    If the model has more eigenfaces, the examples are also reconstructed here for a few larger k, called "leaps".
    """
    plain, shaped = model.drawing.plain, model.drawing.shaped
    total, weights = len(plain.eigenvalues), plain.mean_face.size
    count = min(total, max(min(_FEWEST_EIGENFACES, _MOST_WEIGHTS // weights + 1), _BASIS_BYTES // (2 * weights)))
    leaps = np.unique(np.linspace(count, total, _LEAPS + 1).round().astype(int))[1:].tolist()
    basis = plain.basis(count)
    steps = np.abs(basis).max(axis=1) / 32767  # The weights are sent as 16-bit multiples of these.
    framing = Cropper(model.preparation, mean_face=model.mean_face, download=False).framing
    eyes, stretch = framing.centre + LANDMARKS[:2] * framing.axis, np.divide(model.size, model.preparation.frame)
    shapes = zip(shaped.shapes.eigenfaces, shaped.shapes.eigenvalues, strict=False) if shaped else ()
    return {
        "width": model.size[0],
        "height": model.size[1],
        "channels": 3 if model.drawing.in_colour else 1,
        "mean": _packed(plain.mean_face, "<f4"),
        "basis": _packed(np.rint(basis / steps[:, None]), "<i2"),
        "steps": steps.tolist(),
        "spreads": np.sqrt(plain.eigenvalues[:count]).tolist(),
        "shares": plain.shares[:count].tolist(),
        "shapes": [_packed(flow * np.sqrt(variance), "<f4") for flow, variance in islice(shapes, _SHAPE_SLIDERS)],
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


def _packed(values: Array, dtype: str) -> str:
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()
