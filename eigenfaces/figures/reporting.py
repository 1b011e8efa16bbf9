"""The HTML report: one file, with its pictures, numbers and script inside."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
from jinja2 import Environment, PackageLoader

from eigenfaces.arrays import Array, Grey
from eigenfaces.figures.canvas import COLOURS
from eigenfaces.files import PathLike, clear_dead_drafts, replacing
from eigenfaces.images.faces import Faces
from eigenfaces.images.loading import FaceSource
from eigenfaces.images.saving import data_url
from eigenfaces.marks import Mark
from eigenfaces.model import FaceModel
from eigenfaces.model.facemodel import Finding
from eigenfaces.model.identifying import Answer
from eigenfaces.samples.synthetic import is_synthetic

_BASIS_BYTES = 4_600_000
_FEWEST_EIGENFACES = 60
_MOST_POINTS = 1200
_MOST_QUERIES = 200
_CHOICES = 10
_BINS = 30
# Worst first.
_OUTCOMES = (
    "wrong name",
    "stranger named",
    "wrong nearest",
    "not named",
    "error",
    "no face",
    "unlabelled",
    "right",
    "stranger refused",
)
_MISTAKES = _OUTCOMES[:4]


class Query(NamedTuple):
    """A probe's own label, how its identification went, and its answers."""

    label: str | None
    outcome: str
    answers: list[Answer]


def report(model: FaceModel, path: PathLike, probe: FaceSource | None = None, **finding: Unpack[Finding]) -> None:
    """Write a page to explore `model` and, with `probe`, its answers for those pictures."""
    gallery, thumbnails = model.faces, _Thumbnails()
    width, height = model.size
    count = min(
        len(model.eigenvalues),
        max(min(_FEWEST_EIGENFACES, 4_000_000 // (width * height) + 1), _BASIS_BYTES // (2 * width * height)),
    )
    queries = [] if probe is None else _ask(model, probe, finding)
    shown = sorted(queries, key=lambda query: _OUTCOMES.index(query.outcome))[:_MOST_QUERIES]
    seen = [query.answers[0] for query in shown if query.answers[0].crop is not None]
    examples = [(a.path, a.crop) for a in seen] or list(zip(gallery.paths, gallery.images, strict=True))
    points = _evenly(len(gallery), _MOST_POINTS)
    basis = model.pixels.basis(count)
    steps = np.abs(basis).max(axis=1) / 32767
    pictures = {path: index for index, path in enumerate(gallery.paths)}
    cards = [
        {
            "query": query,
            "answer": query.answers[0],
            "mistake": query.outcome in _MISTAKES,
            "thumbnail": None if query.answers[0].crop is None else thumbnails.add(query.answers[0].crop),
            "nearest": [
                (answer, thumbnails.add(gallery.images[pictures[answer.nearest_path]]))
                for answer in query.answers
                if answer.nearest_path
            ],
        }
        for query in shown
    ]
    data = {
        "width": width,
        "height": height,
        "mean": _packed(model.mean_face, "<f4"),
        "basis": _packed(np.rint(basis / steps[:, None]), "<i2"),
        "steps": steps.tolist(),
        "spreads": np.sqrt(model.eigenvalues[:count]).tolist(),
        "shares": model.pixels.shares[:count].tolist(),
        "faces": [
            {"name": examples[index][0], "pixels": _packed(examples[index][1], "u1")}
            for index in _evenly(len(examples), _CHOICES)
        ],
        "points": _points(model, gallery[points], thumbnails),
        "colours": COLOURS,
        "thumbnails": thumbnails.urls,
    }
    environment = Environment(loader=PackageLoader("eigenfaces.figures", "page"), autoescape=True, trim_blocks=True)
    page = environment.get_template("report.html").render(
        mark=Mark(),
        info=model.info(),
        synthetic=is_synthetic(model.people),
        count=count,
        points=len(points),
        new_faces=bool(seen),
        queries=len(queries),
        tally=[(name, total) for name in _OUTCOMES if (total := sum(query.outcome == name for query in queries))],
        cards=cards,
        histogram=_histogram(queries, model),
        data=data,
    )
    clear_dead_drafts([path])
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _ask(model: FaceModel, probe: FaceSource, finding: Finding) -> list[Query]:
    listing, people = model.listing(probe), set(model.people)
    queries, kept = [], dict.fromkeys(_OUTCOMES, 0)
    for answers, entry in zip(model.identify_each(listing, top=3, **finding), listing.entries, strict=True):
        outcome = _outcome(answers[0], entry.label, people)
        kept[outcome] += 1
        if kept[outcome] > _MOST_QUERIES:  # It will be counted but not shown.
            answers = [replace(answers[0], crop=None)]
        queries.append(Query(entry.label, outcome, answers))
    return queries


def _outcome(answer: Answer, label: str | None, people: set[str]) -> str:
    if answer.status in ("error", "no_face"):
        return answer.status.replace("_", " ")
    if label is None:
        return "unlabelled"
    if label not in people:
        return "stranger named" if answer.name else "stranger refused"
    if answer.name:
        return "right" if answer.name == label else "wrong name"
    return "not named" if answer.nearest == label else "wrong nearest"


def _histogram(queries: Sequence[Query], model: FaceModel) -> dict[str, Any] | None:
    """Bars for the distances to the nearest person, as shares of the chart's width and height."""
    people = set(model.people)
    groups: dict[str, list[float]] = {"known": [], "strangers": [], "unlabelled": []}
    for label, _, [answer, *_] in queries:
        if answer.distance is not None:
            groups["unlabelled" if label is None else "known" if label in people else "strangers"].append(
                answer.distance
            )
    groups = {name: distances for name, distances in groups.items() if distances}
    if not groups:
        return None
    longest = 1.05 * max(model.threshold or 0, *map(max, groups.values())) or 1
    counts = {name: np.histogram(distances, _BINS, (0, longest))[0] for name, distances in groups.items()}
    tallest = max(each.max() for each in counts.values())
    return {
        "bars": {name: (each / tallest).tolist() for name, each in counts.items()},
        "totals": {name: len(distances) for name, distances in groups.items()},
        "ticks": [f"{longest * step / 4:.3g}" if longest < 1000 else f"{longest * step / 4:,.0f}" for step in range(5)],
        "threshold": None if model.threshold is None else model.threshold / longest,
    }


def _points(model: FaceModel, faces: Faces, thumbnails: "_Thumbnails") -> list[dict[str, Any]]:
    places = np.pad(model.transform(faces.images, min(2, len(model.eigenvalues))), ((0, 0), (0, 1)))
    return [
        {"x": round(x, 1), "y": round(y, 1), "name": label, "path": path, "thumbnail": thumbnails.add(image)}
        for (x, y), label, path, image in zip(
            places[:, :2].tolist(), faces.labels, faces.paths, faces.images, strict=True
        )
    ]


class _Thumbnails:
    """Each picture once, however often the page shows it."""

    def __init__(self) -> None:
        self.urls: list[str] = []
        self._numbers: dict[str, int] = {}

    def add(self, pixels: Grey) -> int:
        url = data_url(pixels)
        if self._numbers.setdefault(url, len(self.urls)) == len(self.urls):
            self.urls.append(url)
        return self._numbers[url]


def _evenly(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).astype(int).tolist()


def _packed(values: Array | None, dtype: str) -> str:
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()
