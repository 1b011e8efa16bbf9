"""`group`: finding every face in an album, and which of the faces show the same person."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress, count
from typing import Any, NamedTuple

import numpy as np

from eigenfaces.arrays import Array, BoolArray, FloatArray, Grey, IntArray
from eigenfaces.blocks import Rows, ordered_map, spans
from eigenfaces.detection.cascade import shows_a_face
from eigenfaces.detection.geometry import Box
from eigenfaces.errors import OptionError, inform, warn
from eigenfaces.images.cropping import FIRST_FRAME, NO_FACE, Cropper, Scan
from eigenfaces.images.embedding import embeddings_of
from eigenfaces.images.faces import Face, Faces, fingerprint
from eigenfaces.images.matching import are_copies
from eigenfaces.images.reading import FaceSource, Plan, Reading
from eigenfaces.images.sharpness import TOO_BLURRED, is_blurred
from eigenfaces.model import FaceModel
from eigenfaces.model.background import BackgroundSource, opened, recipe_for, require_one_framing, space_of
from eigenfaces.model.contents import Contents
from eigenfaces.model.pipeline import Request, method_in_words, plan_reading, read_background
from eigenfaces.networks.pretrained import FEATURES
from eigenfaces.recognition.recipe import describe_in
from eigenfaces.recognition.recogniser import Probes
from eigenfaces.recognition.rule import StrangerRule
from eigenfaces.recognition.settling import in_two_places, settle
from eigenfaces.recognition.subspaces import NOBODY
from eigenfaces.sources.entries import Entry

# A group takes a name if the model gives it to this share of the group's faces, and hardly any other name.
_NAMED_SHARE = 0.3
_AGREEING_SHARE = 0.8
_SAMPLED_CROPS = 20
_FACES_AT_ONCE = 256


@dataclass(frozen=True)
class Grouped:
    """One face, or a picture without a face. Groups are numbered from 1, largest first. A lone face has None."""

    path: str
    box: Box | None = None
    group: int | None = None
    note: str | None = None
    name: str | None = None  # from a model
    face: Face | None = field(default=None, repr=False, compare=False)
    entry: Entry | None = field(default=None, repr=False, compare=False)
    faces_found: int = field(default=0, repr=False, compare=False)  # in the whole picture
    is_error: bool = False
    signature: Array | None = field(default=None, repr=False, compare=False)
    guess: str | None = field(default=None, repr=False)  # only for the page: whom `identify` nearly recognised

    @property
    def crop(self) -> Grey | None:
        """The (h, w) face, or None for a picture without one."""
        return self.face.with_crop().crop if self.face else None

    @property
    def is_unclear(self) -> bool:
        """Whether this face has no name or group, and is too blurred to be worth asking the user about."""
        return not (self.name or self.group) and is_blurred(self.face)


def group(
    source: FaceSource,
    *,
    model: FaceModel | None = None,
    method: str | None = None,
    background: BackgroundSource | None = None,
    **reading: Any,
) -> list[Grouped]:
    """Group the faces in a `source` by person. Names in the paths are ignored.

    Two faces in one photograph are never in one group. Blurred faces can join a group, but do not start one.

    Parameters
    ----------
    source : any source
    model : FaceModel or None
        A group that shows one of its people gets that name, and faces that the user has named keep theirs.
        If the model has a background, that is used too.
    method, background
        As in `FaceModel.train`. A model brings its own method.
    **reading
        As in `load_faces`.

    Returns
    -------
    list of Grouped
        A row for each face, in the order of the pictures. `save_groups` and `save_page` write them.

    Examples
    --------
    >>> from eigenfaces import sample_faces
    >>> [face.group for face in group(sample_faces(1, 3).images)]
    [1, 1, 1]
    """
    if model is not None and background is not None:
        raise OptionError(
            "--model and --background cannot be used together. To use both, train the model with that background."
        )
    options, others = Reading(**reading), opened(background if model is None else model)
    recipe, like = recipe_for(others, method), others if isinstance(others, Contents) else None
    request, listing = Request.of(method, recipe, others), options.listing(source, keep_going=True)
    # SFace sees the faces as `identify` cuts them, so that both commands can use the same embeddings in an index.
    exactly = not (request.embeds_with() or request.may_choose)
    given = source if isinstance(source, Faces) else listing
    named = model.decisions.poses if model else {}
    plan, choice = plan_reading(
        given, options, request, like, every_face=True, aligns_exactly=exactly, needs_crops=False, named=named
    )
    if not (exactly or plan.cropper.embeds):
        plan = Plan(plan.listing, replace(plan.cropper, aligns_exactly=True))
    rows, recipe = list(chain.from_iterable(map(_rows_of, plan.scans()))), choice.applied_to(recipe)
    if not (places := [place for place, row in enumerate(rows) if row.face]):
        return rows
    records = [row.face for row in rows if row.face]
    # A detected face that has an embedding needs no pixels, which in a large collection would not fit in memory.
    has_background = background is not None or bool(like and like.header.background is not None)
    is_described = np.array([face.is_described and recipe.uses_embeddings and not has_background for face in records])
    faces = plan.cropper.faces_of(list(compress(records, ~is_described)))
    faces.aligned = 0 if isinstance(source, Faces) else sum(row.box is not None for row in rows)
    inform(method_in_words(recipe.method, "because the model uses it" if model else choice.why))
    if not isinstance(others, Contents | None):
        others = read_background(others, options, request, faces)
    elif others and has_background:
        require_one_framing(faces, others.mean_crop, 1, options.detector)
    projection, rule = space_of(others, recipe).projection if others else None, recipe.steps.strangers
    if is_described.any():
        signatures = np.empty((len(records), FEATURES), np.float32)
        signatures[is_described] = [face.embedding for face in compress(records, is_described)]
        signatures[~is_described] = embeddings_of(faces)
        vectors: Rows = signatures[:, :0] if projection is None else projection(signatures)
    else:
        vectors, signatures = describe_in(projection, recipe, faces)
    helps = has_background and projection is not None and rule.groups_better_in(projection)
    if background is not None and not helps:
        warn(
            "The background was not used, because it would put different people into one group. "
            "A background helps grouping only with the method gabor, and only if it has about 100 people or more."
        )
    _, distinct, copy_of = np.unique([*map(_content_of, records)], return_index=True, return_inverse=True)
    is_face, among_faces = is_described[distinct], np.cumsum(~is_described) - 1
    if not is_face.all():
        is_face[~is_face] = _are_faces(rule, faces, signatures[~is_described], among_faces[distinct[~is_face]])
    groups, coordinates, names = np.full(len(records), -1), np.asarray(vectors), dict[int, str]()
    chosen = np.flatnonzero(is_face[copy_of])
    groups[chosen] = group_faces(
        rule, [records[at] for at in chosen], signatures[chosen], coordinates[chosen] if helps else None
    )
    if model and model.people:
        groups, names = _named(model, records, Probes(coordinates, signatures, groups >= 0), groups)
    numbers = _numbers(groups, names, _only_copies(plan.cropper, records, groups))
    for place, label, signature in zip(places, groups.tolist(), signatures, strict=True):
        if label < 0:
            rows[place] = replace(rows[place], note=NO_FACE, face=None)
        else:
            row = replace(rows[place], group=numbers.get(label), name=names.get(label), signature=signature)
            rows[place] = replace(row, note=_note_on(row))
    return rows


def _note_on(row: Grouped) -> str | None:
    """The note for the face in a `row`, which says why it has no group."""
    if row.is_unclear:
        return "; ".join(filter(None, [TOO_BLURRED, row.note]))
    return row.note or (None if row.group else "no similar face was found")


def group_faces(
    rule: StrangerRule, faces: Sequence[Face], signatures: Array, coordinates: FloatArray | None = None
) -> IntArray:
    """The (m,) groups, numbered from 0, that a method's `rule` makes of m `faces` with these `signatures`.

    `coordinates` are the faces' places in a background's space, if there is one that helps.
    """
    if not faces:
        return np.zeros(0, int)
    # Sorting the faces by content, without duplicates, makes the result independent of the order of the files.
    contents = list(map(_content_of, faces))
    crowded = []  # for each photograph of several people, the rows of its faces
    for rows in _by_photograph(faces):
        different: list[int] = []
        repeats: Counter[bytes] = Counter()
        for row in rows:
            if (same := next((each for each in different if not in_two_places(faces, row, each)), None)) is not None:
                contents[row] = contents[same]
            else:  # Even identical faces are kept apart, if they are in two places in one photograph.
                repeats[contents[row]] += 1
                contents[row] += b"+" * (repeats[contents[row]] - 1)
                different.append(row)
        if len(different) > 1:
            crowded.append(different)
    _, distinct, copy_of = np.unique(np.array(contents), return_index=True, return_inverse=True)
    shown_in = np.array([(copy_of[row], number) for number, rows in enumerate(crowded) for row in rows], int)
    qualities = np.array([faces[row].quality for row in distinct], float)
    coordinates = None if coordinates is None else coordinates[distinct]
    return rule.groups(signatures[distinct], coordinates, qualities, shown_in.reshape(-1, 2))[copy_of]


def _content_of(face: Face) -> bytes:
    """A hash that is equal for identical faces. A face with an embedding may have left its crop in an index."""
    return fingerprint(face.crop if face.embedding is None else face.embedding)


def _by_photograph(faces: Sequence[Face]) -> list[list[int]]:
    """For each photograph, the places of its `faces`. A cropped face is a photograph of its own."""
    places = defaultdict[str | int, list[int]](list)
    for place, face in enumerate(faces):
        places[face.origin.digest if face.is_in_photograph and face.origin.digest else place].append(place)
    return list(places.values())


def _rows_of(scan: Scan) -> list[Grouped]:
    """A row for each face in a picture, or one row for a picture without any."""
    path, entry = scan.entry.path, scan.entry
    if not scan.faces:
        return [Grouped(path, note=scan.problem, entry=entry, is_error=bool(scan.error))]
    note, found = FIRST_FRAME if scan.has_more_frames else None, len(scan.faces)
    return [Grouped(path, face.origin.box, note=note, face=face, entry=entry, faces_found=found) for face in scan.faces]


def _are_faces(rule: StrangerRule, faces: Faces, signatures: Array, chosen: IntArray) -> BoolArray:
    """Which of the `chosen` faces really are faces.

    No detector has checked pictures that were cropped already. They count as faces if they resemble a sample that the
    cascade accepts.
    """
    if all(face.is_in_photograph for face in faces.records()):
        return np.ones(len(chosen), bool)
    sample = [index for index in chosen[:_SAMPLED_CROPS] if shows_a_face(faces.images[index])]
    if len(sample) < max(2, len(chosen[:_SAMPLED_CROPS]) / 4):
        return np.array(list(ordered_map(shows_a_face, [faces.images[index] for index in chosen], "Checking")))
    typical = signatures[chosen[:_FACES_AT_ONCE] if len(sample) > _SAMPLED_CROPS / 2 else sample]
    test = rule.face_test(typical, np.full(len(typical), -1))
    blocks = [chosen[part] for part in spans(len(chosen), _FACES_AT_ONCE)]
    return np.concatenate(list(ordered_map(lambda rows: test(signatures[rows], faces[rows]), blocks, "Checking")))


class _Vote(NamedTuple):
    """What a model makes of one face."""

    row: int
    photograph: int
    person: int  # `NOBODY` unless the face is recognised
    is_by_hand: bool  # whether the user has named this face
    margin: float  # by how much its score exceeds the limit
    ruled_out: frozenset[int]


def _votes(model: FaceModel, faces: list[Face], probes: Probes) -> Iterator[_Vote]:
    """The vote of each of the `faces`: the person whom `identify` would recognise in it."""
    photographs, told_about = _by_photograph(faces), model.told
    for part in spans(len(photographs), _FACES_AT_ONCE):
        choices = iter(model.recogniser.choices(probes.at(list(chain.from_iterable(photographs[part])))))
        for rows in photographs[part]:
            together, told = [faces[row] for row in rows], [told_about(faces[row]) for row in rows]
            settled = settle([next(choices) for _ in rows], told, partial(in_two_places, together))
            for row, said, ([verdict], ruled_out, _) in zip(rows, told, settled, strict=True):
                person = verdict.person if verdict.status == "match" else NOBODY
                yield _Vote(row, rows[0], person, said.person is not None, verdict.score - verdict.limit, ruled_out)


def _named(model: FaceModel, faces: list[Face], probes: Probes, groups: IntArray) -> tuple[IntArray, dict[int, str]]:
    """The `groups` of `faces`, and the name of each one in which the `model` clearly sees one of its people.

    A face leaves its group if the group's name is ruled out for it, or if it has a sure claim to another name: the user
    has named it, or it has taken that name from a face beside it.
    """
    members: defaultdict[int, list[_Vote]] = defaultdict(list)
    for vote in _votes(model, faces, probes):
        if groups[vote.row] >= 0:
            members[int(groups[vote.row])].append(vote)
    people = _elected(members)
    groups = groups.copy()
    unused = count(int(groups.max()) + 1)  # numbers for new groups
    every = [(people.get(label), vote) for label, votes in members.items() for vote in votes]
    # The photographs in which a group's person is ruled out for the group's own face, each with that person.
    lost = {(vote.photograph, person) for person, vote in every if person in vote.ruled_out}
    for person, vote in every:
        has_claim = vote.is_by_hand or (vote.photograph, vote.person) in lost
        must_leave = (vote.person != person) if has_claim else (person in vote.ruled_out)
        if must_leave:
            groups[vote.row] = own = next(unused)
            if has_claim:
                people[own] = vote.person
    return groups, {label: model.people[person] for label, person in people.items()}


def _elected(members: dict[int, list[_Vote]]) -> dict[int, int]:
    """The person whom the `members` of each group clearly vote for, if there is one.

    Several groups can be one person, unless they share a photograph. Then the group with more faces named by hand
    wins, or else the one with the stronger matches.
    """
    claims = []
    for label, votes in members.items():
        counts = Counter(vote.person for vote in votes if vote.person != NOBODY)
        for person, number in counts.most_common(1):
            if number >= max(_NAMED_SHARE * len(votes), _AGREEING_SHARE * counts.total()):
                margins = [vote.margin for vote in votes if vote.person == person and not vote.is_by_hand]
                named_by_hand = number - len(margins)
                claims.append((named_by_hand, sum(margins), label, person))
    people, taken = {}, defaultdict[int, set[int]](set)
    for *_, label, person in sorted(claims, reverse=True):
        shown_in = {vote.photograph for vote in members[label] if not vote.is_by_hand}
        if taken[person].isdisjoint(shown_in):
            people[label] = person
            taken[person] |= shown_in
    return people


def _only_copies(cropper: Cropper, faces: list[Face], groups: IntArray) -> set[int]:
    """The `groups` that hold only copies of one picture, which is no evidence of a person who appears twice."""
    members = defaultdict(list)
    for label, face in zip(groups.tolist(), faces, strict=True):
        members[label].append(face)
    # Each round compares one more face with the first of its group. Most groups drop out in the first round.
    suspects, place = list(members), 1
    while longer := [label for label in suspects if len(members[label]) > place]:
        differing = set()
        for part in spans(len(longer), _FACES_AT_ONCE):
            firsts, others = (cropper.with_crops([members[label][at] for label in longer[part]]) for at in (0, place))
            pairs = zip(longer[part], firsts, others, strict=True)
            differing |= {label for label, first, other in pairs if not are_copies(first.crop, other.crop)}
        suspects, place = [label for label in suspects if label not in differing], place + 1
    return set(suspects)


def _numbers(groups: IntArray, names: dict[int, str], lone: set[int]) -> dict[int, int]:
    """The number to show for each of the `groups`, largest first.

    Groups that have the same name share a number, and the `lone` ones get none.
    """
    sizes: Counter[int | str] = Counter()
    for label, size in sorted(Counter(groups[groups >= 0].tolist()).items()):
        sizes[names.get(label, label)] += size
    kept = [key for key, _ in sizes.most_common() if key not in lone]
    numbers = {key: number for number, key in enumerate(kept, 1)}
    return {label: numbers[key] for label in set(groups.tolist()) if (key := names.get(label, label)) in numbers}
