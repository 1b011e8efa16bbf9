from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import TOLD_IN_THE_REASON, write_record


@click.command()
@options.model
@options.two_images
@options.threshold("Accept the pair if its distance is at most D, instead of using the match score.")
@options.style
@options.reading()
def verify(model_path: str, first: str, second: str, threshold: float, style: str, reading: dict[str, Any]) -> None:
    """Say whether two pictures show the same person.

    The person does not have to be in MODEL. The status is `match`, `different` or `no_face`.

    \b
    Example:
      eigenfaces verify people.npz passport.jpg party.jpg
    """
    from eigenfaces import FaceModel

    with FaceModel.open(model_path) as model:
        found = vars(model.verify(first, second, threshold=threshold, **reading))
    hidden = TOLD_IN_THE_REASON if style == "table" else ()
    write_record({name: value for name, value in found.items() if name not in hidden}, style)
