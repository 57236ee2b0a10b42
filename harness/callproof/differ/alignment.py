"""Lining up two sequences of calls, given as numbers that are equal where the calls are."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein, Opcodes

from callproof.trace import Ints

_WINDOW = 8192
"""Up to this length, the quadratic search for the longest common subsequence is quick."""
_BAND_CELLS = 4 * 10**9
"""The work allowed for an exact alignment of longer sequences: their length times the edits."""


def align(a: Sequence[Ints], b: Sequence[Ints]) -> Ints:
    """For each item of the first sequence, the index of its partner in the second, or -1.

    A sequence is given by several keys, the strictest first. What one leaves unpaired between
    two pairs is tried with the next.
    """
    partners = _match(a[0], b[0])
    if len(a) > 1:
        paired = np.flatnonzero(partners >= 0)
        edges_a = np.concatenate(([-1], paired, [len(a[0])]))
        edges_b = np.concatenate(([-1], partners[paired], [len(b[0])]))
        for gap in np.flatnonzero((np.diff(edges_a) > 1) & (np.diff(edges_b) > 1)).tolist():
            in_a, in_b = (slice(e[gap] + 1, e[gap + 1]) for e in (edges_a, edges_b))
            inner = align([key[in_a] for key in a[1:]], [key[in_b] for key in b[1:]])
            partners[in_a] = np.where(inner >= 0, inner + in_b.start, -1)
    return partners


def match_unordered(a: Ints, b: Ints) -> Ints:
    """As `align` gives: the nth occurrence of a number goes with its nth in the other sequence."""
    order_a, order_b = np.argsort(a, kind="stable"), np.argsort(b, kind="stable")
    sorted_a, sorted_b = a[order_a], b[order_b]
    nth = np.arange(len(a)) - np.searchsorted(sorted_a, sorted_a)
    place = np.searchsorted(sorted_b, sorted_a) + nth
    found = place < np.searchsorted(sorted_b, sorted_a, side="right")
    partners = np.full(len(a), -1)
    partners[order_a[found]] = order_b[place[found]]
    return partners


def _match(a: Ints, b: Ints) -> Ints:
    if np.array_equal(a, b):
        return np.arange(len(a))
    partners = np.full(len(a), -1)
    # The library is quickest on small numbers.
    dense = np.unique(np.concatenate((a, b)), return_inverse=True)[1].tolist()
    first, second = dense[: len(a)], dense[len(a) :]
    longest = max(len(a), len(b))
    if longest > _WINDOW:
        limit = _BAND_CELLS // longest
        edits = Levenshtein.distance(first, second, score_cutoff=limit, score_hint=64)
        if edits <= limit:
            _pair(partners, Levenshtein.opcodes(first, second, score_hint=edits), 0, 0)
            return partners
    _match_by_windows(partners, first, second)
    return partners


def _match_by_windows(partners: Ints, a: list[int], b: list[int]) -> None:
    """Linear in time however much differs. Only the first half of each window is trusted."""
    i = j = 0
    while i < len(a) and j < len(b):
        opcodes = Indel.opcodes(a[i : i + _WINDOW], b[j : j + _WINDOW])
        window = partners[i : i + _WINDOW]
        window[:] = -1
        _pair(partners, opcodes, i, j)
        if i + _WINDOW >= len(a) and j + _WINDOW >= len(b):
            return
        paired = np.flatnonzero(window >= 0)
        late = paired[np.maximum(paired, window[paired] - j) >= _WINDOW // 2]
        if len(late):
            i, j = i + int(late[0]), int(window[late[0]])
            continue
        # Nothing further matches. The side with more left is the likelier to hold an insertion.
        if len(paired):
            i, j = i + int(paired[-1]) + 1, int(window[paired[-1]]) + 1
        surplus = (len(a) - i) - (len(b) - j)
        i += _WINDOW // 2 if surplus > -_WINDOW // 2 else 0
        j += _WINDOW // 2 if surplus < _WINDOW // 2 else 0
    partners[i:] = -1


def _pair(partners: Ints, opcodes: Opcodes, i: int, j: int) -> None:
    for tag, start, end, other_start, other_end in opcodes.as_list():
        if tag == "equal":
            partners[i + start : i + end] = np.arange(j + other_start, j + other_end)
