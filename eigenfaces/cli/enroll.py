from typing import TYPE_CHECKING, Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import show, write_record
from eigenfaces.cli.progress import working
from eigenfaces.cli.train import advise
from eigenfaces.errors import counted

if TYPE_CHECKING:
    from eigenfaces import FaceModel


@click.command()
@options.model
@options.sources
@click.option("--name", help="Who all of these pictures show.  [default: the person in each path]")
@options.labels
@options.strict
@options.jobs
@options.finding
@options.style
def enroll(
    model_path: str,
    sources: tuple[str, ...],
    name: str | None,
    labels: str | None,
    strict: bool,
    jobs: int | None,
    style: str,
    **finding: Any,
) -> None:
    """Add people or pictures to a model, and train it again."""
    from eigenfaces import FaceModel

    with working(jobs), FaceModel.editing(model_path) as model:
        before = model.info()["images"]
        model.enroll(sources, name, labels=labels, strict=strict, **finding)
    _summarise(model, model_path, "added", model.info()["images"] - before, style)


@click.command()
@options.model
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@options.jobs
@options.style
def remove(model_path: str, names: tuple[str, ...], jobs: int | None, style: str) -> None:
    """Take people out of a model, leaving nothing of them."""
    from eigenfaces import FaceModel

    with working(jobs), FaceModel.editing(model_path) as model:
        before = model.info()["images"]
        model.remove(*names)
    _summarise(model, model_path, "removed", before - model.info()["images"], style)


def _summarise(model: "FaceModel", path: str, verb: str, count: int, style: str) -> None:
    if style == "table":
        show(f"{verb.capitalize()} {counted(count, 'picture')}. {path} holds {model.faces.summary()}.")
    else:
        write_record({"model": path, verb: count, **model.info()}, style)
    advise(model)
