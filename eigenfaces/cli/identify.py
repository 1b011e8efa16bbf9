"""The commands that recognise people: `identify` and `verify`."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import TOLD_IN_THE_REASON, Row, say, show, working, write_record, write_rows
from eigenfaces.errors import NoPicturesError, counted, listed


@click.command()
@options.model
@options.sources
@click.option(
    "--top", type=options.COUNT, default=1, metavar="N", help="Show the N nearest people for each face.  [default: 1]"
)
@click.option(
    "--neighbors",
    type=options.COUNT,
    default=1,
    metavar="N",
    help="Let the N nearest training pictures vote on the name.  [default: 1]",
)
@options.threshold(
    "Recognise a face if its distance is at most D, instead of using the match score. "
    "With `none`, always give the nearest person's name."
)
@click.option("--all-faces", is_flag=True, help="Identify every face in a photograph, not only the main one.")
@click.option(
    "--annotate", metavar="DIR", help="Also save the pictures in this folder, with a box and a name on each face."
)
@options.save_crops
@click.option("--sort", metavar="DIR", help="Also copy each picture into DIR/NAME for every person in it.")
@click.option("--link", is_flag=True, help="With --sort, make hard links instead of copies, to save disk space.")
@click.option("--page", metavar="FILE.html", help="Also write a web page on which you can correct and add names.")
@options.output(
    "FILE.csv",
    "Save the results in this file. When you run the command again, only new and changed pictures are read.",
    default=None,
)
@click.option(
    "--false-match-rate",
    type=options.RATE,
    metavar="RATE",
    help="The share of strangers that may be recognised by mistake, such as 0.001.  [default: the model's]",
)
@options.force
@options.jobs
@options.scheduler
@options.style
@options.reading()
def identify(
    model_path: str,
    sources: tuple[str, ...],
    annotate: str | None,
    save_crops: str | None,
    sort: str | None,
    link: bool,
    page: str | None,
    output: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    style: str,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Say who is in each picture, or that the person is unknown.

    It prints one row for each picture. The status is `match` (recognised), `unknown`, `no_face` or `error`, and the
    reason explains it.

    \b
    Examples:
      eigenfaces identify people.npz photo.jpg
      eigenfaces identify people.npz holiday --sort sorted -o answers.csv
    """
    import eigenfaces
    from eigenfaces.albums.batches import Batch
    from eigenfaces.albums.copies import CropFolder
    from eigenfaces.albums.sorting import Sorter
    from eigenfaces.model.identifying import FIELDS, Answer
    from eigenfaces.sources.entries import Listing
    from eigenfaces.sources.manifests import FILE_FIELDS, with_file_fields
    from eigenfaces.storage.outputs import FOLDER, PAGE, claim

    if link and sort is None:
        raise click.UsageError("--link only works together with --sort.")
    failed: list[str] = []
    for_the_page: list[Answer] = []
    settings["all_faces"] |= sort is not None or page is not None
    with eigenfaces.FaceModel.open(model_path) as model, working(jobs, scheduler):
        try:
            listing = model.listing(sources, keep_going=True, **reading)
        except NoPicturesError:
            listing = Listing(empty=list(sources))
        if page is not None:
            from eigenfaces.albums.naming import require_files

            require_files(listing.entries)
        annotated = None
        if annotate is not None:
            from eigenfaces.figures.annotation import AnnotatedFolder

            annotated = AnnotatedFolder.like(annotate, listing.present())
        crops = None if save_crops is None else CropFolder(save_crops, listing)
        outputs = [each for files in (annotated, crops) if files for each in files.outputs()]
        if outputs or {sort, page} != {None}:
            claim([*outputs, (sort, FOLDER), (page, PAGE)], [model_path, *sources, *listing.inputs()], force=force)
        sorter = None if sort is None else Sorter(sort, model.people, force, link, listing.inputs())
        job = settings | reading | {"also": (annotate, save_crops, sort, link)}
        batch = None if output is None else Batch(output, listing, model_path, job, force)

        def rows(pending: Listing) -> Iterator[Row]:
            for answers, entry in zip(
                model.identify_each(pending, **settings, **reading), pending.entries, strict=True
            ):
                if answers[0].status == "error":
                    failed.append(entry.path)
                elif annotated:
                    annotated.add(entry, answers)
                if sorter:
                    sorter.add(entry, answers)
                if crops:
                    for answer in answers:
                        if answer.rank == 1 and answer.crop is not None:
                            crops.save(entry.path, answer.crop)
                if batch:  # Last, so that a picture counts as done only when it is.
                    batch.add(answers)
                for_the_page.extend(answers if page else ())
                yield from map(vars, answers)

        if batch:
            model.identify(Listing(), **settings, **reading)  # A wrong option must fail before the table is touched.
            with batch.updating() as pending:
                deque(rows(pending), 0)
            show(
                f"Wrote {output}. Pictures: {len(listing.entries):,} in all; "
                f"{len(pending.entries):,} are new or changed."
            )
        else:
            name_width = min(30, max(map(len, model.people), default=0))
            widths = {"path": max((len(entry.path) for entry in listing.entries), default=0), "status": 7}
            # A terminal is narrow; CSV and JSON always have every field.
            hidden = {"nearest_path": bool(model.people), "rank": settings["top"] == 1}
            hidden |= dict.fromkeys(TOLD_IN_THE_REASON, True)
            fields = [field for field in FIELDS if style != "table" or not hidden.get(field)]
            fields += FILE_FIELDS if style != "table" else ()
            write_rows(
                map(with_file_fields, rows(listing)),
                fields,
                style,
                widths | {"name": name_width, "nearest": name_width},
            )
        if page is not None and any(answer.nearest_path for answer in for_the_page):
            eigenfaces.save_page(for_the_page, page, model=model, model_path=model_path)
            say(f"Open {page} in a browser to check and add names.")
        elif page is not None:
            say(f"There are no new faces, so {page} was not written.")
    fail_for(failed)


def fail_for(failed: list[str]) -> None:
    """End a batch that has finished its other files."""
    if failed:
        say(f"Error: {counted(len(failed), 'file')} failed: {listed(failed, 3)}. The `note` column gives the cause.")
        raise SystemExit(1)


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
