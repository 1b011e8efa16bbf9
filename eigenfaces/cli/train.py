"""The commands that make and describe a model: `train` and `info`."""

from typing import TYPE_CHECKING, Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import say, show, working, write_record
from eigenfaces.errors import counted, listed
from eigenfaces.recognition import FOR_PHOTOGRAPHS
from eigenfaces.shell import quoted
from eigenfaces.storage.files import is_model, locked
from eigenfaces.storage.outputs import MODEL, claim
from eigenfaces.storage.paths import version_of

if TYPE_CHECKING:
    from eigenfaces.images.reading import Reading
    from eigenfaces.sources.entries import Listing

# With fewer pictures of each person, or fewer people, many known people are rejected. See docs/recognition.md.
_ENOUGH_PICTURES = 3
_ENOUGH_PEOPLE = 8
_NAMES_FROM = {
    "a folder per person": "the folders",
    "the person in the file name": "the file names",
    "a manifest": "the CSV file",
}


@click.command()
@click.argument("source")
@options.output("MODEL", "The model file to write, such as people.npz.")
@options.method
@options.components(
    "The number of components to use for recognition, or the fraction of the variance to keep (1.0 keeps all).  "
    "[default: depends on the method]"
)
@click.option(
    "--metric",
    type=options.choice(options.METRICS),
    help="How the distance between two faces is measured.  [default: depends on the method]",
)
@click.option(
    "--classifier",
    type=options.choice(options.CLASSIFIERS),
    default="nearest",
    help="How the closest person is found: by the nearest picture, by collaborative representation (crc), "
    "or by linear regression on each person's pictures (lrc).",
)
@options.background
@click.option(
    "--lighting",
    type=options.choice(options.LIGHTINGS),
    default="none",
    help="Correct for uneven lighting before comparing faces.",
)
@click.option(
    "--drop-first",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Ignore the first N components, which mostly describe the lighting.",
)
@click.option(
    "--pca-components",
    type=options.COUNT,
    metavar="N",
    help="For the method fisher: the number of PCA components that LDA starts from.  [default: 400]",
)
@click.option(
    "--ridge",
    type=options.RIDGE,
    metavar="R",
    help="For the method fisher: the strength of the regularisation. 0 gives textbook LDA.  [default: 0.3]",
)
@click.option(
    "--false-match-rate",
    type=options.RATE,
    default=0.01,
    metavar="RATE",
    help="The share of strangers (people who are not in the model) that may be recognised by mistake.",
)
@click.option(
    "--shape", is_flag=True, help="Model the shape and the texture of faces separately, for sharper reconstructions."
)
@click.option("--colour", "--color", is_flag=True, help="Reconstruct faces in colour instead of grey.")
@click.option(
    "--max-pictures",
    type=options.COUNT,
    metavar="N",
    help="Train on at most N pictures of a large set, chosen to show as many different people as possible.",
)
@click.option(
    "--force",
    is_flag=True,
    help="Replace an existing file, even a model that holds the only copy of some faces or names.",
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
    """Train a model on a set of face pictures.

    SOURCE is usually a folder with a subfolder for each person. Pictures without names are enough for reconstructing
    faces, but not for recognising people.

    \b
    Examples:
      eigenfaces train faces -o people.npz
      eigenfaces train faces -o textbook.npz --method eigen -k 50
    """
    from eigenfaces.albums.copies import CropFolder
    from eigenfaces.images.reading import Reading
    from eigenfaces.model.enrolling import with_refusals
    from eigenfaces.model.guard import refuse_losing
    from eigenfaces.model.pipeline import prepare_training
    from eigenfaces.model.training import train_contents

    how = Reading(**reading)
    listed_others, background_files = listed_background(background, how)
    listing = how.listing(source)
    crops = None if save_crops is None else CropFolder(save_crops, listing)
    outputs = [(output, MODEL), *(crops.outputs() if crops else ())]
    claim(outputs, [source, *listing.inputs(), *background_files], force=force)
    with working(jobs, scheduler):
        if not force:
            refuse_losing(output, listing, None, how)
        faces, others, recipe, why, listing = prepare_training(
            listing, how, background=listed_others, colour=colour, components=settings.pop("k"), **settings
        )
        checked = version_of(output)
        if not force:
            refuse_losing(output, listing, faces, how)
        contents = train_contents(faces, recipe, others, shape=shape, colour=colour)
        model = eigenfaces.FaceModel(with_refusals(contents, listing, how))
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
        facts, skipped = model.info(), [skip._asdict() for skip in faces.skipped]
        # New fields go after the older ones.
        last = {name: facts.pop(name) for name in ("shape", "colour", "pca_components", "ridge")}
        read = {"layout": faces.layout, "skipped": skipped, "other_files": faces.strays}
        write_record({"model": output, **facts, **read, "lost_people": faces.lost_people, **last}, style)
    advise(model, output)


def _describe(faces: "eigenfaces.Faces", results: int, model: "eigenfaces.FaceModel", output: str, why: str) -> None:
    from eigenfaces.model.pipeline import method_in_words

    facts = model.info()
    if faces.are_photographs:
        show(f"Read {faces.counts()} from {counted(len(set(faces.paths)), 'photograph')}.")
    else:
        show(f"Read {faces.summary()}. They are cropped faces.")
    if not faces.people:
        ability = "can reconstruct faces from its eigenfaces" if facts["eigenfaces"] else "knows nobody yet"
        show(f"The model {ability}. To recognise people, it needs their names.")
        show("For that, put each person's pictures in a subfolder, or name them with `eigenfaces group --page`.")
    else:
        show(f"People: {listed(faces.people, 6)} (names from {_NAMES_FROM.get(faces.layout, faces.layout)}).")
        if nameless := faces.labels.count(None):
            have = counted(nameless, f"{faces.noun} has", f"{faces.noun}s have")
            show(f"{have} no name, and will not be recognised as anybody.")
    if faces.skipped:
        show(f"Skipped {counted(len(faces.skipped), 'picture')}, for the reasons above.")
    if faces.strays:
        show(f"Ignored {counted(faces.strays, 'other file')}.")
    if results:
        show(f"Ignored {counted(results, 'picture')} that eigenfaces wrote earlier.")
    show(method_in_words(facts["method"], why))
    if facts["method"] != FOR_PHOTOGRAPHS:  # The network's numbers are the same for every model.
        show(_recognition_in_words(facts))
    if facts["eigenfaces"]:
        eigenfaces_kept = counted(facts["eigenfaces"], "eigenface")
        size = "{}×{}".format(*facts["size"])
        show(f"For drawing faces with commands such as `reconstruct`, it keeps {eigenfaces_kept} of {size} pixels.")
    else:
        show("One picture gives no eigenfaces, so the model cannot reconstruct faces until you enroll more.")
    if facts["background"] is not None:
        show(f"The face space was learnt from a background of {counted(facts['background'], 'person', 'people')}.")
    if facts["eigenfaces"] and (facts["shape"] or facts["colour"]):
        show(f"It reconstructs faces{' in colour' * facts['colour']}{' from shape and texture' * facts['shape']}.")
    if faces.people:
        show(f"It aims to mistake at most {100 * facts['false_match_rate']:g}% of strangers for a known person.")
    show(f"Wrote {output}.")


def _recognition_in_words(facts: dict[str, Any]) -> str:
    """What a model with these `facts` compares faces by."""
    used, kept = facts["components"], facts["eigenfaces"]
    # Any of these settings gives recognition a space of its own, apart from the eigenfaces that draw faces.
    is_apart = facts["lighting"] != "none" or facts["drop_first"] or facts["background"] is not None
    if facts["method"] != "eigen" or facts["trained_on"] != "crops" or is_apart or used > kept:
        space = f"its own {counted(used, 'component')}"
    elif used < kept:
        space = f"the first {used:,} of {kept:,} eigenfaces"
    else:
        space = f"all {kept:,} eigenfaces" if kept > 1 else "the only eigenface"
    if facts["classifier"] != "nearest":
        return f"Recognition uses {space}, with the {facts['classifier']} classifier."
    metric = facts["metric"] if facts["metric"] == "cosine" else facts["metric"].capitalize()
    return f"Recognition uses {space}, with {metric} distance."


def listed_background(background: str | None, reading: "Reading") -> "tuple[Listing | str | None, list[str]]":
    """List the pictures of a `background`, unless it is a model. Also returns its files, which must not be replaced."""
    if background is None or is_model(background):
        return background, [] if background is None else [background]
    listing = reading.for_others().listing(background)
    return listing, [background, *listing.inputs()]


def advise(model: "eigenfaces.FaceModel", path: str) -> None:
    """Print a note if the `model` has too few pictures to work well, or if some labels seem to be wrong."""
    if suspects := [model.paths[index] for index in model.strangers.suspects[:3]]:
        say(
            f"Note: Some faces look very like a different person: {listed(suspects)}. "
            f"`eigenfaces audit {quoted(path)}` checks for labelling mistakes."
        )
    facts = model.info()
    people = len(facts["people"])
    if not people or facts["method"] == FOR_PHOTOGRAPHS:
        return
    if facts["trained_on"] == "photographs":
        say(
            f"Note: The method {facts['method']} recognises few people in everyday photographs. "
            "The default for photographs, --method sface, recognises far more."
        )
    elif facts["background"] is None and (people < _ENOUGH_PEOPLE or facts["images"] < _ENOUGH_PICTURES * people):
        say(
            "Note: With so few people or pictures, known people will often be reported as `unknown`. "
            "It helps to add pictures, to train with `--method sface`, or to give a `--background` of other people."
        )


@click.command()
@options.model
@options.style
def info(model_path: str, style: str) -> None:
    """Show a model's method, settings and people.

    \b
    Example:
      eigenfaces info model.npz
    """
    with eigenfaces.FaceModel.open(model_path) as model:
        facts = model.info()
    if style == "table":
        del facts["threshold"]  # It is only a suggestion for --threshold.
        facts = {name: value for name, value in facts.items() if value is not None}
        people = facts["people"]
        facts |= {
            "size": "{}×{}".format(*facts["size"]),
            "people": f"{len(people):,}: {', '.join(people)}" if people else "none (the pictures have no labels)",
        }
    write_record(facts, style)
