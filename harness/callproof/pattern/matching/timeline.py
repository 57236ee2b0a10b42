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

    def nested_ends(self, ids: Ints) -> Ints:
        """For each call, an id up to which the later calls of its thread are nested in it."""
        ends = self.returns(ids)
        for row in np.flatnonzero(np.isin(ids, self._trace.unfinished)):
            ends[row] = self._trace.nested_end(ids.item(row))
        return ends

    def returns(self, ids: Ints) -> Ints:
        """For each call, the id of the first that began after it returned."""
        return self._trace.start.searchsorted(self._trace.end[ids])

    def after(self, call: int) -> int:
        """`returns`, for one call."""
        return self.first_from(self._trace.end.item(call))

    def first_from(self, time: int) -> int:
        return self._trace.start.searchsorted(time)

    def threads(self, process: int) -> list[int]:
        """Only those that made calls."""
        return self._threads.get(process, [])

    def processes(self) -> list[int]:
        return sorted(self._threads)

    @cached_property
    def _threads(self) -> dict[int, list[int]]:
        threads: dict[int, list[int]] = {}
        for index in self._trace.active_threads:
            threads.setdefault(self._trace.threads[index].process, []).append(index)
        return threads
