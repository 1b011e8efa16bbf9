"""The HTML report, a single file that contains all its pictures, data and scripts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from jinja2 import Environment, PackageLoader

from eigenfaces.arrays import Grey
from eigenfaces.figures.canvas import COLOURS, shown_number
from eigenfaces.figures.histogram import by_distance, by_score, shared_limit
from eigenfaces.figures.packing import Example, reconstruction_data
from eigenfaces.figures.probes import (
    THUMBNAIL,
    WHOLE_PICTURE,
    Card,
    cards_for,
    choose_for_cards,
    identify_probes,
    short_path,
)
from eigenfaces.images.faces import Faces, fingerprint
from eigenfaces.images.reading import FaceSource
from eigenfaces.images.saving import data_url
from eigenfaces.model import FaceModel
from eigenfaces.samples.synthetic import is_synthetic
from eigenfaces.sources.entries import people_among
from eigenfaces.storage.files import PathLike, delete_stale_temporaries
from eigenfaces.storage.outputs import writing_output
from eigenfaces.storage.paths import widest_mode

Item = TypeVar("Item")

_MOST_POINTS = 1200
_FEWEST_POINTS_PER_PERSON = 12  # In a large gallery, a few people's clusters show more than one point each.
_MOST_CARDS = 200
_EXAMPLES = {"training": 6, "unseen": 3, "stranger": 3}
# A round number between the 25 people who draw a new person poorly, and the thousands who do it well.
_ENOUGH_PEOPLE = 200


def report(model: FaceModel, path: PathLike, probe: FaceSource | None = None, **reading: Any) -> None:
    """Write an interactive page about `model` to `path`. With `probe`, it also shows the answers for those pictures."""
    thumbnails: dict[str, int] = {}  # The page holds each picture once, and refers to it by its number.

    def thumbnail(pixels: Grey, longest: int = THUMBNAIL) -> int:
        return thumbnails.setdefault(data_url(pixels, longest), len(thumbnails))

    probes = [] if probe is None else identify_probes(model, model.listing(probe, **reading), reading)
    shown, listed = choose_for_cards(probes, _MOST_CARDS)
    cards = cards_for(model, shown, reading)
    data = reconstruction_data(model, _examples(model, cards))
    points = _points(model, thumbnail)
    data |= {"points": points, "people": people_among(point["name"] for point in points), "colours": COLOURS}
    distances = by_distance(probes)
    data["distances"] = {row.group: row.values for row in distances.rows} if distances else {}
    environment = Environment(loader=PackageLoader("eigenfaces.figures", "page"), autoescape=True, trim_blocks=True)
    environment.filters |= {"grouped": "{:,}".format, "percent": lambda share: f"{100 * share:.3g}%"}
    environment.filters |= {"figure": shown_number, "exact": "{:z.10g}".format, "thumbnail": thumbnail}
    page = environment.get_template("report.html").render(
        info=model.info(),
        synthetic=is_synthetic(model.people),
        few_people=_people_learnt_from(model) < _ENOUGH_PEOPLE,
        data=data,
        thumbnails=thumbnails,
        probes=probes,
        tally=Counter(each.outcome for each in probes).items(),
        scale=model.gallery.recipe.steps.strangers.judge.scale,
        limit=shared_limit(probes),
        scores=by_score(probes),
        distances=distances,
        whole_picture=WHOLE_PICTURE,
        cards=cards,
        listed=listed,
    )
    delete_stale_temporaries([path])
    widest = widest_mode([*model.faces.paths, *(each.entry.path for each in probes)], path)
    with writing_output(path, widest=widest) as file:
        file.write(page.encode(errors="replace"))


def _people_learnt_from(model: FaceModel) -> int:
    """The most people that the eigenfaces can have been learnt from. Any picture without a name may show a new one."""
    background: int | None = model.info()["background"]
    return len(model.people) + model.faces.labels.count(None) if background is None else background


def _examples(model: FaceModel, cards: list[Card]) -> list[Example]:
    """The faces that the reader can reconstruct: some from the gallery, then some probes and some strangers."""
    gallery, kind = model.faces, "training" if model.info()["background"] is None else "unseen"
    own = [
        Example(short_path(gallery.paths[i], gallery.labels[i]), kind, model.drawn_faces[i])
        for i in _evenly_spaced(range(len(gallery)), _EXAMPLES["training"])
    ]
    trained = set(map(fingerprint, model.drawn_faces)) if cards else set()
    others: dict[str, list[Example]] = {"unseen": [], "stranger": []}
    for probe, face, drawn, _ in reversed(cards):  # The best outcomes are the most typical faces.
        if face is not None and drawn is not None and fingerprint(drawn) not in trained:
            kind = "stranger" if probe.group == "strangers" else "unseen"
            others[kind].append(Example(probe.shown_path, kind, drawn))
    return [*own, *chain.from_iterable(_evenly_spaced(faces, _EXAMPLES[kind]) for kind, faces in others.items())]


def _choose_points(gallery: Faces) -> list[int]:
    """The positions of the pictures to plot. A large gallery is sampled from the people with the most pictures."""
    if len(gallery) <= _MOST_POINTS:
        return list(range(len(gallery)))
    pictures: defaultdict[str | None, list[int]] = defaultdict(list)
    for index, label in enumerate(gallery.labels):
        pictures[label].append(index)
    most = max(_FEWEST_POINTS_PER_PERSON, _MOST_POINTS // len(pictures))
    chosen = chain.from_iterable(_evenly_spaced(own, most) for own in sorted(pictures.values(), key=len, reverse=True))
    return sorted(list(chosen)[:_MOST_POINTS])


def _points(model: FaceModel, thumbnail: Callable[[Grey], int]) -> list[dict[str, Any]]:
    """The points of the scatter chart, placed by their weights for the first two eigenfaces."""
    chosen = _choose_points(model.faces)
    faces, pictures = model.faces[chosen], model.drawn_faces[chosen]
    weights = model.pixels.transform(model.drawn_greys[chosen], min(2, len(model.eigenvalues)))
    places = np.pad(weights, ((0, 0), (0, 2 - weights.shape[1])))  # A model may have only one eigenface.
    return [
        {"x": round(x, 1), "y": round(y, 1), "name": name, "path": short_path(path, name), "thumbnail": thumbnail(face)}
        for (x, y), name, path, face in zip(places.tolist(), faces.labels, faces.paths, pictures, strict=True)
    ]


def _evenly_spaced(items: Sequence[Item], most: int) -> list[Item]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(len(items), most)).astype(int)]
