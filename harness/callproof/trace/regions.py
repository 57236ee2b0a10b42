"""Pairs the marks that a workload made into regions, a block at a time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, takewhile
from operator import attrgetter
from typing import NamedTuple

from callproof.trace.block import Mark
from callproof.trace.metadata import NEVER, Region, Thread
from callproof.trace.storage import Blocks

_CACHED_BLOCKS = 4
_time = attrgetter("time")


class Edge(NamedTuple):
    time: int
    step: int
    """1 where a region begins, -1 where it ends."""
    region: Mark
    """The mark that began it."""


class RegionEdges:
    """An end closes the latest begin of its name: of its own thread if there is one."""

    def __init__(self, blocks: Blocks, threads: Sequence[Thread]) -> None:
        self._blocks, self._threads = blocks, threads
        self._marked = [index for index, it in enumerate(blocks.summaries) if it.marks]
        starts = [*(it.start for it in blocks.summaries), NEVER]
        self._over = [starts[index + 1] for index in self._marked]
        """For each marked block, a time that none of its marks is after."""
        self._open: list[list[Mark]] = [[]]
        """The regions that are open before each marked block, as far as those have been read."""
        self._edges = lru_cache(_CACHED_BLOCKS)(self._pair)

    def __bool__(self) -> bool:
        return bool(self._marked)

    def between(self, after: int = -1, until: int = NEVER) -> Iterator[Edge]:
        for place in range(bisect_right(self._over, after), len(self._marked)):
            edges = self._edges(place)
            first, stop = (bisect_right(edges, it, key=_time) for it in (after, until))
            yield from edges[first:stop]
            if stop < len(edges):
                return

    def open_at(self, time: int) -> list[Mark]:
        """In the order in which they began."""
        place = bisect_right(self._over, time)
        found = dict.fromkeys(self._open_before(place))
        edges = chain.from_iterable(map(self._edges, range(place, len(self._marked))))
        for edge in takewhile(lambda it: it.time <= time, edges):
            if edge.step > 0:
                found[edge.region] = None
            else:
                found.pop(edge.region, None)
        return sorted(found, key=_time)

    def regions(self) -> list[Region]:
        ends = {it.region: NEVER if it.step > 0 else it.time for it in self.between()}
        return [Region(it.name, it.thread, it.time, end) for it, end in ends.items()]

    def _open_before(self, place: int) -> list[Mark]:
        while len(self._open) <= place:
            self._edges(len(self._open) - 1)
        return self._open[place]

    def _pair(self, place: int) -> list[Edge]:
        begun: dict[tuple[int, str], list[Mark]] = defaultdict(list)
        edges, before = [], self._open_before(place)
        for mark in before:
            begun[self._threads[mark.thread].process, mark.name].append(mark)
        for mark in sorted(self._blocks[self._marked[place]].marks, key=_time):
            waiting = begun[self._threads[mark.thread].process, mark.name]
            if mark.begins:
                waiting.append(mark)
                edges.append(Edge(mark.time, 1, mark))
            elif waiting:
                own = (it for it in reversed(waiting) if it.thread == mark.thread)
                waiting.remove(begin := next(own, waiting[-1]))
                edges.append(Edge(mark.time, -1, begin))
        if len(self._open) == place + 1:
            self._open.append([mark for waiting in begun.values() for mark in waiting])
        return edges
