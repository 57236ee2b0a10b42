"""A trace as a tree of calls, with its loops folded."""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from callproof.report.run_header import gap_text, introduction
from callproof.report.selection import Selection
from callproof.report.style import Look, Span, counted, paint
from callproof.report.text.folding import Fold, Folder, FoldItem, Pause, Rank, rank_of, unfolded
from callproof.report.text.rows import CallRow, Remark, Row, RowLayout, thread_name
from callproof.report.text.shown_blocks import ShownBlocks, ShownSiblings
from callproof.report.text.spelling import Detail
from callproof.symbols import NOT_RECORDED, Backtrace
from callproof.trace import NEVER, Edge, Trace
from callproof.trace.durations import duration

_MAX_NAMED = 4
_MAX_BALANCES = 1000


class _Outermost(NamedTuple):
    item: int | Fold
    siblings: ShownSiblings


_Listed = tuple[int, _Outermost | Edge | Remark | None]
"""A moment, and what stands there. None only lets the earlier entries be written first."""


def tree_lines(
    trace: Trace,
    selection: Selection,
    look: Look,
    *,
    detail: Detail = "brief",
    folded: bool = True,
) -> Iterator[str]:
    """The lines of `callproof show`, each made when it is asked for."""
    yield from introduction(trace, look.color)
    yield ""
    blocks = ShownBlocks(trace, selection)
    if next(blocks.shown(range(len(trace))), None) is None:
        yield "no call matches" if len(trace) else "the workload made no call"
        return
    layout = RowLayout(trace, look, times=True, detail=detail)
    yield layout.heading()
    for row in _Tree(blocks, folded, look.backtraces).rows():
        yield from layout.lines(row)
    unfinished = (blocks.shown(range(it, it + 1)) for it in trace.unfinished.tolist())
    if count := sum(len(ids) for found in unfinished for ids in found):
        text = f"{counted(count, 'call')} above without a return"
        yield from ("", paint([Span(text, "bad")], look.color))


class _Tree:
    """An outermost call stays together with the calls inside it, whatever other threads did."""

    def __init__(self, blocks: ShownBlocks, folded: bool, backtraces: bool) -> None:
        self._shown, self._trace, self._selection = blocks, blocks.trace, blocks.selection
        self._folded, self._backtraces = folded, backtraces
        ranks = [rank_of(it.function) for it in self._trace.functions]
        self._queries = np.array(ranks) == Rank.QUERY
        self._threads_seen: set[int] = set()
        self._folded_until: dict[int, int] = defaultdict(int)
        """By thread, when the last call of its latest fold began."""

    def rows(self) -> Iterator[Row]:
        threads = map(self._entries, self._trace.active_threads)
        streams = _shown_edges(self._shown), *threads, self._gaps()
        for _, entry in heapq.merge(*streams, key=itemgetter(0)):
            match entry:
                case Remark():
                    yield entry
                case Edge(time, step, region) if time > self._folded_until[region.thread]:
                    yield _edge_remark(region.name, step)
                case _Outermost(Fold() as fold, siblings):
                    remark, last = self._account(fold, siblings, 0)
                    yield remark
                    yield from self._edges_within(fold.hidden.start, last)
                case _Outermost(int(call), _):
                    yield from self._introduce_thread(self._trace.thread.item(call))
                    yield from self._subtree(call, 0)

    def _entries(self, thread: int) -> Iterator[_Listed]:
        within = range(len(self._trace))
        siblings = ShownSiblings(self._shown, thread, -1, within)
        for item in self._items(siblings, within):
            match item:
                case Pause(until=call):
                    yield self._trace.start.item(call), None
                case Fold(hidden=range(start=call)) | int(call):
                    yield self._trace.start.item(call), _Outermost(item, siblings)

    def _items(self, siblings: ShownSiblings, within: range) -> Iterator[FoldItem]:
        if not self._folded:
            return unfolded(siblings, within)
        return Folder(siblings, self._selection.first).fold(within)

    def _subtree(self, call: int, depth: int) -> Iterator[Row]:
        trace, selection = self._trace, self._selection
        mark = "*" if selection.marked and selection.matches(call) else ""
        yield CallRow(
            call, depth, mark, backtrace=self._own_frames(call, depth) if self._backtraces else ()
        )
        if inside := range(call + 1, trace.nested_end(call)):
            siblings = ShownSiblings(self._shown, trace.thread.item(call), call, inside)
            for item in self._items(siblings, inside):
                if isinstance(item, Fold):
                    yield self._account(item, siblings, depth + 1)[0]
                elif isinstance(item, int):
                    yield from self._subtree(item, depth + 1)

    def _own_frames(self, id: int, depth: int) -> Backtrace:
        """Less those that stand under the enclosing call."""
        call = self._trace[id]
        frames = call.backtrace
        outer = self._trace[call.parent].backtrace if depth and call.parent is not None else ()
        own = frames[: -len(outer)] if outer and frames[-len(outer) :] == outer else frames
        return () if own == (NOT_RECORDED,) else own

    def _account(self, fold: Fold, siblings: ShownSiblings, depth: int) -> tuple[Remark, int]:
        """What a fold hides, above all what the rounds on show do not call; and its last call."""
        trace, first = self._trace, fold.hidden.start
        own, hidden, last = siblings.tally(fold.hidden)
        if np.count_nonzero(own) == 1:
            what = f"{own.sum():,} more {trace.functions[own.argmax()].name}"
        elif fold.rank != Rank.QUERY:
            what = f"{counted(fold.rounds, 'more round')} of this loop"
        else:
            what = f"{own.sum():,} more queries"
        took = duration(int(trace.end[last] - trace.start[first]))
        text = f"... {what} (calls {first}:{last}, {took})"

        hidden[self._queries] = 0
        for kept in range(fold.first, first), range(fold.hidden.stop, trace.nested_end(fold.last)):
            hidden[siblings.tally(kept).nested_too > 0] = 0
        others = sorted(np.flatnonzero(hidden), key=lambda function: hidden[function])
        names = [f"{hidden[i]:,} {trace.functions[i].name}" for i in others[:_MAX_NAMED]]
        if len(others) > _MAX_NAMED:
            names.append(counted(len(others) - _MAX_NAMED, "other function"))
        text = f"{text}, in which also {', '.join(names)}" if names else text
        return Remark(text, depth, "fold", trace.thread.item(first)), last

    def _edges_within(self, first: int, last: int) -> Iterator[Remark]:
        """A region that begins as often as it ends within a fold is folded away with it."""
        trace, balance = self._trace, defaultdict[str, int](int)
        thread, until = trace.thread.item(first), trace.start.item(last)
        self._folded_until[thread] = until
        for _, step, region in trace.region_edges.between(trace.start.item(first), until):
            if region.thread == thread:
                balance[region.name] += step
                if not balance[region.name] and len(balance) > _MAX_BALANCES:
                    del balance[region.name]
        return (_edge_remark(name, step) for name, step in balance.items() if step)

    def _introduce_thread(self, thread: int) -> Iterator[Remark]:
        if len(self._trace.threads) > 1 and thread not in self._threads_seen:
            self._threads_seen.add(thread)
            yield Remark(f"-- {thread_name(self._trace, thread)}", thread=thread)

    def _gaps(self) -> Iterator[_Listed]:
        gaps = sorted(self._trace.gaps, key=lambda gap: gap.start)
        return ((gap.start, Remark(f"!! {gap_text(self._trace, gap)}", 0, "bad")) for gap in gaps)


def _edge_remark(name: str, step: int) -> Remark:
    return Remark(f"== region {name} {'begins' if step > 0 else 'ends'}", style="strong")


def _shown_edges(blocks: ShownBlocks) -> Iterator[_Listed]:
    """Those of the regions in which a call on show begins."""
    trace, regions = blocks.trace, blocks.trace.region_edges
    if not regions:
        return

    def starts_from(time: int) -> list[int]:
        ids = next(blocks.shown(range(trace.start.searchsorted(time), len(trace))), None)
        return [NEVER] if ids is None else trace.start[ids].tolist()

    upcoming = (starts := starts_from(0))[0]
    # The edges up to the next call on show, less those of regions that are over by then.
    waiting = {(it, 1): Edge(it.time, 1, it) for it in regions.open_at(upcoming)}
    open_regions = len(waiting)
    for edge in regions.between(upcoming):
        if edge.time > upcoming:
            yield from ((it.time, it) for it in waiting.values())
            yield edge.time, None
            waiting.clear()
            starts = starts if edge.time <= starts[-1] else starts_from(edge.time)
            upcoming = starts[bisect_left(starts, edge.time)]
        open_regions += edge.step
        if edge.step > 0 or not waiting.pop((edge.region, 1), None):
            waiting[edge.region, edge.step] = edge
        if upcoming == NEVER and not open_regions:
            break
    yield from ((it.time, it) for it in waiting.values() if it.step < 0 or upcoming != NEVER)
