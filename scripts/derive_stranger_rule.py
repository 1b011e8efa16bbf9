"""Derive the weights of the cohort rule, and write them to eigenfaces/recognition/features/gabor/weights.py.

It builds about 2,700 galleries of many sizes and kinds, and looks up known people and strangers in each. It then finds
the weights that name most of the known while every kind of gallery keeps to 1% of strangers. That takes six minutes.

No picture of any test split is used: only the training halves, LFW people who are in no split, and synthetic people
other than the sample's.
"""

import warnings
from collections import Counter
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from benchmarking import data_folder
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from eigenfaces import load_faces, sample_faces
from eigenfaces.blocks import ordered_map
from eigenfaces.recognition.features.gabor import Gabor, signatures_of
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.recogniser import Gallery, Recogniser
from eigenfaces.recognition.strangers import Candidates
from eigenfaces.recognition.strangers.cohort import Calibration, Seen
from eigenfaces.recognition.strangers.score import Evidence, Scoring, closeness_terms, terms
from eigenfaces.recognition.training import Space, hold_out, learn

TARGET = Path(__file__).parent.parent / "eigenfaces/recognition/features/gabor/weights.py"
RATES = [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.5, 0.9, 0.99]
AIM = 0.01
PENALTY = 0.15  # Twice the aim in all galleries would cost as much as naming 15% fewer of the known.
SHARPNESS = 2
RIDGE = 2e-5  # It keeps the weights finite, and the curve soft.
SHADOW_WEIGHT = 4  # Few of these galleries are in bad light, and many real ones are.
LAMPS = 16  # Strangers are sometimes caught in the same bad light.
SIZE = (64, 64)
CAMERAS = ["orl", "yaleb", "gt", "lfw", "lfw photographs", "synthetic"]
POSED = ["orl", "yaleb", "gt", "synthetic"]
ALIGNED = ["gt", "lfw photographs", "orl aligned"]  # in the framing of the background


class Set(NamedTuple):
    people: np.ndarray
    images: np.ndarray
    features: np.ndarray


class Plan(NamedTuple):
    """A kind of gallery, and how many of them to draw."""

    camera: str
    draws: int
    method: str = "gabor"
    change: str = ""  # to all of its pictures
    known_change: str = ""  # to the known pictures alone
    probe_change: str = ""
    second_camera: str = ""  # The probes come from it.
    second_known: bool = True  # A few of its people are known too.
    background: bool = False


class Trial(NamedTuple):
    """Probes in one gallery: whether each is rightly the candidate, or a stranger."""

    evidence: Evidence
    right: np.ndarray
    stranger: np.ndarray


class Draw(NamedTuple):
    plan: Plan
    people: np.ndarray
    held_out: list[Seen]
    identify: Trial
    verify: Trial


PLANS = [
    *(Plan(camera, 130) for camera in CAMERAS),
    *(Plan(camera, 25, method) for camera in CAMERAS for method in ("eigen", "fisher")),
    *(Plan(camera, 25, change=change) for camera in ("orl", "gt") for change in ("small", "tight", "wide")),
    *(Plan(camera, 60, probe_change="shadows") for camera in POSED),
    *(Plan(camera, 25, known_change="burst") for camera in POSED),
    *(Plan(camera, 12, second_camera=second) for camera in CAMERAS for second in CAMERAS if second != camera),
    *(Plan(one, 8, second_camera=two, second_known=False) for one in CAMERAS for two in CAMERAS if one != two),
    *(Plan(camera, 110, background=True) for camera in ALIGNED),
    *(Plan(camera, 10, method, background=True) for camera in ALIGNED for method in ("eigen", "fisher")),
    *(
        Plan(one, 12, second_camera=two, second_known=known, background=True)
        for one, two in permutations(ALIGNED, 2)
        for known in (True, False)
    ),
]


@cache
def faces_of(camera: str):
    data = data_folder()
    if camera == "lfw":
        faces = load_faces(data / "lfw")
        counts = Counter(faces.labels)
        return faces[np.array([6 <= counts[label] < 20 for label in faces.labels])]  # `lfw62` has those with 20.
    if camera in ("lfw photographs", "background"):
        faces = faces_of("all photographs")
        return faces[np.isin(faces.labels, faces.people[::4], invert=camera == "background")]
    if camera == "all photographs":
        return load_faces(data / "background.csv")
    name, _, aligned = camera.partition(" ")
    if aligned:
        return load_faces(list(faces_of(name).images), labels=faces_of(name).labels, detect="always")
    return sample_faces(seed=1) if name == "synthetic" else load_faces(data / f"{name}-train.csv")


def changed(image: np.ndarray, change: str, random: np.random.Generator) -> np.ndarray:
    """The same face as another camera, framing or light would have given it."""
    height, width = image.shape
    if change == "small":
        return np.asarray(Image.fromarray(image).resize((28, 28), Image.Resampling.LANCZOS))
    if change == "tight":
        return image[height // 5 : -height // 8, width // 7 : -width // 7]
    if change == "wide":
        return np.pad(image, ((height // 5,) * 2, (width // 4,) * 2), constant_values=230)
    if change == "burst":
        image = np.roll(image, random.integers(-1, 2, 2), (0, 1)) * random.uniform(0.95, 1.05)
    if change == "shadows":
        lamp = np.random.default_rng(random.integers(LAMPS))
        blobs = gaussian_filter(lamp.normal(size=image.shape), width / 9)
        light = blobs / blobs.std() + np.linspace(-1.5, 1.5, width) * lamp.choice([-1, 1]) + lamp.uniform(-1, 1.5)
        darkest = lamp.uniform(0.03, 0.4)
        image = image * (darkest + (1 - darkest) / (1 + np.exp(-4 * light)))
    return np.clip(image + random.normal(0, 1.5, image.shape), 0, 255).astype(np.uint8) if change else image


@cache
def set_of(camera: str, change: str = "") -> Set:
    faces, random = faces_of(camera), np.random.default_rng(0)
    people = np.unique(faces.labels, return_inverse=True)[1]
    sources = np.unique(people, return_index=True)[1][people] if change == "burst" else range(len(faces))
    images = np.array([changed(faces.images[source], change, random) for source in sources])
    small = np.array([Image.fromarray(image).resize(SIZE, Image.Resampling.LANCZOS) for image in images])
    return Set(people, small, np.asarray(Gabor().rows(images)))


def inputs(faces: Set, chosen: np.ndarray | slice, method: str) -> np.ndarray:
    return faces.features[chosen] if method == "gabor" else faces.images[chosen].reshape(-1, SIZE[0] * SIZE[1])


@cache
def background_space(method: str):
    faces, recipe = set_of("background"), Recipe(method)
    return recipe.shortened(recipe.learn(inputs(faces, slice(None), method), faces.people, SIZE).projection)


def enrolled(faces: Set, count: int, pictures: int, first: bool, random: np.random.Generator) -> np.ndarray:
    """The places of some `pictures` of `count` random people, person by person. Each keeps one back."""
    members = [np.flatnonzero(faces.people == one) for one in random.permutation(faces.people.max() + 1)[:count]]
    return np.concatenate([(own if first else random.permutation(own))[:-1][:pictures] for own in members])


def draw(seeded: tuple[int, Plan]) -> Draw:
    seed, plan = seeded
    random, known_set = np.random.default_rng(seed), set_of(plan.camera, plan.change or plan.known_change)
    most = min(0.8 * known_set.people.max(), 25 if plan.second_camera else 200)
    fewest = 4 if plan.second_camera else 1
    count = max(int(np.exp(random.uniform(np.log(fewest), np.log(most))) + 0.3), 2 if plan.method == "fisher" else 1)
    pictures = max(random.choice([1, 2, 3, 5, 9, 9]), 2 if count == 1 or plan.method == "fisher" else 1)
    parts = [(known_set, enrolled(known_set, count, pictures, bool(plan.known_change), random))]
    probe_set = set_of(plan.second_camera or plan.camera, plan.change or plan.probe_change)
    if plan.second_camera and plan.second_known:
        parts.append((probe_set, enrolled(probe_set, random.choice([1, 1, 2, 2, 4]), pictures, False, random)))
    labels = np.concatenate([faces.people[chosen] + 10_000 * part for part, (faces, chosen) in enumerate(parts)])
    names, people = np.unique(labels, return_inverse=True)
    features = np.concatenate([inputs(faces, chosen, plan.method) for faces, chosen in parts])
    signatures = np.concatenate([signatures_of(faces.features[chosen]) for faces, chosen in parts])

    recipe, background = Recipe(plan.method), plan.background * (set_of("background").people.max() + 1)
    space = Space(background_space(plan.method), background) if background else learn(recipe, features, people, SIZE)
    projection = recipe.shortened(space.projection)
    known = Recogniser.of(
        Gallery(recipe, projection, space.coordinates(features), people), signatures, background=background
    )
    held_out = [known.judge.as_strangers(fold[0]) for fold in hold_out(space, [known.gallery], signatures) if fold]

    probe_labels = probe_set.people + 10_000 * bool(plan.second_camera)
    unused = random.permutation(np.setdiff1d(np.arange(len(probe_labels)), parts[-1][1] if plan.second_known else []))
    is_known = np.isin(probe_labels[unused], names)
    some_strangers = np.sort(unused[~is_known & np.isin(probe_labels[unused], probe_labels[unused[:30]])][:150])
    probes = np.r_[some_strangers, unused[is_known][:80]]
    coordinates, truth = projection(inputs(probe_set, probes, plan.method)), probe_labels[probes]
    probe_signatures, ranking = signatures_of(probe_set.features[probes]), known.gallery.rank(coordinates)
    evidence = known.judge.evidence(
        Candidates(probe_signatures, *ranking, ranking.distances[:, :1], known.gallery.chance)
    )
    identify = Trial(evidence, names[ranking.people[:, 0]] == truth, ~np.isin(truth, names))

    # Neighbours in the list are mostly one person, and random pairs mostly two.
    neighbours = random.integers(len(some_strangers) - 1, size=80)
    pairs = np.c_[[neighbours, neighbours + 1], random.integers(len(some_strangers), size=(2, 170))]
    pairs = pairs[:, pairs[0] != pairs[1]]
    same = np.equal(*truth[pairs])
    verify = Trial(known.judge.pair_evidence(known.pairs(coordinates[pairs], probe_signatures[pairs])), same, ~same)
    return Draw(plan, people, held_out, identify, verify)


def fitted_weights(draws: list[Draw], trials: list[Trial], shadow_weight: float) -> dict[str, float]:
    """The weights under which most known people score above 0, while in no kind of gallery over `AIM` of strangers do.

    "Above 0" is softened into a logistic curve, so that there is a slope to follow.
    """
    table = np.concatenate([np.hstack(list(terms(trial.evidence).values())) for trial in trials])
    right, stranger = (np.concatenate([getattr(trial, name) for trial in trials]) for name in ("right", "stranger"))
    # A kind is a plan with few, some or many people, who have one picture or more.
    sizes = [(np.digitize(each.people.max(), [3, 12]), np.bincount(each.people).max() > 1) for each in draws]
    keys = [(each.plan, () if each.plan.second_camera else size) for each, size in zip(draws, sizes, strict=True)]
    kinds = np.array(list(map(list(dict.fromkeys(keys)).index, keys)))
    kind_of = np.repeat(kinds, [len(trial.right) for trial in trials])
    strangers, shares = np.bincount(kind_of, stranger), np.bincount(kinds) / len(trials)
    # A trial counts the same however many probes it has.
    worth = [(shadow_weight if each.plan.probe_change else 1) / len(trials) for each in draws]
    gains = np.concatenate([w * t.right / max((~t.stranger).sum(), 10) for t, w in zip(trials, worth, strict=True)])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        named = expit(SHARPNESS * (table @ weights))
        excess = np.maximum(np.bincount(kind_of, named * stranger) / strangers / AIM - 1, 0)
        slopes = stranger * (2 * PENALTY * shares * excess / AIM / strangers)[kind_of] - gains
        value = PENALTY * shares @ excess**2 - gains @ named + RIDGE * weights @ weights
        return value, (SHARPNESS * slopes * named * (1 - named)) @ table + 2 * RIDGE * weights

    start = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    start.fit(table, right, np.where(stranger, 1 / AIM, right))
    names = list(terms(trials[0].evidence))
    bounds = [
        (0 if name in closeness_terms(trials[0].evidence) else None, None) for name in names
    ]  # Nearer is never worse.
    return dict(zip(names, minimize(loss, start.coef_[0], jac=True, bounds=bounds).x.round(2).tolist(), strict=True))


def with_rates(weights: dict[str, float], trials: list[Trial], calibrations: list[Calibration]) -> Scoring:
    """The scoring whose table says how the scores of the strangers in the `trials` fall off on both sides of `AIM`."""
    scores = [
        calibration.applied(Scoring(weights, [], []).score(evidence), evidence.trust)[stranger, 0]
        for (evidence, _, stranger), calibration in zip(trials, calibrations, strict=True)
    ]
    shares = np.concatenate([np.full(len(each), 1 / len(each)) for each in scores])
    limits = np.quantile(np.concatenate(scores), 1 - np.array(RATES), weights=shares, method="inverted_cdf")
    return Scoring(weights, RATES, (limits - limits[RATES.index(AIM)]).round(2).tolist())


def derive(draws: list[Draw]) -> tuple[Scoring, Scoring]:
    for_people = fitted_weights(draws, [each.identify for each in draws], SHADOW_WEIGHT)
    for_pairs = fitted_weights(draws, [each.verify for each in draws], 1)
    # The tables are for the strangers who come nearest: well lit, and from a known person's camera.
    near = [each for each in draws if each.plan.second_known and not each.plan.probe_change]
    calibrations = [Calibration()] * len(near)
    verify = with_rates(for_pairs, [each.verify for each in near], calibrations)
    for _ in range(3):  # The calibrations depend on the table, and the table on the calibrations.
        identify = with_rates(for_people, [each.identify for each in near], calibrations)
        calibrations = [Calibration.fit(identify, each.held_out, each.people) for each in near]
    return identify, verify


def all_draws() -> list[Draw]:
    with warnings.catch_warnings(action="ignore"):
        for plan in PLANS:  # Load everything once, before the threads ask for it.
            draw((0, plan))
    return list(ordered_map(draw, list(enumerate(plan for plan in PLANS for _ in range(plan.draws)))))


def write(identify: Scoring, verify: Scoring) -> None:
    lines = [
        '"""The cohort rule for Gabor signatures. scripts/derive_stranger_rule.py writes this file."""\n',
        "from eigenfaces.recognition.strangers.score import Scoring\n",
        f"_RATES = {RATES}",
    ]
    for name, scoring in (("IDENTIFY", identify), ("VERIFY", verify)):
        weights = "".join(f'        "{term}": {weight},\n' for term, weight in scoring.weights.items() if weight)
        lines.append(f"\n{name} = Scoring(\n    {{\n{weights}    }},\n    _RATES,\n    {scoring.scores},\n)")
    TARGET.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write(*derive(all_draws()))
    print(TARGET.read_text(encoding="utf-8"))
