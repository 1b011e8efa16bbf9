"""Everything that a model consists of, and how it is fitted to faces."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from eigenfaces.arrays import Array, Grey, Size
from eigenfaces.blocks import require_memory
from eigenfaces.blocks.memory import SPILL_BYTES
from eigenfaces.errors import DataError, counted, listed, warn
from eigenfaces.images.faces import Faces
from eigenfaces.images.loading import FaceSource, load_faces, warn_skipped
from eigenfaces.images.preparation import Preparation
from eigenfaces.pca.solvers import memory_needed
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.space import FEATURE_BYTES, number_people
from eigenfaces.recognition.training import Training
from eigenfaces.reconstruction.pixels import KEPT_EIGENFACES, PixelSpace


@dataclass(frozen=True)
class Header:
    """What every command needs, and all that `info` does."""

    preparation: Preparation
    recipe: Recipe
    people: list[str]
    images: int
    components: int
    eigenfaces: int
    threshold: float | None
    enrolled: bool  # If so, the file may hold the only copy of a face.
    removed: bool = False  # If so, training on the same pictures would bring somebody back.


class Parts(Protocol):
    """A model's parts: `Contents` in memory, or a `ModelFile` that reads each when it is first used."""

    @property
    def header(self) -> Header: ...
    @property
    def paths(self) -> list[str]: ...
    @property
    def crops(self) -> Grey: ...
    @property
    def mean_face(self) -> Array: ...
    @property
    def pixels(self) -> PixelSpace: ...
    @property
    def recogniser(self) -> Recogniser: ...


@dataclass(frozen=True)
class Contents:
    header: Header
    paths: list[str]
    crops: Grey
    pixels: PixelSpace
    recogniser: Recogniser

    @property
    def mean_face(self) -> Array:
        return self.pixels.mean_face


def fit_contents(
    faces: Faces,
    preparation: Preparation,
    recipe: Recipe,
    *,
    ceiling: bool = False,
    enrolled: bool = False,
    removed: bool = False,
) -> Contents:
    """Train on `faces`. With `ceiling`, fewer components than the recipe's will do."""
    fingerprints = faces.fingerprints()
    if len(faces) < 2:
        raise DataError(
            f"A face space needs at least 2 pictures, not {len(faces)} ({listed(faces.paths) or 'none'}). Add more."
        )
    if len(set(fingerprints)) == 1:
        raise DataError(f"All {len(faces):,} pictures are identical ({listed(faces.paths, 2)}). Add some that differ.")
    _report_double_names(faces, fingerprints)
    people = faces.people
    recogniser = Training(faces.images, number_people(faces.labels, people), recipe).recogniser(
        recipe.components, recipe.metric, ceiling=ceiling
    )
    components = len(recogniser.projection)
    pixels = PixelSpace.fit(faces.images, max(KEPT_EIGENFACES, components if recipe.method == "eigen" else 0))
    header = Header(
        preparation,
        recipe,
        people,
        len(faces),
        components,
        len(pixels.eigenvalues),
        recogniser.threshold,
        enrolled,
        removed,
    )
    return Contents(header, faces.paths, faces.images, pixels, recogniser)


def load_for(recipes: Iterable[Recipe], source: FaceSource, **options: Any) -> Faces:
    """`load_faces`, unless training on the faces by one of the `recipes` cannot fit in memory."""

    def check(count: int, size: Size) -> None:
        for recipe in recipes:
            require_room(recipe, count, size)

    faces = load_faces(source, before_decoding=check, **options)
    if faces is not source:
        warn_skipped(faces)
    return faces


def require_room(recipe: Recipe, count: int, size: Size) -> None:
    """Refuse, before any picture is decoded, a training that cannot fit in memory."""
    pixels = size[0] * size[1]
    width = recipe.features(np.zeros((0, size[1], size[0]), np.uint8)).shape[1]
    asked = (
        min(count, width) if recipe.components == 1.0 and isinstance(recipe.components, float) else recipe.components
    )
    kept = asked if recipe.steps.ridge is None and isinstance(asked, int) else recipe.steps.kept
    kept = min(kept, count, width)
    codes = 4.0 * count * kept * recipe.steps.parts
    fitting = max(
        min(4 * count * width, FEATURE_BYTES) + memory_needed(count, width // recipe.steps.parts, kept),
        memory_needed(count, pixels, max(KEPT_EIGENFACES, kept)),
        3 * codes,
    )
    require_memory(
        min(count * pixels, SPILL_BYTES) + 1000 * count + codes + fitting,
        f"Training on {counted(count, 'picture')} of {size[0]}×{size[1]}",
        "Lower --size or -k, or train on fewer pictures.",
    )


def _report_double_names(faces: Faces, fingerprints: list[bytes]) -> None:
    first: dict[bytes, int] = {}
    clashes = []
    for index, (fingerprint, label) in enumerate(zip(fingerprints, faces.labels, strict=True)):
        if label is not None and faces.labels[earlier := first.setdefault(fingerprint, index)] != label:
            clashes.append(f"{faces.paths[earlier]} ({faces.labels[earlier]}) and {faces.paths[index]} ({label})")
    if clashes:
        warn(f"The same picture is under two names: {listed(clashes, 3)}.")
