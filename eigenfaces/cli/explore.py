from pathlib import Path

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import write_files


@click.command()
@options.model
@options.two_images
@options.output("FILE", "A .gif for an animation, or a .png for a strip.")
@click.option(
    "--steps", type=click.IntRange(2, 500), metavar="N", help="Faces on the way.  [default: 24 in a GIF, 9 in a strip]"
)
@options.components("How many eigenfaces.  [default: all]")
@options.style
def morph(
    model_path: str, first: str, second: str, output: str, steps: int | None, k: int | float | None, style: str
) -> None:
    """Walk through face space from one face to another."""
    from eigenfaces import FaceModel
    from eigenfaces.cli.destinations import claim_files
    from eigenfaces.images.saving import save_sequence

    claim_files([output], [model_path, first, second])
    with FaceModel.open(model_path) as model:
        save_sequence(model.morph(first, second, steps or (24 if output.lower().endswith(".gif") else 9), k), output)
    write_files([output], style)


@click.command()
@options.model
@options.output("DIR", "The folder for the PNG files.")
@click.option(
    "-n", "--count", type=click.IntRange(1, 10_000), default=16, metavar="N", show_default=True, help="How many faces."
)
@options.components("How many eigenfaces.  [default: 0.9 of the variance]")
@options.seed
@options.style
def sample(model_path: str, output: str, count: int, k: int | float | None, seed: int, style: str) -> None:
    """Draw new faces at random from face space."""
    from eigenfaces import FaceModel
    from eigenfaces.files import refuse_overwriting
    from eigenfaces.images.saving import save_picture

    paths = [Path(output, f"sample-{number:0{len(str(count))}d}.png") for number in range(1, count + 1)]
    refuse_overwriting(paths, [model_path])
    with FaceModel.open(model_path) as model:
        for face, path in zip(model.sample(count, seed=seed, k=k), paths, strict=True):
            save_picture(face, path)
    write_files(paths, style)
