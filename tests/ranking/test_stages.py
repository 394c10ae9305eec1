"""Fusion, feedback and the order rules, on arrays."""

import numpy as np
import pytest

from indexer.ranking.notes import fuse, order
from indexer.ranking.weights import WEIGHTS


def candidates(similarity, means):
    similarity, count = np.array(similarity, np.float32), len(similarity)
    lexical, related = np.zeros(count, np.float32), np.ones(count, np.bool_)
    return fuse.Candidates(list(range(count)), lexical, similarity, similarity, related, np.array(means, np.float32))


def test_bm25_counts_as_a_share_of_the_best():
    assert fuse.lexical_shares({1: 8.0, 2: 2.0}) == {1: 1.0, 2: 0.25}
    assert fuse.lexical_shares({}) == {}


def test_a_weak_field_of_similarities_is_not_stretched():
    lexical = np.array([0.5, 1.0], np.float32)

    weak = fuse.fuse(np.array([0.06, 0.01], np.float32), lexical, 0.75)
    strong = fuse.fuse(np.array([0.6, 0.1], np.float32), lexical, 0.75)

    assert weak.tolist() == pytest.approx([0.17, 0.2575])
    assert strong.tolist() == pytest.approx([0.575, 0.325])


def test_feedback_lifts_a_note_that_is_like_the_leader():
    found = candidates([0.9, 0.3, 0.25, *[0.1] * 9], [[1, 0], [0, 1], [1, 0], *[[0, 1]] * 9])

    again = fuse.feed_back(found, found.similarity, 0.0, WEIGHTS.feedback)

    assert np.argsort(-again)[:3].tolist() == [0, 2, 1]


def test_a_few_candidates_give_no_feedback():
    found = candidates([0.9, 0.3, 0.25], [[1, 0], [0, 1], [1, 0]])

    assert fuse.feed_back(found, found.similarity, 0.0, WEIGHTS.feedback).tolist() == found.similarity.tolist()


def test_whole_notes_are_compared_by_what_sets_them_apart():
    means, centre = np.array([[10, 1], [10, -1]], np.float32), np.array([10, 0], np.float32)

    assert fuse.centred(means, np.array([10, 0.5], np.float32), centre).tolist() == pytest.approx([1, -1])


@pytest.mark.parametrize(("doc_id", "expected"), [(5, [1, 2, 5, 3, 4]), (3, [1, 2, 3, 4, 5]), (1, [1, 2, 3, 4, 5])])
def test_a_file_is_moved_up_to_its_place_and_never_down(doc_id, expected):
    assert order.no_lower_than([1, 2, 3, 4, 5], doc_id, 3) == expected


def test_the_scores_shown_follow_the_order_that_the_rules_gave():
    ranking = order.in_front([1, 2, 3], [3, 9, 3])

    shown = order.falling_scores(ranking, {1: 0.8, 2: 0.5, 3: 0.1})

    assert ranking == [3, 9, 1, 2]
    assert shown[0] > shown[1] > shown[2] and shown[2:] == [0.8, 0.5]
