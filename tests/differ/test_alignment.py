import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof.differ import alignment
from callproof.differ.alignment import align, match_unordered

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


def test_a_looser_key_pairs_what_is_left_between_pairs():
    a, b = np.array([10, 21, 30]), np.array([10, 40, 22, 30])
    assert align([a, a // 10], [b, b // 10]).tolist() == [0, 2, 3]


@pytest.mark.parametrize("band", [alignment._BAND_CELLS, 0])
def test_edits_are_found_in_a_long_repetitive_sequence(band, monkeypatch):
    monkeypatch.setattr(alignment, "_BAND_CELLS", band)
    a = np.arange(60_000) % 5
    b = np.insert(a, np.arange(1, 21) * 2_900, 9)
    partners = align([a], [b])
    assert_valid(a, b, partners)
    assert (partners >= 0).all()
