from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import write_files


@click.command()
@options.model
@options.two_images
@options.output("FILE", "The file to write: .gif for an animation, or .png for a row of faces.")
@click.option(
    "--steps",
    type=click.IntRange(2, 500),
    metavar="N",
    help="The number of faces, including both ends.  [default: 24 for .gif, 9 for .png]",
)
@options.components(
    "The number of components, or the share of the variance, to use for each face.  "
    "[default: all; a model trained with --shape morphs the pictures themselves]"
)
@options.force
@options.style
@options.reading()
def morph(
    model_path: str,
    first: str,
    second: str,
    output: str,
    steps: int | None,
    k: int | float | None,
    force: bool,
    style: str,
    reading: dict[str, Any],
) -> None:
    """Morph one face into another.

    The faces in between lie on a straight line in the face space of MODEL.

    \b
    Example:
      eigenfaces morph model.npz ann.jpg bob.jpg -o morph.gif
    """
    from eigenfaces import FaceModel
    from eigenfaces.images.saving import save_sequence
    from eigenfaces.storage.outputs import PICTURE, claim

    with FaceModel.open(model_path) as model:
        inputs = [model_path, *model.listing([first, second]).inputs()]
        claim([(output, PICTURE)], inputs, force=force)
        frames = model.morph(first, second, steps or (24 if output.lower().endswith(".gif") else 9), k, **reading)
        save_sequence(frames, output, made_from=[first, second])
    write_files([output], style)


@click.command()
@options.model
@options.output("DIR", "The folder for the PNG files.")
@click.option(
    "-n",
    "--count",
    type=click.IntRange(1, 10_000),
    default=16,
    metavar="N",
    show_default=True,
    help="How many faces to generate.",
)
@options.components(
    "The number of components, or the share of the variance, to use for each face.  "
    "[default: 0.9, or 0.8 for a model trained with --shape]"
)
@options.seed
@options.force
@options.style
def sample(model_path: str, output: str, count: int, k: int | float | None, seed: int, force: bool, style: str) -> None:
    """Generate new, random faces.

    Each face is the mean face of MODEL plus a random combination of its eigenfaces.

    \b
    Example:
      eigenfaces sample model.npz -n 8 -o new-faces
    """
    from eigenfaces import FaceModel
    from eigenfaces.images.saving import PictureFolder
    from eigenfaces.storage.outputs import claim

    files = PictureFolder.of(output, [f"sample-{number:0{len(str(count))}d}" for number in range(1, count + 1)])
    with FaceModel.open(model_path) as model:
        claim(files.outputs(), [model_path], force=force)
        for name, face in zip(files.names, model.sample(count, seed=seed, k=k), strict=True):
            files.save(name, face)
    write_files(files.paths, style)
