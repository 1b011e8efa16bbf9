from collections.abc import Iterator
from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.output import Row, say, write_rows
from eigenfaces.cli.progress import working
from eigenfaces.errors import counted, listed

FIELDS = (
    "path",
    "status",
    "name",
    "nearest",
    "nearest_path",
    "distance",
    "threshold",
    "stranger_rate",
    "rank",
    "box",
    "note",
)


@click.command()
@options.model
@options.sources
@click.option("--top", type=options.COUNT, default=1, metavar="N", help="A row for each of the N nearest people.")
@click.option("--neighbors", type=options.COUNT, default=1, metavar="N", help="Let the N nearest pictures vote.")
@options.threshold("A fixed distance instead of the calibrated one; `none` always names the nearest.")
@click.option("--all-faces", is_flag=True, help="A row for every face in a photograph, not only the main one.")
@click.option("--annotate", metavar="DIR", help="Also write the pictures with boxes and names.")
@options.save_crops
@click.option("--sort", metavar="DIR", help="Also copy each picture into a folder for each person in it, or `unknown`.")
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
    force: bool,
    jobs: int | None,
    scheduler: str | None,
    style: str,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Say who is in each picture, or that they are unknown."""
    from eigenfaces import FaceModel
    from eigenfaces.images.saving import PictureFolder
    from eigenfaces.storage.outputs import FOLDER, claim

    failed: list[str] = []
    settings["all_faces"] |= sort is not None
    with FaceModel.open(model_path) as model, working(jobs, scheduler):
        listing = model.listing(sources, keep_going=True, **reading)
        annotated = None if annotate is None else PictureFolder.for_inputs(annotate, listing.present())
        crops = None if save_crops is None else PictureFolder.for_inputs(save_crops, listing.present(), "crop")
        outputs = [output for files in (annotated, crops) if files for output in files.outputs()]
        outputs += crops.further_faces() if crops and settings["all_faces"] else []
        outputs += [] if sort is None else [(sort, FOLDER)]
        if outputs:
            claim(outputs, [model_path, *sources, *listing.inputs()], force=force)
        sorter = None
        if sort is not None:
            from eigenfaces.albums.copies import Sorter

            sorter = Sorter(sort, model.people, force)

        def rows() -> Iterator[Row]:
            for answers, entry in zip(
                model.identify_each(listing, **settings, **reading), listing.entries, strict=True
            ):
                if answers[0].status == "error":
                    failed.append(entry.path)
                elif annotated:
                    from eigenfaces import figures

                    annotated.save(entry.path, figures.annotate(entry.picture, answers))
                if sorter:
                    sorter.add(entry, answers)
                if crops:
                    faces = [answer.crop for answer in answers if answer.rank == 1 and answer.crop is not None]
                    for number, face in enumerate(faces, 1):
                        crops.save(entry.path, face, number)
                yield from map(vars, answers)

        name_width = min(30, max(map(len, model.people), default=0))
        widths = {
            "path": max(len(entry.path) for entry in listing.entries),
            "status": 7,
            "name": name_width,
            "nearest": name_width,
        }
        # A terminal is narrow; CSV and JSON always have every field.
        hidden = {"nearest_path": bool(model.people), "rank": settings["top"] == 1}
        fields = [field for field in FIELDS if style != "table" or not hidden.get(field)]
        write_rows(rows(), fields, style, widths)
    fail_for(failed)


def fail_for(failed: list[str]) -> None:
    """End a batch that has finished its other files."""
    if failed:
        say(f"Error: {counted(len(failed), 'file')} failed: {listed(failed, 3)}. The `note` of each row says why.")
        raise SystemExit(1)
