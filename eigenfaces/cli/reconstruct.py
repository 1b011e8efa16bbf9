from collections.abc import Iterator
from typing import Any

import click

from eigenfaces.cli import options
from eigenfaces.cli.identify import fail_for
from eigenfaces.cli.output import Row, write_rows
from eigenfaces.cli.progress import working
from eigenfaces.errors import OutputError

FIELDS = ("path", "status", "output", "components", "rmse", "psnr", "ssim", "note")


@click.command()
@options.model
@options.sources
@options.output("DIR", "The folder for the PNG files.")
@options.components("How many eigenfaces, or what share of the variance. 0 is the mean face.  [default: all]", least=0)
@click.option("--mask", metavar="IMAGE", help="Fill in the pixels that are white in this picture; keep the others.")
@click.option("--denoise", is_flag=True, help="Remove noise, whose level is estimated from each picture.")
@options.force
@options.jobs
@options.style
@options.reading()
def reconstruct(
    model_path: str,
    sources: tuple[str, ...],
    output: str,
    k: int | float | None,
    mask: str | None,
    denoise: bool,
    force: bool,
    jobs: int | None,
    style: str,
    reading: dict[str, Any],
) -> None:
    """Redraw faces from eigenfaces, fill them in or denoise them.

    The errors (rmse, psnr, ssim) compare each result with the face that was given; rmse is its distance from face
    space. With `--detect never`, any picture is redrawn as a face.
    """
    from eigenfaces import FaceModel
    from eigenfaces.images.saving import PictureFolder
    from eigenfaces.storage.outputs import claim

    failed: list[str] = []
    with FaceModel.open(model_path) as model, working(jobs):
        listing = model.listing(sources, keep_going=True, **reading)
        results = model.reconstruct_each(listing, k, mask=mask, denoise=denoise, **reading)
        files = PictureFolder.for_inputs(output, listing.present())
        claim(files.outputs(), [model_path, mask, *sources, *listing.inputs()], force=force)
        count = None if denoise and not mask else model.pixels.count(k)

        def rows() -> Iterator[Row]:
            for result in results:
                row = {**dict.fromkeys(FIELDS), **vars(result), **result.errors()}
                if result.restored is not None:
                    try:
                        row |= {"output": str(files.save(result.path, result.restored)), "components": count}
                    except OutputError as error:
                        row |= {"status": "error", "note": str(error)}
                if row["status"] == "error":
                    failed.append(result.path)
                yield row

        widths = {
            "path": max(len(entry.path) for entry in listing.entries),
            "output": max((len(str(path)) for path in files.paths), default=0),
        }
        write_rows(rows(), FIELDS, style, widths | {"status": 7, "rmse": 6, "psnr": 5, "ssim": 6})
    fail_for(failed)
