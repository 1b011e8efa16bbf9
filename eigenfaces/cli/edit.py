"""The command `edit`, which does face arithmetic."""

from collections.abc import Iterator
from typing import Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import Row, fail_for, working, write_rows
from eigenfaces.errors import OutputError
from eigenfaces.storage.outputs import claim

_FIELDS = ("path", "status", "output", "note")
_SETS = ("--add", "--subtract")


class _WithWildcards(click.Command):
    """Lets `--add` and `--subtract` take every word up to the next option, since that is what a wildcard becomes."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        repeated: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-") and word != "-":
                option = word.partition("=")[0]
            elif option in _SETS and repeated[-1] != option:
                repeated.append(option)
            repeated.append(word)
        # If that leaves nothing to edit, the pictures to edit came after these options.
        sources = self.make_parser(ctx).parse_args(repeated[:])[0].get("sources")
        return super().parse_args(ctx, repeated if isinstance(sources, tuple) and sources else args)


@click.command(cls=_WithWildcards)
@options.model
@options.sources
@click.option(
    "--add",
    metavar="SOURCE...",
    multiple=True,
    required=True,
    help="Pictures that show what to add, such as people who smile.",
)
@click.option(
    "--subtract",
    metavar="SOURCE...",
    multiple=True,
    required=True,
    help="Pictures without it. The same people in the same light give the cleanest result.",
)
@options.output("DIR", "The folder in which to save the results, as PNG files.")
@click.option(
    "--amount",
    type=float,
    default=1,
    metavar="FACTOR",
    help="How much of the difference to add. 0 changes nothing, and -1 takes the difference away.",
)
@click.option("--paste", is_flag=True, help="Save the whole photograph at its full size, instead of only the face.")
@options.force
@options.jobs
@options.style
@options.reading()
def edit(
    model_path: str,
    sources: tuple[str, ...],
    add: tuple[str, ...],
    subtract: tuple[str, ...],
    output: str,
    force: bool,
    jobs: int | None,
    style: str,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Add a smile, glasses or another light to faces.

    This is face arithmetic. It measures how the faces in --add differ from those in --subtract, and changes each face
    in SOURCE in the same way. It does not add eigenface weights. It warps and shades the picture itself, so the face
    keeps its own detail and colour, and need not be in MODEL.

    \b
    Example:
      eigenfaces edit people.npz me.jpg --add smiling --subtract neutral --paste -o out
    """
    from eigenfaces.images.saving import PictureFolder

    failed: list[str] = []
    with eigenfaces.FaceModel.open(model_path) as model, working(jobs):
        listing = model.listing(sources, keep_going=True, **reading)
        added, subtracted = model.listing(add, **reading), model.listing(subtract, **reading)
        files = PictureFolder.for_inputs(output, listing.present())
        pictures = [*listing.inputs(), *added.inputs(), *subtracted.inputs()]
        claim(files.outputs(), [model_path, *sources, *add, *subtract, *pictures], force=force)
        results = model.edit_each(listing, add=added, subtract=subtracted, **settings, **reading)

        def rows() -> Iterator[Row]:
            for result in results:
                row = {field: vars(result).get(field) for field in _FIELDS}
                if result.picture is not None:
                    try:
                        row["output"] = str(files.save(result.path, result.picture, result.profile))
                    except OutputError as error:
                        row |= {"status": "error", "note": str(error)}
                if row["status"] == "error":
                    failed.append(result.path)
                yield row

        widths = {"path": max(len(entry.path) for entry in listing.entries), "status": 7}
        widths["output"] = max((len(str(path)) for path in files.paths), default=0)
        write_rows(rows(), _FIELDS, style, widths)
    fail_for(list(dict.fromkeys(failed)))
