"""The objects of one handle type, as arrays. An address that is created again is a new object."""

from bisect import bisect_right
from functools import cached_property

import numpy as np

from callproof.objects.parts import first_after, occurrences, playing
from callproof.trace import Ints, Trace, Words


class Generations:
    """Object `n` is the `n`th that the trace creates. A create takes effect when it returns."""

    def __init__(self, trace: Trace, handle_type: str) -> None:
        self._trace, self._type = trace, handle_type
        self._index(*occurrences(trace, playing("creates", "also_creates", of_type=handle_type)))
        if len(again := self._handed_out_again()):
            self._index(np.delete(self.created, again), np.delete(self.handles, again))

    def find(self, calls: Ints, handles: Words, *, at_exit: bool = False) -> Ints:
        """The object that each handle stands for in its call, or -1 if none was created there."""
        if not len(self.created):
            return np.full(len(calls), -1, np.int64)
        keys = self._keys(calls, handles)
        moments = first_after(self._trace, calls) if at_exit else calls
        place = np.searchsorted(self._stamps, keys + moments, "right") - 1
        found = np.where((place >= 0) & (self._stamps[place] >= keys), self._order[place], -1)
        own = self._order[np.minimum(place + 1, len(self._order) - 1)]
        found = np.where((self.created[own] == calls) & (self.handles[own] == handles), own, found)
        return np.where(keys < 0, -1, found)

    def find_one(self, call: int, handle: int, *, at_exit: bool = False) -> int:
        """As `find`, without numpy's overhead."""
        if (first := self._first_key.get(handle)) is None:
            return -1
        key = first + self._trace.process.item(call) * self._span
        moment = int(first_after(self._trace, np.array([call]))[0]) if at_exit else call
        place = bisect_right(self._stamps.data, key + moment)
        if place < len(self._order):
            own = self._order.item(place)
            if self.created.item(own) == call and self.handles.item(own) == handle:
                return own
        return self._order.item(place - 1) if place and self._stamps.item(place - 1) >= key else -1

    @cached_property
    def destroyed(self) -> Ints:
        """The call that destroys each object or gives up its last reference, or -1."""
        trace, destroyed = self._trace, np.full(len(self.created), -1, np.int64)
        gains, losses = (
            occurrences(trace, playing(*parts, of_type=self._type))
            for parts in (["retains"], ["releases", "destroys"])
        )
        calls, handles = (np.concatenate(both) for both in zip(gains, losses, strict=True))
        change = np.repeat([1, -1], [len(gains[0]), len(losses[0])])
        objects = self.find(calls, handles)
        counted = np.flatnonzero((objects >= 0) & ~trace.failed[calls])
        counted = counted[np.lexsort((calls[counted], objects[counted]))]
        objects, calls, change = objects[counted], calls[counted], change[counted]
        total, first = np.cumsum(change), np.searchsorted(objects, objects)
        gone = np.flatnonzero(total - (total - change)[first] == -1)
        dead, earliest = np.unique(objects[gone], return_index=True)
        destroyed[dead] = calls[gone[earliest]]
        return destroyed

    def _index(self, created: Ints, handles: Words) -> None:
        """Sorts the objects by a stamp: the handle, then the process, then the first moment."""
        self.created, self.handles = created, handles
        self._span = len(self._trace) + 1
        self._distinct = np.unique(handles, return_index=True)[0]  # else it imports numpy.ma
        self._stride = self._span * len(self._trace.processes)
        self._first_key = {it: n * self._stride for n, it in enumerate(self._distinct.tolist())}
        stamps = self._keys(created, handles) + first_after(self._trace, created)
        self._order = np.argsort(stamps, kind="stable")
        self._stamps = stamps[self._order]
        vars(self).pop("destroyed", None)

    def _keys(self, calls: Ints, handles: Words) -> Ints:
        place = np.minimum(np.searchsorted(self._distinct, handles), len(self._distinct) - 1)
        keys = place * self._stride + self._trace.process[calls].astype(np.int64) * self._span
        return np.where(self._distinct[place] == handles, keys, -2 * self._span)

    def _handed_out_again(self) -> Ints:
        """The end of a capture returns its graph, which the caller may have created before."""
        trace = self._trace
        ends = [any(it.endswith("end-capture") for it in f.function.roles) for f in trace.functions]
        later = np.flatnonzero(np.array(ends, bool)[trace.function[self.created]])
        if not len(later):
            return later
        place = np.argsort(self._order)[later]
        earlier = self._order[place - 1]
        same = (place > 0) & (
            self._stamps[place - 1] // self._span == self._stamps[place] // self._span
        )
        calls, handles = occurrences(trace, playing("releases", "destroys", of_type=self._type))
        again: Ints = later[same & ~np.isin(earlier, self.find(calls, handles))]
        return again
