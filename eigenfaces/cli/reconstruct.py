import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.identify import fail_for
from eigenfaces.cli.output import Row, say, show, write_rows
from eigenfaces.cli.progress import working
from eigenfaces.errors import OutputError

FIELDS = ("path", "status", "output", "components", "rmse", "psnr", "ssim", "note")


@click.command()
@options.model
@options.sources
@options.output("DIR", "The folder for the PNG files.")
@click.option(
    "-k",
    "--components",
    "ks",
    type=options.EIGENFACE_LIST,
    help="How many numbers a face, or what share of the variance; or a list. 0 is the mean face.  [default: all]",
)
@click.option("--mask", metavar="IMAGE", help="Fill in the pixels that are white in this picture; keep the others.")
@click.option("--denoise", is_flag=True, help="Remove noise, whose level is estimated from each picture.")
@click.option("--exaggerate", type=float, default=1, metavar="FACTOR", help="Draw a caricature; try 2.")
@click.option("--paste", is_flag=True, help="Put the result back into the whole photograph.")
@click.option("--original", metavar="SOURCE", help="The undamaged pictures, to measure the errors against.")
@options.force
@options.jobs
@options.style
@options.reading()
def reconstruct(
    model_path: str,
    sources: tuple[str, ...],
    output: str,
    ks: list[int | float] | None,
    mask: str | None,
    original: str | None,
    force: bool,
    jobs: int | None,
    style: str,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Redraw faces from eigenfaces, fill them in or denoise them.

    The errors (rmse, psnr, ssim) compare each result with the face that was given; rmse is its distance from face
    space. A repair has errors only with --original. With `--detect never`, any picture is redrawn as a face.
    """
    from eigenfaces import FaceModel
    from eigenfaces.images.saving import PictureFolder
    from eigenfaces.storage.outputs import claim

    failed: list[str] = []
    scored: defaultdict[int | None, list[Row]] = defaultdict(list)
    with FaceModel.open(model_path) as model, working(jobs):
        listing = model.listing(sources, keep_going=True, **reading)
        originals = None if original is None else model.listing(original)
        space = model.drawing.plain if mask else model.drawing.space
        counts: list[int | None] = list(dict.fromkeys(map(space.count, ks))) if ks else [None]
        is_list = len(ks or ()) > 1
        runs = {
            k: model.reconstruct_each(listing, k, mask=mask, original=originals, **settings, **reading) for k in counts
        }
        folders = {
            k: PictureFolder.for_inputs(Path(output, f"k{k}") if is_list else output, listing.present()) for k in counts
        }
        inputs = [model_path, mask, original, *sources, *listing.inputs(), *(originals.inputs() if originals else ())]
        claim([each for files in folders.values() for each in files.outputs()], inputs, force=force)

        def rows(k: int | None) -> Iterator[Row]:
            count = None if settings["denoise"] and not mask else space.count(k)
            for result in runs[k]:
                row = {field: vars(result).get(field) for field in FIELDS} | result.errors()
                if result.picture is not None:
                    try:
                        saved = folders[k].save(result.path, result.picture, result.profile)
                        row |= {"output": str(saved), "components": count}
                    except OutputError as error:
                        row |= {"status": "error", "note": str(error)}
                if row["status"] == "error":
                    failed.append(result.path)
                elif is_list and row["ssim"] is not None:
                    scored[k].append(row)
                yield row

        widths = {
            "path": max(len(entry.path) for entry in listing.entries),
            "output": max((len(str(path)) for files in folders.values() for path in files.paths), default=0),
        }
        widths |= {"status": 7, "rmse": 6, "psnr": 5, "ssim": 6}
        write_rows((row for k in counts for row in rows(k)), FIELDS, style, widths)
    for k, some in scored.items():
        rmse, psnr, ssim = (statistics.fmean(row[field] for row in some) for field in ("rmse", "psnr", "ssim"))
        tell = show if style == "table" else say  # CSV and JSON hold nothing but their rows.
        tell(f"Mean of {len(some):,} at k = {k}: rmse {rmse:.2f}, psnr {psnr:.2f}, ssim {ssim:.3f}")
    fail_for(list(dict.fromkeys(failed)))
