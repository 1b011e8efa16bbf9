from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import write_files
from eigenfaces.cli.progress import working


@click.command()
@options.model
@click.option("--probe", metavar="SOURCE", help="Also show the model's answers for these pictures.")
@options.output("FILE.html", "The page to write. It holds pictures of the people.")
@options.labels
@options.force
@options.jobs
@options.finding
@options.encoding
@options.style
def report(
    model_path: str,
    probe: str | None,
    output: str,
    labels: str | None,
    force: bool,
    jobs: int | None,
    style: str,
    encoding: str | None,
    **finding: Any,
) -> None:
    """Write one self-contained web page to explore a model."""
    from eigenfaces import FaceModel, figures
    from eigenfaces.storage.outputs import PAGE, claim

    with FaceModel.open(model_path) as model, working(jobs):
        listing = model.listing(probe, labels, encoding=encoding) if probe else None
        if listing:
            listing.require_no_doubt()
        claim([(output, PAGE)], [model_path, *(listing.inputs() if listing else ())], force=force)
        figures.report(model, output, listing, **finding)
    write_files([output], style)
