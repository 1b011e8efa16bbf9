"""The commands for a first try: `demo` and `fetch`."""

import math
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

import click

import eigenfaces
from eigenfaces.cli import options
from eigenfaces.cli.output import say, show, working, write_record, write_rows
from eigenfaces.errors import DataError, counted
from eigenfaces.recognition import DEFAULT_METHOD
from eigenfaces.storage.outputs import FIGURE, FOLDER, PAGE, claim

_FIELDS = ("method", "components", "accuracy", "right", "tested", "source", "report")
_FIGURES = ("mean_face", "eigenfaces", "spectrum", "reconstruction", "scatter", "shape")


@click.command()
@click.argument("source", required=False)
@options.output("DIR", "The folder for the figures and the report.", default="eigenfaces-demo")
@options.force
@options.jobs
@options.style
@options.reading()
def demo(source: str | None, output: str, force: bool, jobs: int | None, style: str, reading: dict[str, Any]) -> None:
    """See training, recognition and reconstruction in one run.

    The demo trains on half of each person's pictures and tests on the other half. It then writes figures and an
    interactive report. Without SOURCE, it uses built-in synthetic faces and needs no internet connection.

    \b
    Examples:
      eigenfaces demo
      eigenfaces demo faces -o results
    """
    from eigenfaces import figures, sample_faces
    from eigenfaces.images.reading import Reading
    from eigenfaces.model.pipeline import Request, read_training
    from eigenfaces.recognition.recipe import Recipe

    paths, page = {name: Path(output, f"{name}.png") for name in _FIGURES}, Path(output, "report.html")
    listing = None if source is None else Reading(**reading).listing(source)
    outputs = [(page, PAGE), *((path, FIGURE) for path in paths.values())]
    claim([(output, FOLDER), *outputs], [source, *(listing.inputs() if listing else ())], force=force)
    with working(jobs):
        faces = read_training(listing, Reading(**reading), Request([Recipe()]))[0] if listing else sample_faces()
        train, test = _halves(faces)
        model = eigenfaces.FaceModel.train(train, method="eigen")
        models = [model, eigenfaces.FaceModel.train(train, method=DEFAULT_METHOD)] if test else []
        about = {"source": source or faces.layout, "report": str(page)}
        rows = [_score(each, test) | about for each in models]
        shaped = _for_the_report(train, has_probes=bool(test))
        examples = test[:: math.ceil(len(test) / 4)] if test else None  # four faces, evenly spaced
        for name in ("mean_face", "spectrum", "scatter"):
            figures.save(getattr(figures, name)(model), paths[name], faces.paths)
        figures.save(figures.eigenfaces(model, grey=True), paths["eigenfaces"], faces.paths)
        figures.save(figures.reconstruction(*_seen_and_new(model, train, test)), paths["reconstruction"], faces.paths)
        if shaped.drawing.shaped:
            figures.save(figures.plain_and_shape(shaped, examples), paths["shape"], faces.paths)
        figures.report(shaped, page, test or None)
    if not test:
        say("Note: Accuracy was not measured, because that needs two labelled pictures of the same person.")
    if style != "table":
        write_rows(rows, _FIELDS, style)
        return
    show(f"Faces: {faces.summary()}, from {about['source']}.")
    show(f"Trained on {counted(len(train), 'picture')}" + (f" and tested on the other {len(test):,}." if test else "."))
    for row, title in zip(rows, ("plain eigenfaces", "the default for cropped faces"), strict=False):
        show(f"  {row['method']}  accuracy {row['accuracy']:6.1%}  ({row['right']:,} of {row['tested']:,}; {title})")
    if test:
        _explain_report(shaped, len(train.people))
    show(f"Figures: {', '.join(path.name for path in paths.values() if path.exists())} in {output}")
    show(f"Open the report in a browser: {page.resolve()}")


def _explain_report(model: "eigenfaces.FaceModel", people: int) -> None:
    """Say why the numbers in the report, which describes this `model`, differ from those for all the `people`."""
    show("These figures count how often the closest person is the right one. The report also rejects weak matches.")
    if strangers := people - len(model.people):
        show(
            f"The report leaves out {strangers:,} people to serve as strangers, "
            f"so its model has {len(model.faces):,} pictures of {len(model.people):,} people."
        )


def _halves(faces: "eigenfaces.Faces") -> tuple["eigenfaces.Faces", "eigenfaces.Faces"]:
    """The first half of each person's pictures to train on, and the rest to test."""
    different = Counter(label for label, _ in set(zip(faces.labels, faces.fingerprints(), strict=True)) if label)
    counts = [count for count in different.values() if count > 1]
    if not counts:
        return faces, faces[:0]
    return faces.split(f"first:{(statistics.median_low(counts) + 1) // 2}")


def _seen_and_new(
    model: "eigenfaces.FaceModel", train: "eigenfaces.Faces", test: "eigenfaces.Faces"
) -> tuple["eigenfaces.FaceModel", list[Any]]:
    """A model that reconstructs its training pictures exactly, one of those, and a new picture of the same person."""
    from eigenfaces.reconstruction.pixels import KEPT_EIGENFACES

    if not test and len(train) > 2:
        train, test = train[:-1], train[-1:]
    # Only a model that keeps all its eigenfaces is exact, so a large set is thinned out.
    train = train[:: math.ceil(len(train) / KEPT_EIGENFACES)]
    if len(train) < model.info()["images"]:
        model = eigenfaces.FaceModel.train(train, method="eigen")
    seen = next((index for index, label in enumerate(train.labels) if label in test.labels[:1]), 0)
    return model, [model.drawn_faces[seen], *(model.crop(test[:1]) if test else ())]


def _for_the_report(train: "eigenfaces.Faces", has_probes: bool) -> "eigenfaces.FaceModel":
    """A model with shape, if possible. Every fifth person is left out, so that the report has strangers to show."""
    strangers = train.people[4::5] if has_probes and len(train.people) >= 10 else []
    known = train[[label not in strangers for label in train.labels]]
    try:
        return eigenfaces.FaceModel.train(known, method=DEFAULT_METHOD, shape=True)
    except DataError:
        return eigenfaces.FaceModel.train(known, method=DEFAULT_METHOD)


def _score(model: "eigenfaces.FaceModel", test: "eigenfaces.Faces") -> dict[str, Any]:
    right = sum(answer.nearest == label for answer, label in zip(model.identify(test), test.labels, strict=True))
    info = model.info()
    return {
        "method": info["method"],
        "components": info["components"],
        "accuracy": right / len(test),
        "right": right,
        "tested": len(test),
    }


@click.command()
@click.argument("name", type=options.choice(("sample", "olivetti", "lfw")))
@click.argument("folder", metavar="DIR")
@options.force
@options.style
def fetch(name: str, folder: str, force: bool, style: str) -> None:
    """Get a set of face pictures to try things on.

    The pictures are written to DIR, in one folder for each person.

    \b
    sample    400 pictures of 40 synthetic people; needs no download
    olivetti  400 cropped faces of 40 people (the ORL set)
    lfw       13,233 photographs (Labeled Faces in the Wild), and its pairs.txt
    """
    from eigenfaces.samples import fetching

    with working():
        count = fetching.fetch(name, folder, force=force)
    if style == "table":
        show(f"Wrote {count:,} pictures to {folder}.")
        show(fetching.CREDITS[name])
    else:
        write_record({"folder": folder, "pictures": count, "credit": fetching.CREDITS[name]}, style)
