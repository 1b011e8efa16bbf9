"""Drawing a synthetic face: a height map and a map of grey levels, seen from one angle under one lamp."""

from dataclasses import dataclass

import numpy as np

from eigenfaces.arrays import FloatArray, Grey, Size


class Person:
    """The random features of one person. In their units, y runs from about −1 at the crown to 1 at the chin."""

    def __init__(self, random: np.random.Generator) -> None:
        between = random.uniform
        long_hair = random.random() < 0.4
        self.width = between(0.62, 0.76)
        self.chin = between(0.9, 1.04)
        self.jaw = between(1.8, 2.7)
        self.skin = between(0.48, 0.86)
        self.hair = between(0.07, 0.5) if random.random() < 0.4 else between(0.07, 0.2)
        self.hairline = between(-0.72, -0.45)
        self.parting = between(-0.35, 0.35)
        self.curl = between(-3.5, 3.5)
        self.hair_volume = between(0.04, 0.16)
        self.hair_length = between(0.5, 1.3) if long_hair else between(-0.15, 0.05)
        self.eye_gap = between(0.26, 0.33)
        self.eye_level = between(-0.1, -0.01)
        self.eye_width = between(0.115, 0.15)
        self.eye_height = between(0.042, 0.068)
        self.eye_slant = between(-0.16, 0.1)
        self.iris = between(0.08, 0.35)
        self.brow_lift = between(0.13, 0.21)
        self.brow_weight = between(0.016, 0.042)
        self.brow_slant = between(-0.22, 0.15)
        self.nose_length = between(0.3, 0.41)
        self.nose_width = between(0.085, 0.14)
        self.mouth_level = between(0.52, 0.62)
        self.mouth_width = between(0.18, 0.28)
        self.lips = between(0.035, 0.07)
        self.beard = between(0.4, 0.9) if not long_hair and random.random() < 0.35 else 0
        self.glasses = between(2.2, 4.5) if random.random() < 0.22 else 0
        self.shirt = between(0.15, 0.7)
        # Each row is the x, y, radius and height of a bump, such as a cheek or a fold.
        self.relief = between([0.1, -0.5, 0.05, -0.2], [0.6, 0.85, 0.16, 0.2], (10, 4))
        # Each row is the wave vector and the phase of a faint pattern on the skin.
        self.grain = random.normal(0, [24, 24, 9], (10, 3))


class Moment:
    """The random pose, expression and lighting of one picture."""

    def __init__(self, random: np.random.Generator) -> None:
        about = random.normal
        self.shift = complex(about(0, 0.022), about(0, 0.022))
        self.zoom = about(1, 0.022)
        self.tilt = about(0, 0.045)
        self.turn = about(0, 0.09)
        self.nod = about(0, 0.04)
        self.lamp = (about(0, 0.38), about(-0.35, 0.15))
        self.exposure = about(1, 0.04)
        self.backdrop = about(0.42, 0.015)
        self.smile = random.uniform(-0.25, 1)
        self.eyes_open = random.uniform(0.7, 1.1)
        self.brows_raised = about(0, 0.012)


def draw(person: Person, moment: Moment, size: Size, random: np.random.Generator) -> Grey:
    """Draw an (h, w) picture of the `person`. The generator `random` adds camera noise."""
    width, height = size
    pixel = 2.3 / height / moment.zoom
    points = (np.arange(width) - (width - 1) / 2 + 1j * (np.arange(height)[:, None] - (height - 1) / 2)) * pixel
    points = ((points - moment.shift) * np.exp(-1j * moment.tilt)).astype(np.complex64)
    x, y = points.real, points.imag - 0.03
    canvas = _Canvas(np.full(x.shape, moment.backdrop, np.float32) - 0.04 * y, pixel)

    from_centre = _outline(person, x, y)
    dome = np.sqrt(np.maximum(1.08 - from_centre**2, 0.02))
    # What is nearer the camera moves further when the head turns.
    u, v = x - moment.turn * dome, y - moment.nod * dome
    lamp = np.array([*moment.lamp, 1]) / np.linalg.norm([*moment.lamp, 1])
    light = _shading(_relief(person, moment, u, v) + 0.55 * dome, pixel, lamp)
    strands = np.sin(38 * np.arctan2(u - person.parting, v + 1.4) + person.curl * np.sin(11 * v + 6 * u))
    hair = person.hair * (0.7 + 0.5 * light) * (1 + 0.16 * strands)

    _paint_behind(canvas, person, x, y, hair, float(lamp[0]))
    marks = sum(np.sin(across * u + down * v + phase) for across, down, phase in person.grain.tolist())
    face = _Canvas(np.asarray(person.skin * (1 + 0.016 * marks)), pixel)
    _paint_beard(face, person, np.abs(u), v)
    _paint_eye(face, person, moment, np.abs(u), v)
    _paint_nose_and_mouth(face, person, moment, np.abs(u), v)
    canvas.paint((from_centre - 1) * person.width, face.tones * light)
    fringe = person.hairline + 0.2 * np.abs(u - person.parting) + 0.62 * np.abs(u / person.width) ** 5
    canvas.paint(np.maximum(v - fringe, (from_centre - 1.03) * person.width), hair, soft=2)
    if person.glasses:
        _paint_glasses(canvas, person, np.abs(u), v, from_centre)
    tones = 255 * moment.exposure * canvas.tones + random.normal(0, 2, x.shape)
    return np.rint(tones).clip(0, 255).astype(np.uint8)


@dataclass
class _Canvas:
    tones: FloatArray
    pixel: float

    def paint(self, outside: FloatArray, tone: FloatArray | float, opacity: float = 1, soft: float = 1) -> None:
        """Paint where `outside`, the distance from a shape, is negative; the edge is `soft` pixels wide."""
        cover = opacity * np.clip(0.5 - outside / (1.3 * soft * self.pixel), 0, 1)
        self.tones += cover * (tone - self.tones)


def _oval(x: FloatArray, y: FloatArray, across: float, down: float) -> FloatArray:
    return (np.hypot(x / across, y / down) - 1) * min(across, down)


def _bump(x: FloatArray, y: FloatArray, across: float, down: float) -> FloatArray:
    return np.exp(-np.minimum((x / across) ** 2 + (y / down) ** 2, 30))


def _outline(person: Person, x: FloatArray, y: FloatArray) -> FloatArray:
    """The distance from the centre of the face, scaled so that it is 1 on the outline."""
    power = np.where(y > 0, person.jaw, 2.3).astype(np.float32)
    across = np.abs(x) / person.width * (1 + 0.12 * np.maximum(y, 0) ** 2)
    return (across**power + np.abs(y / np.where(y > 0, person.chin, 0.95)) ** power) ** (1 / power)


def _relief(person: Person, moment: Moment, u: FloatArray, v: FloatArray) -> FloatArray:
    side, tip = np.abs(u), person.eye_level + person.nose_length
    height = 0.1 * _bump(u, v - tip + 0.13, 0.075, 0.24) + 0.075 * _bump(u, v - tip + 0.02, person.nose_width, 0.07)
    height -= 0.06 * _bump(side - person.eye_gap, v - person.eye_level, 0.18, 0.12)
    height += (0.025 + 0.025 * moment.smile) * _bump(side - 0.36, v - 0.3, 0.17, 0.15)
    height += 0.03 * _bump(u, v - person.mouth_level, 0.22, 0.09) + 0.04 * _bump(u, v - person.chin + 0.17, 0.2, 0.1)
    for across, down, radius, rise in person.relief.tolist():
        height += rise * radius * _bump(side - across, v - down, radius, 1.3 * radius)
    return height


def _shading(height: FloatArray, pixel: float, lamp: FloatArray) -> FloatArray:
    down, across = np.gradient(height, pixel)
    facing = (lamp[2] - lamp[0] * across - lamp[1] * down) / np.sqrt(1 + across**2 + down**2)
    return (0.36 + 0.72 * np.maximum(facing, 0)).astype(np.float32)


def _paint_behind(canvas: _Canvas, person: Person, x: FloatArray, y: FloatArray, hair: FloatArray, lamp: float) -> None:
    back_hair = _oval(x, np.minimum(y + 0.12, 0), person.width + person.hair_volume, 0.85 + person.hair_volume)
    canvas.paint(np.maximum(back_hair, y - person.hair_length), hair, soft=2)
    canvas.paint(_oval(x, y - 1.65, 1.35, 0.65), person.shirt * (0.9 + 0.2 * lamp * x))
    neck = np.maximum(_oval(x, np.maximum(y - 1, 0), 0.58 * person.width, 0.3), 0.4 - y)
    canvas.paint(neck, person.skin * (0.2 + 0.42 * y + 0.5 * lamp * x))
    if person.hair_length < 0.4:
        ear = _oval(np.abs(x) - person.width - 0.01, y - 0.1, 0.085, 0.18)
        canvas.paint(ear, person.skin * (0.66 + 0.4 * lamp * x + 2 * np.maximum(ear, -0.1)))


def _paint_beard(face: _Canvas, person: Person, side: FloatArray, v: FloatArray) -> None:
    if person.beard:
        top = person.eye_level + person.nose_length + 0.08 + 0.3 * side - 0.9 * np.maximum(side - 0.36, 0)
        face.paint(top - v, person.hair, person.beard, soft=0.08 / face.pixel)


def _paint_eye(face: _Canvas, person: Person, moment: Moment, side: FloatArray, v: FloatArray) -> None:
    x = side - person.eye_gap
    y = v - person.eye_level - person.eye_slant * x
    face.tones *= 1 - 0.2 * _bump(x, y, 0.2, 0.12)
    opening = person.eye_height * moment.eyes_open * (1 - (x / person.eye_width) ** 2)
    eye = np.abs(y) - opening
    face.paint(np.abs(y + 0.014) - opening - 0.008, 0.1, 0.85)
    face.paint(eye, 0.3 + 0.65 * person.skin)
    face.paint(np.maximum(eye, np.hypot(x, y + 0.005) - 0.058), person.iris)
    face.paint(np.maximum(eye, np.hypot(x, y + 0.005) - 0.024), 0.03)
    arch = person.eye_level - person.brow_lift - moment.brows_raised + person.brow_slant * x + 1.3 * x**2
    brow = np.abs(v - arch) - person.brow_weight * (1 - ((x - 0.01) / 0.19) ** 4)
    face.paint(brow, 0.7 * person.hair, 0.85, soft=1.3)


def _paint_nose_and_mouth(face: _Canvas, person: Person, moment: Moment, side: FloatArray, v: FloatArray) -> None:
    below_nose = v - person.eye_level - person.nose_length - 0.035
    face.tones *= 1 - 0.25 * _bump(side, below_nose - 0.015, 1.2 * person.nose_width, 0.04)
    face.paint(_oval(side - 0.62 * person.nose_width, below_nose, 0.036, 0.02), 0.12, 0.75)
    along = side / (person.mouth_width * (1 + 0.14 * moment.smile))
    y = v - person.mouth_level + 0.06 * moment.smile * (np.minimum(along, 1.5) ** 2 - 0.3)
    parted = 0.07 * max(0, moment.smile - 0.5) * (1 - along**2)
    face.paint(np.abs(y - 0.008) - parted - person.lips * (1 - along**2), 0.68 * person.skin, 0.9)
    face.paint(np.abs(y) - parted - 0.012 * (1 - along**6), 0.14, 0.85)
    if moment.smile > 0.65:
        face.paint(np.abs(y + 0.002) - parted + 0.004, 0.9)


def _paint_glasses(canvas: _Canvas, person: Person, side: FloatArray, v: FloatArray, from_centre: FloatArray) -> None:
    x, y, power = side - person.eye_gap - 0.01, v - person.eye_level - 0.015, person.glasses
    lens = 0.16 * ((np.abs(x / 0.225) ** power + np.abs(y / 0.16) ** power) ** (1 / power) - 1)
    bar = np.maximum(np.abs(y + 0.05) - 0.011, np.maximum(-lens, from_centre - 1.02))
    canvas.paint(np.minimum(np.abs(lens) - 0.011, bar), 0.08, 0.85)
