"""Finds commands that touch the same bytes in no order."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from callproof.order import Access, Examine, Overlap, Step, latest, precedes

_MOST_TOUCHES = 32
"""Of one range, by kernels that follow each other and none of which hides the one before."""
_MOST_RIVALS = 16


class Hazard(NamedTuple):
    step: Step
    access: Access
    overlap: Overlap


@dataclass(eq=False, slots=True)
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


class Concurrency:
    """Picks the steps that may run beside another. In most programs, few do."""

    def __init__(self) -> None:
        self._last: Step | None = None
        self._beside: list[Step] = []
        """All earlier steps that may still run are these, or come before these or `_last`."""

    def contested(self, steps: Sequence[Step], now: int) -> list[Step]:
        """Give it all steps in the order of their release, up to `now`."""
        steps = [it for it in steps if it.operation.placement.touches_memory]
        last, beside, joins = self._last, self._beside, []
        busy_until = max((it.done for it in beside), default=0)
        for step in steps:
            if last and not precedes(last, step):
                beside.append(last)
                busy_until = max(busy_until, last.done)
            joins.append(busy_until <= step.released)  # it follows all that came before
            last = step
        self._last, self._beside = last, latest(beside, now)
        found, next_fork = [], now
        for step, follows_all in zip(reversed(steps), reversed(joins), strict=True):
            if not follows_all or step.done > next_fork:
                found.append(step)
            if not follows_all:
                next_fork = step.released
        return found[::-1]


class Shadow:
    """One address space. Give it accesses in the order in which their steps were released."""

    def __init__(self, examine: Examine) -> None:
        self._examine = examine
        self._bounds = [0]
        self._spans = [_Range()]
        self._last_read: Touch | None = None
        """A read that raced with nothing, if nothing has written its bytes since."""
        self._last_write: Touch | None = None
        """Likewise, if nothing has touched them."""

    def touch(self, step: Step, access: Access) -> Hazard | None:
        """Note the access, and return an earlier one that it races with."""
        last = self._last_write if access.writes else self._last_read
        if last and _same_bytes(last.access, access) and precedes(last.step, step):
            # The range may be in thousands of spans, and all of them hold this one record.
            last.step, last.access = step, access
            return None
        touch = Touch(step, access)
        first, stop = self._split(access.start), self._split(access.end)
        spans = self._spans[first:stop]
        rival = None
        for hazard in islice(_hazards(spans, touch, self._examine), _MOST_RIVALS):
            rival = hazard if hazard.overlap.proven else rival or hazard
            if hazard.overlap.proven:
                break
        if _is_solid(access) and (access.writes or all(s.idle(step.released) for s in spans)):
            spans = [_Range()]
            self._bounds[first + 1 : stop], self._spans[first:stop] = [], spans
        for span in spans:
            touches = span.writes if access.writes else span.reads
            while touches and _supersedes(touch, touches[-1]):
                touches.pop()
            touches.append(touch)
            if access.partial and len(touches) > _MOST_TOUCHES:
                _shorten(touches)
        if len(spans) > 1:
            # Else accesses of many sizes would each have to visit the ranges of all the others.
            kept = [n for n, it in enumerate(spans) if not n or it != spans[n - 1]]
            self._bounds[first:stop] = [self._bounds[first + n] for n in kept]
            self._spans[first:stop] = [spans[n] for n in kept]
        read, write = self._last_read, self._last_write
        if access.writes:
            self._last_write = None if rival else touch
            self._last_read = None if read and access.meets(read.access) else read
        else:
            self._last_read = None if rival else touch
            self._last_write = None if write and access.meets(write.access) else write
        return rival

    def forget(self, now: int) -> bool:
        """Joins the ranges whose accesses are all complete. Returns whether that is all of them."""
        bounds, spans = [0], [_Range()]
        for bound, span in zip(self._bounds, self._spans, strict=True):
            busy = not span.idle(now)
            if bound == 0:
                spans[0] = span if busy else spans[0]
            elif busy or spans[-1].writes or spans[-1].reads:
                bounds.append(bound)
                spans.append(span if busy else _Range())
        self._bounds, self._spans, self._last_read, self._last_write = bounds, spans, None, None
        return len(spans) == 1 and spans[0].idle(now)

    def _split(self, address: int) -> int:
        index = bisect_left(self._bounds, address)
        if index == bisect_right(self._bounds, address):
            whole = self._spans[index - 1]
            self._bounds.insert(index, address)
            self._spans.insert(index, _Range(whole.writes[:], whole.reads[:]))
        return index


def _hazards(spans: list[_Range], touch: Touch, examine: Examine) -> Iterator[Hazard]:
    step, access = touch.step, touch.access
    for span in spans:
        for others in (span.writes, span.reads)[: 1 + access.writes]:
            others[:] = [other for other in others if other.step.done > step.released]
            for other in others:
                unordered = other.step is not step and not precedes(other.step, step)
                if unordered and (overlap := access.conflict(other.access, examine)):
                    yield Hazard(other.step, other.access, overlap)


def _is_solid(access: Access) -> bool:
    return not (access.strides or access.partial)


def _same_bytes(one: Access, other: Access) -> bool:
    if one.partial or other.partial:
        return one is other
    return one.start == other.start and one.width == other.width and one.strides == other.strides


def _shorten(touches: list[Touch]) -> None:
    """A later touch answers for the oldest: as it is if they are alike, or else as a vague one."""
    oldest = touches[0]
    heirs = [it for it in touches[1:] if it.access.partial and precedes(oldest.step, it.step)]
    if heirs and not any(it.access is oldest.access for it in heirs):
        touches[touches.index(heirs[0])] = Touch(
            heirs[0].step, heirs[0].access.blurred(oldest.access)
        )
    if heirs:
        del touches[0]


def _supersedes(new: Touch, old: Touch) -> bool:
    if old.step.done <= new.step.released:
        return True
    covers = _is_solid(new.access) or _same_bytes(new.access, old.access)
    return covers and precedes(old.step, new.step)
