"""The commands that change a model: `enroll`, `remove` and `rename`."""

import os
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import show, working, write_record
from eigenfaces.cli.train import advise, train
from eigenfaces.errors import DataError, counted, listed
from eigenfaces.shell import quoted

if TYPE_CHECKING:
    from eigenfaces.model.editing import Changes

_box = click.option(
    "--box",
    metavar='"L T W H"',
    help="Which face in the picture is meant: its left edge, top edge, width and height, as `identify` prints them.",
)


@click.command()
@options.model
@options.sources
@click.option(
    "--name",
    help="The name of the person in all of these pictures.  [default: the names in the CSV file, face tags or paths]",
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
    more = {
        "relabelled": changes.relabelled.total(),
        "taken_out": changes.removed.total(),
        "noted": changes.noted,
        "unchanged": changes.unchanged,
        "given_back": len(changes.given_back),
    }
    _summarise(model, model_path, style, _enrolment_in_words(changes, model.faces.noun), "added", changes.added, **more)


def _enrolment_in_words(changes: "Changes", noun: str) -> list[str]:
    """The sentences that say what `enroll` has done. It calls each face by the `noun`."""
    done = [f"Added {_of_whom(changes.added, noun)} to the model."] if changes.added else []
    for (old, new), count in changes.relabelled.items():
        done.append(f"Relabelled {_of_whom(Counter({old: count}), noun)} as {new}.")
    if changes.removed:
        done.append(f"Removed {_of_whom(changes.removed, noun)} from the model.")
    for name in dict.fromkeys(name for _, name in changes.given_back):
        paths = [path for path, given in changes.given_back if given == name]
        done.append(
            f"This undoes an earlier correction: it gives the name {name} back to {counted(len(paths), noun)} "
            f"that you had corrected or removed ({listed(paths)})."
        )
    if changes.noted:
        done.append(f"Noted your corrections to {counted(changes.noted, 'other face')}.")
    done = done or ["No face was added, relabelled or removed."]
    if changes.unchanged:
        done.append(f"{counted(changes.unchanged, f'{noun} is', f'{noun}s are')} unchanged.")
    return done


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
    """Remove people or faces from a model, or correct a wrong guess.

    The file MODEL is trained again without them, so that no trace of their faces remains in it. Your picture files are
    not touched.

    A NAME with --picture says that the face in that picture is not NAME. The face is never offered under that name
    again, whether the model had learnt it or only guessed it. The same goes for a face that you remove with --box.

    \b
    Examples:
      eigenfaces remove people.npz Carol
      eigenfaces remove people.npz --picture holiday/17.jpg
      eigenfaces remove people.npz Bob --picture not-bob.jpg
      eigenfaces remove people.npz --picture party.jpg --box "410 95 120 120"
    """
    from eigenfaces.model.editing import NotEnrolledError

    if not names and not picture:
        raise click.UsageError("Say what to remove: give the NAME of a person, or --picture.")
    with working(jobs), eigenfaces.FaceModel.editing(model_path) as model:
        try:
            model.remove(*names, picture=picture, box=box)
        except NotEnrolledError as error:
            raise DataError(f"{error} {_about_guesses(model, model_path, error.picture, box)}".strip()) from error
    removed, noted = model.changes.removed, model.changes.noted
    done = [f"Removed {_of_whom(removed, model.faces.noun)} from the model."] if removed or not noted else []
    if noted:
        done.append(f"Noted that {counted(noted, 'face is', 'faces are')} not {' or '.join(names)}.")
    _summarise(model, model_path, style, done, "removed", removed, noted=noted)


def _about_guesses(model: "eigenfaces.FaceModel", model_path: str, picture: str, box: str | None) -> str:
    """How to correct the `model`'s guesses about a `picture`, or only about the face in its `box`."""
    from eigenfaces.model.editing import answers_for, box_option

    answers, advice = [each for each in answers_for(picture, box, model.identify) if each.face], []
    start, end = f"eigenfaces remove {quoted(model_path)}", f"--picture {quoted(picture)}"
    for answer in answers:
        if answer.name and answer.face and not model.decisions.on(answer.face).name:
            which = f" {box_option(answer.box)}" if answer.box and (box or len(answers) > 1) else ""
            advice.append(f"If it is wrong to guess {answer.name}, run `{start} {quoted(answer.name)} {end}{which}`.")
    if answers and not advice:
        return f"To rule out a name for a face there, run `{start} NAME {end}`."
    return " ".join(advice)


@click.command()
@options.model
@click.argument("old")
@click.argument("new")
@options.jobs
@options.style
def rename(model_path: str, old: str, new: str, jobs: int | None, style: str) -> None:
    """Rename a person in a model, or merge two people.

    If the model already has a person called NEW, the faces of OLD are added to that person.

    \b
    Example:
      eigenfaces rename people.npz Bobby Bob
    """
    with working(jobs), eigenfaces.FaceModel.editing(model_path) as model:
        model.rename(old, new)
    renamed = Counter({name: count for (name, _), count in model.changes.relabelled.items()})
    done = [f"Renamed {_of_whom(renamed, model.faces.noun)} in the model."]
    _summarise(model, model_path, style, done, "renamed", renamed)


def _of_whom(counts: Counter[str | None], noun: str) -> str:
    """Words such as "3 faces of Ann (2), Bob (1)", for the `counts` of each name and the `noun` for a face."""
    whom = [f"{name} ({pictures})" if len(counts) > 1 else name for name, pictures in counts.items() if name]
    return f"{counted(counts.total(), noun)}{f' of {listed(whom, 20)}' if whom else ''}"


def _summarise(
    model: "eigenfaces.FaceModel",
    path: str,
    style: str,
    done: list[str],
    verb: str,
    changed: Counter[str | None],
    **more: int,
) -> None:
    """Say what a command has done to the `model` at `path`.

    The table `style` prints the sentences in `done`. The other styles print a record, in which the field called `verb`
    counts the `changed` faces, and `more` gives further fields.
    """
    gone = model.changes.gone
    if style == "table":
        if gone and verb != "renamed":
            done = [*done, f"The model no longer knows {listed(gone, 20)}."]
        show(" ".join([*done, f"{path} now holds {model.faces.counts()}."]))
    else:
        record = {"model": path, verb: changed.total(), **model.info(), f"{verb}_people": list(changed)}
        write_record(record | more | {"gone_people": gone}, style)
    advise(model, path)
