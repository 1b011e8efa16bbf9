"""The commands that make pictures of faces: `reconstruct`, `morph` and `sample`."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import Row, fail_for, say, show, working, write_files, write_rows
from eigenfaces.errors import OutputError
from eigenfaces.storage.outputs import FOLDER, PICTURE, claim

_FIELDS = ("path", "status", "output", "components", "rmse", "psnr", "ssim", "note")


@click.command()
@options.model
@options.sources
@options.output(
    "DIR|FILE",
    "The folder in which to save the results, as PNG files. Or one file for all of them: "
    ".gif for an animation over -k, or .png or .jpg for a row of faces.",
)
@click.option(
    "-k",
    "--components",
    "ks",
    type=options.EIGENFACE_LIST,
    help="The number of eigenfaces to use, or the fraction of the variance to keep. 0 gives the mean face. "
    "A list such as 5,20,50 or 1-50:5 makes a subfolder, or a frame of the animation, for each value.  [default: all]",
)
@click.option(
    "--mask", metavar="IMAGE", help="Fill in only the pixels that are white in this image, and keep the others."
)
@click.option("--denoise", is_flag=True, help="Remove noise. Its strength is estimated from each picture.")
@click.option(
    "--exaggerate",
    type=float,
    default=1,
    metavar="FACTOR",
    help="Make a caricature by multiplying the difference from the mean face. Try 2, with --paste. "
    "Without --paste, or with -k, it only raises the contrast unless the model was trained with --shape.",
)
@click.option(
    "--paste", is_flag=True, help="Save the whole photograph with the result pasted into it, instead of only the face."
)
@click.option(
    "--original", metavar="SOURCE", help="The undamaged pictures, for measuring the errors of --mask or --denoise."
)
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
    """Rebuild faces from eigenfaces, fill in gaps or remove noise.

    It saves a picture for each face, and prints how close that is to the face you gave. `rmse` is the root mean square
    error in grey levels, so lower is better. For `psnr` (in decibels) and `ssim` (up to 1), higher is better.

    \b
    Examples:
      eigenfaces reconstruct people.npz face.png -k 5,20,50 -o out
      eigenfaces reconstruct people.npz face.png -k 1-50:5 -o build.gif
      eigenfaces reconstruct people.npz photo.jpg --mask mask.png --paste -o out
    """
    from eigenfaces.images.saving import PictureFolder
    from eigenfaces.model.restoring import Restoration

    failed: list[str] = []
    scored: defaultdict[int | None, list[Row]] = defaultdict(list)
    with eigenfaces.FaceModel.open(model_path) as model, working(jobs):
        listing = model.listing(sources, keep_going=True, **reading)
        originals = None if original is None else model.listing(original)
        space = model.drawing.plain if mask else model.drawing.space
        inputs = [model_path, mask, original, *sources, *listing.inputs(), *(originals.inputs() if originals else ())]
        settings |= {"mask": mask, "original": originals, **reading}
        is_list, folders = len(ks or ()) > 1, {}
        runs: Mapping[int | None, Iterable[Restoration]]
        if Path(output).suffix.lower() in PICTURE.suffixes:
            claim([(output, PICTURE)], inputs, force=force)
            runs = eigenfaces.save_reconstruction(model, listing, output, ks or None, **settings)
        else:
            counts: list[int | None] = list(dict.fromkeys(map(space.count, ks))) if ks else [None]
            runs = {k: model.reconstruct_each(listing, k, **settings) for k in counts}
            if is_list:
                claim([(output, FOLDER)])
            for k in counts:
                folders[k] = PictureFolder.for_inputs(Path(output, f"k{k}") if is_list else output, listing.present())
            claim([each for files in folders.values() for each in files.outputs()], inputs, force=force)

        def rows(k: int | None) -> Iterator[Row]:
            count = None if settings["denoise"] and not mask else space.count(k)
            for result in runs[k]:
                row = {field: vars(result).get(field) for field in _FIELDS} | result.errors()
                if result.picture is not None:
                    try:
                        saved = folders[k].save(result.path, result.picture, result.profile) if folders else output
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
            "output": max((len(str(path)) for files in folders.values() for path in files.paths), default=len(output)),
        }
        widths |= {"status": 7, "rmse": 6, "psnr": 5, "ssim": 6}
        write_rows((row for k in runs for row in rows(k)), _FIELDS, style, widths)
    write_line = show if style == "table" else say  # CSV and JSON output must hold only the rows.
    for k, some in scored.items():
        if len(some) > 1:
            rmse, psnr, ssim = (statistics.fmean(row[field] for row in some) for field in ("rmse", "psnr", "ssim"))
            write_line(f"Mean of {len(some):,} pictures at k = {k}: rmse {rmse:.2f}, psnr {psnr:.2f}, ssim {ssim:.3f}")
    fail_for(list(dict.fromkeys(failed)))


@click.command()
@options.model
@options.two_images
@options.output("FILE", "The file to write: .gif for an animation, or .png for a row of faces.")
@click.option(
    "--steps",
    type=click.IntRange(2, 500),
    metavar="N",
    help="The number of faces, including both ends. A GIF plays them forwards and then backwards.  "
    "[default: 24 for .gif, 9 for .png]",
)
@options.components(
    "The number of components, or the share of the variance, to use for each face.  "
    "[default: all. A model trained with --shape then morphs the two pictures themselves, which is sharper]"
)
@click.option("--paste", is_flag=True, help="Show the morph inside the first photograph, instead of only the face.")
@options.force
@options.style
@options.reading()
def morph(
    model_path: str,
    first: str,
    second: str,
    output: str,
    steps: int | None,
    k: int | float | None,
    paste: bool,
    force: bool,
    style: str,
    reading: dict[str, Any],
) -> None:
    """Morph one face into another.

    The faces in between lie on a straight line in the face space of MODEL. If MODEL was trained with --shape, the
    eyes, nose and mouth also slide into place.

    \b
    Example:
      eigenfaces morph model.npz ann.jpg bob.jpg -o morph.gif
    """
    from eigenfaces.images.saving import save_sequence

    with eigenfaces.FaceModel.open(model_path) as model:
        inputs = [model_path, *model.listing([first, second]).inputs()]
        claim([(output, PICTURE)], inputs, force=force)
        steps = steps or (24 if output.lower().endswith(".gif") else 9)
        frames = model.morph(first, second, steps, k, paste=paste, **reading)
        save_sequence(frames, output, made_from=[first, second])
    write_files([output], style)


@click.command()
@options.model
@options.output("DIR", "The folder for the PNG files.")
@click.option(
    "-n", "--count", type=click.IntRange(1, 10_000), default=16, metavar="N", help="How many faces to generate."
)
@options.components(
    "The number of components, or the share of the variance, to use for each face.  "
    "[default: 0.9, or 0.8 for a model trained with --shape]"
)
@options.seed
@options.force
@options.style
def sample(model_path: str, output: str, count: int, k: int | float | None, seed: int, force: bool, style: str) -> None:
    """Generate new, random faces.

    Each face is the mean face of MODEL plus a random combination of its eigenfaces.

    \b
    Example:
      eigenfaces sample model.npz -n 8 -o new-faces
    """
    from eigenfaces.images.saving import PictureFolder

    files = PictureFolder.of(output, [f"sample-{number:0{len(str(count))}d}" for number in range(1, count + 1)])
    with eigenfaces.FaceModel.open(model_path) as model:
        claim(files.outputs(), [model_path], force=force)
        for name, face in zip(files.names, model.sample(count, seed=seed, k=k), strict=True):
            files.save(name, face)
    write_files(files.paths, style)
