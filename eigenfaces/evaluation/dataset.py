"""Reading the faces of an experiment, with their labels, conditions and groups."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeAlias

import numpy as np

from eigenfaces.arrays import BoolArray
from eigenfaces.errors import DataError, counted, inform, listed, warn
from eigenfaces.evaluation.own_steps import blamed_on
from eigenfaces.images.faces import Faces, joined, preparation_of
from eigenfaces.images.loading import BLANK, read_like, warn_of_crowds
from eigenfaces.images.reading import FaceSource, Reading
from eigenfaces.images.splits import picture_numbers
from eigenfaces.model.background import Background, fingerprints_of, require_others
from eigenfaces.model.contents import Contents
from eigenfaces.model.pipeline import Choice, Request, read_training
from eigenfaces.sources.entries import Listing, clean_labels, people_among
from eigenfaces.sources.listing import found_in

Tagging: TypeAlias = str | Callable[[str], object] | Iterable[object] | None
"""A manifest's column, a regular expression for the path, a function of the path, or a value for each picture."""

# With fewer labels than this, the labels are taken to be attributes such as "glasses", and the groups to be people.
_ENOUGH_LABELS = 8


@dataclass(frozen=True)
class Dataset:
    """The m `faces` of an experiment: first those of the source, and then those of the probe."""

    faces: Faces
    is_probe: BoolArray  # (m,)
    conditions: list[str | None]
    groups: list[str] | None
    background: Background | None
    numbers: list[int]  # for each face of the source, which picture of its person it is, counted from 1
    skipped: int  # how many pictures could not be used

    @property
    def units(self) -> list[str]:
        """The person in each face, taken from its label or its group. Confidence intervals are computed over people."""
        labels = [label or "" for label in self.faces.labels]
        if self.groups and len(set(labels)) < min(_ENOUGH_LABELS, len(set(self.groups))):
            return self.groups
        return labels

    def digest(self, others: Iterable[bytes] = ()) -> str:
        """A short hash of the pixels, labels, conditions and groups, and of the bytes in `others`."""
        whole = hashlib.sha256(repr((self.faces.labels, self.conditions, self.groups)).encode(errors="replace"))
        for part in (*self.faces.fingerprints(), self.is_probe.tobytes(), *fingerprints_of(self.background), *others):
            whole.update(part)
        return whole.hexdigest()[:16]


def read_dataset(
    background: Contents | FaceSource | None,
    request: Request,
    source: Faces | Listing,
    probe: FaceSource | None,
    by: Tagging,
    groups: Tagging,
    reading: Reading,
) -> tuple[Dataset, Choice]:
    """Read the `source`, the `probe` and the `background` for a `request`, and choose the method for "auto"."""
    first = reading if isinstance(source, Faces) else replace(reading, labels=None)  # A listing has its labels already.
    tagged = source if isinstance(source, Faces) else _with_tags(source, first)
    faces, others, choice = read_training(tagged, first, request, background)
    if not faces.people:
        raise DataError(
            "No picture has a label, so there is no accuracy to measure. "
            "Put each person's pictures in a folder of their own, or use a manifest or --labels."
        )
    if faces is not source:
        _describe_reading(faces, "picture")
    parts = [(first.listing(source), faces)]
    if probe is not None:
        listing = reading.listing(probe, preparation_of(faces))
        parts.append(
            (
                listing,
                _read_probe(_with_tags(listing, reading), faces, reading.for_others(), request.embeds_with(choice)),
            )
        )
        if others:
            require_others(others, parts[-1][1], "the probe")
    is_enrolled = isinstance(others, Contents) and others.header.background is not None
    learnt_from = None if is_enrolled else others.faces if isinstance(others, Contents) else others
    if learnt_from and (shared := people_among(set(faces.labels).intersection(learnt_from.people))):
        warn(
            f"The background also has people called {listed(shared, 3)}. "
            "If they are the same people, the accuracy will look better than it is."
        )
    everything = joined([(each, np.arange(len(each))) for _, each in parts]) if probe is not None else faces
    for _, each in parts:  # The label is not used to choose among several faces, because that would bias the test.
        warn_of_crowds(each)
    # Only the pictures that can be tested need a condition.
    conditions = [None] * (len(everything) - len(parts[-1][1])) + _tags(parts[-1:], by, "--by")
    is_probe = np.arange(len(everything)) >= len(faces)
    grouped, skipped = None if groups is None else _groups(parts, groups), sum(len(each.skipped) for _, each in parts)
    numbers = _picture_numbers(first.listing(tagged), faces)
    return Dataset(everything, is_probe, conditions, grouped, others, numbers, skipped), choice


def _with_tags(listing: Listing, reading: Reading) -> Listing:
    """The `listing` with its face tags. A person counts once in a photograph, or it could be tested against itself."""
    if (tagged := reading.tagged(listing)).entries is listing.entries:
        return tagged
    once = {(entry.path, entry.label) if entry.tag else at: entry for at, entry in enumerate(tagged.entries)}
    if repeats := len(tagged.entries) - len(once):
        warn(f"Left out {counted(repeats, 'face')} of people who are tagged more than once in the same photograph.")
    return replace(tagged, entries=list(once.values()))


def _picture_numbers(listing: Listing, faces: Faces) -> list[int]:
    """Which picture of its person each of the `faces` is. An unusable picture keeps its number, unless it is blank."""
    blank = {path for path, reason in faces.skipped if reason == BLANK} - set(faces.paths)
    entries = [entry for entry in listing.for_learning().entries if entry.path not in blank]
    by_path = defaultdict(list)  # One file may have several entries, of which some were skipped.
    for entry, number in zip(entries, picture_numbers(entry.label for entry in entries), strict=True):
        by_path[entry.path, entry.label].append(number)
    return [by_path[key].pop(0) for key in zip(faces.paths, faces.labels, strict=True)]


def _read_probe(probe: Listing, faces: Faces, reading: Reading, embeds: bool) -> Faces:
    """Read the `probe` in the same way as the training `faces`, and leave out any copies of training faces."""
    probes = read_like(probe, reading, preparation_of(faces), faces.images.mean(axis=0), embeds=embeds)
    if not probes.people:
        raise DataError(
            "No probe picture has a label, so the answers cannot be checked. Give a folder that holds a folder per "
            "person, a manifest or --labels. To find out who is in the pictures, use `eigenfaces identify`."
        )
    _describe_reading(probes, "probe picture")
    trained = set(faces.fingerprints())
    fresh = np.array([fingerprint not in trained for fingerprint in probes.fingerprints()])
    if not any(compress(probes.labels, fresh)):
        raise DataError("Every labelled probe picture is identical to a training picture. Give others as --probe.")
    if not fresh.all():
        warn(f"Left out {counted(int((~fresh).sum()), 'probe picture')} identical to a training picture.")
        probes = probes[fresh]
    return probes


def _groups(parts: list[tuple[Listing, Faces]], tagging: Tagging) -> list[str]:
    tags = _tags(parts, tagging, "--groups", needed=True)
    groups, trained = [tag or "" for tag in tags], len(parts[0][1])
    if shared := people_among(set(groups[:trained]) & set(groups[trained:])):
        raise DataError(
            f"The source and the probe both have the groups {listed(shared)}. "
            "With --groups, each group must be in only one of them."
        )
    return groups


def _tags(parts: list[tuple[Listing, Faces]], tagging: Tagging, option: str, needed: bool = False) -> list[str | None]:
    """The value that `tagging` gives each face in the `parts`. If values are `needed`, a missing one is an error."""
    paths = [path for _, faces in parts for path in faces.paths]
    if tagging is None:
        return [None] * len(paths)
    keys = [(part, entry.path) for part, (listing, _) in enumerate(parts) for entry in listing.entries]
    if isinstance(tagging, str):
        values = [tag for listing, _ in parts for tag in found_in(listing, tagging, option)]
    else:
        with blamed_on(option):
            values = clean_labels([tagging(path) for _, path in keys] if callable(tagging) else tagging)
        if len(values) != len(keys):
            raise DataError(f"{option} has {counted(len(values), 'value')} for {counted(len(keys), 'picture')}.")
    by_key = dict(zip(keys, values, strict=True))  # This also has the pictures that were skipped.
    tags = [by_key[part, path] for part, (_, faces) in enumerate(parts) for path in faces.paths]
    if missing := [path for path, tag in zip(paths, tags, strict=True) if tag is None]:
        given = f"{option} {tagging}" if isinstance(tagging, str) else option
        message = f"{given} finds nothing for {counted(len(missing), 'picture')}: {listed(missing, 2)}."
        if needed or len(missing) == len(paths):
            raise DataError(
                f"{message} Give a column of the manifest, or a regular expression that matches every path."
            )
        warn(f"{message} These pictures are counted only in the overall rows.")
    return tags


def count_aligned(faces: Faces) -> int:
    """How many of the `faces` were cut out of their pictures. The other pictures were used whole."""
    return sum(face.is_in_photograph for face in faces.records()) if preparation_of(faces).framing else 0


def _describe_reading(faces: Faces, noun: str) -> None:
    """Say how the pictures became these `faces`. The `noun` is "picture" or "probe picture"."""
    aligned, size, original = count_aligned(faces), "{}×{}".format(*faces.size), preparation_of(faces).ready_size
    if len(set(faces.paths)) < len(faces):  # Some photographs gave several faces.
        noun = noun.replace("picture", "face")
    skipped = f", and skipped {len(faces.skipped):,}" if faces.skipped else ""
    if aligned == len(faces):
        how = f"Each face was detected, aligned and cropped to {size}."
    elif aligned:
        how = f"The face was detected, aligned and cropped to {size} in {aligned:,}, and the rest were used whole."
    elif original is None or original == faces.size:
        how = f"Each picture was used whole, at the most common size, {size}."
    else:
        how = f"Each picture was used whole, resized from {original[0]}×{original[1]} to {size} (see --size)."
    inform(f"Read {counted(len(faces), noun)} of {counted(len(faces.people), 'person', 'people')}{skipped}. {how}")
