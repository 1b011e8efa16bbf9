"""Finding the shape and texture coordinates of a face, one component at a time.

Warping is not linear, so there is no formula for the best coordinates, and a separate search for each k can end further
from the face with more components than with fewer. Here each search starts from the result of the one before, and
accepts only changes that bring the picture nearer to the face. The error can therefore never rise.

The best fit so far can still be a local minimum. So now and then a "restart" tries the shape that optical flow gives.

T. Cootes, G. Edwards and C. Taylor, "Active appearance models", ECCV 1998.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array, FloatArray, brightness
from eigenfaces.reconstruction.flow import Warp, inverse, warp
from eigenfaces.reconstruction.pixels import PixelSpace
from eigenfaces.reconstruction.repair import INDEPENDENT_PATCHES

# More steps or more restarts cost time, and lowered the error on ORL by less than 1%.
_FIRST_STEPS = 8  # Gauss–Newton steps after the first shape component. Later ones move the face less, and need fewer.
_STEP_LENGTHS = (1.5, 0.5)  # A blurred texture makes Gauss–Newton steps too short, so a longer one is tried first.
_RESTART_EVERY = 20  # components


class Fit(NamedTuple):
    """One reconstruction of a face."""

    shape: FloatArray  # the shape coordinates
    texture: FloatArray  # the texture coordinates
    drawn: FloatArray  # the picture that they give
    error: float  # the sum of the squared differences from the face, once the picture is rounded as in a file
    warp: Warp  # from the mean shape to this one


class Fitter:
    """Fits `shapes` and `textures` to one `face`, whose optical `flow` from the mean face is known.

    With `as_grey`, the error of a colour face counts only its brightness.
    """

    def __init__(self, shapes: PixelSpace, textures: PixelSpace, face: Array, flow: Array, as_grey: bool) -> None:
        self._shapes, self._textures, self._face = shapes, textures, face.astype(np.float32)
        self._expected = shapes.transform(flow[None])[0]
        self._shown = brightness if as_grey else np.asarray
        self._goal = self._shown(self._face)
        # The last restart's texture and warp, by its number of shapes. Most restarts have all the shapes.
        self._restart: dict[int, tuple[FloatArray, Warp]] = {}

    def fits(self, is_shape: Sequence[bool]) -> Iterator[Fit]:
        """Yield the mean face, and then a fit after each further component. `is_shape` gives the kind of each."""
        zero = np.zeros(1, np.float32)
        best = self._fit(zero[:0], zero[:0])  # no coordinates at all
        yield best
        for count, adds_shape in enumerate(is_shape, start=1):
            if adds_shape:
                best = best._replace(shape=np.append(best.shape, zero))
                for _ in range(max(1, _FIRST_STEPS // len(best.shape))):
                    best = _first_better(best, self._steps(best))
            else:
                unchanged = best._replace(texture=np.append(best.texture, zero))
                best = _first_better(unchanged, [self._extended(best)])
            # With many textures, a training face is reconstructed best in the shape from optical flow, as in training.
            if (len(is_shape) - count) % _RESTART_EVERY == 0:
                best = _first_better(best, [self._from_flow(len(best.shape), len(best.texture))])
            yield best

    def _extended(self, fit: Fit) -> Fit:
        """The `fit` with one more texture component, whose coordinate is found by least squares."""
        eigenface = fit.warp(self._textures.eigenfaces[len(fit.texture)])
        weight = np.vdot(eigenface, self._face - fit.drawn) / max(np.vdot(eigenface, eigenface), np.float32(1e-6))
        drawn = fit.drawn + weight * eigenface
        return Fit(fit.shape, np.append(fit.texture, weight), drawn, self._error(drawn), fit.warp)

    def _steps(self, fit: Fit) -> Iterator[Fit]:
        """Yield the results of a Gauss–Newton step from this `fit`, at each of the step lengths."""
        count, basis = len(fit.shape), self._textures.basis(len(fit.texture))
        residual = fit.warp.transposed(self._face - fit.drawn).ravel()
        down, across = np.gradient(np.atleast_3d(self._textures.inverse_transform(fit.texture)[0]), axis=(0, 1))
        flows = self._shapes.eigenfaces[:count]
        # The (count, n) derivatives of the pixels by the shape, and the part of them that the textures can also give.
        jacobian = -(flows[..., :1] * down + flows[..., 1:] * across).reshape(count, -1)
        shared, texture_step = jacobian @ basis.T, basis @ residual
        # A prior draws the shape towards the optical flow, which is not misled by lighting as the pixels are.
        prior = (fit.error + 1) / INDEPENDENT_PATCHES / self._shapes.eigenvalues[:count]
        normal = jacobian @ jacobian.T - shared @ shared.T + np.diag(prior)
        slope = jacobian @ residual - shared @ texture_step + prior * (self._expected[:count] - fit.shape)
        step = np.linalg.lstsq(normal, slope)[0]
        for length in _STEP_LENGTHS:
            yield self._fit(fit.shape + length * step, fit.texture + texture_step - length * step @ shared)

    def _from_flow(self, shapes: int, textures: int) -> Fit:
        """The fit whose shape is that of the optical flow, with these numbers of `shapes` and `textures`."""
        if shapes not in self._restart:
            flow = self._shapes.inverse_transform(self._expected[:shapes])[0]
            self._restart = {shapes: (self._textures.transform(warp(self._face, flow)[None])[0], Warp(inverse(flow)))}
        texture, to_shape = self._restart[shapes]
        return self._fit(self._expected[:shapes], texture[:textures], to_shape)

    def _fit(self, shape: Array, texture: Array, to_shape: Warp | None = None) -> Fit:
        to_shape = to_shape or Warp(inverse(self._shapes.inverse_transform(shape)[0]))
        drawn = to_shape(self._textures.inverse_transform(texture)[0])
        return Fit(shape, texture, drawn, self._error(drawn), to_shape)

    def _error(self, drawn: Array) -> float:
        return float(np.square(np.rint(self._shown(drawn)).clip(0, 255) - self._goal).sum(dtype=np.float64))


def _first_better(best: Fit, others: Iterable[Fit]) -> Fit:
    """The first of the `others` that is at least as near to the face as the `best` so far, or else that one."""
    return next((fit for fit in others if fit.error <= best.error), best)
