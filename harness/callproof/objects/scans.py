"""Columns that are gathered from a whole trace. Several can share one pass over its blocks."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callproof.trace import Ints, Trace, TracedFunction, joined

Columns = Sequence[NDArray[Any]]


class Scan:
    """What `read` makes of the calls of all `wanted` functions, a block at a time."""

    def __init__(
        self,
        trace: Trace,
        wanted: Callable[[TracedFunction], object],
        read: Callable[[Ints], Columns],
    ) -> None:
        self._trace, self._read = trace, read
        self._functions = {it for it in trace.functions if wanted(it)}
        self._types = [it.dtype for it in read(joined([]))]
        # Grown in place, since a list of the parts would take as much memory again.
        self._buffers: list[bytearray] | None = None

    def take(self) -> Columns:
        """Hands the columns over, once."""
        Scan.together(self._trace, [self])
        buffers, self._buffers = self._buffers or [], []
        return [np.frombuffer(*it) for it in zip(buffers, self._types, strict=True)]

    @staticmethod
    def together(trace: Trace, scans: Iterable["Scan"]) -> None:
        """Most of a scan's time goes into decoding the blocks."""
        unread = {it: [bytearray() for _ in it._types] for it in scans if it._buffers is None}
        for ids in trace.batches(set().union(*(it._functions for it in unread)).__contains__):
            for scan, buffers in unread.items():
                if scan._functions and len(own := trace.where(scan._functions.__contains__, ids)):
                    for buffer, column in zip(buffers, scan._read(own), strict=True):
                        buffer += column.tobytes()
        for scan, buffers in unread.items():
            scan._buffers = buffers
