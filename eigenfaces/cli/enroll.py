from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import show, write_record
from eigenfaces.cli.progress import working
from eigenfaces.cli.train import advise
from eigenfaces.errors import counted, listed

if TYPE_CHECKING:
    from eigenfaces import FaceModel


@click.command()
@options.model
@options.sources
@click.option("--name", help="Who all of these pictures show.  [default: the person in each path]")
@options.jobs
@options.style
@options.reading("labels", "strict")
def enroll(
    model_path: str, sources: tuple[str, ...], name: str | None, jobs: int | None, style: str, reading: dict[str, Any]
) -> None:
    """Add people or pictures to a model, and train it again."""
    from eigenfaces import FaceModel

    with working(jobs), FaceModel.editing(model_path) as model:
        before = model.faces.labels
        model.enroll(sources, name, **reading)
    _summarise(model, model_path, "added", Counter(model.faces.labels[len(before) :]), style)


@click.command()
@options.model
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--picture", metavar="PATH", multiple=True, help="Take out only the faces from this picture.")
@options.jobs
@options.style
def remove(model_path: str, names: tuple[str, ...], picture: tuple[str, ...], jobs: int | None, style: str) -> None:
    """Take people out of a model, or pictures, leaving nothing of them."""
    from eigenfaces import FaceModel

    if not names and not picture:
        raise click.UsageError("Give a NAME, or --picture.")
    with working(jobs), FaceModel.editing(model_path) as model:
        before = Counter(model.faces.labels)
        model.remove(*names, picture=picture)
    _summarise(model, model_path, "removed", before - Counter(model.faces.labels), style)


@click.command()
@options.model
@click.argument("old")
@click.argument("new")
@options.jobs
@options.style
def rename(model_path: str, old: str, new: str, jobs: int | None, style: str) -> None:
    """Give a person another name, or make two people one."""
    from eigenfaces import FaceModel

    with working(jobs), FaceModel.editing(model_path) as model:
        before = Counter(model.faces.labels)
        model.rename(old, new)
    _summarise(model, model_path, "renamed", before - Counter(model.faces.labels), style)


def _summarise(model: "FaceModel", path: str, verb: str, changed: Counter[str | None], style: str) -> None:
    count, whom = changed.total(), [f"{name} ({pictures})" for name, pictures in changed.items()]
    if style == "table":
        whose = f" of {listed(whom, 20)}" if whom else ""
        show(f"{verb.capitalize()} {counted(count, 'picture')}{whose}. {path} holds {model.faces.summary()}.")
    else:
        write_record({"model": path, verb: count, **model.info(), f"{verb}_people": list(changed)}, style)
    advise(model)
