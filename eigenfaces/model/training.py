"""From faces to the contents of a model."""

from collections.abc import Iterable
from typing import Any

from eigenfaces.arrays import Size
from eigenfaces.blocks import require_memory
from eigenfaces.blocks.memory import SPILL_BYTES
from eigenfaces.errors import DataError, counted, listed, warn
from eigenfaces.images.faces import Faces
from eigenfaces.images.loading import FaceSource, load_faces, preparation_of, warn_skipped
from eigenfaces.model.contents import Contents
from eigenfaces.model.header import Header
from eigenfaces.pca.tuning.costs import memory_needed
from eigenfaces.recognition.background import Background
from eigenfaces.recognition.features import FEATURE_BYTES
from eigenfaces.recognition.features.pixels import Pixels
from eigenfaces.recognition.gallery import number_people
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Recogniser
from eigenfaces.recognition.subspaces.principal import Principal
from eigenfaces.reconstruction.pixels import KEPT_EIGENFACES, PixelSpace

_BYTES_A_PATH = 1000  # with its entry, label and fingerprint


def train_contents(
    faces: Faces,
    recipe: Recipe,
    background: Background | None = None,
    pixels: PixelSpace | None = None,
    *,
    ceiling: bool = False,
) -> Contents:
    """Train on `faces` by `recipe`, or only enrol them in a `background`, which has its own `pixels`.

    With `ceiling`, fewer components than the recipe asks for will do.
    """
    _check(faces, is_enrolment=background is not None)
    names = faces.people
    recogniser = Recogniser.train(faces.images, number_people(faces.labels, names), recipe, ceiling, background)
    space, gallery, strangers = recogniser.space, recogniser.gallery, recogniser.strangers
    # Where faces are recognised by eigenfaces, all of those should be there to draw with as well.
    by_eigenfaces = recipe.steps.features == Pixels() and isinstance(recipe.steps.subspace, Principal)
    pixels = pixels or PixelSpace.fit(faces.images, max(KEPT_EIGENFACES, space.n_components_ if by_eigenfaces else 0))
    counts = len(faces), space.n_components_, len(pixels.eigenvalues)
    others = background.people if background else None
    header = Header(preparation_of(faces), recipe, names, *counts, strangers.usual_threshold, background=others)
    return Contents(header, faces.paths, faces.images, pixels, space, gallery, strangers)


def load_for(recipes: Iterable[Recipe], source: FaceSource, **options: Any) -> Faces:
    """`load_faces(source, **options)`, unless training on the faces by one of the `recipes` cannot fit in memory."""

    def check(count: int, size: Size) -> None:
        for recipe in recipes:
            require_room(recipe, count, size)

    faces = load_faces(source, before_decoding=check, **options)
    if faces is not source:
        warn_skipped(faces)
    return faces


def require_room(recipe: Recipe, count: int, size: Size) -> None:
    """Refuse to train by `recipe` on `count` faces of this `size`, if that cannot fit in memory."""
    pixels, n = size[0] * size[1], recipe.features.width(size)
    recognising = min(4 * count * n, FEATURE_BYTES) + recipe.steps.subspace.memory_needed(count, n, recipe.components)
    require_memory(
        min(count * pixels, SPILL_BYTES)
        + _BYTES_A_PATH * count
        + max(recognising, memory_needed(count, pixels, KEPT_EIGENFACES)),
        f"Training on {counted(count, 'picture')} of {size[0]}×{size[1]}",
        "Lower --size or -k, or train on fewer pictures.",
    )


def _check(faces: Faces, is_enrolment: bool) -> None:
    fingerprints = faces.fingerprints()
    if is_enrolment and not len(faces):
        raise DataError("A model needs at least 1 picture.")
    if not is_enrolment and len(faces) < 2:
        raise DataError(
            f"A face space needs at least 2 pictures, not {len(faces)} ({listed(faces.paths) or 'none'}). Add more."
        )
    if not is_enrolment and len(set(fingerprints)) == 1:
        raise DataError(f"All {len(faces):,} pictures are identical ({listed(faces.paths, 2)}). Add some that differ.")
    first: dict[bytes, int] = {}
    clashes = []
    for index, (fingerprint, label) in enumerate(zip(fingerprints, faces.labels, strict=True)):
        if label is not None and faces.labels[earlier := first.setdefault(fingerprint, index)] != label:
            clashes.append(f"{faces.paths[earlier]} ({faces.labels[earlier]}) and {faces.paths[index]} ({label})")
    if clashes:
        warn(f"The same picture is under two names: {listed(clashes, 3)}.")
