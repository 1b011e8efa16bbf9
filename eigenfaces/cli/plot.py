"""The commands that show what a model has learnt: `plot` and `report`."""

import csv
from pathlib import Path
from typing import Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import say, working, write_files
from eigenfaces.errors import OptionError
from eigenfaces.storage.outputs import FIGURE, PAGE, claim

# Each kind of figure, and the options that apply to it.
KINDS = {
    "eigenfaces": {"count", "grey"},
    "basis": {"count", "grey"},
    "spectrum": set(),
    "reconstruction": {"probe", "k"},
    "error": {"probe"},
    "shapes": {"count"},
    "facemap": {"probe", "k", "window"},
    "matches": {"probe", "labels", "count"},
    "scatter": {"three", "space", "axes", "people"},
    "mean": set(),
    "average": {"probe", "labels", "count"},
    "images": {"count"},
}
_ALWAYS_GREY = ("reconstruction", "facemap", "mean", "average", "images", "shapes", "matches")


@click.command()
@options.model
@click.argument("kind", type=options.choice(tuple(KINDS)), metavar="KIND")
@options.output("FILE", "The .png, .svg or .pdf file to write. For `images`, the folder.")
@click.option(
    "-n",
    "--count",
    type=options.COUNT,
    metavar="N",
    help="How many to show.  [default: 17 for eigenfaces, 18 for basis, 48 for average, 6 for shapes and matches, "
    "all for images]",
)
@click.option("--grey", "--gray", is_flag=True, help="For eigenfaces and basis: use shades of grey, as papers do.")
@click.option(
    "--probe",
    metavar="SOURCE",
    multiple=True,
    help="For reconstruction, error, average and matches: the pictures to use. Can be repeated. "
    "For facemap: the one photograph to search.",
)
@click.option(
    "-k",
    "--components",
    "k",
    type=options.EIGENFACE_LIST,
    help="For reconstruction: the numbers of eigenfaces to compare, such as 0,10,50. For facemap: one such number.",
)
@click.option(
    "--window",
    type=options.COUNT,
    metavar="N",
    help="For facemap: the width of the search window in pixels.  [default: the width of the face]",
)
@click.option("--3d", "three", is_flag=True, help="For scatter: plot three components instead of two.")
@click.option(
    "--axes",
    type=options.comma_list(options.COUNT),
    help="For scatter: the components to plot, such as 5,6.  [default: 1,2]",
)
@click.option(
    "--people",
    metavar="LIST",
    multiple=True,
    help='For scatter: the people to show, such as Ann,"Lee, Bo".  [default: everybody]',
)
@click.option(
    "--space",
    type=options.choice(("pixels", "recogniser")),
    help="For scatter: plot along the eigenfaces (pixels), or along the components that the model uses to recognise "
    "people (recogniser).  [default: pixels]",
)
@options.force
@options.style
@options.reading("labels")
def plot(
    model_path: str, kind: str, output: str, force: bool, style: str, reading: dict[str, Any], **settings: Any
) -> None:
    """Plot a model's eigenfaces, reconstructions and more.

    \b
    KIND is one of:
      mean            the mean face
      average         the mean face of each person
      eigenfaces      the mean face and the first eigenfaces
      images          the same, each in a picture file of its own
      basis           the components used for recognition, such as
                      Fisherfaces (lbph and sface models have none)
      spectrum        the eigenvalues and the variance that they explain
      reconstruction  faces reconstructed from more and more eigenfaces
      error           reconstruction error against the number of eigenfaces
      scatter         the training pictures as points in face space
      matches         --probe pictures beside their nearest matches
      facemap         distance from face space across a --probe photograph
      shapes          the shape components of a model trained with --shape

    \b
    Examples:
      eigenfaces plot model.npz eigenfaces -o eigenfaces.png
      eigenfaces plot model.npz reconstruction -k 0,5,10 -o steps.png
    """
    from eigenfaces import figures
    from eigenfaces.reconstruction.pixels import limit_note

    settings["labels"] = reading["labels"]
    given = {name: value for name, value in settings.items() if value and (name != "grey" or kind not in _ALWAYS_GREY)}
    for option in plot.params:
        if option.name in given.keys() - KINDS[kind]:
            raise OptionError(f"{option.opts[0]} does not apply to `plot {kind}`. Leave it out.")
    probe, counts = list(dict.fromkeys(given.pop("probe", ()))), given.pop("k", None)
    given.pop("labels", None)
    if kind == "facemap" and (len(probe) != 1 or len(counts or ()) > 1):
        raise OptionError("`plot facemap` needs exactly one picture as --probe PHOTO, and at most one number as -k.")
    if kind == "matches" and not probe:
        raise OptionError("`plot matches` needs pictures to identify. Give them as --probe SOURCE.")
    if "people" in given:
        given["people"] = [name for row in csv.reader(given["people"], skipinitialspace=True) for name in row]
    with eigenfaces.FaceModel.open(model_path) as model:
        listing = model.listing(probe, **reading) if probe else None
        if kind == "images":
            write_files(figures.save_eigenfaces(model, output, **given, force=force), style)
            return
        claim([(output, FIGURE)], [model_path, *(listing.inputs() if listing else ())], force=force)
        draw = {
            "eigenfaces": lambda: figures.eigenfaces(model, **given),
            "basis": lambda: figures.basis(model, **given),
            "spectrum": lambda: figures.spectrum(model),
            "reconstruction": lambda: figures.reconstruction(model, listing, counts, **reading),
            "error": lambda: figures.error(model, listing, **reading),
            "shapes": lambda: figures.shapes(model, **given),
            "facemap": lambda: figures.facemap(
                model, probe[0], counts[0] if counts else None, **given, detector=reading["detector"]
            ),
            "matches": lambda: figures.matches(model, listing or [], **given, **reading),
            "scatter": lambda: figures.scatter(model, 3 if given.pop("three", False) else None, **given),
            "mean": lambda: figures.mean_face(model),
            "average": lambda: figures.average(model, listing, **given, **reading),
        }
        figures.save(draw[kind](), output, [*model.paths, *(listing.inputs() if listing else ())])
        if kind in ("spectrum", "error") and (note := limit_note(model.pixels.shares)):
            say(f"Note: {note}")
    write_files([Path(output)], style)


@click.command()
@options.model
@click.option("--probe", metavar="SOURCE", help="Also identify these test pictures, and show the answers.")
@options.output("FILE.html", "The page to write. It contains pictures of the people, so share it with care.")
@options.force
@options.jobs
@options.style
@options.reading("labels")
def report(
    model_path: str, probe: str | None, output: str, force: bool, jobs: int | None, style: str, reading: dict[str, Any]
) -> None:
    """Write an interactive web page about a model.

    The page shows how faces are built from eigenfaces. It is a single file, and works without an internet connection.
    """
    from eigenfaces import figures

    with eigenfaces.FaceModel.open(model_path) as model, working(jobs):
        listing = model.listing(probe, **reading) if probe else None
        if listing:
            listing.require_clear_labels()
        claim([(output, PAGE)], [model_path, *(listing.inputs() if listing else ())], force=force)
        figures.report(model, output, listing, **reading)
    write_files([output], style)
