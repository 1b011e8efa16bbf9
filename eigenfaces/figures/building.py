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

_BASIS_BYTES = 4_600_000  # This keeps the page for ORL under 10 MB.
_FEWEST_EIGENFACES = 60  # unless even those would have more than `_MOST_WEIGHTS`
_MOST_WEIGHTS = 4_000_000
_LEAPS = 4


class Example(NamedTuple):
    """A face to build. Its `kind` is "training", "unseen" or "stranger"."""

    name: str
    kind: str
    pixels: Grey


def building_data(model: FaceModel, examples: Sequence[Example]) -> dict[str, Any]:
    """The first eigenfaces of `model`, as many as fit on a page, and the `examples`.

    Where there are more, each example is also drawn here with several larger numbers of them, up to all.
    """
    (width, height), total = model.size, len(model.eigenvalues)
    fewest = min(_FEWEST_EIGENFACES, _MOST_WEIGHTS // (width * height) + 1)
    count = min(total, max(fewest, _BASIS_BYTES // (2 * width * height)))
    leaps = np.unique(np.linspace(count, total, _LEAPS + 1).round().astype(int))[1:].tolist()
    basis = model.pixels.basis(count)
    steps = np.abs(basis).max(axis=1) / 32767  # The weights are sent as 16-bit multiples of these.
    framing = Cropper(model.preparation, model.mean_face, download=False).framing
    return {
        "width": width,
        "height": height,
        "mean": _packed(model.mean_face, "<f4"),
        "basis": _packed(np.rint(basis / steps[:, None]), "<i2"),
        "steps": steps.tolist(),
        "spreads": np.sqrt(model.eigenvalues[:count]).tolist(),
        "shares": model.pixels.shares[:count].tolist(),
        "leaps": leaps,
        "eyes": [(eye.real, eye.imag) for eye in (framing.centre + LANDMARKS[:2] * framing.axis).tolist()],
        "faces": [
            {
                "name": name,
                "kind": kind,
                "pixels": _packed(face, "u1"),
                "leaps": [_drawn(model, face, k) for k in leaps],
            }
            for name, kind, face in examples
        ],
    }


def _drawn(model: FaceModel, face: Grey, count: int) -> str:
    [drawn] = model.inverse_transform(model.pixels.transform(face[None], count))
    return _packed(np.asarray(as_image(drawn)), "u1")


def _packed(values: Array, dtype: str) -> str:
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()
