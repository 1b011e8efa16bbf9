"""From faces to everything that a model consists of."""

from dataclasses import replace

from eigenfaces.errors import DataError, OptionError, listed, warn
from eigenfaces.images.cropping import colours_of
from eigenfaces.images.faces import Faces, preparation_of
from eigenfaces.model.background import Background, fingerprints_of, space_of
from eigenfaces.model.contents import Contents, Header
from eigenfaces.recognition.recipe import Descriptions, Recipe, describe, describe_in
from eigenfaces.recognition.recogniser import number_people
from eigenfaces.recognition.training import Space, enrol, learn
from eigenfaces.reconstruction.drawing import Drawing
from eigenfaces.reconstruction.pixels import KEPT_EIGENFACES, PixelSpace


def train_contents(
    faces: Faces,
    recipe: Recipe,
    background: Background | None = None,
    described: Descriptions | None = None,
    ceiling: bool = False,
    shape: bool = False,
    colour: bool = False,
) -> Contents:
    """Learn a face space from `faces` by `recipe`, or take the one of a `background`, and enroll the faces in it.

    The faces may be `described` already in the background's space. With `ceiling`, fewer components than the recipe
    asks for will do. `shape` and `colour` say how faces are reconstructed, which is also learnt from the background if
    there is one.
    """
    _check(faces, learns_a_space=background is None and not recipe.uses_embeddings)
    if isinstance(background, Contents):
        if (shape and not background.header.shape) or (colour and not background.header.colour):
            raise OptionError(
                "The background model reconstructs the faces, but it was trained without this --shape or --colour "
                "option. Train it again with the option, or give the background's pictures instead of its model."
            )
        shape, colour = background.header.shape, background.header.colour
    colours = colours_of(faces) if colour else None
    faces, people = recipe.features.framed(faces), number_people(faces.labels, faces.people)
    if background is None:
        features, signatures = describe(recipe, faces)
        # If faces are recognised by eigenfaces, the same PCA also gives the eigenfaces for reconstructing them.
        may_need_more = recipe.uses_eigenfaces and isinstance(recipe.components, int)
        wanted = replace(recipe, components=max(KEPT_EIGENFACES, recipe.components or 0)) if may_need_more else recipe
        space = learn(wanted, features, people, faces.size, ceiling)
        described = Descriptions(space.coordinates(features), signatures)
        del features
    else:
        space = space_of(background, recipe)
        described = described or describe_in(space.projection, recipe, faces)
    recogniser = enrol(recipe, space, described, people, ceiling, faces.are_photographs)
    components, others = len(recogniser.gallery.projection), None if background is None else space.people
    space = space._replace(fit=None)  # This frees memory for the eigenfaces.
    if isinstance(background, Contents):
        pixels, drawing = background.pixels, background.drawing
    elif _are_all_alike(background or faces):  # Such faces can be recognised by sface, but they have no eigenfaces.
        drawing = Drawing(pixels := PixelSpace.only((background or faces).images[0]))
    else:
        pixels = _eigenfaces(background or faces, recipe, space, components)
        if background:
            drawing = Drawing.fit(colours_of(background) if colour else background.images, pixels, shape)
        else:
            drawing = Drawing.fit(faces.images if colours is None else colours, pixels, shape)
    counts, threshold = (len(faces), components, len(pixels.eigenvalues)), recogniser.judge.usual_threshold
    header = Header(preparation_of(faces), recipe, faces.people, *counts, threshold, background=others)
    header = replace(header, shape=bool(shape), colour=bool(colour))
    origins = [face.origin for face in faces.records()]
    return Contents(
        header, faces.paths, origins, faces.images, pixels, recogniser, fingerprints_of(background), drawing, colours
    )


def _eigenfaces(faces: Faces, recipe: Recipe, space: Space, components: int) -> PixelSpace:
    """The eigenfaces of the `faces`. If the `space` is made of eigenfaces already, they are taken from it."""
    count = max(KEPT_EIGENFACES, components if recipe.uses_eigenfaces else 0)
    if recipe.uses_eigenfaces and len(space.projection) >= min(count, len(faces) - 1):
        return PixelSpace.of(space.projection.first(count), faces.size)
    return PixelSpace.fit(faces.images, count)


def _are_all_alike(faces: Faces) -> bool:
    return all((image == faces.images[0]).all() for image in faces.images)


def _check(faces: Faces, learns_a_space: bool) -> None:
    if not len(faces):
        raise DataError("A model needs at least 1 picture.")
    if learns_a_space and len(faces) < 2:
        raise DataError(
            f"This method needs at least 2 pictures, but there is only {faces.paths[0]}. "
            "Add more, or train with --method sface, for which one picture is enough."
        )
    if learns_a_space and _are_all_alike(faces):
        raise DataError(f"All {len(faces):,} pictures are identical ({listed(faces.paths, 2)}). Add some that differ.")
    first: dict[bytes, int] = {}
    clashes = []
    for index, (fingerprint, label) in enumerate(zip(faces.fingerprints(), faces.labels, strict=True)):
        if label is not None and faces.labels[earlier := first.setdefault(fingerprint, index)] != label:
            clashes.append(f"{faces.paths[earlier]} ({faces.labels[earlier]}) and {faces.paths[index]} ({label})")
    if clashes:
        warn(f"The same picture is under two names: {listed(clashes, 3)}.")
