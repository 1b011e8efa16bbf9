from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import say, show, write_record
from eigenfaces.cli.progress import working
from eigenfaces.errors import counted


@click.command()
@options.model
@options.sources
@options.output("FILE", "A .csv or .npz file.")
@options.components("How many coordinates.  [default: all]")
@click.option(
    "--space",
    type=options.choice(("recogniser", "pixels")),
    default="recogniser",
    show_default=True,
    help="The space in which the model compares faces, or that of the pixel eigenfaces.",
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
    """Write each picture's path, label and face-space coordinates."""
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
