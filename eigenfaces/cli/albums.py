from contextlib import nullcontext
from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.identify import fail_for
from eigenfaces.cli.output import say, write_rows
from eigenfaces.cli.progress import working
from eigenfaces.cli.train import listed_background
from eigenfaces.errors import counted


@click.command()
@options.sources
@options.output("DIR", "Also write a folder for each group, and a page of them all.", default=None)
@click.option("--model", "model_path", metavar="MODEL", help="Give the groups of its people their names.")
@options.background
@options.detect
@options.detector
@options.encoding
@options.force
@options.jobs
@options.style
def group(
    sources: tuple[str, ...],
    output: str | None,
    model_path: str | None,
    background: str | None,
    encoding: str | None,
    force: bool,
    jobs: int | None,
    style: str,
    **finding: Any,
) -> None:
    """Sort the faces in unlabelled pictures by person."""
    import eigenfaces
    from eigenfaces.albums.saving import check_folder
    from eigenfaces.sources.listing import list_sources
    from eigenfaces.storage.outputs import FOLDER, claim

    listing, (others, _) = (
        list_sources(sources, encoding=encoding, keep_going=True),
        listed_background(background, encoding),
    )
    if output is not None:
        claim([(output, FOLDER)], [*sources, background])
        check_folder(output, force)
    with working(jobs), eigenfaces.FaceModel.open(model_path) if model_path else nullcontext() as model:
        faces = eigenfaces.group(listing, model=model, background=others, **finding)
        page = None if output is None else eigenfaces.save_groups(faces, output, force=force)
    write_rows(map(vars, faces), ["path", "box", "group", "note", *["name"] * (style != "table" or bool(model))], style)
    groups = [face.group for face in faces if face.crop is not None]
    say(
        f"Found {counted(len(groups), 'face')}: {counted(len(set(groups) - {None}), 'group')}, "
        f"and {groups.count(None):,} in none.{f' See {page}.' if page else ''}"
    )
    if background is None and model_path is None and groups.count(None) > max(len(groups) / 3, 10):
        say("Note: Many faces joined nobody. Unposed photographs group far better with --background.")
    fail_for([face.path for face in faces if face.is_error])


@click.command()
@click.argument("source")
@options.reading
@options.jobs
@options.style
def audit(source: str, jobs: int | None, style: str, **reading: Any) -> None:
    """Find wrong names, copies, and people with two names."""
    import eigenfaces

    with working(jobs):
        slips = eigenfaces.audit(source, **reading)
    if slips or style != "table":
        write_rows(map(vars, slips), ["kind", "path", "label", "other_path", "other_label", "doubt"], style)
    if not slips:
        say("Found no slips.")
