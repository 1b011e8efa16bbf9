from typing import TYPE_CHECKING, Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import say, show, write_record
from eigenfaces.cli.progress import working
from eigenfaces.errors import counted, listed
from eigenfaces.recognition.methods import FOR_PHOTOGRAPHS

if TYPE_CHECKING:
    from eigenfaces import FaceModel, Faces
    from eigenfaces.images.reading import Reading
    from eigenfaces.sources.entries import Listing

# With fewer pictures a person, or fewer people, a face space turns many known people away. See docs/recognition.md.
_ENOUGH_PICTURES = 3
_ENOUGH_PEOPLE = 8


@click.command()
@click.argument("source")
@options.output("MODEL", "The model file to write, such as people.npz.")
@options.method
@options.components("The recogniser's components: a count, or a share of the variance (1.0 is all).")
@click.option("--metric", type=options.choice(options.METRICS), help="[default: the one that suits the method]")
@click.option(
    "--classifier",
    type=options.choice(options.CLASSIFIERS),
    default="nearest",
    show_default=True,
    help="The nearest picture, collaborative representation, or the nearest person's own subspace.",
)
@options.background
@click.option(
    "--lighting",
    type=options.choice(options.LIGHTINGS),
    default="none",
    show_default=True,
    help="Even out the light first.",
)
@click.option(
    "--drop-first",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Ignore the first N components, which are mostly light.",
)
@click.option("--pca-components", type=options.COUNT, metavar="N", help="fisher: how many before LDA.  [default: 400]")
@click.option("--ridge", type=options.RIDGE, metavar="R", help="fisher: 0 is the textbook's LDA.  [default: 0.3]")
@click.option(
    "--false-match-rate",
    type=options.RATE,
    default=0.01,
    metavar="RATE",
    show_default=True,
    help="The share of strangers' pictures that may be named.",
)
@click.option("--shape", is_flag=True, help="Draw faces from eigenfaces of shape and of texture, which are sharper.")
@click.option("--colour", "--color", is_flag=True, help="Keep the faces in colour too, and draw them so.")
@click.option(
    "--force", is_flag=True, help="Replace a file that eigenfaces did not write, or a model that cannot be made again."
)
@options.save_crops
@options.jobs
@options.scheduler
@options.style
@options.reading("size", "labels", "strict")
def train(
    source: str,
    output: str,
    shape: bool,
    colour: bool,
    force: bool,
    save_crops: str | None,
    jobs: int | None,
    scheduler: str | None,
    style: str,
    background: str | None,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Learn a face space from the pictures in SOURCE."""
    from eigenfaces import FaceModel
    from eigenfaces.albums.copies import CropFolder
    from eigenfaces.images.reading import Reading
    from eigenfaces.model.background import opened, recipe_for
    from eigenfaces.model.choosing import choose_method, requiring_networks
    from eigenfaces.model.crowds import with_own_faces
    from eigenfaces.model.guard import refuse_losing
    from eigenfaces.model.training import read_training, train_contents
    from eigenfaces.storage.files import locked
    from eigenfaces.storage.outputs import MODEL, claim
    from eigenfaces.storage.paths import version_of

    how = Reading(**reading)
    listed_others, background_files = listed_background(background, how)
    recipe = recipe_for(given := opened(listed_others), components=settings.pop("k"), **settings)
    listing = how.listing(source)
    crops = None if save_crops is None else CropFolder(save_crops, listing)
    claim(
        [(output, MODEL), *(crops.outputs() if crops else ())],
        [source, *listing.inputs(), *background_files],
        force=force,
    )
    with working(jobs, scheduler):
        if not force:
            refuse_losing(output, listing, None, how)
        checking = requiring_networks(settings["method"], recipe, how, given is not None)
        faces, others = read_training(listing, checking, [recipe], given)
        recipe, why = choose_method(settings["method"], recipe, faces, how, given is not None)
        faces, checked = with_own_faces(faces, recipe), version_of(output)
        if not force:
            refuse_losing(output, listing, faces, how)
        model = FaceModel(train_contents(faces, recipe, others, shape=shape, colour=colour))
        with locked(output, only_if_present=True):
            if not force and version_of(output) != checked:  # Somebody has changed it meanwhile.
                refuse_losing(output, listing, faces, how)
            model.save(output)
    if crops:
        for path, image in zip(faces.paths, faces.images, strict=True):
            crops.save(path, image)
    if style == "table":
        _describe(faces, listing.results, model, output, why)
    else:
        info, skipped = model.info(), [skip._asdict() for skip in faces.skipped]
        # New fields go after the older ones.
        last = {name: info.pop(name) for name in ("shape", "colour", "pca_components", "ridge")}
        read = {"layout": faces.layout, "skipped": skipped, "other_files": faces.strays}
        write_record({"model": output, **info, **read, "lost_people": faces.lost_people, **last}, style)
    advise(model)


def _describe(faces: "Faces", results: int, model: "FaceModel", output: str, why: str) -> None:
    info = model.info()
    show(f"Read {faces.summary()}, as {info['trained_on']} ({faces.layout}).")
    if faces.people:
        show(f"People: {listed(faces.people, 6)}.")
    if nameless := faces.labels.count(None):
        show(f"No person in the path of {counted(nameless, 'picture')}; see --labels.")
    if faces.skipped:
        show(f"Skipped {counted(len(faces.skipped), 'picture')}, for the reasons above.")
    if faces.strays:
        show(f"Passed over {counted(faces.strays, 'other file')}.")
    if results:
        show(f"Passed over {counted(results, 'picture')} that eigenfaces wrote.")
    distance = info["metric" if info["classifier"] == "nearest" else "classifier"]
    show(f"Trained {info['method']} with {counted(info['components'], 'component')} and {distance} distance.")
    if why != "as asked":
        show(f"The method is {info['method']}, {why}.")
    if info["background"] is not None:
        show(f"Its face space is from a background of {counted(info['background'], 'person', 'people')}.")
    if info["shape"] or info["colour"]:
        show(f"It draws faces{' in colour' * info['colour']}{' from shape and texture' * info['shape']}.")
    if faces.people:
        show(f"It aims to name at most {100 * info['false_match_rate']:g}% of strangers.")
    show(f"Wrote {output}.")


def listed_background(background: str | None, reading: "Reading") -> "tuple[Listing | str | None, list[str]]":
    """The `background` as the library takes it, and the files that it is read from, which no output may replace."""
    from eigenfaces.storage.files import is_model

    if background is None or is_model(background):
        return background, [] if background is None else [background]
    listing = reading.for_others().listing(background)
    return listing, [background, *listing.inputs()]


def advise(model: "FaceModel") -> None:
    """Say so if `model` has too little to learn a good face space from, or may have met a slip in the labels."""
    if suspects := [model.paths[index] for index in model.strangers.suspects[:3]]:
        say(f"Note: Some pictures look much like another person: {listed(suspects)}. `eigenfaces audit` finds slips.")
    info = model.info()
    people = len(info["people"])
    if not people or info["method"] == FOR_PHOTOGRAPHS:
        return
    if info["trained_on"] == "photographs":
        say(f"Note: In unposed photographs {info['method']} names few. `train --method sface` names far more.")
    elif info["background"] is None and (people < _ENOUGH_PEOPLE or info["images"] < _ENOUGH_PICTURES * people):
        say(
            "Note: So few pictures show little of how faces vary, so known people will often be `unknown`. "
            "Add pictures, or train with `--method sface` or a `--background`."
        )
