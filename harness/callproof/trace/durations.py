"""How long calls took, in nanoseconds. One that did not return took none."""

import numpy as np

from callproof.trace.block import Ints
from callproof.trace.trace import Trace

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
"""In each unit of time, largest first."""


def duration(nanoseconds: float) -> str:
    for unit, size in list(NANOSECONDS.items())[:-1]:
        amount = nanoseconds / size
        if amount >= 1:
            return f"{amount:.{1 if amount < 99.95 else 0}f} {unit}"
    return f"{nanoseconds:.0f} ns"


def total_times(trace: Trace, ids: Ints) -> Ints:
    return np.where(trace.finished[ids], trace.end[ids] - trace.start[ids], 0)


def self_times(trace: Trace, ids: Ints) -> Ints:
    """Without the calls directly inside them. All must lie in one block."""
    block = trace.block_of(ids.item(0))
    parents = trace.parent[block.start : block.stop] - block.start
    nested = np.flatnonzero(parents >= 0)
    inside = np.bincount(parents[nested], total_times(trace, nested + block.start), len(block))
    for call in trace.outlasting(block):
        if call in ids and trace.finished[call]:
            rest = range(block.stop, trace.nested_end(call))
            for later in trace.blocks(rest, trace.thread.item(call)):
                children = np.flatnonzero(trace.parent[later.start : later.stop] == call)
                inside[call - block.start] += total_times(trace, children + later.start).sum()
    own = total_times(trace, ids) - inside.astype(np.int64)[ids - block.start]
    return np.where(trace.finished[ids], own, 0)
