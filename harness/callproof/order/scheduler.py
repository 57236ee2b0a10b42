"""Matches waits with signals, by releasing each step as soon as all that it needs is submitted."""

from collections.abc import Iterator

from callproof.api.semantics import CommandKind
from callproof.order.entities import Chain, EarlyReset, Event, MemoryValue, Operation, Period, Step
from callproof.order.vector_clock import complete, herald, precedes, stamp
from callproof.trace import NEVER

_HOST, _HOST_FUNCTION = CommandKind.HOST, CommandKind.HOST_FUNCTION


class Scheduler:
    def __init__(self) -> None:
        # Since the last pause:
        self.prepared: list[Step] = []
        self.submitted: list[Step] = []
        self.released: list[Step] = []
        self.released_before = 0
        """The rank of the first of those."""
        self.events: dict[Event, None] = {}
        """The latching events that were used since then, or whose use is still pending."""
        self.waiting: list[Step] = []
        """Each submitted step that cannot start is among these."""
        self.early_resets: list[EarlyReset] = []
        self.waived: dict[tuple[Step, Event], Step | None] = {}
        """Waits that ended although no signal can have come, with the signal that they held up."""
        self._chains: list[Chain] = []
        self._hosts: list[Step] = []

    def prepare(self, operation: Operation) -> Step:
        """The operation's next run, not yet submitted."""
        step = operation.latest = Step(operation)
        self.prepared.append(step)
        return step

    def submit(self, step: Step, call: int, now: int) -> None:
        operation = step.operation
        step.submitter = call
        self.submitted.append(step)
        latching = []
        if operation.bound:
            step.sources = tuple([named.latest if named else None for named in operation.bound])
        for event in (*operation.waits, *operation.reads, operation.signal, operation.resets):
            if event and event.latching:
                latching.append(event)
                event.uses.append(step)
                event.used, self.events[event] = True, None
        for other in step.ahead() + step.sources:
            if other and other.rank < 0:
                step.unmet += 1
                other.followers = other.followers or []
                other.followers.append(step)
        if not step.unmet:
            self._advance(step, now)
        if step.rank < 0:
            self.waiting.append(step)
            for event in latching if operation.kind is not _HOST else ():
                event.queued.append(step)

    def stuck(self) -> list[Step]:
        return [step for step in self.waiting if step.rank < 0]

    def pending_chains(self) -> list[Chain]:
        fresh = (it.chain for it in self.released if it.chain and it.chain.first == it.rank)
        return [chain for chain in (*self._chains, *fresh) if chain.pending]

    def pending(self) -> list[Step]:
        """Submitted steps that the host has not seen complete; of each chain at least the ends."""
        steps = (
            *self.stuck(),
            *(step for chain in self.pending_chains() for step in chain.pending),
        )
        hosts = self._waiting_hosts()
        return sorted((it for it in (*steps, *hosts) if it.done == NEVER), key=lambda it: it.call)

    def _waiting_hosts(self) -> list[Step]:
        return [it for it in (*self._hosts, *self.released) if not it.chain and it.done == NEVER]

    def forget(self, chains: list[Chain]) -> None:
        self._chains, self.waiting = chains, self.stuck()
        self.early_resets = [it for it in self.early_resets if it.step.rank < 0]
        self.released_before += len(self.released)
        self._hosts = self._waiting_hosts()
        for steps in (self.prepared, self.submitted, self.released):
            steps.clear()

    def finish(self, step: Step, call: int, now: int) -> None:
        """The host has seen the step end, whether or not the model can tell how it could."""
        while step.rank < 0 and self._waive(step, now):
            pass
        complete(step, now, call)

    def _waive(self, step: Step, now: int) -> bool:
        lacks = [(s, event) for s in held_up(step) for event in self._lacking(s)]
        hopeless = [(s, event) for s, event in lacks if not coming_signals(event)]
        on_memory = [it for it in lacks if isinstance(it[1], MemoryValue)]
        if on_memory and not hopeless:  # the likeliest way out of a cycle
            lacks = on_memory
        for waiter, event in hopeless or lacks[:1]:
            self.waived[waiter, event] = None if hopeless else coming_signals(event)[0]
            if waiter in event.parked:
                event.parked.remove(waiter)
                self._advance(waiter, now)
        return bool(lacks)

    def _lacking(self, step: Step) -> list[Event]:
        return [event for event in lacking(step) if (step, event) not in self.waived]

    def _advance(self, step: Step, now: int) -> None:
        ready = [step]
        for step in ready:
            operation = step.operation
            if operation.waits and not self._bind(step):
                continue
            step.rank, step.released = self.released_before + len(self.released), now
            self.released.append(step)
            if operation.kind is not _HOST:
                stamp(step)
            if operation.kind is _HOST_FUNCTION:
                herald(step, now)
            for read in operation.reads:
                read.periods[-1].reads.append(step)
            if operation.resets:
                self._reset(operation.resets, step)
            if (event := operation.signal) and event.latching:
                event.periods[-1].signals.append(step)
                ready += event.parked
                event.parked.clear()
                while event.timeouts:
                    event.timeouts.pop().answered = True
            if step.followers:
                for follower in step.followers:
                    follower.unmet -= 1
                    if not follower.unmet:
                        ready.append(follower)
                step.followers = None

    def _reset(self, event: Event, reset: Step) -> None:
        ended = event.periods[-1]
        event.periods.append(Period(reset, ended.signals[0].call if ended.signals else None))
        if reset.operation.kind is _HOST:
            for step in (it for it in event.queued if it.rank < 0):
                others = ended.forgot_waits or any(it is not step for it in ended.waits)
                self.early_resets.append(EarlyReset(reset.call, event, step, others))
            event.queued.clear()

    def _bind(self, step: Step) -> bool:
        """Find the signal for each latching event; park the step on one that has none yet."""
        absent, sources, bound = None, list(step.sources), []
        for index, event in enumerate(step.operation.waits):
            if not event.latching or sources[index]:
                continue
            period = event.periods[-1]
            if period.signals:
                sources[index] = period.signals[0]
                period.waits.append(step)
                bound.append(period)
            elif not event.foreign and (step, event) not in self.waived:
                absent = absent or event
        step.sources = tuple(sources)
        for period in bound:
            if period.old_signal is not None and _may_overtake_reset(step, period):
                period.overtakers.append(step)
        if absent:
            absent.parked.append(step)
        return absent is None


def _may_overtake_reset(wait: Step, period: Period) -> bool:
    reset = period.reset
    if not reset or reset.operation.kind is _HOST:
        return False
    others = (it for it in wait.predecessors() if it is not period.signals[0])
    return not any(it is reset or precedes(reset, it) for it in others)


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
