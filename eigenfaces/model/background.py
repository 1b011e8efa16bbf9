"""A background: a set of other people from whom the face space is learnt. The known people are only enrolled in it."""

import os
from dataclasses import replace
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.detection.finding import choose_detector, place_in_crops
from eigenfaces.errors import DataError, OptionError, counted, listed, warn
from eigenfaces.images.faces import Faces, preparation_of
from eigenfaces.images.matching import same_faces
from eigenfaces.images.reading import FaceSource
from eigenfaces.model.contents import Contents
from eigenfaces.model.file import open_model
from eigenfaces.recognition import AUTO, DEFAULT_METHOD
from eigenfaces.recognition.recipe import SHAPING, Recipe
from eigenfaces.recognition.recogniser import number_people
from eigenfaces.recognition.training import Space, learn
from eigenfaces.storage.files import is_model

# Two sets are framed differently if the size or the place of their mean faces differs by these shares of the face's
# size. A single person's face can differ by nearly twice as much, as measured on the training halves.
_OTHER_SIZE = 0.15
_OTHER_PLACE = 0.1


@runtime_checkable
class HasContents(Protocol):
    """A `FaceModel`, which this module cannot import."""

    _contents: Contents


BackgroundSource: TypeAlias = FaceSource | HasContents | Contents
Background: TypeAlias = Contents | Faces
"""A model, which brings its own method and framing; or faces that have yet to be learnt from."""


def opened(background: BackgroundSource | None) -> Contents | FaceSource | None:
    """The contents of a `background` that is a model or a model's file. Anything else is returned unchanged."""
    if isinstance(background, str | os.PathLike):
        if not is_model(background):
            return background
        with open_model(background) as file:
            return file.read_all()
    return background._contents if isinstance(background, HasContents) else background


def recipe_for(background: object, method: str | None, **options: Any) -> Recipe:
    """The recipe with this `method` and these `options`. A `background` model supplies those of its face space."""
    method = None if method == AUTO else method  # Until the pictures have been seen, this is the default method.
    if not isinstance(background, Contents):
        return Recipe(method or DEFAULT_METHOD, **options)
    own = background.header.recipe
    asked = Recipe(method or own.method, **options)
    shaping = {name: getattr(own, name) for name in ("method", *SHAPING)}
    for name, value in shaping.items():
        if getattr(asked, name) not in (value, getattr(Recipe(own.method), name)):
            raise not_the_models(name.replace("_", "-"), getattr(asked, name), value)
    return replace(asked, components=asked.components or own.components, **shaping)


def space_of(background: Background, recipe: Recipe) -> Space:
    """The face space of a `background`: the one in a model, or the one that `recipe` learns from faces."""
    if isinstance(background, Contents):
        header = background.header
        return Space(background.projection, len(header.people) if header.background is None else header.background)
    features = recipe.features.of(background)
    return learn(recipe, features, number_people(background.labels, background.people), background.size)._replace(
        fit=None
    )


def fingerprints_of(background: Background | None) -> list[bytes]:
    """The fingerprints of the faces that the face space of a `background` was learnt from."""
    if isinstance(background, Contents):
        is_own = background.header.background is None
        return background.faces.fingerprints() if is_own else background.background_fingerprints
    return background.fingerprints() if background else []


def require_others(background: Background, faces: Faces, role: str) -> None:
    """Raise if the `background` was learnt from any of these `faces`. `role` says in the error what they are.

    The face space would fit them better than any new picture, and would still hold traces of them after `remove`.
    """
    if isinstance(background, Contents) and background.header.background is not None:
        learnt = set(background.background_fingerprints)
        shared = np.array([each in learnt for each in faces.fingerprints()], bool)
    else:
        shared = same_faces(faces, background.faces if isinstance(background, Contents) else background) >= 0
    if paths := [faces.paths[index] for index in np.flatnonzero(shared)]:
        raise DataError(
            f"The background was learnt from {counted(len(paths), 'picture')} of {role}: {listed(paths, 3)}. "
            "A background must show other people, so train a new one without these pictures."
        )


def require_one_framing(faces: Faces, mean_face: Array, people: int, detector: str) -> None:
    """Raise if the `faces` were cropped by somebody else, and are framed differently from a `mean_face`.

    `people` is the smaller number of people on either side. With few people, a larger difference is allowed.
    """
    if faces.aligned > len(faces) / 2:
        return
    finder, slack = choose_detector(detector, download=False), 1 + 1 / np.sqrt(max(people, 1))
    # Averaged with its mirror image, even a turned or half-lit face is one that the detector can find.
    means = map(preparation_of(faces).unstretched, (faces.images.mean(axis=0), mean_face))
    one, other = (place_in_crops(finder, mean / 2 + mean[:, ::-1] / 2) for mean in means)
    sizes, places = abs(np.log(one.side / other.side)), abs(one.centre - other.centre) / other.side
    if max(sizes / _OTHER_SIZE, places / _OTHER_PLACE) > slack:
        raise DataError(
            "The faces in the background are framed differently from yours, so they cannot be compared. "
            "Use uncropped photographs as the background, or `--detect always` to find the faces in the crops."
        )


def without_those_in(gallery: Faces, background: Faces) -> Faces:
    """The `background` without anybody who also has a picture in the `gallery`."""
    known = {*gallery.fingerprints(), *background[(at := same_faces(gallery, background))[at >= 0]].fingerprints()}
    shared = np.array([fingerprint in known for fingerprint in background.fingerprints()])
    if not shared.any():
        return background
    people = background[shared].people
    shared |= np.isin(np.array(background.labels, object), people)
    if shared.all():
        raise DataError("Everybody in the background is in the source too. Give other people as the background.")
    whose = f": {listed(people, 3)}" if people else ""
    warn(
        f"Left {counted(int(shared.sum()), 'picture')} out of the background, "
        f"because the same people are in the source{whose}."
    )
    return background[~shared]


def not_the_models(option: str, asked: object, own: object) -> OptionError:
    """The error for an `option` whose value was `asked` for, when the background model has its `own`."""
    return OptionError(
        f"The background model was trained with --{option} {own}, not {asked}. "
        "Leave that option out, or give the background's pictures instead."
    )
