"""Arrays as long as a trace: in the narrowest type that holds them, and taken a part at a time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.signedinteger[Any]]
Id = np.int32
"""Of a call, or a place in a sequence of calls. -1 is none."""

_PART = 1 << 18


class Narrow:
    """A number for each call, at first -1, and -1 for none. Each is a byte until one needs more."""

    def __init__(self, size: int) -> None:
        self._numbers: Numbers = np.full(size + 1, -1, np.int8)

    def __getitem__(self, ids: Any) -> Any:
        return self._numbers[ids]

    def __setitem__(self, ids: Numbers, numbers: Numbers) -> None:
        wide_enough = np.promote_types(self._numbers.dtype, signed(int(numbers.max(initial=0))))
        self._numbers = self._numbers.astype(wide_enough, copy=False)
        self._numbers[ids] = numbers


class Lookup:
    """For each call, the entry of `table` for its number in `column`."""

    def __init__(self, table: NDArray[Any], column: Narrow | NDArray[Any]) -> None:
        self._table, self._column = table, column

    def __getitem__(self, ids: Any) -> Any:
        return self._table[self._column[ids]]


def signed(largest: int) -> np.dtype[Any]:
    return np.min_scalar_type(-largest - 1)


def parts(length: int) -> Iterator[slice]:
    return (slice(at, min(at + _PART, length)) for at in range(0, length, _PART))


def all_ids(batches: Iterable[Numbers]) -> Numbers:
    return np.concatenate([np.empty(0, Id), *(it.astype(Id, copy=False) for it in batches)])


def between(ordered: NDArray[Any], low: int, high: int) -> NDArray[Any]:
    """Those in `range(low, high)`. `searchsorted` would first copy all to the type of an int."""
    view = ordered.data
    return ordered[bisect_left(view, low) : bisect_left(view, high)]
