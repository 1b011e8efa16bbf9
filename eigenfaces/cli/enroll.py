"""The commands that change a model: `enroll`, `remove` and `rename`."""

import os
from collections import Counter
from typing import Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import show, working, write_record
from eigenfaces.cli.train import advise, train
from eigenfaces.errors import counted, listed

_box = click.option(
    "--box",
    metavar='"L T W H"',
    help="Which face in the picture is meant: its left edge, top edge, width and height, as `identify` prints them.",
)


@click.command()
@options.model
@options.sources
@click.option(
    "--name", help="The name of the person in all of these pictures.  [default: the names of their folders or files]"
)
@_box
@click.option("--create", is_flag=True, help="If MODEL does not exist yet, train it on SOURCE, as `train` would.")
@options.jobs
@options.style
@options.reading("labels", "strict")
def enroll(
    model_path: str,
    sources: tuple[str, ...],
    name: str | None,
    box: str | None,
    create: bool,
    jobs: int | None,
    style: str,
    reading: dict[str, Any],
) -> None:
    """Add people or pictures to a model, or correct its names.

    The file MODEL is updated to agree with SOURCE: new faces are added, a face with a new name is relabelled, and a
    face that was left out is removed. The pictures that the model was trained on are not needed.

    \b
    Examples:
      eigenfaces enroll people.npz carol-1.jpg carol-2.jpg --name Carol
      eigenfaces enroll people.npz names.csv
    """
    if create and (len(sources) > 1 or name is not None or box is not None):
        raise click.UsageError("--create takes one SOURCE that holds its own names, and no --name or --box.")
    if create and not os.path.lexists(model_path):
        given = {"source": sources[0], "output": model_path, "jobs": jobs, "style": style}
        click.get_current_context().invoke(train, **given, **reading)
        return
    with working(jobs), eigenfaces.FaceModel.editing(model_path) as model:
        model.enroll(sources, name, box=box, **reading)
    changes = model.changes
    more = {"relabelled": changes.relabelled.total(), "taken_out": changes.removed.total(), "noted": changes.noted}
    done = [f"Added {_pictures(changes.added)} to the model."] if changes.added else []
    for (old, new), count in changes.relabelled.items():
        done.append(f"Relabelled {_pictures(Counter({old: count}))} as {new}.")
    done += [f"Removed {_pictures(changes.removed)} from the model."] if changes.removed else []
    done += [f"Noted your corrections to {counted(changes.noted, 'other face')}."] if changes.noted else []
    _summarise(
        model, model_path, style, done or ["No face was added, relabelled or removed."], "added", changes.added, **more
    )


@click.command()
@options.model
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--picture",
    metavar="PATH",
    multiple=True,
    help="Remove only the faces that came from this picture. It can be repeated.",
)
@_box
@options.jobs
@options.style
def remove(
    model_path: str, names: tuple[str, ...], picture: tuple[str, ...], box: str | None, jobs: int | None, style: str
) -> None:
    """Remove people or pictures from a model.

    The file MODEL is trained again without them, so that no trace of their faces remains in it. A face that is removed
    with --picture is never offered under that name again. Your picture files are not touched.

    \b
    Examples:
      eigenfaces remove people.npz Carol
      eigenfaces remove people.npz --picture holiday/17.jpg
      eigenfaces remove people.npz --picture party.jpg --box "410 95 120 120"
    """
    if not names and not picture:
        raise click.UsageError("Say what to remove: give the NAME of a person, or --picture.")
    with working(jobs), eigenfaces.FaceModel.editing(model_path) as model:
        model.remove(*names, picture=picture, box=box)
    removed = model.changes.removed
    _summarise(model, model_path, style, [f"Removed {_pictures(removed)} from the model."], "removed", removed)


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
        model.rename(old, new)
    renamed = Counter({name: count for (name, _), count in model.changes.relabelled.items()})
    _summarise(model, model_path, style, [f"Renamed {_pictures(renamed)} in the model."], "renamed", renamed)


def _pictures(counts: Counter[str | None]) -> str:
    """The number of pictures, and of whom they are, given the `counts` for each name."""
    whom = [f"{name} ({pictures})" if len(counts) > 1 else name for name, pictures in counts.items() if name]
    return f"{counted(counts.total(), 'picture')}{f' of {listed(whom, 20)}' if whom else ''}"


def _summarise(
    model: "eigenfaces.FaceModel",
    path: str,
    style: str,
    done: list[str],
    verb: str,
    changed: Counter[str | None],
    **more: int,
) -> None:
    """Print the sentences that say what was `done`, or else a record with the `changed` pictures and `more` counts."""
    gone = model.changes.gone
    if style == "table":
        if gone and verb != "renamed":
            done = [*done, f"The model no longer knows {listed(gone, 20)}."]
        show(" ".join([*done, f"{path} now holds {model.faces.summary()}."]))
    else:
        record = {"model": path, verb: changed.total(), **model.info(), f"{verb}_people": list(changed)}
        write_record(record | more | {"gone_people": gone}, style)
    advise(model, path)
