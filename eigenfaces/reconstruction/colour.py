"""Grey pictures among colour ones.

Skin is reddish, so to a PCA a grey face is "the mean face plus blue", and more of that gives blue faces. A grey picture
is therefore tinted like the others before any PCA sees it, and what is drawn for it is made grey again.
"""

import numpy as np

from eigenfaces.arrays import Array, FloatArray

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # Pillow's weights for red, green and blue
_FAINTEST_COLOUR = 1  # grey levels; JPEG leaves about so much in a grey picture


def brightness(face: Array) -> Array:
    """The (h, w) grey levels of an (h, w) or (h, w, 3) `face`."""
    return face @ _LUMA if face.ndim == 3 else face


def hues(face: Array) -> FloatArray:
    """What an (h, w, 3) `face` has beyond its brightness."""
    return face - brightness(face)[..., None]


def lacks_colour(face: Array) -> bool:
    """Whether a `face` has red, green and blue, but is grey all the same."""
    return face.ndim == 3 and bool(np.abs(hues(face)).mean() < _FAINTEST_COLOUR)


def tinted(face: Array, like: Array) -> Array:
    """The `face` or, if it lacks colour, one as bright with the hues of the face that it is to be `like`."""
    if not lacks_colour(face):
        return face
    tint = np.clip(hues(like) / (brightness(like)[..., None] + 1), -1, 1)
    return face + tint * np.minimum(face, 255 - face)  # Black and white have no room for colour.


def faded(face: Array, share: float) -> Array:
    """The `face` without this `share` of its colour."""
    return face - np.float32(share) * hues(face) if share else face
