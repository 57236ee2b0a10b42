"""Pairs the marks that a workload made into regions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from callproof.trace.block import Mark
from callproof.trace.metadata import NEVER, Region, Thread


def regions(marks: Iterable[Mark], threads: Sequence[Thread]) -> list[Region]:
    """An end closes the latest begin of its name: of its own thread if there is one."""
    regions = []
    begun: dict[tuple[int, str], list[Mark]] = defaultdict(list)
    for mark in sorted(marks, key=lambda it: it.time):
        waiting = begun[threads[mark.thread].process, mark.name]
        if mark.begins:
            waiting.append(mark)
        elif waiting:
            begin = next((it for it in reversed(waiting) if it.thread == mark.thread), waiting[-1])
            waiting.remove(begin)
            regions.append(Region(mark.name, begin.thread, begin.time, mark.time))
    regions += [Region(it.name, it.thread, it.time, NEVER) for all in begun.values() for it in all]
    return sorted(regions, key=lambda it: it.start)
