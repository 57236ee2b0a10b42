"""The calls that a listing shows, as a small table for each block of the trace."""

from collections import OrderedDict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np

from callproof.report.selection import Selection, mask_of, region_sums, with_enclosing_calls
from callproof.report.text.folding import Batch, Rank, rank_of
from callproof.trace import Bools, Ints, Trace

_CACHED_ROWS = 1 << 20
_FUNCTION_BITS = 16


class Window:
    """The shown calls of one block. A parent is the nearest shown call around one, or -1."""

    def __init__(self, windows: "Windows", block: range) -> None:
        self._windows, self._block, trace = windows, block, windows.trace
        shown, parents = windows.selection.shown(block)
        self._rows = _where(shown)
        self.ids = np.arange(block.start, block.stop)[self._rows]
        self.parents = parents[self._rows]
        self.threads = trace.thread[block.start : block.stop][self._rows]
        self.functions = trace.function[block.start : block.stop][self._rows]

    def rows(self, within: range) -> slice:
        return slice(*self.ids.searchsorted((within.start, within.stop)).tolist())

    @cached_property
    def batch(self) -> Batch:
        """Calls are alike if their function and regions are, and whether all went well in them."""
        windows, block, trace = self._windows, self._block, self._windows.trace
        signatures, ranks = self.functions.astype(np.int64), windows.ranks.take(self.functions)
        if not len(self.ids):
            return Batch(self.ids, signatures, ranks)
        if trace.region_edges:
            signatures += region_sums(trace, block, _weight)[self._rows] << _FUNCTION_BITS + 2
        for bit, pick in enumerate((trace.failures, windows.unfinished), start=_FUNCTION_BITS):
            troubled = with_enclosing_calls(trace, block, mask_of(block, pick(block)), pick)
            rows = np.flatnonzero(troubled[self._rows])
            signatures[rows] |= 1 << bit
            ranks[rows] = Rank.WORK
        return Batch(self.ids, signatures, ranks)


class Windows:
    """Keeps those used last. Where a filter leaves few calls, that is all of them."""

    def __init__(self, trace: Trace, selection: Selection) -> None:
        self.trace, self.selection = trace, selection
        # Whoever picked out queries wants their answers, not a count.
        ranks = [rank_of(it.function, keep_answers=selection.marked) for it in trace.functions]
        self.ranks = np.array(ranks, np.int8)
        self._kept: OrderedDict[range, Window] = OrderedDict()
        self._kept_rows = 0

    def __getitem__(self, block: range) -> Window:
        if block not in self._kept:
            while self._kept_rows > _CACHED_ROWS:
                self._kept_rows -= len(self._kept.popitem(last=False)[1].ids)
            self._kept[block] = Window(self, block)
            self._kept_rows += len(self._kept[block].ids)
        self._kept.move_to_end(block)
        return self._kept[block]

    def shown(self, within: range) -> Iterator[Ints]:
        """The ids, for each block that has any."""
        windows = map(self.__getitem__, self.selection.blocks(within))
        return filter(len, (it.ids[it.rows(within)] for it in windows))

    def unfinished(self, block: range) -> list[Ints]:
        calls = self.trace.unfinished
        return [calls[slice(*calls.searchsorted((block.start, block.stop)))]]


class Tally(NamedTuple):
    """How often each function occurs among some siblings, and with the calls inside them."""

    own: Ints
    nested_too: Ints
    last: int


class Siblings:
    """The shown calls of one thread that stand directly under one call, or under none (-1)."""

    def __init__(self, windows: Windows, thread: int, parent: int, within: range) -> None:
        self._windows, self._thread, self._parent, self._within = windows, thread, parent, within
        self._recent: tuple[range, Batch | None] = range(0), None

    def parts(self, within: range) -> Iterator[range]:
        for block in self._windows.selection.blocks(within, self._thread):
            yield range(max(block.start, within.start), min(block.stop, within.stop))

    def read(self, part: range) -> Batch:
        block, batch = self._recent
        if batch is None or part.start not in block:
            window = self._windows[block := self._windows.trace.block_of(part.start)]
            rows = window.rows(self._within)
            own = _where(
                (window.parents[rows] == self._parent) & (window.threads[rows] == self._thread)
            )
            batch = window.batch.take(rows).take(own)
            self._recent = block, batch
        return batch.within(part)

    def tally(self, within: range) -> Tally:
        trace = self._windows.trace
        own, nested_too = np.zeros((2, len(trace.functions)), np.int64)
        last = within.start
        for block in self._windows.selection.blocks(within, self._thread):
            window = self._windows[block]
            rows = window.rows(within)
            of_thread = window.threads[rows] == self._thread
            siblings = _where(of_thread & (window.parents[rows] == self._parent))
            for counts, chosen in (own, siblings), (nested_too, _where(of_thread)):
                counts += np.bincount(window.functions[rows][chosen], minlength=len(counts))
                if trace.repeats:
                    repeats = trace.repeats_of(window.ids[rows][chosen])
                    np.add.at(counts, window.functions[rows][chosen], repeats)
            if len(ids := window.ids[rows][siblings]):
                last = ids.item(-1)
        return Tally(own, nested_too, last)


def _where(mask: Bools) -> slice | Ints:
    return slice(None) if mask.all() else np.flatnonzero(mask)


def _weight(region: str) -> int:
    return crc32(region.encode(errors="replace")) + 1
