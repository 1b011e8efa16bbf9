from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import write_files
from eigenfaces.cli.progress import working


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
    from eigenfaces import FaceModel, figures
    from eigenfaces.storage.outputs import PAGE, claim

    with FaceModel.open(model_path) as model, working(jobs):
        listing = model.listing(probe, **reading) if probe else None
        if listing:
            listing.require_no_doubt()
        claim([(output, PAGE)], [model_path, *(listing.inputs() if listing else ())], force=force)
        figures.report(model, output, listing, **reading)
    write_files([output], style)
