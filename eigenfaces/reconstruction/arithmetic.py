"""Face arithmetic: a face, plus the mean of one set of faces, minus the mean of another.

Done on raw pixels, this draws a second mouth beside the first. So the difference between the sets is split into a
*motion* of the features and a *shading*, which is the ratio of the brightnesses after that motion. Both are then moved
onto the features of the face that is edited.

D. Rowland and D. Perrett, "Manipulating facial appearance through shape and color", IEEE CG&A 15, 1995.
Z. Liu, Y. Shan and Z. Zhang, "Expressive expression mapping with ratio images", SIGGRAPH 2001.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, Size, brightness
from eigenfaces.blocks import ordered_map
from eigenfaces.reconstruction.flow import (
    chained,
    edges,
    flow_to,
    inverse,
    mean_edges,
    resized_to,
    symmetrical,
    warp,
    within_frame,
)
from eigenfaces.reconstruction.matching import CLOSE, WIDE, details, mismatch, refined

# The values were chosen on Yale A, and by eye on faces from `gt` and `unposed`. Lengths are in pixels.
_WORKING_AREA = 160 * 192  # Whatever the model's size, this is enough for teeth and the rims of glasses.
_BLACK = 20  # grey levels that are added before taking a ratio, since the ratio of two dark pixels is mostly noise
_LIGHT, _CREASES, _OWN_DETAIL = 8, 2, 1  # blurs that leave only the light, remove thin lines, and remove pores
_STIFFNESS = 10  # the blur of the flow onto a face. With less, the rims of glasses come out wavy.
_HEAD = 16  # the blur that leaves only the motion of the whole head
_HEAD_BORDER = 0.05  # That motion is small, so it can fade out over this small share of each side.
_NOISE = 2  # A change this many times as strong as the median one is kept by half.
_LINES_GAIN = 1.5  # Thin lines never align exactly, so averaging makes them fainter.
_LEAST_CONTRAST = 0.3  # the weakest that creases become, in a face that is lit much more softly than the examples
_WHITENING = 2.5  # Teeth and highlights are not the colour of lips, so a detail that brightens loses colour this fast.
# A change of expression varies the log of the light over a face by under 0.1 (standard deviation), and a lamp that
# moves to one side by 0.4. Between these values, the motion is trusted less and less.
_SAME_LIGHT, _OTHER_LIGHT = 0.15, 0.3


def working_size(size: Size) -> Size:
    """The size at which to do arithmetic on faces that have the proportions of `size`."""
    zoom = math.sqrt(_WORKING_AREA / (size[0] * size[1]))
    return round(zoom * size[0]), round(zoom * size[1])


class Retouch(NamedTuple):
    """What to do at each pixel of one face. It can be enlarged to any resolution, and zeros change nothing."""

    flow: FloatArray  # (h, w, 2): where to take the pixel from
    shading: FloatArray  # (h, w, 2): the logs of the factors for its brightness and for its colour


def shaded(pixels: Array, shading: Array, white: float = 255) -> FloatArray:
    """Apply the `shading` of a `Retouch` to (h, w, 1) or (h, w, 3) `pixels`, whose values range up to `white`."""
    levels = brightness(pixels)[..., None] if pixels.shape[2] == 3 else pixels
    growth = np.expm1(shading)
    change = growth[..., :1] * (levels + _BLACK * white / 255) + growth[..., 1:] * (pixels - levels)
    # Light skin approaches white gradually. If it were clipped, it would turn flat and yellow.
    excess = np.maximum(change / np.maximum(white - pixels, white / 255), 1e-6).max(axis=2, keepdims=True)
    return pixels + change * np.where(growth[..., :1] > 0, np.tanh(excess) / excess, 1)


@dataclass(frozen=True)
class Difference:
    """How one set of grey (h, w) faces differs from another. Its arrays lie on the mean of the second set."""

    motion: FloatArray  # (h, w, 2)
    before: FloatArray  # (h, w): the mean log brightness of the second set
    after: FloatArray  # (h, w): that of the first set, with the `motion` undone
    same_light: float  # 1 if both sets are lit alike, and 0 if the lamp has moved
    weights: FloatArray  # (h, w): 1 on the face and 0 on the background
    template: FloatArray  # the `edges` from which optical flow starts
    to_template: FloatArray  # (h, w, 2): the flow from the second set's mean to the template

    @classmethod
    def between(cls, added: Array, subtracted: Array, weights: Array, template: Array | None = None) -> Self:
        """The mean of the (m, h, w) faces `added`, minus the mean of those `subtracted`.

        The `template` is that of a shape model. Without one, it is made from the faces themselves.
        """
        if template is None:
            template = mean_edges(np.concatenate([added, subtracted]))
        template = resized_to(template, edges(added[0]).shape)  # At the model's size, rounding may give a pixel less.
        (after, _), (before, start) = (_sharp_mean(faces, template, weights) for faces in (added, subtracted))
        first, second = np.exp(after), np.exp(before)
        motion = refined(flow_to(first, edges(second)), first, details(second, np.zeros_like(start)), weights)
        # Optical flow takes the edge of a shadow that moves for a feature that moves, and would twist the face.
        unevenness = math.sqrt(np.cov(_light(after, before).ravel(), aweights=weights.ravel()))
        same_light = float(np.interp(unevenness, [_SAME_LIGHT, _OTHER_LIGHT], [1, 0]))
        after = warp(after, same_light * motion)
        # Around the face, only the motion of the whole head carries over to other people. Its motion to one side is
        # left out: that means that the examples turned their heads, and would make other faces lopsided.
        broad = within_frame(_blurred(motion, _HEAD), _HEAD_BORDER)
        motion = same_light * (symmetrical(broad) + weights[..., None] * (motion - broad))
        return cls(motion, before, after, same_light, weights, template, inverse(start))

    def retouch(self, face: Array, amount: float) -> Retouch:
        """How to add this `amount` of the difference to a grey (h, w) `face`."""
        flow = _blurred(self._flow_to(face), _STIFFNESS)
        aligned = np.log(warp(face, flow, order=1) + _BLACK)
        own, before, after = (each - _blurred(each, _LIGHT) for each in (aligned, self.before, self.after))
        # Examples in hard light have deep creases, which would look like dirt on a softly lit face.
        slope = np.sum(self.weights * own * before) / (np.sum(self.weights * before**2) + 1e-6)
        contrast = float(np.clip(slope, _LEAST_CONTRAST, 1))
        features = self.weights * self._features(own, before, after, contrast)
        # Unless the lamp has moved, uneven light comes from those creases too.
        light = _light(self.after, self.before)
        light -= self.same_light * (1 - contrast) * (light - np.median(light[self.weights > 0.5]))
        shading = np.dstack([light + features, light - _WHITENING * np.maximum(features, 0)])
        # For each pixel of the result, the point of the mean face that has moved there.
        origins = inverse(flow + amount * self.motion)
        return Retouch(*(amount * warp(each, origins, order=1) for each in (-self.motion, shading)))

    def _flow_to(self, face: Array) -> FloatArray:
        """The flow from the mean of the subtracted faces to this `face`.

        A face from a photograph was aligned by its landmarks, which is often a better start than optical flow, since
        hair and background mislead that. Both starts are tried.
        """
        still = np.zeros_like(self.motion)
        matching = face, details(np.exp(self.before), still), self.weights
        starts = still, chained(self.to_template, flow_to(face, self.template))
        return min((refined(start, *matching) for start in starts), key=lambda flow: mismatch(flow, *matching))

    def _features(self, own: Array, before: Array, after: Array, contrast: float) -> FloatArray:
        """The shading that suits a face, from the log brightnesses without the light: its `own` and the two sets'."""
        creases = _blurred(after - before, _CREASES)
        change = contrast * creases + _LINES_GAIN * (after - before - creases)
        # Most of a face does not change. What differs there is stubble and noise, so that much is ignored.
        strength = _blurred(change**2, _CREASES)
        change *= strength / (strength + _NOISE * np.median(strength[self.weights > 0.5]) + 1e-9)
        # A pixel may move towards the added faces but not past them, or a shadow that it never had would be removed.
        room = contrast * before + change - _blurred(own, _OWN_DETAIL)
        return _blurred(np.clip(change, np.minimum(room, 0), np.maximum(room, 0)), _OWN_DETAIL / 2)


def _sharp_mean(faces: Array, template: Array, weights: Array) -> tuple[FloatArray, FloatArray]:
    """The mean log brightness of the `faces` in their mean shape, and the flow from the `template` to that shape."""
    flows = list(ordered_map(partial(flow_to, template=template), list(faces)))
    for search in (WIDE, CLOSE) if len(faces) > 1 else ():
        goal = np.mean(list(map(details, faces, flows)), axis=0)
        flows = [refined(flow, face, goal, weights, search) for face, flow in zip(faces, flows, strict=True)]
    shape = np.mean(flows, axis=0)
    back = inverse(shape)
    aligned = [
        warp(np.log(face + np.float32(_BLACK)), chained(back, flow)) for face, flow in zip(faces, flows, strict=True)
    ]
    return np.mean(aligned, axis=0), shape


def _light(after: Array, before: Array) -> FloatArray:
    """The log of the broad change of light between two pictures of log brightnesses. Dark hair hardly counts."""
    return np.log(_blurred(np.exp(after), _LIGHT) / _blurred(np.exp(before), _LIGHT))


def _blurred(picture: Array, radius: float) -> FloatArray:
    from scipy.ndimage import gaussian_filter

    return gaussian_filter(picture, radius, axes=(0, 1))
