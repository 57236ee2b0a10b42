"""Finds copies and fills that touch the same bytes in no order."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from callproof.order import Access, Step, precedes

Touch = tuple[Step, Access]


@dataclass(slots=True)
class _Stretch:
    """The accesses to a range of addresses that a later one could still race with."""

    writes: list[Touch] = field(default_factory=list)
    reads: list[Touch] = field(default_factory=list)


class Shadow:
    """One address space. Give it accesses in the order in which their steps were released."""

    def __init__(self) -> None:
        self._bounds = [0]
        self._stretches = [_Stretch()]

    def touch(self, step: Step, access: Access) -> Touch | None:
        """Note the access, and return an earlier one that it races with."""
        first, last = self._split(access.start), self._split(access.end)
        stretches = self._stretches[first:last]
        rival = next(self._rivals(stretches, step, access), None)
        now = step.released
        if not access.strides and (access.writes or all(_idle(it, now) for it in stretches)):
            stretches = [_Stretch()]
            self._bounds[first + 1 : last], self._stretches[first:last] = [], stretches
        for stretch in stretches:
            touches = stretch.writes if access.writes else stretch.reads
            while touches and _superseded(touches[-1], step, access):
                touches.pop()
            touches.append((step, access))
        return rival

    def _split(self, address: int) -> int:
        index = bisect_left(self._bounds, address)
        if index == bisect_right(self._bounds, address):
            whole = self._stretches[index - 1]
            self._bounds.insert(index, address)
            self._stretches.insert(index, _Stretch(whole.writes[:], whole.reads[:]))
        return index

    @staticmethod
    def _rivals(stretches: list[_Stretch], step: Step, access: Access) -> Iterator[Touch]:
        for stretch in stretches:
            for touches in (stretch.writes, stretch.reads)[: 1 + access.writes]:
                touches[:] = [touch for touch in touches if touch[0].done > step.released]
                for other, theirs in touches:
                    if other is not step and not precedes(other, step) and access.overlaps(theirs):
                        yield other, theirs


def _idle(stretch: _Stretch, now: int) -> bool:
    return all(step.done <= now for step, _ in chain(stretch.writes, reversed(stretch.reads)))


def _superseded(touch: Touch, step: Step, access: Access) -> bool:
    other, theirs = touch
    if other.done <= step.released:
        return True
    same_bytes = (theirs.start, theirs.width, theirs.strides) == (
        access.start,
        access.width,
        access.strides,
    )
    return (same_bytes or not access.strides) and precedes(other, step)
