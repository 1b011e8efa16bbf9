from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import say, show, write_record
from eigenfaces.cli.progress import working
from eigenfaces.errors import counted


@click.command()
@options.model
@options.sources
@options.output("FILE", "The .csv or .npz file to write.")
@options.components("The number of coordinates to write, or the share of the variance to keep.  [default: all]")
@click.option(
    "--space",
    type=options.choice(("recogniser", "pixels")),
    default="recogniser",
    show_default=True,
    help="recogniser gives the coordinates that the model compares to recognise people. "
    "pixels gives the weights of the eigenfaces.",
)
@options.force
@options.jobs
@options.style
@options.reading("labels")
def project(
    model_path: str,
    sources: tuple[str, ...],
    output: str,
    k: int | float | None,
    space: str,
    force: bool,
    jobs: int | None,
    style: str,
    reading: dict[str, Any],
) -> None:
    """Export the coordinates of pictures in face space.

    The output has a row for each picture, with its path, its label and its coordinates.

    \b
    Example:
      eigenfaces project model.npz faces --space pixels -k 10 -o weights.csv
    """
    from eigenfaces import FaceModel
    from eigenfaces.storage.outputs import COORDINATES, claim

    with FaceModel.open(model_path) as model, working(jobs):
        listing = model.listing(sources, keep_going=True, **reading)
        listing.require_no_doubt()
        claim([(output, COORDINATES)], [model_path, *listing.inputs()], force=force)
        projected = model.project(listing, k, space=space, **reading)
    for path, reason in projected.skipped:
        say(f"Warning: Skipped {path}: {reason}.")
    projected.save(output)
    count, width = projected.coordinates.shape
    if style == "table":
        show(f"Wrote {counted(width, 'coordinate')} for {counted(count, 'picture')} to {output}.")
    else:
        write_record(
            {"output": output, "pictures": count, "components": width, "skipped": len(projected.skipped)}, style
        )
    if projected.failed:
        raise SystemExit(1)
