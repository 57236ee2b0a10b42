import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from callproof.differ import alignment
from callproof.differ.alignment import align, match_unordered
from callproof.differ.diagonals import equal_runs

sequences = st.lists(st.integers(0, 3), max_size=40).map(lambda it: np.array(it, np.int64))


def longest_common_length(a, b):
    row = [0] * (len(b) + 1)
    for x in a:
        above = list(row)
        for j, y in enumerate(b):
            row[j + 1] = above[j] + 1 if x == y else max(row[j], above[j + 1])
    return row[-1]


def assert_valid(a, b, partners):
    paired = partners[partners >= 0]
    assert (np.diff(paired) > 0).all()
    assert (a[partners >= 0] == b[paired]).all()


@settings(derandomize=True, deadline=None)
@given(sequences, sequences)
def test_short_sequences_are_aligned_as_well_as_can_be(a, b):
    partners = align([a], [b])
    assert_valid(a, b, partners)
    assert (partners >= 0).sum() == longest_common_length(a, b)


@settings(derandomize=True, deadline=None)
@given(sequences, sequences)
def test_windows_keep_order_whatever_they_hold(a, b):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alignment, "_WINDOW", 6)
        patch.setattr(alignment, "_BAND_CELLS", 0)
        assert_valid(a, b, align([a], [b]))


@settings(derandomize=True, deadline=None)
@given(sequences, sequences)
def test_without_order_equal_numbers_pair_off(a, b):
    partners = match_unordered(a, b)
    paired = partners[partners >= 0]
    assert (a[partners >= 0] == b[paired]).all()
    assert len(set(paired)) == np.minimum(*(np.bincount(it, minlength=4) for it in (a, b))).sum()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(sequences, sequences, st.integers(0, 40))
def test_diagonals_give_the_fewest_edits_within_their_limit(a, b, limit):
    runs, fewest = equal_runs(a, b, limit), Levenshtein.distance(a.tolist(), b.tolist())
    assert (runs is not None) == (fewest <= limit)
    if runs is not None:
        i = j = edits = 0
        for start_a, start_b, length in [*sorted(runs), (len(a), len(b), 0)]:
            assert min(start_a - i, start_b - j) >= 0
            edits += max(start_a - i, start_b - j)
            i, j = start_a + length, start_b + length
            assert a[start_a:i].tolist() == b[start_b:j].tolist()
        assert edits == fewest


def test_a_looser_key_pairs_what_is_left_between_pairs():
    a, b = np.array([10, 21, 30]), np.array([10, 40, 22, 30])
    assert align([a, a // 10], [b, b // 10]).tolist() == [0, 2, 3]


@pytest.mark.parametrize("limit", [None, "_BAND_CELLS", "_LIBRARY_LENGTH"])
def test_edits_are_found_in_a_long_repetitive_sequence(limit, monkeypatch):
    if limit:
        monkeypatch.setattr(alignment, limit, 0)
    a = np.arange(60_000) % 5
    b = np.insert(a, np.arange(1, 21) * 2_900, 9)
    partners = align([a], [b])
    assert_valid(a, b, partners)
    assert (partners >= 0).all()
