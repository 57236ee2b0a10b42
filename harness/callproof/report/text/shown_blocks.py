"""The calls that a listing shows, as a small table for each block of the trace."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, takewhile
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from callproof.bounded import BoundedCache
from callproof.report.selection import Selection, mask_of, region_sums, with_enclosing_calls
from callproof.report.text.folding import Foldables, Rank, rank_of
from callproof.trace import NEVER, Bools, Ints, Trace

_CACHED_ROWS = 1 << 20
_FUNCTION_BITS = 16
_MAX_OUTLINES = 64


class FunctionCounts(NamedTuple):
    """How often each function occurs among some siblings, and with the calls inside them."""

    own: Ints
    nested_too: Ints
    last: int


class ShownBlock:
    """The shown calls of one block. A parent is the nearest shown call around one, or -1."""

    def __init__(self, blocks: "ShownBlocks", block: range) -> None:
        self._shown, self._block, trace = blocks, block, blocks.trace
        shown, parents = blocks.selection.shown(block)
        self._rows = _where(shown)
        self.ids = np.arange(block.start, block.stop)[self._rows]
        self.parents = parents[self._rows]
        self.threads = trace.thread[block.start : block.stop][self._rows]
        self.functions = trace.function[block.start : block.stop][self._rows]

    def rows(self, within: range) -> slice:
        return slice(*self.ids.searchsorted((within.start, within.stop)).tolist())

    def siblings(self, thread: int, parent: int, within: range) -> Foldables:
        rows = self.rows(within)
        own = (self.threads[rows] == thread) & (self.parents[rows] == parent)
        return self._batch.take(rows).take(_where(own))

    def tally(self, thread: int, parent: int, within: range) -> FunctionCounts:
        rows = self.rows(within)
        ids, functions, of_thread = (
            self.ids[rows],
            self.functions[rows],
            self.threads[rows] == thread,
        )
        own = _where(of_thread & (self.parents[rows] == parent))
        counts = [self._count(ids[it], functions[it]) for it in (own, _where(of_thread))]
        return FunctionCounts(counts[0], counts[1], int(ids[own].max(initial=-1)))

    def _count(self, ids: Ints, functions: NDArray[np.int32]) -> Ints:
        trace = self._shown.trace
        counts = np.bincount(functions, minlength=len(trace.functions))
        if trace.repeats:
            np.add.at(counts, functions, trace.repeats_of(ids))
        return counts

    @cached_property
    def _batch(self) -> Foldables:
        """Calls are alike if their function and regions are, and whether all went well in them."""
        blocks, block, trace = self._shown, self._block, self._shown.trace
        signatures, ranks = self.functions.astype(np.int64), blocks.ranks.take(self.functions)
        if not len(self.ids):
            return Foldables(self.ids, signatures, ranks)
        if trace.region_edges:
            signatures += region_sums(trace, block, _weight)[self._rows] << _FUNCTION_BITS + 2
        picks: list[Callable[[range], Iterable[Ints]]] = [trace.failures, blocks.unfinished]
        for bit, pick in enumerate(picks, start=_FUNCTION_BITS):
            troubled = with_enclosing_calls(trace, block, mask_of(block, pick(block)), pick)
            rows = np.flatnonzero(troubled[self._rows])
            signatures[rows] |= 1 << bit
            ranks[rows] = Rank.WORK
        return Foldables(self.ids, signatures, ranks)


class ShownBlocks:
    """Keeps those used last. Where a filter leaves few calls, that is all of them."""

    def __init__(self, trace: Trace, selection: Selection) -> None:
        self.trace, self.selection = trace, selection
        # Whoever picked out queries wants their answers, not a count.
        ranks = [rank_of(it.function, keep_answers=selection.marked) for it in trace.functions]
        self.ranks = np.array(ranks, np.int8)
        self._kept: OrderedDict[range, ShownBlock] = OrderedDict()
        self._kept_rows = 0
        self._first_with = BoundedCache[Hashable, range](_MAX_OUTLINES)
        self.twin = lru_cache(_MAX_OUTLINES)(self._find_twin)
        self.siblings = lru_cache(_MAX_OUTLINES)(lambda block, *which: self[block].siblings(*which))
        self.tally = lru_cache(_MAX_OUTLINES)(lambda block, *which: self[block].tally(*which))

    def __getitem__(self, block: range) -> ShownBlock:
        if block not in self._kept:
            while self._kept_rows > _CACHED_ROWS:
                self._kept_rows -= len(self._kept.popitem(last=False)[1].ids)
            self._kept[block] = ShownBlock(self, block)
            self._kept_rows += len(self._kept[block].ids)
        self._kept.move_to_end(block)
        return self._kept[block]

    def _find_twin(self, block: range) -> range:
        """The first block met whose outermost calls fold just as this one's, which may be itself.

        The blocks of a steady loop repeat, so most of it need not be decoded.
        """
        trace = self.trace
        # The calls inside a counted poll may lie in the block after it.
        near = range(trace.block_of(max(block.start - 1, 0)).start, block.stop)
        if not self.selection.shows_all(block) or len(_within(trace.counted_polls[0], near)):
            return block
        start, regions = trace.start.item(block.start), trace.region_edges
        until = trace.start.item(block.stop) if block.stop < len(trace) else NEVER
        if next(regions.between(start, until), None):
            return block
        key = trace.outline(block), *regions.open_at(start)
        twin = self._first_with.get(key) or self._first_with.keep(key, block)
        if twin != block and self._may_be_troubled(twin):
            twin = self._first_with[key] = block
        return block if twin == block or self._may_be_troubled(block) else twin

    def _may_be_troubled(self, block: range) -> bool:
        trace = self.trace
        if (end := max(trace.outlasting(block).values(), default=0)) == NEVER:
            return True
        later = trace.blocks(range(block.stop, len(trace)))
        reached = [block, *takewhile(lambda it: trace.start.item(it.start) < end, later)]
        return any(
            len(ids) for it in reached for ids in chain(trace.failures(it), self.unfinished(it))
        )

    def shown(self, within: range) -> Iterator[Ints]:
        """The ids, for each block that has any."""
        blocks = map(self.__getitem__, self.selection.blocks(within))
        return filter(len, (it.ids[it.rows(within)] for it in blocks))

    def unfinished(self, block: range) -> list[Ints]:
        return [_within(self.trace.unfinished, block)]


class ShownSiblings:
    """The shown calls of one thread that stand directly under one call, or under none (-1)."""

    def __init__(self, blocks: ShownBlocks, thread: int, parent: int, within: range) -> None:
        self._shown, self._thread, self._parent, self._within = blocks, thread, parent, within

    def parts(self, within: range) -> Iterator[range]:
        for block in self._shown.selection.blocks(within, self._thread):
            yield range(max(block.start, within.start), min(block.stop, within.stop))

    def read(self, part: range) -> Foldables:
        block, twin = self._block_and_twin(part)
        shift = block.start - twin.start
        within = twin if self._parent < 0 else self._within
        batch = self._shown.siblings(twin, self._thread, self._parent, within)
        batch = batch.within(range(part.start - shift, part.stop - shift))
        return batch._replace(ids=batch.ids + shift) if shift else batch

    def tally(self, within: range) -> FunctionCounts:
        blocks, last = self._shown, within.start
        own, nested_too = np.zeros((2, len(blocks.trace.functions)), np.int64)
        for part in self.parts(within):
            block, twin = self._block_and_twin(part)
            shift = block.start - twin.start
            ids = range(part.start - shift, part.stop - shift)
            found = blocks.tally(twin, self._thread, self._parent, ids)
            own += found.own
            nested_too += found.nested_too
            last = found.last + shift if found.own.any() else last
        return FunctionCounts(own, nested_too, last)

    def _block_and_twin(self, part: range) -> tuple[range, range]:
        block = self._shown.trace.block_of(part.start)
        return block, self._shown.twin(block) if self._parent < 0 else block


def _within(calls: Ints, block: range) -> Ints:
    return calls[slice(*calls.searchsorted((block.start, block.stop)))]


def _where(mask: Bools) -> slice | Ints:
    return slice(None) if mask.all() else np.flatnonzero(mask)


def _weight(region: str) -> int:
    return crc32(region.encode(errors="replace")) + 1
