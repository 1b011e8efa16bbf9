"""From faces to everything that a model consists of."""

from dataclasses import replace

from eigenfaces.arrays import Grey
from eigenfaces.detection.geometry import Pose
from eigenfaces.errors import DataError, OptionError, listed, warn
from eigenfaces.images.cropping import colours_of
from eigenfaces.images.faces import Faces, preparation_of
from eigenfaces.images.preparation import photo_framing
from eigenfaces.images.whole import all_in_grey, can_be_whole, whole_crops_of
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
    whole: bool = True,
) -> Contents:
    """Learn a face space from `faces` by `recipe`, or take the one of a `background`, and enroll the faces in it.

    The faces may be `described` already in the background's space. With `ceiling`, fewer components than the recipe
    asks for will do. `shape` and `colour` say how faces are reconstructed, which is also learnt from the background if
    there is one. With `whole`, faces from photographs are cut again for reconstruction, from the hair to the chin.
    """
    _check(faces, learns_a_space=background is None and not recipe.uses_embeddings)
    if isinstance(background, Contents):
        if (shape and not background.header.shape) or (colour and not background.header.colour):
            raise OptionError(
                "The background model reconstructs the faces, but it was trained without this --shape or --colour "
                "option. Train a new one with the option, or give the background's pictures instead of its model."
            )
        shape, colour = background.header.shape, background.header.colour
        whole_framing = background.header.whole_framing
    else:
        whole_framing = photo_framing(faces.size, whole=True) if whole and can_be_whole(background or faces) else None
    drawn = _as_drawn(faces, whole_framing, colour)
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
    else:
        examples = _as_drawn(background, whole_framing, colour) if background else drawn
        greys = all_in_grey(examples) if whole_framing else (background or faces).images
        if _are_all_alike(greys):  # Such faces can be recognised by sface, but they have no eigenfaces.
            drawing = Drawing(pixels := PixelSpace.only(greys[0]))
        else:
            pixels = _eigenfaces(greys, recipe, None if whole_framing else space, components)
            drawing = Drawing.fit(examples, pixels, shape)
    counts, threshold = (len(faces), components, len(pixels.eigenvalues)), recogniser.judge.usual_threshold
    header = Header(preparation_of(faces), recipe, faces.people, *counts, threshold, background=others)
    header = replace(header, shape=bool(shape), colour=bool(colour), whole_framing=whole_framing)
    origins = [face.origin for face in faces.records()]
    return Contents(
        header, faces.paths, origins, faces.images, pixels, recogniser, fingerprints_of(background), drawing, drawn
    )


def _as_drawn(faces: Faces, whole_framing: Pose | None, colour: bool) -> Grey:
    """The (m, h, w) or (m, h, w, 3) crops of `faces` that the model reconstructs: whole ones, or else tight ones."""
    if whole_framing:
        return whole_crops_of(faces, whole_framing, colour)
    return colours_of(faces) if colour else faces.images


def _eigenfaces(faces: Grey, recipe: Recipe, space: Space | None, components: int) -> PixelSpace:
    """The eigenfaces of (m, h, w) `faces`. If the recogniser's `space` holds enough of them, they are reused."""
    count = max(KEPT_EIGENFACES, components if recipe.uses_eigenfaces else 0)
    if space and recipe.uses_eigenfaces and len(space.projection) >= min(count, len(faces) - 1):
        return PixelSpace.of(space.projection.first(count), (faces.shape[2], faces.shape[1]))
    return PixelSpace.fit(faces, count)


def _are_all_alike(faces: Grey) -> bool:
    return all((face == faces[0]).all() for face in faces)


def _check(faces: Faces, learns_a_space: bool) -> None:
    if not len(faces):
        raise DataError("A model needs at least 1 picture.")
    if learns_a_space and len(faces) < 2:
        raise DataError(
            f"This method needs at least 2 pictures, but there is only {faces.paths[0]}. "
            "Add more, or train with --method sface, for which one picture is enough."
        )
    if learns_a_space and _are_all_alike(faces.images):
        raise DataError(f"All {len(faces):,} pictures are identical ({listed(faces.paths, 2)}). Add some that differ.")
    first: dict[bytes, int] = {}
    clashes = []
    for index, (fingerprint, label) in enumerate(zip(faces.fingerprints(), faces.labels, strict=True)):
        if label is not None and faces.labels[earlier := first.setdefault(fingerprint, index)] != label:
            clashes.append(f"{faces.paths[earlier]} ({faces.labels[earlier]}) and {faces.paths[index]} ({label})")
    if clashes:
        warn(f"The same picture is under two names: {listed(clashes, 3)}.")
