"""Reconstructing a face that is to be pasted back into its photograph.

An ordinary projection spends many components on the background and on the lighting. If the training pictures had other
backgrounds and lights, it imitates the new ones with pieces of hair and spectacles, which look like scars on the face.
The photograph supplies the background and the lighting anyway. So here only the pixels of the face are fitted, by ridge
regression, and the lighting is fitted separately by `blending.Light`.

The pictures that are added to the mean face are called patterns. They are the eigenfaces, and for a small model also
their mirror images and horizontal bands of them. `Drawing.redraw_in_place` and `Drawing.fill_in` use this module.
"""

from dataclasses import dataclass

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray
from eigenfaces.reconstruction.blending import Light, blurred_beside, filled_smoothly
from eigenfaces.reconstruction.flow import Warp
from eigenfaces.reconstruction.pixels import PixelSpace

# The lighting gets one more cosine for this many components. With more cosines, the relit mean face alone would already
# resemble the person.
_COMPONENTS_PER_LIGHT = 3
_MOST_LIGHTS = 55  # the largest number of cosines
FEWEST_PIXELS = 3 * _MOST_LIGHTS  # With fewer, a face's lighting cannot be told from its features.
# The ridge penalty treats the fit's error as this many independent measurements. With fewer, the penalty is higher and
# faces look bland. With more, the scars come back.
_MEASUREMENTS = 1000
# The same for filling a hole, where the fit must predict pixels that it has not seen. Values from 10 to 100 do as well.
_FILLING_MEASUREMENTS = 100
_MOST_PATTERNS = 1200  # Mirror images and bands are added only up to this total, which takes about 0.2 s to fit.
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
        unsplit = cls.of(space, count)
        bands = min(_MOST_BANDS, _MOST_PATTERNS // (2 * len(space.eigenvalues)))
        if bands < 2:
            return unsplit
        # Each band has the weight 1 at its own peak, and fades to 0 at the peaks of its neighbours.
        heights, peaks = np.linspace(0, 1, len(unsplit.mean)), np.linspace(*_EYES_TO_MOUTH, bands)
        weights = np.array([np.interp(heights, peaks, one_hot) for one_hot in np.eye(bands)], np.float32)
        patterns = np.einsum("bh,kh...->bkh...", weights, unsplit.patterns).reshape(-1, *unsplit.mean.shape)
        return cls(unsplit.mean, patterns, np.tile(unsplit.variances, bands))

    def warped(self, warp: Warp) -> "Patterns":
        """The same patterns in another shape."""
        patterns = np.array([warp(each) for each in self.patterns], np.float32).reshape(self.patterns.shape)
        return Patterns(warp(self.mean), patterns, self.variances)

    def fitted(self, face: Array, light: Light, measurements: int = _MEASUREMENTS) -> FloatArray:
        """The mean plus the combination of patterns that is most like the `face`, ignoring its `light`.

        A first fit measures how much of the face the patterns cannot explain. The larger that error, the more the
        second fit shrinks the weights. A training face leaves almost no error, and so it is reconstructed faithfully.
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
        guess = blurred_beside(guess, oval)  # Outside the oval, it shows the backgrounds of the training pictures.
        # The guess's error at the edge of the hole is spread smoothly inwards and corrected, so that no seam shows.
        return guess + filled_smoothly(face - guess, ~missing)


def light_for(count: int, oval: Array) -> Light:
    """The light that goes with `count` components, on the (h, w) weights of a face's `oval`."""
    return Light(oval, min(Light.EVEN + count // _COMPONENTS_PER_LIGHT, _MOST_LIGHTS))
