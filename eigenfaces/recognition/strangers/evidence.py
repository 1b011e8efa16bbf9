"""Gathering the distances that a score is made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenfaces.arrays import Array, FloatArray
from eigenfaces.recognition.gallery import SHORTLIST, Gallery, Ranking
from eigenfaces.recognition.strangers.score import NEIGHBOURS, RIVALS, Evidence
from eigenfaces.recognition.strangers.signatures import KnownSignatures, as_units

_GLANCE = 160  # Every so-manyth value of a signature is enough to rule out nearly all pictures.
_RANDOM_POINTS = 48  # They make 1,128 pairs.


@dataclass(frozen=True)
class Known:
    """A `gallery` and its (m, LENGTH) `signatures`, in a space that was learnt from so many `background` people."""

    gallery: Gallery
    signatures: Array
    background: int = 0

    def evidence(self, signatures: Array, ranking: Ranking, distances: FloatArray) -> Evidence:
        """For probes with (q, LENGTH) `signatures`, and the (q, r) `distances` of the first r in their `ranking`."""
        top = distances.shape[1]
        apart, traits = self._by_person.compare(as_units(signatures), ranking.people[:, : max(top, 1 + RIVALS)])
        return Evidence(
            distances,
            ranking.distances[:, 1:SHORTLIST],
            apart[:, :top],
            apart[:, 1 : 1 + RIVALS],
            traits.at(np.s_[:, :top]),
            trust=traits.peers[:, :top] / NEIGHBOURS,
            people=len(self.gallery),
            background=self.background,
        )

    def pair_evidence(self, coordinates: FloatArray, signatures: Array) -> Evidence:
        """For q pairs of faces, with (2, q, k) `coordinates` and (2, q, LENGTH) `signatures`.

        The face that is more like the known people plays a person with one picture, and the other is the probe.
        One picture cannot show that the known people are its peers, so they get no trust. With a background they
        still count for something, but not the nearest of them, who may be the very same person.
        """
        units, pairs = as_units(signatures), np.arange(signatures.shape[1])
        known = (units @ self._mean_signature).argmax(axis=0)
        person, probe = units[known, pairs], units[1 - known, pairs]
        others: FloatArray = np.zeros((len(pairs), 0))
        if len(self.gallery) and self.background:
            others = self.gallery.by_metric.rank(coordinates[1 - known, pairs]).distances[:, 1:]
        first, second = (self.gallery.prepare(side.astype(np.float64)) for side in coordinates)
        return Evidence(
            self.gallery.metric.between(first, second)[:, None],
            others,
            np.maximum(1 - np.vecdot(person, probe), 0)[:, None],
            others[:, :0],
            self._by_person.describe(person, np.ones(len(pairs), int)).at(np.s_[:, None]),
            trust=np.zeros((len(pairs), 1)),
            people=len(self.gallery),
            background=self.background,
        )

    def holds(self, signature: Array) -> bool:
        """Whether a picture with this (LENGTH,) `signature` is in the gallery, but for rounding."""
        candidates = np.flatnonzero(
            (np.abs(self.signatures[:, ::_GLANCE] - signature[::_GLANCE].astype(int)) <= 1).all(1)
        )
        return bool((np.abs(self.signatures[candidates] - signature.astype(int)) <= 1).all(axis=1).any())

    @cached_property
    def unrelated(self) -> FloatArray:
        """The distances that the classifier gives by chance, to random points in the face space."""
        return self.gallery.classifier.unrelated(self._random_points) if len(self.gallery) else self.unrelated_pairs

    @cached_property
    def unrelated_pairs(self) -> FloatArray:
        """The distances between pairs of random points in the face space."""
        return self.gallery.metric.among(self._random_points)

    @property
    def _random_points(self) -> FloatArray:
        metric, random = self.gallery.metric, np.random.default_rng(0)
        return metric.prepare(random.standard_normal((_RANDOM_POINTS, len(metric.spreads))) * metric.spreads)

    @cached_property
    def _by_person(self) -> KnownSignatures:
        return KnownSignatures(self.signatures, self.gallery.people)

    @cached_property
    def _mean_signature(self) -> FloatArray:
        return self.signatures.mean(axis=0, dtype=np.float32)
