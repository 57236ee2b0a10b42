"""The roots in which two runs differ. There may be millions, so they are rows of an array."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from callproof.differ.compact import Id, parts

ANY_THREAD = -1


class Mismatch(NamedTuple):
    """Two roots that were lined up but differ, or one that has no partner."""

    before: int | None
    after: int | None
    thread: int
    """The number of the pair of threads; negative for roots that were paired across threads."""
    next_root: int | None
    """For a lone root: where the other run stood."""


Mismatches = NDArray[Any]
"""It has the fields of `Mismatch`, with -1 for None."""
_ROW = np.dtype([(name, Id) for name in Mismatch._fields])


def table(
    before: ArrayLike, after: ArrayLike, thread: ArrayLike, next_root: ArrayLike = -1
) -> Mismatches:
    columns = np.broadcast_arrays(before, after, thread, next_root)
    rows = np.empty(len(columns[0]), _ROW)
    for name, column in zip(Mismatch._fields, columns, strict=True):
        rows[name] = column
    return rows


def stacked(tables: Iterable[Mismatches]) -> Mismatches:
    return np.concatenate([np.empty(0, _ROW), *tables])


def each(rows: Mismatches) -> Iterator[Mismatch]:
    for part in parts(len(rows)):
        for before, after, thread, next_root in rows[part].tolist():
            yield Mismatch(
                None if before < 0 else before,
                None if after < 0 else after,
                thread,
                None if next_root < 0 else next_root,
            )
