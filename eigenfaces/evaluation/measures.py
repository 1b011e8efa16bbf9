"""Measures of a recogniser, from plain arrays of distances and labels."""

from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import FloatArray, IntArray


class Roc(NamedTuple):
    """A ROC curve: the shares of different-person and of same-person distances that each threshold accepts."""

    false_match: FloatArray
    true_match: FloatArray
    thresholds: FloatArray

    @classmethod
    def of(cls, genuine: FloatArray, impostor: FloatArray) -> "Roc":
        """The curve for the `genuine` (same-person) and the `impostor` (different-person) distances."""
        thresholds = np.r_[-np.inf, np.unique(np.r_[genuine, impostor])]
        false = np.searchsorted(np.sort(impostor), thresholds, "right") / len(impostor)
        true = np.searchsorted(np.sort(genuine), thresholds, "right") / len(genuine)
        return cls(np.asarray(false), np.asarray(true), thresholds)

    @property
    def area(self) -> float:
        """The area under the curve: 1 is perfect, and 0.5 is chance."""
        return float(np.trapezoid(self.true_match, self.false_match))

    @property
    def equal_error_rate(self) -> float:
        """The error rate at the threshold where false accepts and false rejects are equally likely."""
        return float(np.interp(1, self.false_match + self.true_match, self.false_match))

    @property
    def best_threshold(self) -> float:
        """The threshold with the highest balanced accuracy."""
        return float(self.thresholds[np.argmax(self.true_match - self.false_match)])


def true_ranks(ranked: IntArray, truth: IntArray) -> IntArray:
    """The rank of the true person in each row of the (q, r) `ranked` people, from 1. It is r + 1 if they are absent."""
    found = ranked == truth[:, None]
    return np.where(found.any(axis=1), found.argmax(axis=1), ranked.shape[1]) + 1


def cumulative_match(ranks: IntArray, longest: int) -> FloatArray:
    """For r from 1 to `longest`, the share of queries whose person is among the first r."""
    return np.cumsum(np.bincount(ranks, minlength=longest + 1)[1 : longest + 1]) / len(ranks)


def confusion_matrix(truth: IntArray, answers: IntArray, people: int) -> IntArray:
    """Count the answers, with a row for each true person and a column for each answer."""
    return np.bincount(truth * people + answers, minlength=people**2).reshape(people, people)
