"""What the stored code of a call says of its outcome."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from callproof.trace.block import Block, Bools, Ints
from callproof.trace.encoding import BlockSummary
from callproof.trace.metadata import TracedFunction

_Code = TypeVar("_Code", int, Ints)


def status_of(traced: TracedFunction, code: _Code) -> _Code:
    """OpenCL's codes are negative, and a function that the model lacks may return anything."""
    if traced.api.name != "cl":
        return code
    return (code - (code >> 31 << 32)) * traced.known


def statuses(functions: Sequence[TracedFunction], block: Block) -> Ints:
    found = np.zeros(block.size, np.int64)
    for _, rows, own in _unsuccessful(functions, block):
        found[rows] = own
    return found


def failures(functions: Sequence[TracedFunction], block: Block) -> Bools:
    failed = np.zeros(block.size, bool)
    for traced, rows, own in _unsuccessful(functions, block):
        # Not `np.isin`, whose import of `numpy.ma` would add to the start of every check.
        failed[rows] = (own[:, None] != [0, *traced.api.answers]).all(axis=1)
    return failed


def count_failures(
    functions: Sequence[TracedFunction], summary: BlockSummary, counted: Bools
) -> int | None:
    """Of the `counted` functions. None if only the block itself can tell."""
    if sum(count for *_, count in summary.statuses) != summary.unsuccessful:
        return None
    return sum(
        count
        for index, code, count in summary.statuses
        if counted[index]
        and status_of(functions[index], code) not in (0, *functions[index].api.answers)
    )


def _unsuccessful(
    functions: Sequence[TracedFunction], block: Block
) -> Iterator[tuple[TracedFunction, Ints, Ints]]:
    nonzero = np.flatnonzero(block.code)
    called = block.function[nonzero] if len(nonzero) else nonzero
    for index in np.flatnonzero(np.bincount(called)).tolist():
        traced, rows = functions[index], nonzero[called == index]
        yield traced, rows, status_of(traced, block.code[rows].astype(np.int64))
