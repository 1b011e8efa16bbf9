from pathlib import Path
from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import write_files
from eigenfaces.errors import OptionError

KINDS = ("eigenfaces", "spectrum", "reconstruction", "scatter", "mean", "images")


@click.command()
@options.model
@click.argument("kind", type=options.choice(KINDS))
@options.output("FILE", "A .png, .svg or .pdf file; for `images`, a folder.")
@click.option(
    "-n", "--count", type=options.COUNT, metavar="N", help="eigenfaces, images: how many.  [default: 17, all]"
)
@click.option("--probe", metavar="SOURCE", help="reconstruction: these faces (the first 8), not the model's own.")
@click.option("--3d", "three", is_flag=True, help="scatter: three eigenfaces, not two.")
@options.force
@options.finding
@options.encoding
@options.style
def plot(
    model_path: str,
    kind: str,
    output: str,
    count: int | None,
    probe: str | None,
    three: bool,
    force: bool,
    style: str,
    encoding: str | None,
    **finding: Any,
) -> None:
    """Draw a figure of a model.

    `images` writes the mean face and each eigenface as a picture file of its own.
    """
    from eigenfaces import FaceModel, figures
    from eigenfaces.outputs import FIGURE, claim

    if (
        (count and kind not in ("eigenfaces", "images"))
        or (probe and kind != "reconstruction")
        or (three and kind != "scatter")
    ):
        raise OptionError(f"One of these options does not apply to {kind}. See `eigenfaces plot --help`.")
    with FaceModel.open(model_path) as model:
        listing = model.listing(probe, encoding=encoding) if probe else None
        if kind == "images":
            write_files(figures.save_eigenfaces(model, output, count, force=force), style)
            return
        claim([(output, FIGURE)], [model_path, *(listing.inputs() if listing else ())], force=force)
        draw = {
            "eigenfaces": lambda: figures.eigenfaces(model, count) if count else figures.eigenfaces(model),
            "spectrum": lambda: figures.spectrum(model),
            "reconstruction": lambda: figures.reconstruction(model, listing, **finding),
            "scatter": lambda: figures.scatter(model, 3 if three else 2),
            "mean": lambda: figures.mean_face(model),
        }
        figures.save(draw[kind](), output)
    write_files([Path(output)], style)
