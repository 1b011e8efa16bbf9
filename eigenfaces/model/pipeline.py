"""From a source to faces that can be learnt from. `train`, `evaluate`, `group` and `audit` all start here.

The steps are: list the pictures, decide from a sample whether they are cropped faces or photographs, choose the method,
and then read each picture once, taking from it everything that the method needs.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from eigenfaces.arrays import Size
from eigenfaces.blocks import require_memory
from eigenfaces.blocks.machine import SPILL_BYTES
from eigenfaces.detection.finding import holding_failures
from eigenfaces.errors import ResourceError, counted, require_count, warn
from eigenfaces.images.cropping import spread
from eigenfaces.images.embedding import detector_for, located
from eigenfaces.images.faces import Face, Faces, preparation_of
from eigenfaces.images.loading import as_they_are, plan_for, read_faces, read_like, warn_skipped
from eigenfaces.images.reading import SEARCHED_PICTURES, FaceSource, Plan, Reading
from eigenfaces.model.background import (
    Background,
    BackgroundSource,
    not_the_models,
    opened,
    recipe_for,
    require_one_framing,
    require_others,
    without_those_in,
)
from eigenfaces.model.contents import Contents
from eigenfaces.model.crowds import with_own_faces
from eigenfaces.networks.pretrained import SFACE_WEIGHTS, SFace
from eigenfaces.networks.running import DownloadError
from eigenfaces.pca.large import memory_needed
from eigenfaces.recognition import AUTO, DEFAULT_METHOD, FOR_PHOTOGRAPHS
from eigenfaces.recognition.features import FEATURE_BYTES
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.reconstruction.pixels import KEPT_EIGENFACES
from eigenfaces.sources.entries import Listing, clean_name, of_many_people
from eigenfaces.sources.people import BY_FILE_NAME, BY_FOLDER, names_a_container

_BYTES_PER_PATH = 1000  # with its entry, label and fingerprint
_WITHOUT_NETWORKS = "`--method gabor` works without it, but recognises far fewer people in photographs."


class Request(NamedTuple):
    """The methods that the faces are being read for."""

    recipes: Sequence[Recipe]  # for "auto", these hold gabor until a `Choice` replaces it
    is_auto: bool = False
    has_space_options: bool = False  # whether an option was given that only makes sense for a learnt face space

    @classmethod
    def of(cls, method: str | None, recipe: Recipe, background: object = None) -> "Request":
        """The request for one `recipe`, whose `method` is as the user gave it."""
        has_options = background is not None or recipe.components or recipe.lighting != "none" or recipe.drop_first
        return cls([recipe], method in (None, AUTO), bool(has_options))

    @property
    def may_choose(self) -> bool:
        """Whether "auto" is free to choose sface, which it does for photographs and for cropped faces in colour."""
        return self.is_auto and not self.has_space_options

    def embeds_with(self, choice: "Choice | None" = None) -> bool:
        """Whether one of the recipes needs SFace embeddings, or the method in the `choice` does."""
        is_chosen = choice is not None and choice.method == FOR_PHOTOGRAPHS
        return is_chosen or any(recipe.uses_embeddings for recipe in self.recipes)


class Choice(NamedTuple):
    """The method that "auto" stands for, and the reason in words. The `method` is None if the recipes decide."""

    method: str | None
    why: str

    def applied_to(self, recipe: Recipe) -> Recipe:
        """The `recipe` with this method."""
        return replace(recipe, method=self.method) if self.method else recipe


def method_in_words(method: str, why: str) -> str:
    """A sentence that tells the user which `method` is used, and `why`."""
    if method == FOR_PHOTOGRAPHS:  # People who sort photographs never chose a method, and do not know its name.
        return f"Faces are compared by the neural network SFace (--method {method}), {why}."
    return f"The method is {method}, {why}."


class Training(NamedTuple):
    """Faces that are ready to be learnt from by a `recipe`, with any `background` and the reason for the method."""

    faces: Faces
    background: Background | None
    recipe: Recipe
    why: str
    listing: Listing  # every entry of the source, also those that are not learnt from; empty for `Faces`


def prepare_training(
    source: FaceSource,
    reading: Reading,
    method: str | None = None,
    background: BackgroundSource | None = None,
    colour: bool = False,
    max_pictures: int | None = None,
    **options: Any,
) -> Training:
    """Read a labelled `source` for training. The `options` are those of `Recipe`; see also `FaceModel.train`."""
    recipe = recipe_for(given := opened(background), method, **options)
    listing = Listing()
    if not isinstance(source, Faces):
        listing = reading.listing(source, given.header.preparation if isinstance(given, Contents) else None)
        if given is None and reading.labels is None:
            listing = _with_lone_picture_named(listing)
        source = listing = reading.tagged(listing)
        reading = replace(reading, labels=None)  # The listing has them now.
    if max_pictures is not None:
        source = _part_of(source if isinstance(source, Faces) else listing, require_count("max_pictures", max_pictures))
    faces, others, choice = read_training(source, reading, Request.of(method, recipe, given), given, colour, whole=True)
    recipe = choice.applied_to(recipe)
    return Training(with_own_faces(faces, recipe), others, recipe, choice.why, listing)


def read_training(
    source: FaceSource,
    reading: Reading,
    request: Request,
    background: Contents | FaceSource | None = None,
    colour: bool = False,
    whole: bool = False,
) -> tuple[Faces, Background | None, Choice]:
    """The main face of each picture in `source`, the faces or the model of the `background`, and the method.

    The faces are cropped to fit a background model. A background of pictures is cropped to fit the faces. For
    reconstruction, the records can also get their crops in `colour`, and faces in photographs their `whole` crops.
    """
    model = background if isinstance(background, Contents) else None
    if model is None and (faces := as_they_are(source, reading)) is not None:
        if request.embeds_with():
            _require_sface()
        choice = _choose(request, _are_from_photographs(faces), reading, faces)
        _require_room_for(request, choice, len(faces), faces.size)
    else:
        if model:
            colour, whole = colour or model.header.colour, whole and bool(model.header.whole_framing)
        crops = {"colour": colour, "adds_whole": whole}
        plan, choice = plan_reading(source, reading, request, model, checks_labels=True, **crops)
        _require_room_for(request, choice, len(plan.listing.entries), plan.cropper.preparation.size)
        warn_skipped(faces := read_faces(plan, reading.strict))
    if isinstance(background, Contents):
        require_one_framing(faces, background.mean_crop, len(faces.people) or len(faces), reading.detector)
        require_others(background, faces, "the source")
        return faces, background, choice
    if background is None:
        return faces, None, choice
    return faces, read_background(background, reading, request, faces, colour=colour, adds_whole=whole), choice


def plan_reading(
    source: FaceSource, reading: Reading, request: Request, like: Contents | None = None, **options: Any
) -> tuple[Plan, Choice]:
    """How to read a `source` for a `request`, and which method to use. The `options` are those of `Cropper`.

    The faces are cropped `like` those of a model, if one is given. With the option `every_face`, labels are ignored.
    """
    if is_asked_for := request.embeds_with():
        _require_sface()

    if like is not None:
        preparation = like.header.preparation
        if reading.size not in (None, preparation.size):
            raise not_the_models("size", *("{}x{}".format(*size or ()) for size in (reading.size, preparation.size)))
        reading = replace(reading, detect=None if reading.detect == "auto" else reading.detect)
        cropper = reading.following(preparation, like.mean_face, embeds=is_asked_for, **options)
        listing = reading.listing(source, preparation)
        listing = listing if options.get("every_face") else reading.tagged(listing).for_learning()
        return Plan(listing, cropper), _choose(request, False, reading, None)
    wants_sface = is_asked_for or request.may_choose
    with holding_failures() as failures:
        plan = plan_for(source, reading, embeds=wants_sface, **options)
        if wants_sface and plan.is_of_photographs and reading.detect != "never":
            _ = plan.cropper.finder
            if failures:  # The cascade would silently give a worse model.
                raise ResourceError(_without_yunet(failures[0])) from failures[0]
        are_photographs = plan.is_of_photographs or (isinstance(source, Faces) and _are_from_photographs(source))
        choice = _choose(request, are_photographs, reading, plan)
    return plan._replace(cropper=replace(plan.cropper, embeds=request.embeds_with(choice))), choice


def read_background(source: FaceSource, reading: Reading, request: Request, faces: Faces, **options: Any) -> Faces:
    """The other people in `source`, cropped to fit the `faces`. The `options` are those of `Cropper`."""
    preparation, mean_face, reading = preparation_of(faces), faces.images.mean(axis=0), reading.for_others()
    listing = reading.listing(source, preparation)
    for recipe in request.recipes:
        require_room(recipe, len(listing.entries), faces.size)
    others = read_like(listing, reading, preparation, mean_face, embeds=request.embeds_with(), **options)
    fewest_people = min(len(each.people) or len(each) for each in (faces, others))
    require_one_framing(others, mean_face, fewest_people, reading.detector)
    return without_those_in(faces, others)


def require_room(recipe: Recipe, count: int, size: Size) -> None:
    """Refuse to train by `recipe` on `count` faces of this `size`, if that cannot fit in memory."""
    pixels, n = size[0] * size[1], recipe.features.width(size)
    recognising = min(4 * count * n, FEATURE_BYTES) + recipe.steps.subspace.memory_needed(count, n, recipe.components)
    require_memory(
        min(count * pixels, SPILL_BYTES)
        + _BYTES_PER_PATH * count
        + max(recognising, memory_needed(count, pixels, KEPT_EIGENFACES)),
        f"Training on {counted(count, 'picture')} of {size[0]}×{size[1]}",
        "Use a smaller --size, a smaller -k, or fewer pictures.",
    )


def _part_of(source: Faces | Listing, count: int) -> Faces | Listing:
    """Up to `count` pictures of a `source`, which show as many different people as possible."""
    if isinstance(source, Faces):
        return source[of_many_people(source.labels, count)]
    entries = source.for_learning().entries
    return replace(source, entries=[entries[at] for at in of_many_people([each.label for each in entries], count)])


def _with_lone_picture_named(listing: Listing) -> Listing:
    """The `listing`. If its only picture is in a subfolder, as in `Ann/beach.jpg`, that folder names the person."""
    if len(listing.entries) != 1 or listing.layout != BY_FILE_NAME:
        return listing
    [entry] = listing.entries
    folders = [folder for folder in entry.below.split("/")[:-1] if not names_a_container(folder)]
    if not folders:
        return listing
    return replace(listing, entries=[entry._replace(label=clean_name(folders[-1]))], layout=BY_FOLDER)


def _require_room_for(request: Request, choice: Choice, count: int, size: Size) -> None:
    for recipe in request.recipes:
        require_room(choice.applied_to(recipe) if len(request.recipes) == 1 else recipe, count, size)


def _choose(request: Request, are_photographs: bool, reading: Reading, crops: Faces | Plan | None) -> Choice:
    """The method for a `request`. For pictures that are not photographs, it depends on the `crops` themselves.

    The `crops` are None if the faces are to be read like those of an existing model.
    For photographs, a failed download never changes the method, since gabor recognises far fewer people in them.
    """
    if not request.is_auto:
        return Choice(None, "as you asked")
    if request.has_space_options:
        return Choice(None, "because -k, --lighting, --drop-first or --background was given")
    if not are_photographs:
        return _choose_for_crops(crops, reading)
    if reading.detector != "cascade":
        _require_sface()
    elif not _has_sface(reading, "photographs"):
        return Choice(None, "because sface is not available offline")
    return Choice(FOR_PHOTOGRAPHS, "because these are photographs")


def _choose_for_crops(crops: Faces | Plan | None, reading: Reading) -> Choice:
    """The method for cropped faces: sface if they are in colour and show faces, and otherwise the default.

    Colour crops usually come from everyday photographs, and grey ones from research sets, where gabor does well.
    """
    preparation = crops.cropper.preparation if isinstance(crops, Plan) else crops and preparation_of(crops)
    if not (crops and preparation and preparation.is_for_colour_crops):
        return Choice(None, "because these are cropped faces")
    if not _has_sface(reading, "colour pictures"):
        return Choice(None, "because sface is not available offline")
    sample = _located_sample(crops)
    if 2 * sum(face.is_detected for face in sample) <= len(sample):  # SFace knows nothing of drawings or objects.
        return Choice(None, "because no face was detected in most of these cropped pictures")
    return Choice(FOR_PHOTOGRAPHS, "because these are cropped faces in colour")


def _located_sample(crops: Faces | Plan) -> list[Face]:
    """A few of the colour `crops`, after the detector has looked for the face in each."""
    if isinstance(crops, Faces):
        records = crops[spread(len(crops), SEARCHED_PICTURES)].records()
        return [located(face, detector_for(crops), preparation_of(crops)) for face in records]
    cropper, entries = crops.cropper, crops.listing.entries
    scans = cropper.scan([entries[at] for at in spread(len(entries), SEARCHED_PICTURES)])
    # Scanning has located the faces that came from pictures. Those that were loaded `earlier` have yet to be located.
    firsts = [(scan.faces[0], scan.entry.face) for scan in scans if scan.faces]
    return [located(face, cropper.finder, cropper.preparation) if earlier else face for face, earlier in firsts]


def _has_sface(reading: Reading, pictures: str) -> bool:
    """Whether SFace can be loaded. If not, the user is warned of what that means for such `pictures`."""
    is_offline = reading.detector == "cascade"  # This option promises not to download anything.
    try:
        SFace(download=not is_offline)
    except ResourceError as error:
        hint = " `--detector cascade` never downloads anything." if is_offline else ""
        warn(
            f"{DEFAULT_METHOD} is used in place of sface, and recognises far fewer people in {pictures}. {error}{hint}"
        )
        return False
    return True


def _are_from_photographs(faces: Faces) -> bool:
    """Whether most of these `faces`, which were read earlier, have more for SFace to see than their grey crops."""
    records = faces.records() if faces.preparation and faces.preparation.framing else []
    usable = [face.is_in_photograph and (face.picture is not None or face.embedding is not None) for face in records]
    return 2 * sum(usable) > len(faces)


def _require_sface() -> None:
    try:
        SFace()
    except ResourceError as error:
        raise ResourceError(f"{error} {_WITHOUT_NETWORKS}") from error


def _without_yunet(failure: ResourceError) -> str:
    """The message for YuNet's `failure`. It names every missing file, so that the user can get them all at once."""
    if not isinstance(failure, DownloadError):
        return f"{failure} {_WITHOUT_NETWORKS}"
    if SFACE_WEIGHTS.is_cached():
        return f"{failure} `--detector cascade` works without it, but misses more faces."
    return f"{failure} Save {SFACE_WEIGHTS.address} there too. {_WITHOUT_NETWORKS}"
