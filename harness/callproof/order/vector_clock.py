"""Whether one step happens before another, without the links between them.

Steps are ranked in the order of their release and strung into chains. A step's clock holds the
rank of the last step that it follows on each other chain, if the host had not yet seen that
complete. A clock is a few layers of very different sizes, so that a wide one is shared, not copied.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from callproof.order.entities import Chain, ClockLayer, Step

_SMALL_LAYER = 12
_RANK = attrgetter("rank")


def stamp(step: Step) -> None:
    """Give a newly released step its clock, and the oldest chain that it can extend."""
    now, after = step.released, step.after
    pending: tuple[Step, ...]
    if len(after) == 1 and not step.sources:
        pending = after if after[0].done > now else ()
    else:
        pending = tuple([it for it in step.predecessors() if it.done > now])
    chain, cmdlist = None, step.operation.cmdlist
    for other in pending:
        own = other.chain
        extends = own and own.last == other.rank and (not chain or own.first < chain.first)
        if extends and (other.operation.cmdlist is cmdlist or other in after):
            chain = own
    if chain and len(pending) == 1:
        step.clock = pending[0].clock
    elif pending:
        step.clock = _clock_after(pending)
    step.chain = chain = chain or Chain(step.rank)
    chain.last = step.rank
    chain.pending.append(step)


def _clock_after(steps: tuple[Step, ...]) -> tuple[ClockLayer, ...]:
    newest = ClockLayer()
    large: dict[int, ClockLayer] = {}
    # A step that a later one is known to follow adds nothing.
    for step in sorted(steps, key=_RANK, reverse=True):
        if step.chain and step.rank > newest.get(step.chain, -1):
            if large and any(it.get(step.chain, -1) >= step.rank for it in large.values()):
                continue
            newest[step.chain] = step.rank
            for layer in step.clock:
                if len(layer) > _SMALL_LAYER:
                    large[id(layer)] = layer
                    continue
                for chain, rank in layer.items():
                    if rank > newest.get(chain, chain.seen):
                        newest[chain] = rank
    return _merged([newest, *(it for it in large.values() if not it.done)]) if large else (newest,)


def _merged(layers: list[ClockLayer]) -> tuple[ClockLayer, ...]:
    merged: list[ClockLayer] = []
    for layer in sorted(layers, key=lambda it: (len(it), id(it))):
        if merged and len(layer) <= 2 * len(merged[-1]):
            layer = _union(merged.pop(), layer)
        merged.append(layer)
    return tuple(merged)


def _union(small: ClockLayer, large: ClockLayer) -> ClockLayer:
    news = {it: rank for it, rank in small.items() if rank > large.get(it, it.seen)}
    if not news:
        return large
    return ClockLayer({it: rank for it, rank in large.items() if rank > it.seen} | news)


def precedes(earlier: Step, later: Step) -> bool:
    """Whether `earlier` has finished whenever `later` starts; so true if that never starts."""
    if earlier.done <= later.released:
        return True
    rank, chain = earlier.rank, earlier.chain
    if not chain or rank >= later.rank:
        return False
    for layer in later.clock:
        if layer.get(chain, -1) >= rank:
            return True
    return chain is later.chain


def complete(step: Step, time: int, witness: int) -> None:
    """Note that the host knows the step to have finished, and so all that it follows."""
    if step.done <= time:
        return
    if step.chain and not step.clock:  # the usual case, and several times as fast
        step.done, step.witness = time, witness
        _see(step.chain, step.rank, time, witness)
        return

    def note(step: Step) -> bool:
        if news := step.done > time:
            step.done, step.witness = time, witness
        return news

    for chain, rank in _ancestry(step, note, "done"):
        _see(chain, rank, time, witness)


def _see(chain: Chain, rank: int, time: int, witness: int) -> None:
    if rank > chain.seen:
        pending = chain.pending
        count = len(pending) if rank == chain.last else bisect_right(pending, rank, key=_RANK)
        for step in pending[:count]:
            if step.done > time:
                step.done, step.witness = time, witness
        del pending[:count]
        chain.seen = rank
        if chain.sightings is not None:
            chain.sightings.append((rank, witness))


def herald(step: Step, time: int) -> None:
    """Note that the host may learn of the step's end from a callback."""

    def note(step: Step) -> bool:
        if news := step.heralded > time < step.done:
            step.heralded = time
        return news

    for chain, rank in _ancestry(step, note, "heralded"):
        low, high = (bisect_right(chain.pending, it, key=_RANK) for it in (chain.heralded, rank))
        for earlier in chain.pending[low:high]:
            note(earlier)
        chain.heralded = max(chain.heralded, rank)


def _ancestry(step: Step, note: Callable[[Step], bool], flag: str) -> Iterator[tuple[Chain, int]]:
    """How far each chain comes before the step's end. A layer with `flag` was given before."""
    stack = [step]
    while stack:
        if not note(step := stack.pop()):
            continue
        if not step.chain:  # it is the host's own, or it has not been released
            stack += step.predecessors()
            continue
        yield step.chain, step.rank
        for layer in step.clock:
            if not getattr(layer, flag):
                setattr(layer, flag, True)
                yield from layer.items()


def latest(steps: Iterable[Step], time: int) -> list[Step]:
    """Of those that may still run at that time, the last of each chain, which ends after them."""
    last: dict[Chain | Step, Step] = {}
    for step in steps:
        if step.done > time and step.rank >= last.get(key := step.chain or step, step).rank:
            last[key] = step
    return list(last.values())


def unfinished(steps: Iterable[Step], time: int) -> Iterator[Step]:
    """Those commands at the end of a list or queue that may still run at that time."""
    stack = list(steps)
    while stack:
        step = stack.pop()
        if step.done <= time:
            continue
        if step.operation.hollow:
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
