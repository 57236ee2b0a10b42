"""Matches waits with signals, by releasing each step as soon as all that it needs is submitted."""

from collections import deque
from collections.abc import Iterator
from itertools import count

from callproof.api.semantics import CommandKind
from callproof.order.entities import Event, Operation, Period, Step
from callproof.order.vector_clock import complete, herald, stamp


class Scheduler:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.waived: dict[tuple[Step, Event], Step | None] = {}
        """Waits that ended although no signal can have come, with the signal that they held up."""
        self._ranks = count()

    def prepare(self, operation: Operation) -> Step:
        """The operation's next run, not yet submitted."""
        step = operation.latest = Step(operation)
        self.steps.append(step)
        return step

    def submit(self, step: Step, call: int, now: int) -> None:
        operation = step.operation
        step.submitter = call
        if operation.waits:
            step.sources = [named.latest if named else None for named in operation.bound]
        for event in (*operation.waits, *operation.reads, operation.signal, operation.resets):
            if event and event.latching:
                event.uses.append(step)
        for other in (*step.ahead(), *step.sources):
            if other and other.rank < 0:
                step.unmet += 1
                other.followers = other.followers or []
                other.followers.append(step)
        if not step.unmet:
            self._advance(step, now)

    def finish(self, step: Step, call: int, now: int) -> None:
        """The host has seen the step end, whether or not the model can tell how it could."""
        while step.rank < 0 and self._waive(step, now):
            pass
        complete(step, now, call)

    def _waive(self, step: Step, now: int) -> bool:
        lacks = [(s, event) for s in held_up(step) for event in self._lacking(s)]
        hopeless = [(s, event) for s, event in lacks if not coming_signals(event)]
        for waiter, event in hopeless or lacks[:1]:
            self.waived[waiter, event] = None if hopeless else coming_signals(event)[0]
            if waiter in event.parked:
                event.parked.remove(waiter)
                self._advance(waiter, now)
        return bool(lacks)

    def _lacking(self, step: Step) -> list[Event]:
        return [event for event in lacking(step) if (step, event) not in self.waived]

    def _advance(self, step: Step, now: int) -> None:
        ready = deque([step])
        while ready:
            step = ready.popleft()
            operation = step.operation
            if operation.waits and not self._bind(step):
                continue
            step.rank, step.released = next(self._ranks), now
            if operation.kind is CommandKind.HOST:
                step.chain = step.rank
            else:
                stamp(step)
            if operation.kind is CommandKind.HOST_FUNCTION:
                herald(step, now)
            for read in operation.reads:
                read.periods[-1].reads.append(step)
            if event := operation.resets:
                event.periods.append(Period(step))
            if (event := operation.signal) and event.latching:
                event.periods[-1].signals.append(step)
                ready += event.parked
                event.parked.clear()
            for follower in step.followers or ():
                follower.unmet -= 1
                if not follower.unmet:
                    ready.append(follower)
            step.followers = None

    def _bind(self, step: Step) -> bool:
        """Find the signal for each latching event; park the step on one that has none yet."""
        absent = None
        for index, event in enumerate(step.operation.waits):
            if not event.latching or step.sources[index]:
                continue
            period = event.periods[-1]
            if period.signals:
                step.sources[index] = period.signals[0]
                period.waits.append(step)
            elif not event.foreign and (step, event) not in self.waived:
                absent = absent or event
        if absent:
            absent.parked.append(step)
        return absent is None


def lacking(step: Step) -> list[Event]:
    """The latching events that a submitted step, once it is its turn, finds unsignalled."""
    if step.submitter is None or step.rank >= 0 or step.unmet:
        return []
    waits = zip(step.operation.waits, step.sources, strict=True)
    unbound = (event for event, source in waits if event.latching and not source)
    return [event for event in unbound if not (event.foreign or event.periods[-1].signals)]


def coming_signals(event: Event) -> list[Step]:
    """Submitted steps that would signal the event, were they not held up themselves."""
    return [step for step in event.uses if step.rank < 0 and step.operation.signal is event]


def obstacles(step: Step) -> list[Step]:
    """The unreleased steps that directly keep this one from starting."""
    found = [other for other in (*step.ahead(), *step.sources) if other and other.rank < 0]
    for event in lacking(step):
        found += coming_signals(event)[:1]
    return found


def held_up(step: Step) -> Iterator[Step]:
    """The step, and every unreleased step that it needs."""
    seen, stack = {step}, [step]
    while stack:
        step = stack.pop()
        yield step
        fresh = [other for other in obstacles(step) if other not in seen]
        seen.update(fresh)
        stack += fresh
