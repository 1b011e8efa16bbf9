"""The commands that change a model: `enroll`, `remove` and `rename`."""

from collections import Counter
from typing import Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import show, working, write_record
from eigenfaces.cli.train import advise
from eigenfaces.errors import counted, listed


@click.command()
@options.model
@options.sources
@click.option(
    "--name", help="The name of the person in all of these pictures.  [default: the names of their folders or files]"
)
@options.jobs
@options.style
@options.reading("labels", "strict")
def enroll(
    model_path: str, sources: tuple[str, ...], name: str | None, jobs: int | None, style: str, reading: dict[str, Any]
) -> None:
    """Add people or pictures to a model.

    The file MODEL is updated. The pictures that it was trained on are not needed.

    \b
    Examples:
      eigenfaces enroll people.npz carol-1.jpg carol-2.jpg --name Carol
      eigenfaces enroll people.npz names.csv
    """
    with working(jobs), eigenfaces.FaceModel.editing(model_path) as model:
        before = model.faces.labels
        model.enroll(sources, name, **reading)
    _summarise(model, model_path, "added", Counter(model.faces.labels[len(before) :]), style)


@click.command()
@options.model
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--picture",
    metavar="PATH",
    multiple=True,
    help="Remove only the faces that came from this picture. It can be repeated.",
)
@options.jobs
@options.style
def remove(model_path: str, names: tuple[str, ...], picture: tuple[str, ...], jobs: int | None, style: str) -> None:
    """Remove people or pictures from a model.

    The file MODEL is trained again without them, so that no trace of their faces remains in it. Your picture files are
    not touched.

    \b
    Examples:
      eigenfaces remove people.npz Carol
      eigenfaces remove people.npz --picture holiday/17.jpg
    """
    if not names and not picture:
        raise click.UsageError("Say what to remove: give the NAME of a person, or --picture.")
    with working(jobs), eigenfaces.FaceModel.editing(model_path) as model:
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
    """Rename a person in a model, or merge two people.

    If the model already has a person called NEW, the pictures of OLD are added to that person.

    \b
    Example:
      eigenfaces rename people.npz Bobby Bob
    """
    with working(jobs), eigenfaces.FaceModel.editing(model_path) as model:
        before = Counter(model.faces.labels)
        model.rename(old, new)
    _summarise(model, model_path, "renamed", before - Counter(model.faces.labels), style)


def _summarise(model: "eigenfaces.FaceModel", path: str, verb: str, changed: Counter[str | None], style: str) -> None:
    count = changed.total()
    if style == "table":
        whom = [f"{name} ({pictures})" if len(changed) > 1 else name for name, pictures in changed.items() if name]
        what = f"{counted(count, 'picture')}{f' of {listed(whom, 20)}' if whom else ''}"
        done = {"added": f"Added {what} to", "removed": f"Removed {what} from", "renamed": f"Renamed {what} in"}[verb]
        show(f"{done} the model. {path} now holds {model.faces.summary()}.")
    else:
        write_record({"model": path, verb: count, **model.info(), f"{verb}_people": list(changed)}, style)
    advise(model, path)
