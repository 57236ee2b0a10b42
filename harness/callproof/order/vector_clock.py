"""Whether one step happens before another.

Steps are ranked in the order of their release and strung into chains. A step's clock holds the
last step of each other chain that it follows. Steps that the host has seen complete leave the
clocks, and a clock keeps only its newest entries, so its size is bounded. `blur` is the highest
rank that a clock has lost that way; only questions about older steps need a search.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from operator import attrgetter

from callproof.api.semantics import CommandKind
from callproof.order.entities import Step

_CLOCK_ENTRIES = 10
_RANK, _CHAIN = attrgetter("rank"), attrgetter("chain")


def stamp(step: Step) -> None:
    """Give a newly released step its clock, and the oldest chain that it can extend."""
    now = step.released
    pending = [other for other in step.predecessors() if other.done > now]
    step.chain = step.rank
    cmdlist = step.operation.cmdlist
    for other in sorted(pending, key=_CHAIN) if len(pending) > 1 else pending:
        if not other.extended and (other.operation.cmdlist is cmdlist or other in step.after):
            other.extended, step.chain = True, other.chain
            if len(pending) == 1:
                step.clock, step.blur = other.clock, other.blur
                return
            break
    if not pending:
        return
    clock: dict[int, Step] = {}
    for other in pending:
        step.blur = max(step.blur, other.blur)
        for entry in (other, *other.clock.values()) if other.clock else (other,):
            known = clock.get(entry.chain)
            if entry.done > now and (known is None or known.rank < entry.rank):
                clock[entry.chain] = entry
    clock.pop(step.chain, None)
    if len(clock) > _CLOCK_ENTRIES:
        entries = sorted(clock.values(), key=_RANK)
        for lost in entries[:-_CLOCK_ENTRIES]:
            lost.relay = lost.relay or step
        step.blur = max(step.blur, entries[-_CLOCK_ENTRIES - 1].rank)
        clock = {entry.chain: entry for entry in entries[-_CLOCK_ENTRIES:]}
    step.clock = clock or None


def precedes(earlier: Step, later: Step) -> bool:
    """Whether `earlier` has finished whenever `later` starts; so true if that never starts."""
    if earlier.done <= later.released:
        return True
    if not 0 <= earlier.rank < later.rank:
        return False
    if _on_clock(earlier, later):
        return True
    if later.blur < earlier.rank:
        return False
    relay = earlier.relay
    seen, stack = {later}, [later]
    while stack:
        step = stack.pop()
        if _on_clock(earlier, step) or (relay and _on_clock(relay, step)):
            if step is not later:
                earlier.relay = later
            return True
        if step.blur >= earlier.rank:
            fresh = [s for s in step.predecessors() if s.rank >= earlier.rank and s not in seen]
            seen.update(fresh)
            stack += sorted(fresh, key=_RANK, reverse=True)
    return False


def _on_clock(earlier: Step, later: Step) -> bool:
    if earlier.chain == later.chain:
        return earlier.rank <= later.rank
    entry = later.clock.get(earlier.chain) if later.clock else None
    return entry is not None and earlier.rank <= entry.rank


def complete(step: Step, time: int, witness: int) -> None:
    """Note that the host knows the step to have finished, and so all that it follows."""
    stack = [step]
    while stack:
        step = stack.pop()
        if step.done > time:
            step.done, step.witness = time, witness
            stack += step.predecessors()


def herald(step: Step, time: int) -> None:
    """Note that the host may learn of the step's end from a callback."""
    stack = [step]
    while stack:
        step = stack.pop()
        if step.heralded > time < step.done:
            step.heralded = time
            stack += step.predecessors()


def unfinished(steps: Iterable[Step], time: int) -> Iterator[Step]:
    """Those commands at the end of a list or queue that may still run at that time."""
    stack = list(steps)
    while stack:
        step = stack.pop()
        if step.done <= time:
            continue
        if (
            step.operation.kind in (CommandKind.OPENING, CommandKind.CLOSING)
            and not step.operation.waits
        ):
            stack += step.after
        else:
            yield step


def path(earlier: Iterable[Step], later: Iterable[Step]) -> list[Step]:
    """A shortest run of direct dependencies from one of `earlier` to one of `later`, or none."""
    goals = set(earlier)
    successor: dict[Step, Step | None] = dict.fromkeys(later)
    frontier = deque(successor)
    while frontier:
        step = frontier.popleft()
        for other in step.predecessors():
            if other in goals:
                found = [other, step]
                while following := successor[found[-1]]:
                    found.append(following)
                return found
            if other not in successor:
                successor[other] = step
                frontier.append(other)
    return []
