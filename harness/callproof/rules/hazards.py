"""Finds copies and fills that touch the same bytes in no order."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from callproof.order import Access, Step, precedes


@dataclass(slots=True)
class Touch:
    step: Step
    access: Access


@dataclass(slots=True)
class _Range:
    """The accesses to a range of addresses that a later one could still race with."""

    writes: list[Touch] = field(default_factory=list)
    reads: list[Touch] = field(default_factory=list)

    def idle(self, now: int) -> bool:
        return all(it.step.done <= now for it in chain(self.writes, reversed(self.reads)))


class Shadow:
    """One address space. Give it accesses in the order in which their steps were released."""

    def __init__(self) -> None:
        self._bounds = [0]
        self._spans = [_Range()]
        self._last_read: Touch | None = None
        """A read that raced with nothing, if nothing has written its bytes since."""

    def touch(self, step: Step, access: Access) -> Touch | None:
        """Note the access, and return an earlier one that it races with."""
        touch, last_read = Touch(step, access), self._last_read
        repeated = last_read and not access.writes and _same_bytes(last_read.access, access)
        if last_read and repeated and precedes(last_read.step, step):
            # The range may be in thousands of spans, and all of them hold this one record.
            last_read.step, last_read.access = step, access
            return None
        first, last = self._split(access.start), self._split(access.end)
        spans = self._spans[first:last]
        rival = next(_rivals(spans, touch), None)
        if not access.strides and (access.writes or all(s.idle(step.released) for s in spans)):
            spans = [_Range()]
            self._bounds[first + 1 : last], self._spans[first:last] = [], spans
        for span in spans:
            touches = span.writes if access.writes else span.reads
            while touches and _supersedes(touch, touches[-1]):
                touches.pop()
            touches.append(touch)
        if not access.writes:
            self._last_read = None if rival else touch
        elif last_read and access.overlaps(last_read.access):
            self._last_read = None
        return rival

    def _split(self, address: int) -> int:
        index = bisect_left(self._bounds, address)
        if index == bisect_right(self._bounds, address):
            whole = self._spans[index - 1]
            self._bounds.insert(index, address)
            self._spans.insert(index, _Range(whole.writes[:], whole.reads[:]))
        return index


def _rivals(spans: list[_Range], touch: Touch) -> Iterator[Touch]:
    step, access = touch.step, touch.access
    for span in spans:
        for others in (span.writes, span.reads)[: 1 + access.writes]:
            others[:] = [other for other in others if other.step.done > step.released]
            for other in others:
                unordered = other.step is not step and not precedes(other.step, step)
                if unordered and access.overlaps(other.access):
                    yield other


def _same_bytes(one: Access, other: Access) -> bool:
    return (one.start, one.width, one.strides) == (other.start, other.width, other.strides)


def _supersedes(new: Touch, old: Touch) -> bool:
    if old.step.done <= new.step.released:
        return True
    covers = not new.access.strides or _same_bytes(new.access, old.access)
    return covers and precedes(old.step, new.step)
