"""The commands that recognise people: `identify` and `verify`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import fail_for, say, show, working, write_record, write_rows
from eigenfaces.errors import NoPicturesError, OutputError, counted
from eigenfaces.storage.outputs import FOLDER, PAGE, claim

if TYPE_CHECKING:
    from eigenfaces.model.identifying import Answer
    from eigenfaces.sources.entries import Entry, Listing

# A table for the terminal leaves these fields out, because the `reason` gives the figures that decided.
_GIVEN_IN_THE_REASON = ("threshold", "stranger_rate", "score", "score_limit")


@click.command()
@options.model
@options.sources
@click.option("--top", type=options.COUNT, default=1, metavar="N", help="Show the N nearest people for each face.")
@click.option(
    "--neighbors",
    type=options.COUNT,
    default=1,
    metavar="N",
    help="Let the N nearest training pictures vote on the name.",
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
@click.option(
    "--xmp",
    is_flag=True,
    help="Also write the recognised faces into an XMP sidecar beside each picture, for digiKam, Immich and other "
    "photo managers. The pictures are not changed.",
)
@click.option("--page", metavar="FILE.html", help="Also write a web page on which you can correct and add names.")
@options.names
@options.output(
    "FILE.csv",
    "Save the results in this file. The faces are kept in an index beside it, unless you give --index, so a later run "
    "reads only new and changed pictures.",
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
@options.reading("min_face")
def identify(
    model_path: str,
    sources: tuple[str, ...],
    page: str | None,
    names: tuple[str, ...],
    output: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    style: str,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Say who is in each picture, or that the person is unknown.

    It prints a row for the main face in each picture. With --all-faces, --sort, --page or --xmp, every face gets
    a row. The status is `match` (recognised), `unknown`, `no_face` or `error`, and the reason explains it.

    \b
    Examples:
      eigenfaces identify people.npz photo.jpg
      eigenfaces identify people.npz holiday --sort sorted -o answers.csv
    """
    from eigenfaces.albums.batches import Batch
    from eigenfaces.albums.known import require_readable
    from eigenfaces.sources.entries import Listing

    extras = {name: settings.pop(name) for name in ("annotate", "save_crops", "sort", "link", "xmp")}
    if extras["link"] and extras["sort"] is None:
        raise click.UsageError("--link only works together with --sort.")
    if names and page is None:
        raise click.UsageError("--names only works together with --page.")
    require_readable(names)
    settings["all_faces"] |= extras["sort"] is not None or page is not None or extras["xmp"]
    settings |= reading
    with eigenfaces.FaceModel.open(model_path) as model, working(jobs, scheduler):
        try:
            listing = model.listing(sources, keep_going=True, **reading)
        except NoPicturesError:
            listing = Listing(empty=list(sources))
        outputs = _ExtraOutputs(listing, model.people, [model_path, *sources, *names], force, page, **extras)

        def identified() -> Iterator[list["Answer"]]:
            for answers, entry in zip(model.identify_each(listing, **settings), listing.entries, strict=True):
                outputs.add(entry, answers)
                yield answers

        if output is None:
            _print_answers(identified(), listing, model.people, settings["top"], style)
        else:
            batch = Batch(output, listing, model_path, force, also=extras["annotate"] or "")
            batch.update(model, settings, outputs.add)
            total, new = len(listing.entries), batch.pictures_read
            show(f"Wrote {output}. Pictures found: {total:,}; {new:,} are new, changed or tried again.")
        outputs.finish(model, model_path, names)
    fail_for(outputs.failed)
    if outputs.sidecars and (unwritten := outputs.sidecars.failed):
        raise OutputError(f"{counted(len(unwritten), 'sidecar')} could not be written, for the reasons above.")


class _ExtraOutputs:
    """The folders, sidecars and page that `identify` may write besides its table. They are checked before any work."""

    def __init__(
        self,
        listing: "Listing",
        people: list[str],
        inputs: list[str],
        force: bool,
        page: str | None,
        annotate: str | None,
        save_crops: str | None,
        sort: str | None,
        link: bool,
        xmp: bool,
    ) -> None:
        from eigenfaces.albums.copies import CropFolder
        from eigenfaces.albums.sorting import Sorter
        from eigenfaces.model.tagging import SidecarWriter

        self.failed: list[str] = []
        self._for_the_page: list[Answer] = []
        self._page, self._annotated = page, None
        self.sidecars = SidecarWriter(listing.entries) if xmp else None
        if page is not None:
            from eigenfaces.albums.naming import require_files

            require_files(listing.entries)
        if annotate is not None:
            from eigenfaces.figures.annotation import AnnotatedFolder

            self._annotated = AnnotatedFolder(annotate, listing)
        self._crops = None if save_crops is None else CropFolder(save_crops, listing)
        files = [file for folder in (self._annotated, self._crops) if folder for file in folder.outputs()]
        if files or sort is not None or page is not None:
            claim([*files, (sort, FOLDER), (page, PAGE)], [*inputs, *listing.inputs()], force=force)
        self._sorter = None if sort is None else Sorter(sort, people, force, link, listing.inputs())

    def add(self, entry: "Entry", answers: list["Answer"], has_changed: bool = True) -> None:
        """Write the files for one picture with these `answers`. Unless it `has_changed`, its earlier files will do."""
        if answers[0].status == "error":
            self.failed.append(entry.path)
        if self._annotated:
            self._annotated.add(entry, answers, has_changed)
        if self._sorter:
            self._sorter.add(entry, answers)
        if self.sidecars:
            self.sidecars.add(entry, answers)
        for answer in answers:
            if self._crops and answer.rank == 1 and (crop := answer.crop) is not None:
                self._crops.save(entry.path, crop, answer.digest)
        if self._page is not None:
            self._for_the_page += answers

    def finish(self, model: "eigenfaces.FaceModel", model_path: str, names: tuple[str, ...]) -> None:
        """Clear the sorted folders of outdated copies, and write the page for correcting names."""
        if self._sorter:
            self._sorter.finish()
        if self.sidecars:
            self.sidecars.finish()
        if self._page is None:
            return
        if any(answer.face for answer in self._for_the_page):
            eigenfaces.save_page(self._for_the_page, self._page, model=model, model_path=model_path, names=names)
            say(f"Open {self._page} in a browser to check and add names.")
        else:
            say(f"No face was found, so {self._page} was not written.")


def _print_answers(
    pictures: Iterable[list["Answer"]], listing: "Listing", people: list[str], top: int, style: str
) -> None:
    """Print the answers for each picture as they arrive. CSV and JSON have every field, but a terminal is narrow."""
    from eigenfaces.model.identifying import FIELDS
    from eigenfaces.sources.manifests import FILE_FIELDS, with_file_fields

    rows = (vars(answer) for answers in pictures for answer in answers)
    if style != "table":
        write_rows(map(with_file_fields, rows), [*FIELDS, *FILE_FIELDS], style)
        return
    is_shown = {"nearest_path": not people, "rank": top > 1} | dict.fromkeys(_GIVEN_IN_THE_REASON, False)
    path_width = max((len(entry.path) for entry in listing.entries), default=0)
    name_width = min(30, max(map(len, people), default=0))
    widths = {"path": path_width, "status": len("unknown"), "name": name_width, "nearest": name_width}
    write_rows(rows, [field for field in FIELDS if is_shown.get(field, True)], style, widths)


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
    with eigenfaces.FaceModel.open(model_path) as model:
        found = vars(model.verify(first, second, threshold=threshold, **reading))
    hidden = _GIVEN_IN_THE_REASON if style == "table" else ()
    write_record({name: value for name, value in found.items() if name not in hidden}, style)
