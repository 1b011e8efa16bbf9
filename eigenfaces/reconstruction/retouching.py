"""Applying the result of face arithmetic to a picture's own pixels, at the picture's own resolution.

`arithmetic.py` gives a `Retouch` for a small crop. `faded` or `spilled` softens its edges, so that it leaves no seam in
a photograph, and `retouched` enlarges it and applies it.
"""

import math

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size
from eigenfaces.blocks import spans
from eigenfaces.detection.geometry import Pose
from eigenfaces.images.decode import WholePicture
from eigenfaces.reconstruction.arithmetic import Retouch, shaded
from eigenfaces.reconstruction.blending import face_oval
from eigenfaces.reconstruction.flow import resized_to, sampled, within_frame
from eigenfaces.sources.levels import black_and_white

# Where the oval of a face is put, in the face coordinates of `Pose`. Both were chosen by eye.
_FEATURES = Pose(0.07j, 0.85)  # It ends at the outline of the face, which differs too much between people.
_HEAD = Pose(-0.1j, 1.3)  # It holds the hair and the neck.
_TAPER = 0.5  # With less, the wall beside a narrow chin counts as part of the face, and leaves marks on a wide one.
_SPILL = 0.1  # the blur that carries light beyond the face, as a share of the crop's width
_ROWS_AT_ONCE = 256  # This bounds the memory for a face of many megapixels.
_SPLINE_REACH = 12  # pixels. A cubic spline does not notice anything further away.


def oval(size: Size, frame: Size, framing: Pose, part: Pose = _FEATURES) -> FloatArray:
    """The (h, w) weights, at this `size`, that are 1 on a `part` of the face at `framing` in a `frame`."""
    zoom = math.ceil(size[0] / frame[0])
    weights = face_oval((zoom * frame[0], zoom * frame[1]), part.carried(Pose(0, 1), framing).scaled(zoom), _TAPER)
    return resized_to(weights, size[::-1])


def filling_oval(size: Size) -> FloatArray:
    """The `oval` of a face that came cropped, as in ORL. It is taken to fill the picture, whatever the proportions."""
    return oval(size, (100, 100), Pose(50 + 50j, 85))


def faded(retouch: Retouch, weights: Array) -> Retouch:
    """The `retouch`, multiplied by the (h, w) `weights` and faded out at the border, so that it leaves no seam."""
    return Retouch(*(_without_seam(weights) * each for each in retouch))


def spilled(retouch: Retouch, frame: Size, framing: Pose) -> Retouch:
    """A `retouch` for a `frame` twice as wide and high, with the face's light carried on over the hair and the neck.

    A shadow that ended at the oval would look like a stain on the forehead.
    """
    from scipy.ndimage import gaussian_filter

    height, width = retouch.flow.shape[:2]
    margins = ((height // 2, height - height // 2), (width // 2, width - width // 2), (0, 0))
    weights = _without_seam(oval((width, height), frame, framing))
    face, flow, shading = (np.pad(weights * each, margins) for each in (1, *retouch))
    head = oval((2 * width, 2 * height), (2 * frame[0], 2 * frame[1]), framing.shifted(complex(*frame) / 2), _HEAD)
    # `light / total` is a weighted mean of the nearby shading, which continues the light outwards from the face.
    light, total = (gaussian_filter(each, _SPILL * width, axes=(0, 1)) for each in (shading, face))
    around = (1 - face) * gaussian_filter(head, _SPILL * width / 2)[..., None]
    return Retouch(flow, shading + around * light / (total + 1e-9))


def _without_seam(weights: Array) -> FloatArray:
    """The (h, w) `weights` as (h, w, 1), fading to 0 at the border."""
    return within_frame(np.ones((*weights.shape, 2))).prod(axis=2, keepdims=True) * weights[..., None]


def retouched(picture: WholePicture, retouch: Retouch, frame: Size, place: Pose) -> WholePicture:
    """The `picture` after a `retouch`, which covers a crop of the size `frame`.

    The point z of that crop lies at `place.centre + z * place.axis` in the picture.
    """
    pixels, channels = np.atleast_3d(picture.pixels), 3 if picture.in_colour else 1
    result, source = pixels.copy(), pixels[..., :channels]
    white = max(black_and_white(source)[1], 255)
    height, width = retouch.flow.shape[:2]
    zoom = np.array([height / frame[1], width / frame[0]])
    # The flow is converted to the picture's pixels. As complex numbers, its shifts can be turned and scaled at once.
    motion = (retouch.flow / zoom) @ [1j, 1] * place.axis
    fields = np.dstack([motion.imag, motion.real, retouch.shading])
    corners = place.centre + np.array([0, frame[0], 1j * frame[1], complex(*frame)]) * place.axis
    rows, columns = _covered(corners.imag, 0, len(pixels)), _covered(corners.real, 0, pixels.shape[1])
    for band in spans(len(rows), _ROWS_AT_ONCE):
        # Look up the flow and the shading for each of these pixels of the picture.
        grid = np.array(np.meshgrid(rows[band], columns, indexing="ij"))
        points = (grid[1] + 0.5 + 1j * (grid[0] + 0.5) - place.centre) / place.axis
        flow, shading = np.dsplit(sampled(fields, np.array([points.imag, points.real]) * zoom[:, None, None] - 0.5), 2)
        # Take each pixel from where the flow points, reading only the part of the picture that is needed.
        places = grid + np.moveaxis(flow, -1, 0)
        down, across = (_covered(places[axis], _SPLINE_REACH, pixels.shape[axis]) for axis in range(2))
        corner = np.array([down.start, across.start])[:, None, None]
        moved = sampled(source[down.start : down.stop, across.start : across.stop], places - corner, order=3)
        result[grid[0], grid[1], :channels] = np.rint(shaded(moved, shading, white)).clip(0, white)
    return picture._replace(pixels=result.reshape(picture.pixels.shape))


def _covered(places: Array, margin: int, length: int) -> range:
    """The pixels, of a line of this `length`, that lie among the `places` or within a `margin` of them."""
    first = min(max(math.floor(places.min()) - margin, 0), length - 1)
    return range(first, max(min(math.ceil(places.max()) + margin, length), first + 1))
