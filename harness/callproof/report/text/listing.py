"""A trace as a tree of calls, with its loops folded."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import compress
from operator import itemgetter

import numpy as np

from callproof.report.run_header import gap_text, introduction
from callproof.report.selection import Selection
from callproof.report.style import Look, Span, counted, duration, paint
from callproof.report.text.folding import Fold, Rank, folder_for, rank_of
from callproof.report.text.rows import CallRow, Remark, Row, RowLayout, thread_name
from callproof.report.text.spelling import Detail
from callproof.trace import NEVER, Ints, Trace

_MAX_NAMED = 4
_Edge = tuple[int, str, int]
"""A moment, a region's name, and 1 if it begins there or -1 if it ends."""
_Listed = tuple[int, int | Fold | Remark]
"""A moment, and the outermost call, the fold or the remark that stands there."""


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
    if not selection.shown.any():
        yield "no call matches" if len(trace) else "the workload made no call"
        return
    layout = RowLayout(trace, look, times=True, detail=detail)
    yield layout.heading()
    for row in _Tree(trace, selection, folded).rows():
        yield from layout.lines(row)
    unfinished = selection.shown & ~trace.finished[:]
    if unfinished.any():
        text = f"{counted(int(unfinished.sum()), 'call')} above without a return"
        yield from ("", paint([Span(text, "bad")], look.color))


class _Tree:
    """An outermost call stays together with the calls inside it, whatever other threads did."""

    def __init__(self, trace: Trace, selection: Selection, folded: bool) -> None:
        self._trace = trace
        self._selection = selection
        self._parent = _nearest_shown_parents(trace, selection)
        nested = np.flatnonzero(selection.shown & (self._parent >= 0))
        self._last_child = np.zeros(len(trace), np.int64)
        self._last_child[self._parent[nested]] = nested
        # Whoever picked out queries wants their answers, not a count.
        self._folder = folder_for(trace, keep_answers=selection.marked) if folded else None
        self._queries = np.array([rank_of(it.function) == Rank.QUERY for it in trace.functions])
        self._threads_seen: set[int] = set()

    def rows(self) -> Iterator[Row]:
        trace = self._trace
        roots = np.flatnonzero(self._selection.shown & (self._parent < 0))
        edges = self._region_edges()
        streams = [
            self._entries(calls, edges.pop(int(trace.thread[calls[0]]), deque()))
            for calls in trace.by_thread(roots)
        ]
        streams += [map(_edge_entry, rest) for rest in edges.values()]
        for _, entry in heapq.merge(*streams, self._gaps(), key=itemgetter(0)):
            if isinstance(entry, Remark):
                yield entry
            else:
                yield from self._introduce_thread(entry)
                yield from self._subtree(entry, 0)

    def _entries(self, calls: Ints, edges: deque[_Edge]) -> Iterator[_Listed]:
        """One thread's outermost calls and the edges of its regions."""
        for item in self._items(calls):
            first, last = item.calls[[0, -1]] if isinstance(item, Fold) else (item, item)
            start = int(self._trace.start[first])
            while edges and edges[0][0] <= start:
                yield _edge_entry(edges.popleft())
            yield start, item
            # A region that begins as often as it ends within a fold is folded away with it.
            balance: dict[str, int] = defaultdict(int)
            while edges and edges[0][0] <= self._trace.start[last]:
                _, name, step = edges.popleft()
                balance[name] += step
            yield from (_edge_entry((start, *edge)) for edge in balance.items() if edge[1])
        yield from map(_edge_entry, edges)

    def _items(self, calls: Ints) -> Iterator[int | Fold]:
        return self._folder.fold(calls) if self._folder else map(int, calls)

    def _subtree(self, item: int | Fold, depth: int) -> Iterator[Row]:
        if isinstance(item, Fold):
            thread = int(self._trace.thread[item.calls[0]])
            yield Remark(self._account(item), depth, "fold", thread)
            return
        matches = self._selection.marked and self._selection.matching[item]
        yield CallRow(item, depth, "*" if matches else "")
        if self._last_child[item]:
            for child in self._items(self._children(np.array([item]))):
                yield from self._subtree(child, depth + 1)

    def _account(self, folded: Fold) -> str:
        """What a fold hides, above all the functions that the rounds on show do not call."""
        trace, first, last = self._trace, int(folded.calls[0]), int(folded.calls[-1])
        functions = trace.function[folded.calls]
        if (functions == functions[0]).all():
            what = f"{len(functions):,} more {trace.functions[functions[0]].name}"
        elif folded.rank != Rank.QUERY:
            what = f"{counted(folded.rounds, 'more round')} of this loop"
        else:
            what = f"{len(functions):,} more queries"
        took = duration(int(trace.end[last] - trace.start[first]))
        text = f"... {what} (calls {first}:{last}, {took})"

        hidden = self._function_counts(folded.calls)
        hidden[self._queries | (self._function_counts(folded.kept) > 0)] = 0
        others = sorted(np.flatnonzero(hidden), key=lambda function: hidden[function])
        names = [f"{hidden[i]:,} {trace.functions[i].name}" for i in others[:_MAX_NAMED]]
        if len(others) > _MAX_NAMED:
            names.append(counted(len(others) - _MAX_NAMED, "other function"))
        return f"{text}, in which also {', '.join(names)}" if names else text

    def _function_counts(self, calls: Ints) -> Ints:
        """How often each function occurs in these calls and those inside them."""
        counts = np.zeros(len(self._trace.functions), np.int64)
        while len(calls):
            counts += np.bincount(self._trace.function[calls], minlength=len(counts))
            calls = self._children(calls)
        return counts

    def _children(self, calls: Ints) -> Ints:
        first, last = calls.min(), self._last_child[calls].max()
        if not last:
            return calls[:0]
        ids = slice(first, last + 1)
        parents = self._parent[ids]
        chosen = np.zeros(max(last, calls.max()) - first + 2, bool)  # the first stands for none
        chosen[calls - first + 1] = True
        theirs = chosen[np.maximum(parents - first + 1, 0)]
        children: Ints = np.flatnonzero(theirs & self._selection.shown[ids]) + first
        return children

    def _introduce_thread(self, item: int | Fold) -> Iterator[Remark]:
        if len(self._trace.threads) > 1 and not isinstance(item, Fold):
            thread = int(self._trace.thread[item])
            if thread not in self._threads_seen:
                self._threads_seen.add(thread)
                yield Remark(f"-- {thread_name(self._trace, thread)}", thread=thread)

    def _region_edges(self) -> dict[int, deque[_Edge]]:
        """By thread, for the regions in which a call on show begins."""
        trace = self._trace
        if not trace.regions:
            return {}
        shown = np.flatnonzero(self._selection.shown)
        starts = trace.start[shown]
        firsts, stops = starts.searchsorted([(it.start, it.end) for it in trace.regions]).T
        edges = defaultdict(list)
        for region in compress(trace.regions, (firsts < stops).tolist()):
            edges[region.thread].append((region.start, region.name, 1))
            if region.end != NEVER:
                edges[region.thread].append((region.end, region.name, -1))
        return {thread: deque(sorted(found, key=itemgetter(0))) for thread, found in edges.items()}

    def _gaps(self) -> list[_Listed]:
        gaps = sorted(self._trace.gaps, key=lambda gap: gap.start)
        return [(gap.start, Remark(f"!! {gap_text(self._trace, gap)}", 0, "bad")) for gap in gaps]


def _edge_entry(edge: _Edge) -> _Listed:
    moment, name, step = edge
    return moment, Remark(f"== region {name} {'begins' if step > 0 else 'ends'}", style="strong")


def _nearest_shown_parents(trace: Trace, selection: Selection) -> Ints:
    parent = trace.parent[:].astype(np.int64)
    orphans = np.flatnonzero(selection.shown)
    while len(orphans):
        orphans = orphans[(parent[orphans] >= 0) & ~selection.shown[parent[orphans]]]
        parent[orphans] = trace.parent[parent[orphans]]
    return parent
