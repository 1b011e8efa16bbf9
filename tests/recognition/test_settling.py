"""Settling the names of a photograph's faces, on made-up scores and on the drawn sample."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenfaces.model.identifying import LONGEST_REASON, Identifier
from eigenfaces.recognition.recogniser import Verdict
from eigenfaces.recognition.settling import Told, settle

LIMIT = 0.4


def settled(scores, told=None, top=1):
    """Settle faces that have these (faces, people) `scores`."""
    choices = [
        [Verdict(int(at), 0, "match" if row[at] >= LIMIT else "unknown", score=row[at]) for at in np.argsort(-row)]
        for row in np.array(scores)
    ]
    return settle(choices, told or [Told()] * len(scores), operator.ne, top)


def names(scores, told=None):
    return [each.verdicts[0].person if each.verdicts[0].status == "match" else None for each in settled(scores, told)]


def test_a_face_that_loses_a_name_can_take_its_next_one_from_a_third_face():
    assert names([[0.1, 0.5, 0.45], [0.7, 0.6, 0.1], [0.9, 0.1, 0.1]]) == [2, 1, 0]


def test_names_given_by_hand_win_and_may_repeat():
    assert names([[0.9, 0.1], [0.1, 0.8], [0.2, 0.1]], [Told(), Told(0), Told(0)]) == [None, 0, 0]


def test_a_name_that_was_taken_away_is_free_for_another_face():
    assert names([[0.9, 0.5], [0.6, 0.1]], [Told(not_people=frozenset([0])), Told()]) == [1, 0]


@given(st.integers(1, 6), st.integers(1, 5), st.integers(0, 10**6))
def test_the_result_is_that_of_giving_out_the_best_matches_first(faces, people, seed):
    scores, expected = np.random.default_rng(seed).random((faces, people)), [None] * faces
    for face, person in sorted(np.ndindex(scores.shape), key=lambda at: -scores[at]):
        if scores[face, person] >= LIMIT and expected[face] is None and person not in expected:
            expected[face] = person
    assert names(scores) == expected
    for face, each in enumerate(settled(scores, top=3)):
        assert not {verdict.person for verdict in each.verdicts} & set(expected[:face] + expected[face + 1 :])


@pytest.fixture
def ask(sample, sample_model):
    """Identify a picture of the sample's first person, given what the user has said about it."""

    def answers(told, top=1):
        model = sample_model
        identifier = Identifier(model.cropper(), model.recogniser, model.people, model.paths, top, told=lambda _: told)
        return next(identifier.stream(sample[4].listing().entries))

    return answers


def test_the_people_who_are_left_keep_their_order_and_their_scores(ask):
    every = ask(Told(), top=12)
    gone = frozenset(int(answer.nearest[-2:]) - 1 for answer in every[:9])
    left = ask(Told(not_people=gone), top=2)
    assert [(each.nearest, each.rank) for each in left] == [(every[9].nearest, 1), (every[10].nearest, 2)]
    assert left[0].score == pytest.approx(every[9].score, abs=1e-3)
    assert left[0].reason.startswith(f"Your correction rules out synthetic-01; next comes {every[9].nearest}, but the")
    [left_out] = ask(Told(not_people=gone, is_left_out=True))
    assert left_out.reason.startswith("You left this face out, which rules out synthetic-01; next comes")
    assert len(left[0].reason) <= LONGEST_REASON


def test_everybody_can_be_ruled_out(ask):
    [answer] = ask(Told(not_people=frozenset(range(12))), top=3)
    assert (answer.status, answer.nearest, answer.distance, len(answer.ruled_out)) == ("unknown", None, None, 12)
    assert answer.reason == "Your correction rules out synthetic-01; nobody else is left."


def test_a_name_given_by_hand_needs_no_score(ask):
    first, second = ask(Told(7), top=2)
    assert (first.name, first.score_limit, second.nearest) == ("synthetic-08", None, "synthetic-01")
    assert first.reason == "Recognised as synthetic-08, because you named this face."
