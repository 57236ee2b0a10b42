"""The calls that allocate and free, or map and unmap, as columns."""

import numpy as np

from callproof.api.model import API_NAMES
from callproof.api.semantics import Part
from callproof.objects.parts import Choice, first_after, occurrences, playing
from callproof.objects.scans import Columns, Scan
from callproof.trace import Call, Ints, Trace


class Allocator:
    """UR's, or that of the drivers."""

    def __init__(self, trace: Trace, runtime: bool, maps: bool) -> None:
        self._trace, self._runtime, self.maps = trace, runtime, maps
        self._making = self._playing("maps" if maps else "allocates")
        self._freeing = self._playing("unmaps" if maps else "frees")
        self._apis = np.array([API_NAMES.index(it.api.name) for it in trace.functions], np.uint8)
        self.made = Scan(trace, self._making, self._read_successes)
        """The call, the address, the first call after it, the size, and a place in `API_NAMES`."""
        self.freed = Scan(trace, self._freeing, self._read_frees)
        """The call, the address, and whether it was not refused."""

    def _playing(self, part: Part) -> Choice:
        return lambda it: playing(part)(it) if (it.api.name == "ur") == self._runtime else ()

    def _read_successes(self, ids: Ints) -> Columns:
        trace = self._trace
        calls, bases = occurrences(
            trace, self._making, ids[trace.finished[ids] & ~trace.failed[ids]]
        )
        sizes, known = trace.values(calls, "size")
        for row in np.flatnonzero(~known):
            sizes[row] = _pitched_size(trace[calls[row]])
        return calls, bases, first_after(trace, calls), sizes, self._apis[trace.function[calls]]

    def _read_frees(self, ids: Ints) -> Columns:
        trace = self._trace
        left_to_callbacks, _ = occurrences(trace, self._playing("callback"), ids)
        calls, addresses = occurrences(trace, self._freeing, ids[~np.isin(ids, left_to_callbacks)])
        return calls, addresses, ~trace.failed[calls]


def allocators(trace: Trace, maps: bool = False) -> list[Allocator]:
    return [Allocator(trace, runtime, maps) for runtime in (True, False)]


def _pitched_size(call: Call) -> int:
    pitch, height = call.args.get("pResultPitch"), call.args.get("height")
    return (
        min(pitch * height, (1 << 64) - 1)
        if isinstance(pitch, int) and isinstance(height, int)
        else 0
    )
