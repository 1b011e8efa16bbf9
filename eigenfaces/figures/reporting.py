"""The HTML report: one file, with its pictures, numbers and script inside."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from jinja2 import Environment, PackageLoader

from eigenfaces.arrays import Grey
from eigenfaces.figures.building import Example, building_data
from eigenfaces.figures.canvas import COLOURS, shown_number
from eigenfaces.figures.histogram import by_distance, by_score, shared_limit
from eigenfaces.figures.probes import OUTCOMES, THUMBNAIL, WHOLE_PICTURE, Card, ask, cards_for, share_out, short_path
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
_FEWEST_POINTS_A_PERSON = 12  # In a large gallery, some people are shown well rather than everybody once.
_MOST_CARDS = 200
_EXAMPLES = {"training": 6, "unseen": 3, "stranger": 3}


def report(model: FaceModel, path: PathLike, probe: FaceSource | None = None, **reading: Any) -> None:
    """Write a page to `path`, to explore `model` and, with `probe`, its answers for those pictures."""
    gallery, info, thumbnails = model.faces, model.info(), _Thumbnails()
    probes = [] if probe is None else ask(model, model.listing(probe, **reading), reading)
    shown, listed = share_out(probes, _MOST_CARDS)
    cards = cards_for(model, shown, reading)
    data = building_data(model, _examples(model, cards))
    data |= {"points": _points(model, _sampled(gallery), thumbnails), "colours": COLOURS}
    data |= {"people": people_among(point["name"] for point in data["points"]), "thumbnails": thumbnails.urls}
    distances = by_distance(probes)
    data["distances"] = {row.group: row.values for row in distances.rows} if distances else {}
    tally = Counter(each.outcome for each in probes)
    environment = Environment(loader=PackageLoader("eigenfaces.figures", "page"), autoescape=True, trim_blocks=True)
    environment.filters |= {"grouped": "{:,}".format, "percent": lambda share: f"{100 * share:.3g}%"}
    environment.filters |= {"figure": shown_number, "exact": "{:z.10g}".format}
    environment.filters["thumbnail"] = thumbnails.add  # The page has its data last, when they have all been added.
    page = environment.get_template("report.html").render(
        info=info,
        synthetic=is_synthetic(model.people),
        data=data,
        probes=probes,
        tally=[(outcome, tally[outcome]) for outcome in OUTCOMES if tally[outcome]],
        scale=model.gallery.recipe.steps.strangers.judge.scale,
        limit=shared_limit(probes),
        scores=by_score(probes),
        distances=distances,
        whole_picture=WHOLE_PICTURE,
        cards=cards,
        listed=listed,
    )
    delete_stale_temporaries([path])
    widest = widest_mode([*gallery.paths, *(each.entry.path for each in probes)], path)
    with writing_output(path, widest=widest) as file:
        file.write(page.encode(errors="replace"))


class _Thumbnails:
    """Each picture once, however often the page shows it."""

    def __init__(self) -> None:
        self.urls: list[str] = []
        self._numbers: dict[str, int] = {}

    def add(self, pixels: Grey, longest: int = THUMBNAIL) -> int:
        url = data_url(pixels, longest)
        if self._numbers.setdefault(url, len(self.urls)) == len(self.urls):
            self.urls.append(url)
        return self._numbers[url]


def _examples(model: FaceModel, cards: list[Card]) -> list[Example]:
    """The faces to reconstruct, starting with the gallery's. With a background, those are not training pictures."""
    gallery, kind = model.faces, "training" if model.info()["background"] is None else "unseen"
    own = [
        Example(short_path(gallery.paths[i], gallery.labels[i]), kind, model.drawn_faces[i])
        for i in _evenly(range(len(gallery)), _EXAMPLES["training"])
    ]
    trained = set(gallery.fingerprints()) if cards else set()
    others: dict[str, list[Example]] = {"unseen": [], "stranger": []}
    for probe, face, drawn, _ in reversed(cards):  # The best outcomes are the most typical faces.
        if face is None or drawn is None:
            continue
        if fingerprint(face) not in trained:
            kind = "stranger" if probe.group == "strangers" else "unseen"
            others[kind].append(Example(probe.shown_path, kind, drawn))
    return [*own, *chain.from_iterable(_evenly(faces, _EXAMPLES[kind]) for kind, faces in others.items())]


def _sampled(gallery: Faces) -> list[int]:
    """The positions of the pictures that become points: all, or some of each of the people who have most."""
    if len(gallery) <= _MOST_POINTS:
        return list(range(len(gallery)))
    pictures: defaultdict[str | None, list[int]] = defaultdict(list)
    for index, label in enumerate(gallery.labels):
        pictures[label].append(index)
    most = max(_FEWEST_POINTS_A_PERSON, _MOST_POINTS // len(pictures))
    chosen = chain.from_iterable(_evenly(own, most) for own in sorted(pictures.values(), key=len, reverse=True))
    return sorted(list(chosen)[:_MOST_POINTS])


def _points(model: FaceModel, chosen: list[int], thumbnails: _Thumbnails) -> list[dict[str, Any]]:
    faces, pictures = model.faces[chosen], model.drawn_faces[chosen]
    places = np.pad(model.pixels.transform(faces.images, min(2, len(model.eigenvalues))), ((0, 0), (0, 1)))[:, :2]
    return [
        {
            "x": round(x, 1),
            "y": round(y, 1),
            "name": name,
            "path": short_path(path, name),
            "thumbnail": thumbnails.add(face),
        }
        for (x, y), name, path, face in zip(places.tolist(), faces.labels, faces.paths, pictures, strict=True)
    ]


def _evenly(items: Sequence[Item], most: int) -> list[Item]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(len(items), most)).astype(int)]
