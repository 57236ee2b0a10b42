"""Tells apart the things that had one handle or address, one after another."""

from bisect import bisect_left, bisect_right

import numpy as np

from callproof.objects.parts import distinct, first_after
from callproof.trace import Ints, Trace, Words


class Generations:
    """Number `n` is what call `created[n]` made at `handles[n]`. It is there from `since[n]` on."""

    def __init__(self, trace: Trace, created: Ints, handles: Words, since: Ints) -> None:
        self._trace, self.created, self.handles, self.since = trace, created, handles, since
        self._span = len(trace) + 1
        self._distinct = distinct(handles)
        self._stride = self._span * len(trace.processes)
        stamps = self._keys(created, handles)
        stamps += self.since
        narrow: type[np.signedinteger] = np.int32 if len(stamps) < 1 << 31 else np.int64
        self.order = np.argsort(stamps, kind="stable").astype(narrow)
        """The numbers, sorted by handle, then by process, then by time."""
        stamps.sort()
        self._stamps = stamps

    def find(self, calls: Ints, handles: Words) -> Ints:
        """The object that each handle stands for in its call, or -1 if none was created there."""
        if not len(self.created):
            return np.full(len(calls), -1, np.int64)
        keys = self._keys(calls, handles)
        place = np.searchsorted(self._stamps, keys + calls, "right") - 1
        found = np.where((place >= 0) & (self._stamps[place] >= keys), self.order[place], -1)
        own = self.order[np.minimum(place + 1, len(self.order) - 1)]
        found = np.where((self.created[own] == calls) & (self.handles[own] == handles), own, found)
        return np.where(keys < 0, -1, found).astype(np.int64)

    def find_one(self, call: int, handle: int, *, at_exit: bool = False) -> int:
        """As `find`, without numpy's overhead."""
        place = bisect_left(distinct := self._distinct.data, handle)
        if place == len(distinct) or distinct[place] != handle:
            return -1
        key = place * self._stride + self._trace.process.item(call) * self._span
        moment = int(first_after(self._trace, np.array([call]))[0]) if at_exit else call
        place = bisect_right(self._stamps.data, key + moment)
        if place < len(self.order):
            own: int = self.order.item(place)
            if self.created.item(own) == call and self.handles.item(own) == handle:
                return own
        return self.order.item(place - 1) if place and self._stamps.item(place - 1) >= key else -1

    def handle_below(self, value: int) -> int:
        """The highest that anything ever had, up to this value; or else the value itself."""
        place = bisect_right(distinct := self._distinct.data, value)
        return distinct[place - 1] if place else value

    def successors(self) -> Ints:
        """For each, the next at the same handle in the same process, or -1."""
        successors = np.full(len(self.order), -1, self.order.dtype)
        successors[self.order[:-1]] = self.order[1:]
        places = self._stamps // self._span
        successors[self.order[:-1][places[1:] != places[:-1]]] = -1
        return successors

    def _keys(self, calls: Ints, handles: Words) -> Ints:
        keys = np.minimum(np.searchsorted(self._distinct, handles), len(self._distinct) - 1)
        unknown = self._distinct[keys] != handles
        keys *= self._stride
        if len(self._trace.processes) > 1:
            keys += self._trace.process[calls].astype(np.int64) * self._span
        keys[unknown] = -2 * self._span
        return keys
