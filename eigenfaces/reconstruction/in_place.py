"""Reconstructing a face that is to go back into its photograph.

An ordinary projection spends many components on the background and on the lighting. If the training pictures had other
backgrounds and lights, it borrows pieces of hair and spectacles to draw them, which look like scars. The photograph
supplies both anyway. So here only the pixels of the face count, and smooth patterns take care of the light.
"""

from dataclasses import dataclass

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray
from eigenfaces.reconstruction.blending import Light, blurred_beside, filled_smoothly
from eigenfaces.reconstruction.flow import Warp
from eigenfaces.reconstruction.pixels import PixelSpace

# The light gets one more pattern for every few components. With more, the mean face would already resemble the person.
_COMPONENTS_A_LIGHT, _MOST_LIGHTS = 3, 55
FEWEST_PIXELS = 3 * _MOST_LIGHTS  # With fewer, a face's light cannot be told from its features.
# The error counts as this many independent measurements. Fewer make faces bland, and more bring the scars back.
_MEASUREMENTS = 1000
_FILLING_MEASUREMENTS = 100  # for a hole, where the fit is put to a harder test. The error is level from 10 to 100.
_MOST_PATTERNS = 1200  # Mirror images and bands may bring a model up to this many, which take about 0.2 s to fit.
_MOST_BANDS = 3  # With 25 training people, 1, 2 and 3 bands gave strangers SFace similarities of 0.49, 0.58 and 0.64.
_EYES_TO_MOUTH = (0.35, 0.75)  # as shares of a whole crop's height


@dataclass(frozen=True)
class Patterns:
    """A `mean` face, (h, w) or (h, w, 3), and k `patterns` to add to it, whose weights have these (k,) `variances`."""

    mean: FloatArray
    patterns: FloatArray
    variances: FloatArray

    @classmethod
    def of(cls, space: PixelSpace, count: int) -> "Patterns":
        """The first `count` eigenfaces of a `space`, with their mirror images unless it has very many."""
        patterns, variances = space.eigenfaces[:count], space.eigenvalues[:count]
        if 2 * len(space.eigenvalues) <= _MOST_PATTERNS:
            patterns, variances = np.concatenate([patterns, patterns[:, :, ::-1]]), np.tile(variances / 2, 2)
        return cls(space.mean_face, patterns, variances)

    @classmethod
    def in_bands(cls, space: PixelSpace, count: int) -> "Patterns":
        """Like `of`, but a small `space` has each pattern split into overlapping bands from the brow to the chin.

        The eyes of one training face can then go with the mouth of another. See A. Pentland, B. Moghaddam and
        T. Starner, "View-based and modular eigenspaces for face recognition", CVPR 1994.
        """
        whole, bands = cls.of(space, count), min(_MOST_BANDS, _MOST_PATTERNS // (2 * len(space.eigenvalues)))
        if bands < 2:
            return whole
        heights, peaks = np.linspace(0, 1, len(whole.mean)), np.linspace(*_EYES_TO_MOUTH, bands)
        weights = np.array([np.interp(heights, peaks, one_hot) for one_hot in np.eye(bands)], np.float32)
        patterns = np.einsum("bh,kh...->bkh...", weights, whole.patterns).reshape(-1, *whole.mean.shape)
        return cls(whole.mean, patterns, np.tile(whole.variances, bands))

    def warped(self, warp: Warp) -> "Patterns":
        """The same patterns in another shape."""
        patterns = np.array([warp(each) for each in self.patterns], np.float32).reshape(self.patterns.shape)
        return Patterns(warp(self.mean), patterns, self.variances)

    def fitted(self, face: Array, light: Light, measurements: int = _MEASUREMENTS) -> FloatArray:
        """The combination that is most like the `face` in everything but its `light`.

        The weights are shrunk by as much as the face is left unexplained, so a training face still comes back whole.
        """
        basis, [goal] = light.removed(self.patterns), light.removed((face - self.mean)[None])
        normal, products = (basis @ basis.T).astype(np.float64), (basis @ goal).astype(np.float64)

        def weights_for(noise: float) -> FloatArray:
            return np.linalg.solve(normal + np.diag(noise / self.variances), products).astype(np.float32)

        error = np.square(goal - weights_for(1) @ basis).sum()
        return self.mean + np.tensordot(weights_for(1 + error / measurements), self.patterns, 1)

    def filled_in(self, face: Array, missing: BoolArray, oval: Array) -> FloatArray:
        """The `face`, in which the (h, w) `missing` pixels are guessed from the visible ones under its `oval`."""
        guess = self.fitted(face, Light(oval * ~missing), _FILLING_MEASUREMENTS)
        guess = blurred_beside(guess, oval)  # There, it shows the backgrounds of the training pictures.
        # What the guess lacks at the edge of the hole is continued inwards, so that no seam shows.
        return guess + filled_smoothly(face - guess, ~missing)


def light_for(count: int, oval: Array) -> Light:
    """The light that goes with `count` components, on the (h, w) weights of a face's `oval`."""
    return Light(oval, min(Light.EVEN + count // _COMPONENTS_A_LIGHT, _MOST_LIGHTS))
