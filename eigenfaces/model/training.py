"""From a source to faces that can be trained on, and from those to the contents of a model."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from eigenfaces.arrays import Size
from eigenfaces.blocks import require_memory
from eigenfaces.blocks.memory import SPILL_BYTES
from eigenfaces.errors import DataError, OptionError, counted, listed, warn
from eigenfaces.images.faces import Faces
from eigenfaces.images.loading import preparation_of, read_like, read_source, warn_skipped
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.model.background import (
    Background,
    fingerprints_of,
    not_the_models,
    require_one_framing,
    require_others,
    space_of,
    without_those_in,
)
from eigenfaces.model.contents import Contents, SourceFile
from eigenfaces.model.header import Header
from eigenfaces.pca.tuning.costs import memory_needed
from eigenfaces.recognition.describing import Descriptions, describe, describe_in
from eigenfaces.recognition.features import FEATURE_BYTES
from eigenfaces.recognition.gallery import number_people
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.training import Space, enrol, learn
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pixels import KEPT_EIGENFACES, PixelSpace

_BYTES_A_PATH = 1000  # with its entry, label and fingerprint


def read_training(
    source: FaceSource, reading: Reading, recipes: Iterable[Recipe], background: Contents | FaceSource | None = None
) -> tuple[Faces, Background | None]:
    """The faces in `source`, by this `reading`, to train on by the `recipes`; and the `background` to go with them.

    The faces are cut to fit a background model. A background of pictures is cut to fit the faces.
    """

    def check(count: int, size: Size) -> None:
        for recipe in recipes:
            require_room(recipe, count, size)

    for recipe in recipes:
        recipe.features.require()
    if isinstance(background, Contents):
        preparation = background.header.preparation
        if reading.size not in (None, preparation.size):
            raise not_the_models("size", *("{}x{}".format(*size or ()) for size in (reading.size, preparation.size)))
        reading = replace(reading, detect=None if reading.detect == "auto" else reading.detect)
        faces = read_like(source, reading, preparation, background.mean_face)
        require_one_framing(faces, background.mean_face, len(faces.people) or len(faces), reading.detector)
        require_others(background, faces, "the source")
        return faces, background
    if (faces := read_source(source, reading, check)) is not source:
        warn_skipped(faces)
    return faces, None if background is None else read_background(background, reading, faces, check)


def read_background(source: FaceSource, reading: Reading, faces: Faces, check: Callable[[int, Size], None]) -> Faces:
    """The other people in `source`, cut to fit the `faces`. `reading` and `check` are as in `read_source`."""
    preparation, mean_face = preparation_of(faces), faces.images.mean(axis=0)
    listing = reading.for_others().listing(source, preparation)
    check(len(listing.entries), faces.size)
    others = read_like(listing, reading.for_others(), preparation, mean_face)
    require_one_framing(
        others, mean_face, min(len(each.people) or len(each) for each in (faces, others)), reading.detector
    )
    return without_those_in(faces, others)


def train_contents(
    faces: Faces,
    recipe: Recipe,
    background: Background | None = None,
    described: Descriptions | None = None,
    ceiling: bool = False,
    shape: bool = False,
    colour: bool = False,
) -> Contents:
    """Learn a space from `faces` by `recipe`, or take that of a `background`, and enrol them in it.

    They may be `described` already: in the background's space, if there is one. `ceiling` is as in `enrol`.
    `shape` and `colour` say how faces are drawn. That is learnt from the background too, and a model brings its own.
    """
    _check(faces, is_enrolment=background is not None)
    if isinstance(background, Contents):
        if (shape and not background.header.shape) or (colour and not background.header.colour):
            raise OptionError(
                "The background model reconstructs the faces, but it was trained without this --shape or --colour "
                "option. Train it again with the option, or give the background's pictures instead of its model."
            )
        shape, colour = background.header.shape, background.header.colour
    colours = faces.in_colour() if colour else None
    faces, people = recipe.steps.input.framed(faces), number_people(faces.labels, faces.people)
    if background is None:
        features, signatures = described or describe(recipe, faces)
        # Where faces are recognised by eigenfaces, one PCA gives those to draw with as well.
        is_too_few = recipe.uses_eigenfaces and isinstance(recipe.components, int)
        wanted = replace(recipe, components=max(KEPT_EIGENFACES, recipe.components or 0)) if is_too_few else recipe
        space = learn(wanted, features, people, faces.size, ceiling)
        described = Descriptions(space.coordinates(features), signatures)
        del features
    else:
        space = space_of(background, recipe)
        described = described or describe_in(space.projection, recipe, faces)
    recogniser = enrol(recipe, space, described, people, ceiling, faces.are_photographs)
    components, others = len(recogniser.gallery.projection), None if background is None else space.people
    space = space._replace(fit=None)  # It holds much memory, which the eigenfaces need.
    if isinstance(background, Contents):
        pixels, drawing = background.pixels, background.drawing
    else:
        pixels = _eigenfaces(background or faces, recipe, space, components)
        if background:
            drawing = Drawing.fit(background.in_colour() if colour else background.images, pixels, shape)
        else:
            drawing = Drawing.fit(faces.images if colours is None else colours, pixels, shape)
    counts, threshold = (len(faces), components, len(pixels.eigenvalues)), recogniser.judge.usual_threshold
    header = Header(preparation_of(faces), recipe, faces.people, *counts, threshold, background=others)
    header = replace(header, shape=bool(shape), colour=bool(colour))
    files = list(map(SourceFile.at, faces.paths))
    return Contents(
        header, faces.paths, files, faces.images, pixels, recogniser, fingerprints_of(background), drawing, colours
    )


def _eigenfaces(faces: Faces, recipe: Recipe, space: Space, components: int) -> PixelSpace:
    """Those of the `faces`, from which the `space` was learnt."""
    count = max(KEPT_EIGENFACES, components if recipe.uses_eigenfaces else 0)
    if recipe.uses_eigenfaces and len(space.projection) >= min(count, len(faces) - 1):
        return PixelSpace.of(space.projection.first(count), faces.size)
    return PixelSpace.fit(faces.images, count)


def require_room(recipe: Recipe, count: int, size: Size) -> None:
    """Refuse to train by `recipe` on `count` faces of this `size`, if that cannot fit in memory."""
    pixels, n = size[0] * size[1], recipe.features.width(size)
    recognising = min(4 * count * n, FEATURE_BYTES) + recipe.steps.subspace.memory_needed(count, n, recipe.components)
    require_memory(
        min(count * pixels, SPILL_BYTES)
        + _BYTES_A_PATH * count
        + max(recognising, memory_needed(count, pixels, KEPT_EIGENFACES)),
        f"Training on {counted(count, 'picture')} of {size[0]}×{size[1]}",
        "Use a smaller --size, a smaller -k, or fewer pictures.",
    )


def _check(faces: Faces, is_enrolment: bool) -> None:
    fingerprints = faces.fingerprints()
    if is_enrolment and not len(faces):
        raise DataError("A model needs at least 1 picture.")
    if not is_enrolment and len(faces) < 2:
        raise DataError(
            f"Training needs at least 2 pictures, but found {len(faces)} ({listed(faces.paths) or 'none'}). Add more."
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
