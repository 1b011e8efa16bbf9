"""The commands that need no trained model: `group` and `audit`."""

import os
from contextlib import nullcontext
from typing import Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import fail_for, say, working, write_rows
from eigenfaces.cli.train import listed_background
from eigenfaces.errors import counted
from eigenfaces.storage.outputs import FOLDER, PAGE, claim


@click.command()
@options.sources
@options.output(
    "DIR",
    "Also copy the pictures into a subfolder of DIR for each group, with a web page for naming the groups.",
    default=None,
)
@click.option(
    "--page", metavar="FILE.html", help="Also write a web page for naming the groups. No pictures are copied."
)
@options.names
@click.option(
    "--model", "model_path", metavar="MODEL", help="Name the groups of the people whom this model already knows."
)
@options.method
@options.background
@options.force
@options.jobs
@options.style
@options.reading("min_face")
def group(
    sources: tuple[str, ...],
    output: str | None,
    page: str | None,
    names: tuple[str, ...],
    model_path: str | None,
    method: str | None,
    background: str | None,
    force: bool,
    jobs: int | None,
    style: str,
    reading: dict[str, Any],
) -> None:
    """Group the faces in unlabelled pictures by person.

    It prints one row for each face, with the number of its group. You do not need a model, or to know how many people
    there are.

    \b
    Example:
      eigenfaces group holiday --page holiday.html
    """
    from eigenfaces.albums.known import require_readable
    from eigenfaces.albums.naming import require_files
    from eigenfaces.albums.saving import earlier_copies
    from eigenfaces.images.reading import Reading
    from eigenfaces.sources.manifests import FILE_FIELDS, with_file_fields

    if names and page is None and output is None:
        raise click.UsageError("--names only works together with --page or -o.")
    require_readable(names)
    listing = Reading(**reading).listing(sources, keep_going=True)
    others, background_files = listed_background(background, Reading(**reading))
    if page is not None:
        require_files(listing.entries)
    inputs = [*sources, *listing.inputs(), *background_files, *names, model_path]
    claim([(output, FOLDER), (page, PAGE)], inputs, force=force)
    if output is not None:
        earlier_copies(output, listing.entries, force)
    with working(jobs), eigenfaces.FaceModel.open(model_path) if model_path else nullcontext() as model:
        faces = eigenfaces.group(listing, model=model, method=method, background=others, **reading)
        failed = [face.path for face in faces if face.is_error]
        # If a path was mistyped, keep any earlier output instead of replacing it with an incomplete one.
        is_complete = not any(each.fault for each in listing.entries) and all(map(os.path.exists, sources))
        is_complete &= any(face.face for face in faces)
        written = None
        if output is not None and is_complete:
            written = eigenfaces.save_groups(
                faces, output, force=force, model=model, model_path=model_path, names=names
            )
        if page is not None and is_complete:
            written = eigenfaces.save_page(faces, page, model=model, model_path=model_path, names=names)
    fields = ["path", "box", "group", "note"]
    if style != "table":
        fields += ["name", *FILE_FIELDS, "guess"]
    elif model:
        fields += ["name"]
    # `guess` repeats the model's name, so that `enroll` can tell which names the user has changed.
    write_rows((with_file_fields(vars(face) | {"guess": face.name}) for face in faces), fields, style)
    say(_summary([face for face in faces if face.face]))
    if written:
        say(f"Open {written} in a browser to name the people.")
    elif output or page:
        cause = "a source could not be read" if failed else "no face was found"
        say(f"Note: Nothing was written to {output or page}, because {cause}.")
    fail_for(failed)


def _summary(faces: list["eigenfaces.Grouped"]) -> str:
    """A sentence that accounts for every one of the `faces`."""
    from eigenfaces.images.sharpness import TOO_BLURRED

    groups = [face.group for face in faces if face.group]
    blurred = sum(face.is_unclear for face in faces)
    counts = {
        f"in {counted(len(set(groups)), 'group')}": len(groups),
        "alone": len(faces) - len(groups) - blurred,
        TOO_BLURRED: blurred,
    }
    parts = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    return f"Found {counted(len(faces), 'face')}: {parts}." if faces else "Found no faces."


@click.command()
@click.argument("source")
@options.method
@options.jobs
@options.style
@options.reading("size", "labels")
def audit(source: str, method: str | None, jobs: int | None, style: str, reading: dict[str, Any]) -> None:
    """Find labelling mistakes and duplicate pictures.

    SOURCE is a set of labelled pictures, or a model. Each row is one finding: a picture that seems to have the wrong
    name (`mislabelled`), a `duplicate`, or two names that seem to be the `same_person`. The nearer `doubt` is to 0, the
    more certain the finding is.

    \b
    Example:
      eigenfaces audit people.npz
    """
    with working(jobs):
        findings = eigenfaces.audit(source, method=method, **reading)
    if findings or style != "table":
        write_rows(map(vars, findings), ["kind", "path", "label", "other_path", "other_label", "doubt"], style)
    if not findings:
        say("Found no labelling mistakes and no duplicates.")
