"""The command that searches a collection for a face or a person: `find`."""

from contextlib import nullcontext
from typing import Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import say, working, write_rows
from eigenfaces.errors import counted

_MANY_FACES = 1000  # At the usual rate, up to ten of this many strangers are found by mistake.


@click.command()
@options.sources
@click.option("--face", metavar="PICTURE", help="Find the face that this picture shows. No model is needed.")
@click.option(
    "--box",
    metavar="BOX",
    help="With --face: the left, top, width and height of the face that is meant, such as 120,80,64,64.  "
    "[default: the main face]",
)
@click.option("--name", metavar="NAME", help="With --face: put this name in the rows, for `enroll` or `train`.")
@click.option("--model", "model_path", metavar="MODEL", help="The model that knows the people given with --person.")
@click.option(
    "--person",
    metavar="NAME",
    multiple=True,
    help="Find this person. Repeat the option to find the photographs that show several people together.",
)
@click.option(
    "--false-match-rate",
    type=options.RATE,
    metavar="RATE",
    help="The share of strangers' faces that may be found by mistake, such as 0.001.  [default: 0.01, or the model's]",
)
@options.jobs
@options.style
@options.reading("min_face")
def find(
    sources: tuple[str, ...],
    model_path: str | None,
    jobs: int | None,
    style: str,
    reading: dict[str, Any],
    **query: Any,
) -> None:
    """Find the photographs that show a face or a person.

    It prints a row for each photograph and person, with the most similar first. The box is the left, top, width and
    height of the face. With `--format csv`, the result is a manifest that `enroll` and `train` can read.

    \b
    Examples:
      eigenfaces find holiday --face ann.jpg
      eigenfaces find holiday --model people.npz --person Ann --person Bob
    """
    from eigenfaces.sources.manifests import FILE_FIELDS, with_file_fields

    with working(jobs), eigenfaces.FaceModel.open(model_path) if model_path else nullcontext() as model:
        found = eigenfaces.find(sources, model=model, **query, **reading)
    fields = ["path", "box", "similarity"]
    if style != "table":
        write_rows((with_file_fields(vars(row)) for row in found), [*fields, "name", *FILE_FIELDS], style)
    elif found:
        write_rows(map(vars, found), [*fields, "name"] if found[0].name else fields, style)
    count = len({row.path for row in found})
    say(
        f"Searched {counted(found.faces, 'face')} in {counted(found.pictures, 'picture')}, "
        f"and found {counted(count, 'match', 'matches') if count else 'no match'}."
    )
    if found and found.faces > _MANY_FACES and query["false_match_rate"] is None:
        say("Note: Among so many faces, the last rows may be strangers. A lower --false-match-rate leaves them out.")
    if found.skipped:
        say(f"Error: {counted(len(found.skipped), 'file')} could not be searched, for the reasons above.")
        raise SystemExit(1)
