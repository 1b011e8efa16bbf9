"""The frames of `morph --paste`, in which one face changes into another within the first face's photograph.

`Drawing` makes the faces of the morph, and `reconstruction/pasting.py` puts each of them into the photograph.
"""

from collections.abc import Sequence

import numpy as np

from eigenfaces.arrays import FloatArray, Grey, brightness
from eigenfaces.errors import OptionError, PictureError
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Face
from eigenfaces.images.saving import as_image
from eigenfaces.model.restoring import as_drawn
from eigenfaces.pca.projection import Components
from eigenfaces.reconstruction.blending import without_surroundings
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pasting import on_a_screen, oval_for, paste
from eigenfaces.sources.entries import Entry

_MOST_STEPS = 100  # So many frames that fill a screen take about 600 MB.


def pasted_morph(drawing: Drawing, cropper: Cropper, entries: Sequence[Entry], steps: int, k: Components) -> Grey:
    """The (steps, H, W) or (steps, H, W, 3) frames of a morph between the faces of two `entries`.

    Each frame is the first picture, no larger than a screen, with one face of the morph pasted into it.
    """
    if steps > _MOST_STEPS:
        raise OptionError(f"With --paste, a morph can have at most {_MOST_STEPS} steps, not {steps}.")
    records = []
    for scan in cropper.each(entries):
        if not scan.faces:
            raise PictureError(scan.entry.path, scan.problem)
        records.append(scan.faces[0])
    host = on_a_screen(records[0])  # the face whose photograph is pasted into
    faces = _faces(drawing, cropper, records, steps, k)
    layers = faces if drawing.knows_colours else map(brightness, faces)
    return np.array([paste(layer, host, cropper).pixels for layer in layers])


def _faces(drawing: Drawing, cropper: Cropper, records: Sequence[Face], steps: int, k: Components) -> FloatArray:
    """The crops of a morph between two `records`. Of a second whole face, the collar and background are left out."""
    first, second = (as_drawn(record, drawing) for record in records)
    if (oval := oval_for(records[0], cropper)) is None:
        return drawing.morph(first, second, steps, k)
    if drawing.shaped:
        second = np.asarray(as_image(without_surroundings(second, first, cropper.framing)))
        return drawing.morph(first, second, steps, k)
    start, end = (drawing.redraw_in_place(face, drawing.plain.count(k), oval) for face in (first, second))
    return np.linspace(start, without_surroundings(end, start, cropper.framing), steps)
