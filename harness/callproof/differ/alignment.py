"""Lining up two sequences of calls, given as numbers that are equal where the calls are."""

from array import array
from collections.abc import Iterator, Sequence

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein, Opcodes

from callproof.differ.compact import Id, Numbers, parts
from callproof.differ.diagonals import EqualRun, equal_runs

_WINDOW = 8192
"""Up to this length, the quadratic search for the longest common subsequence is quick."""
_BAND_CELLS = 4 * 10**9
"""The work allowed for an exact alignment of longer sequences: their length times the edits."""
_LIBRARY_LENGTH = 1 << 22
"""Its exact alignment takes 64 bytes an item, which longer sequences cannot spare."""


def align(a: Sequence[Numbers], b: Sequence[Numbers]) -> Numbers:
    """For each item of the first sequence, the index of its partner in the second, or -1.

    A sequence is given by several keys, the strictest first. What one leaves unpaired between
    two pairs is tried with the next.
    """
    partners = _match(a[0], b[0])
    if len(a) > 1:
        for in_a, in_b in _gaps(partners, len(b[0])):
            inner = align([key[in_a] for key in a[1:]], [key[in_b] for key in b[1:]])
            partners[in_a] = np.where(inner >= 0, inner + in_b.start, -1)
    return partners


def match_unordered(a: Numbers, b: Numbers) -> Numbers:
    """As `align` gives: the nth occurrence of a number goes with its nth in the other sequence."""
    order_a, order_b = np.argsort(a, kind="stable"), np.argsort(b, kind="stable")
    sorted_a, sorted_b = a[order_a], b[order_b]
    nth = np.arange(len(a)) - np.searchsorted(sorted_a, sorted_a)
    place = np.searchsorted(sorted_b, sorted_a) + nth
    found = place < np.searchsorted(sorted_b, sorted_a, side="right")
    partners = np.full(len(a), -1, Id)
    partners[order_a[found]] = order_b[place[found]]
    return partners


def _gaps(partners: Numbers, length_b: int) -> Iterator[tuple[slice, slice]]:
    """Where both sequences have something left between two pairs."""
    edges = np.flatnonzero(np.diff(partners < 0, prepend=False, append=False))
    for part in parts(len(edges) // 2):
        low, high = edges[::2][part], edges[1::2][part]
        low_b = np.where(low > 0, partners[low - 1] + 1, 0)
        high_b = np.where(high < len(partners), partners[high % len(partners)], length_b)
        for row in np.column_stack((low, high, low_b, high_b))[low_b < high_b].tolist():
            yield slice(*row[:2]), slice(*row[2:])


def _match(a: Numbers, b: Numbers) -> Numbers:
    if np.array_equal(a, b):
        return np.arange(len(a), dtype=Id)
    runs = _few_edits(a, b)
    partners = np.full(len(a), -1, Id)
    if runs is None:
        _match_by_windows(partners, a, b)
    else:
        _pair(partners, runs, 0, 0)
    return partners


def _few_edits(a: Numbers, b: Numbers) -> list[EqualRun] | None:
    """The exact alignment of long sequences, if they are so alike that it is quick."""
    longest = max(len(a), len(b))
    if longest <= _WINDOW or abs(len(a) - len(b)) > (limit := _BAND_CELLS // longest):
        return None
    if longest > _LIBRARY_LENGTH:
        return equal_runs(a, b, limit)
    first, second = _texts(a, b)
    edits = Levenshtein.distance(first, second, score_cutoff=limit, score_hint=64)
    return _runs(Levenshtein.opcodes(first, second, score_hint=edits)) if edits <= limit else None


def _texts(a: Numbers, b: Numbers) -> list[Sequence[int]]:
    """With the smallest numbers that tell the items apart, on which the library is quickest."""
    if all(it.itemsize == 1 for it in (a, b)):
        return [a.tobytes(), b.tobytes()]
    # Without `return_counts`, numpy makes a hash table, which takes ten times the memory.
    own = [np.unique(it, return_counts=True)[0] for it in (a, b)]
    distinct = np.unique(np.concatenate(own), return_counts=True)[0]
    texts = [array("B" if len(distinct) <= 256 else "I") for _ in (a, b)]
    for text, numbers in zip(texts, (a, b), strict=True):
        for part in parts(len(numbers)):
            text.frombytes(distinct.searchsorted(numbers[part]).astype(text.typecode).tobytes())
    return [it.tobytes() if it.typecode == "B" else it for it in texts]


def _match_by_windows(partners: Numbers, a: Numbers, b: Numbers) -> None:
    """Linear in time however much differs. Only the first half of each window is trusted."""
    i = j = 0
    while i < len(a) and j < len(b):
        opcodes = Indel.opcodes(*_texts(a[i : i + _WINDOW], b[j : j + _WINDOW]))
        window = partners[i : i + _WINDOW]
        window[:] = -1
        _pair(partners, _runs(opcodes), i, j)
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


def _runs(opcodes: Opcodes) -> list[EqualRun]:
    rows = opcodes.as_list()
    return [EqualRun(i, j, end - i) for tag, i, end, j, _ in rows if tag == "equal"]


def _pair(partners: Numbers, runs: list[EqualRun], i: int, j: int) -> None:
    for start_a, start_b, length in runs:
        first_a, first_b = i + start_a, j + start_b
        partners[first_a : first_a + length] = np.arange(first_b, first_b + length, dtype=Id)
