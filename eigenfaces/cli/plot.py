import csv
from pathlib import Path
from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import say, write_files
from eigenfaces.errors import OptionError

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
@click.argument("kind", type=options.choice(tuple(KINDS)))
@options.output("FILE", "A .png, .svg or .pdf file; for `images`, a folder.")
@click.option(
    "-n",
    "--count",
    type=options.COUNT,
    metavar="N",
    help="eigenfaces, basis, average, shapes, images, matches: how many.",
)
@click.option("--grey", "--gray", is_flag=True, help="eigenfaces, basis: in grey, as in the papers.")
@click.option(
    "--probe",
    metavar="SOURCE",
    multiple=True,
    help="reconstruction, average, error, matches: other faces. facemap: one.",
)
@click.option(
    "-k",
    "--components",
    "k",
    type=options.EIGENFACE_LIST,
    help="reconstruction, facemap: how many eigenfaces, such as 0,10,50. A face map takes one number.",
)
@click.option("--window", type=options.COUNT, metavar="N", help="facemap: its width in pixels.  [default: the face's]")
@click.option("--3d", "three", is_flag=True, help="scatter: three dimensions, not two.")
@click.option("--axes", type=options.comma_list("list", options.COUNT), help="scatter: which components, such as 5,6.")
@click.option("--people", metavar="LIST", multiple=True, help='scatter: only these, such as Ann,"Lee, Bo".')
@click.option(
    "--space",
    type=options.choice(("pixels", "recogniser")),
    help="scatter: along the eigenfaces, or the recogniser's components.  [default: pixels]",
)
@options.force
@options.style
@options.reading("labels")
def plot(
    model_path: str, kind: str, output: str, force: bool, style: str, reading: dict[str, Any], **settings: Any
) -> None:
    """Draw a figure of a model.

    `eigenfaces` are those of the pixels, and `basis` is what the recogniser itself uses. `facemap` draws the distance
    from face space all over a photograph, and `average` each person's mean face. `images` writes the mean face and
    each eigenface as a picture file of its own. `error` is that of reconstruction, against k, and `shapes` shows
    what each component of shape does. `matches` puts the pictures of --probe beside their nearest, mistakes first.
    """
    from eigenfaces import FaceModel, figures
    from eigenfaces.reconstruction.pixels import limit_note
    from eigenfaces.storage.outputs import FIGURE, claim

    settings["labels"] = reading["labels"]
    given = {name: value for name, value in settings.items() if value and (name != "grey" or kind not in _ALWAYS_GREY)}
    for option in plot.params:
        if option.name in given.keys() - KINDS[kind]:
            raise OptionError(f"{option.opts[0]} does not apply to {kind}. See `eigenfaces plot --help`.")
    probe, counts = list(dict.fromkeys(given.pop("probe", ()))), given.pop("k", None)
    given.pop("labels", None)
    if kind == "facemap" and (len(probe) != 1 or len(counts or ()) > 1):
        raise OptionError("A face map needs one picture, as --probe PHOTO, and at most one number as -k.")
    if kind == "matches" and not probe:
        raise OptionError("Give the pictures to match, as --probe SOURCE.")
    if "people" in given:
        given["people"] = [name for row in csv.reader(given["people"], skipinitialspace=True) for name in row]
    with FaceModel.open(model_path) as model:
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
        figures.save(draw[kind](), output)
        if kind in ("spectrum", "error") and (note := limit_note(model.pixels.shares)):
            say(f"Note: {note}")
    write_files([Path(output)], style)
