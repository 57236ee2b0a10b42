"""Order on the host, in terms of call ids."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from callproof.trace import Ints, Trace


class Window(NamedTuple):
    """The calls of a process, or of one thread of it, whose ids lie in [low, high)."""

    process: int
    thread: int | None
    low: int
    high: int


class Timeline:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    @cached_property
    def nested_end(self) -> Ints:
        """For each call, one past the id of the last call nested in it."""
        trace = self._trace
        end = np.arange(1, len(trace) + 1)
        for depth in range(int(trace.depth.max(initial=0)), 0, -1):
            ids = np.flatnonzero((trace.depth == depth) & (trace.parent >= 0))
            np.maximum.at(end, trace.parent[ids], end[ids])
        return end

    def returns(self, ids: Ints) -> Ints:
        """For each call, the id of the first that began after it returned."""
        later = self._trace.start.searchsorted(self._trace.end[ids])
        return np.maximum(later, self.nested_end[ids])

    def after(self, call: int) -> int:
        """`returns`, for one call."""
        start, end = self._trace.start, self._trace.end[call]
        later = int(start.searchsorted(end))
        # A coarse clock may give a nested call the very time at which this one returned.
        tied = later < len(start) and start[later] == end
        return max(later, int(self.nested_end[call])) if tied else later

    def first_from(self, time: int) -> int:
        return int(self._trace.start.searchsorted(time))

    def threads(self, process: int) -> list[int]:
        """Only those that made calls."""
        return self._threads.get(process, [])

    def processes(self) -> list[int]:
        return sorted(self._threads)

    @cached_property
    def _threads(self) -> dict[int, list[int]]:
        active = np.zeros(len(self._trace.threads), bool)
        active[self._trace.thread] = True
        threads: dict[int, list[int]] = {}
        for index in np.flatnonzero(active).tolist():
            threads.setdefault(self._trace.threads[index].process, []).append(index)
        return threads
