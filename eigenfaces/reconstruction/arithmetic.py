"""Face arithmetic: a face, plus the mean of one set of faces, minus the mean of another.

Done on raw pixels, this draws a second mouth beside the first. So the difference between the sets is split into a
*motion* of the features and a *shading*, which is the ratio of the brightnesses after that motion. Both are then moved
onto the features of the face that is edited. What the examples do not agree on is left out.

`Difference.between` measures the difference once, and `Difference.retouch` adapts it to one face. A motion is stored as
a flow, which holds a shift for each pixel (see `flow.py`). Brightness is handled as logarithms, so that a ratio becomes
a difference.

D. Rowland and D. Perrett, "Manipulating facial appearance through shape and color", IEEE CG&A 15, 1995.
Z. Liu, Y. Shan and Z. Zhang, "Expressive expression mapping with ratio images", SIGGRAPH 2001.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from eigenfaces.arrays import Array, FloatArray, IntArray, Size, brightness
from eigenfaces.blocks import ordered_map
from eigenfaces.reconstruction.flow import (
    blurred,
    chained,
    edges,
    flow_to,
    inverse,
    mean_edges,
    resized_to,
    warp,
    within_frame,
)
from eigenfaces.reconstruction.heads import head_flows, head_motion
from eigenfaces.reconstruction.matching import CLOSE, WIDE, details, flow_between, mismatch, refined

# The values were chosen on Yale A, and by eye on faces from `gt` and `unposed`. Lengths are in pixels.
_WORKING_AREA = 160 * 192  # Whatever the model's size, this is enough for teeth and the rims of glasses.
_BLACK = 20  # grey levels that are added before taking a ratio, since the ratio of two dark pixels is mostly noise
_LIGHT = 8  # the blur that removes the features of a face and leaves only its lighting
_CREASES = 2  # the blur that removes thin lines and leaves creases
_OWN_DETAIL = 1  # the blur that removes pores
_STIFFNESS = (
    10  # the blur of the flow that fits the difference to a face. With less, the rims of glasses come out wavy.
)
_BROAD = 16  # the blur that removes the motion of lips and eyelids, and leaves that of the head
_PIXEL_ERRORS, _HEAD_ERRORS = 1.2, 2  # A change that is within this many standard errors of zero is taken for chance.
_HEAD_BORDER = 0.05  # The motion of the whole head is small, so it fades out over only this share of each side.
_NOISE = 3  # Weak changes are suppressed as noise. One that is this many times as strong as the median is halved.
# Teeth and the rims of glasses never align exactly, so averaging makes them fainter. This factor makes up for that.
_LINES_GAIN = 1.8
_LEAST_CONTRAST = 0.3  # Creases are weakened in a face that is lit more softly than the examples, down to this factor.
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
    """How one set of grey (h, w) faces differs from another. All arrays are aligned with the mean subtracted face."""

    head: FloatArray  # (h, w, 2): the motion of the whole head within the crop
    expression: FloatArray  # (h, w, 2): the further motion of the features
    light: FloatArray  # (h, w): the log of the broad change of light
    before: FloatArray  # (h, w): the mean log brightness of the subtracted faces
    after: FloatArray  # (h, w): the same for the added faces, with the motion undone
    same_light: float  # 1 if both sets are lit alike, and 0 if the lamp has moved
    weights: FloatArray  # (h, w): 1 on the face and 0 on the background
    template: FloatArray  # the `edges` from which optical flow starts
    to_template: FloatArray  # (h, w, 2): the flow from the mean subtracted face to the template

    @classmethod
    def between(cls, added: Array, subtracted: Array, weights: Array, template: Array | None = None) -> Self:
        """The mean of the (m, h, w) faces `added`, minus the mean of those `subtracted`.

        The `template` is that of a shape model. Without one, it is made from the faces themselves.
        """
        if template is None:
            template = mean_edges(np.concatenate([added, subtracted]))
        template = resized_to(template, edges(added[0]).shape)  # At the model's size, rounding may give a pixel less.
        first, second = (_AlignedSet.of(faces, template, weights) for faces in (added, subtracted))
        after, before = first.logs.mean(axis=0), second.logs.mean(axis=0)
        to_template = inverse(second.flows.mean(axis=0))
        # Optical flow mistakes a moving shadow for a moving feature, and would twist the face. So the more the light
        # differs between the sets, the less of the motion is used.
        unevenness = math.sqrt(np.cov(_light(after, before).ravel(), aweights=weights.ravel()))
        same_light = float(np.interp(unevenness, [_SAME_LIGHT, _OTHER_LIGHT], [1, 0]))
        motion = same_light * flow_between(np.exp(before), np.exp(after), weights)
        after = warp(after, motion)

        # People also move and turn by chance between two pictures. So each change is measured again in every pair of
        # an added and a subtracted face, and only what the pairs agree on is kept.
        pairs = list(zip(*_pairs(first.details, second.details), strict=True))
        heads = np.array([head_motion(subtracted[j], added[i]) for i, j in pairs])
        amounts = _agreed(heads.mean(axis=0), heads, _HEAD_ERRORS)
        head = same_light * within_frame(head_flows(weights.shape) @ amounts, _HEAD_BORDER)

        # The expression is the motion that is left without that of the head, and without broad motion by chance.
        motions = np.array([blurred(first.flows[i] - second.flows[j], _BROAD) for i, j in pairs])
        broad = blurred(motion, _BROAD)
        by_chance = broad - _agreed(broad, motions, _PIXEL_ERRORS, _LIGHT)
        expression = weights[..., None] * (motion - by_chance - head)

        lights = np.array([_light(warp(first.logs[i], motion, order=1), second.logs[j]) for i, j in pairs])
        light = _agreed(_light(after, before), lights, same_light * _PIXEL_ERRORS, _CREASES)
        return cls(head, expression, light, before, after, same_light, weights, template, to_template)

    def with_still_head(self) -> Self:
        """This difference without the motion of the whole head, which has to stay on its neck in a photograph."""
        return replace(self, head=np.zeros_like(self.head))

    def retouch(self, face: Array, amount: float) -> Retouch:
        """How to add this `amount` of the difference to a grey (h, w) `face`."""
        flow = blurred(self._flow_to(face), _STIFFNESS)
        aligned = np.log(warp(face, flow, order=1) + _BLACK)
        own, before, after = (each - blurred(each, _LIGHT) for each in (aligned, self.before, self.after))
        # Examples in hard light have deep creases, which would look like dirt on a softly lit face. So the face's
        # contrast is compared with theirs, by the slope of a linear regression.
        slope = np.sum(self.weights * own * before) / (np.sum(self.weights * before**2) + 1e-6)
        contrast = float(np.clip(slope, _LEAST_CONTRAST, 1))
        features = self.weights * self._features(own, before, after, contrast)
        # Unless the lamp has moved, uneven light comes from those creases too.
        uneven = self.light - np.median(self.light[self.weights > 0.5])
        light = self.light - self.same_light * (1 - contrast) * uneven
        shading = np.dstack([light + features, light - _WHITENING * np.maximum(features, 0)])
        # For each pixel of the result, the point of the mean face that has moved there.
        motion = self.head + self.expression
        origins = inverse(flow + amount * motion)
        return Retouch(*(amount * warp(each, origins, order=1) for each in (-motion, shading)))

    def _flow_to(self, face: Array) -> FloatArray:
        """The flow from the mean of the subtracted faces to this `face`.

        A face from a photograph was aligned by its landmarks, which is often a better start than optical flow, since
        hair and background mislead that. Both starts are tried.
        """
        still = np.zeros_like(self.head)
        matching = face, details(np.exp(self.before), still), self.weights
        starts = still, chained(self.to_template, flow_to(face, self.template))
        return min((refined(start, *matching) for start in starts), key=lambda flow: mismatch(flow, *matching))

    def _features(self, own: Array, before: Array, after: Array, contrast: float) -> FloatArray:
        """The shading of the features, such as creases and teeth, adapted to one face.

        The arguments are log brightnesses with the lighting removed: the face's `own`, and those of the two sets.
        """
        creases = blurred(after - before, _CREASES)
        change = contrast * creases + _LINES_GAIN * (after - before - creases)
        # Most of a face does not change. What differs there is stubble and noise, so weak changes are suppressed.
        strength = blurred(change**2, 2 * _CREASES)
        change *= strength / (strength + _NOISE * np.median(strength[self.weights > 0.5]) + 1e-9)
        # A pixel's brightness may change towards that of the added faces, but not beyond it. Otherwise, removing a
        # shadow that this face never had would leave a bright mark.
        room = contrast * before + change - blurred(own, _OWN_DETAIL)
        return blurred(np.clip(change, np.minimum(room, 0), np.maximum(room, 0)), _OWN_DETAIL / 2)


class _AlignedSet(NamedTuple):
    """A set of m faces whose features have been brought to the same places, so that their mean is sharp."""

    flows: FloatArray  # (m, h, w, 2): from the template to each face
    logs: FloatArray  # (m, h, w): the log brightness of each face, in the mean shape of the set
    details: FloatArray  # the `details` of each face, in the shape of the template

    @classmethod
    def of(cls, faces: Array, template: Array, weights: Array) -> Self:
        flows = list(ordered_map(partial(flow_to, template=template), list(faces)))
        for search in (WIDE, CLOSE) if len(faces) > 1 else ():
            goal = np.mean(list(map(details, faces, flows)), axis=0)
            flows = [refined(flow, face, goal, weights, search) for face, flow in zip(faces, flows, strict=True)]
        back = inverse(np.mean(flows, axis=0))
        logs = map(warp, np.log(faces + np.float32(_BLACK)), (chained(back, flow) for flow in flows))
        return cls(np.array(flows), np.array(list(logs)), np.array(list(map(details, faces, flows))))


def _pairs(added: Array, subtracted: Array) -> tuple[IntArray, IntArray]:
    """The indices that pair off the `details` of added and subtracted faces, by similarity and so usually by person."""
    from scipy.optimize import linear_sum_assignment

    similarities = np.tensordot(added, subtracted, ((1, 2), (1, 2)))
    return linear_sum_assignment(similarities, maximize=True)


def _agreed(change: Array, examples: Array, errors: float, blur: float | None = None) -> FloatArray:
    """The part of a mean `change` on which its `examples` agree. This is James and Stein's shrinkage.

    A change within this many standard `errors` of zero is dropped, and one far beyond that is kept whole. The pixels
    of a picture are judged together with their neighbours, over the radius `blur`.
    """
    signal, noise = change**2, examples.var(axis=0) / max(len(examples) - 1, 1)
    if blur:
        signal, noise = blurred(signal, blur), blurred(noise, blur)
    return change * np.maximum(1 - errors**2 * noise / (signal + 1e-12), 0)


def _light(after: Array, before: Array) -> FloatArray:
    """The log of the broad change of light between two pictures of log brightnesses. Dark hair hardly counts."""
    return np.log(blurred(np.exp(after), _LIGHT) / blurred(np.exp(before), _LIGHT))
