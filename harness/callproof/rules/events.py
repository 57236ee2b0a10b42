"""Events and fences: each wait gets its signal, and no other."""

from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from callproof.findings import Severity
from callproof.order import (
    CommandKind,
    Event,
    MemoryValue,
    Order,
    Period,
    Step,
    Timeout,
    Verb,
    coming_signals,
    destruction,
    lacking,
    obstacles,
    precedes,
    unfinished,
)
from callproof.rules import event_flags
from callproof.rules.rule import (
    CUT_SHORT,
    Breach,
    Family,
    Fate,
    Note,
    Rule,
    RunEnd,
    Undecided,
    ending,
    hung_on,
)

NEVER_SIGNALLED = Rule(
    "events.never-signalled", Severity.ERROR, "a wait on an event whose signal was never submitted"
)
CYCLE = Rule("events.wait-cycle", Severity.ERROR, "commands that wait for each other")
RESET_PENDING = Rule(
    "events.reset-while-pending",
    Severity.ERROR,
    "a reset that is not ordered with a signal of the event, or with a wait on it",
    from_order=True,
)
REUSED = Rule(
    "events.reused-while-pending",
    Severity.ERROR,
    "a second signal, without a reset, while the first is pending",
    from_order=True,
)
DESTROYED_PENDING = Rule(
    "events.destroyed-while-pending",
    Severity.ERROR,
    "an event, its pool or a fence is destroyed while a command still needs it",
    from_order=True,
)
STALE = Rule(
    "events.stale-signal",
    Severity.ERROR,
    "a wait that an earlier signal lets pass",
    from_order=True,
)
SHARED_SLOT = Rule(
    "events.shared-slot",
    Severity.ERROR,
    "two events in use have the same index in one pool",
    from_order=True,
)
COUNTER_MISUSE = Rule(
    "events.counter-misuse",
    Severity.ERROR,
    "a counter-based event is reset, or signalled by the host or by an out-of-order list",
)
COMMAND_BUFFER_RACE = Rule(
    "events.command-buffer-race",
    Severity.WARNING,
    "the stale signal that UR's v1 adapter risks whenever a command buffer runs again",
    from_order=True,
)
_OTHER_WRITERS = "the host or a kernel may write the memory"


class _EventFinder:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._flags = event_flags.FlagCheck(order)
        self._blamed: set[tuple[int, int]] = set()
        self._twins: list[tuple[Event, Event, Step | None]] = []
        """With a use of the earlier event that was pending when the later one was made."""

    def __call__(self) -> Iterator[Breach | Undecided]:
        order = self._order
        if order.finished:
            stuck = order.device.scheduler.stuck()
            yield from _never_signalled(order, stuck)
            yield from _cycles(order, stuck)
        yield from self._shared_slots()
        yield from _resets_under_queued_work(order)
        for event in order.device.scheduler.events:
            if isinstance(event, MemoryValue):
                continue
            yield from self._destroyed(event)
            for before, period in zip([None, *event.periods], event.periods, strict=False):
                if not event.foreign:
                    yield from _signalled_again(order, event, period) if period.signals[1:] else ()
                    yield from _unordered_reset(order, event, before, period)
        yield from _counter_misuses(order)
        yield from self._flags.misuses()
        if order.finished and ending(order) is not RunEnd.EXITED:
            for step in order.device.scheduler.pending()[:1]:
                yield Undecided(FAMILY.rules, f"{CUT_SHORT}, and #{step.call} was still pending")

    def _destroyed(self, event: Event) -> Iterator[Breach]:
        order = self._order
        if (call := destruction(order.trace, event)) >= order.until:
            return
        time = order.start(call)
        step = next((it for it in event.uses if it.call < call and _may_run(it, time)), None)
        if step and (event.seen, call) not in self._blamed:
            self._blamed.add((event.seen, call))
            message = f"{order.name(event)} is destroyed while {_role(step, event)} is pending"
            yield DESTROYED_PENDING.while_pending(order, call, step, message)

    def _shared_slots(self) -> Iterator[Breach]:
        """An event that is merely never destroyed takes nothing from its successor."""
        order = self._order
        twins, self._twins = [*self._twins, *((*it, None) for it in order.device.twins)], []
        for event, twin, step in twins:
            pending = (it for it in twin.uses if _may_run(it, order.start(event.seen)))
            if (step := step or next(pending, None)) and event.used:
                name, other = order.name(event), order.name(twin)
                yield SHARED_SLOT.broken(
                    f"{name} has the same index in its pool as {other}, so a signal of one is one"
                    " of both",
                    (event.seen, f"creates {name}"),
                    (twin.seen, f"created {other}"),
                    (step.call, f"still uses {other}"),
                )
            elif destruction(order.trace, twin if event.used else event) >= order.until:
                self._twins.append((event, twin, step))


def _counter_misuses(order: Order) -> Iterator[Breach]:
    for call, verb, event in order.device.counter_misuses:
        yield COUNTER_MISUSE.broken(
            f"{order.name(event)} is counter-based, so "
            + (
                "it cannot be reset"
                if verb is Verb.RESET
                else "only an in-order list can signal it"
            ),
            (call, "is refused"),
            (event.seen, "created it"),
        )


def _never_signalled(order: Order, stuck: list[Step]) -> Iterator[Breach]:
    end, blocked = ending(order), hung_on(order)
    for step in stuck:
        waits = zip(step.operation.waits, step.sources, strict=True)
        missing: list[tuple[Event, Step | None]] = [
            (event, source) for event, source in waits if source and source.submitter is None
        ]
        missing += [(it, _unsubmitted_signal(it)) for it in lacking(step) if not coming_signals(it)]
        for event, signal in missing:
            doubt = "" if end is RunEnd.EXITED or step in blocked else CUT_SHORT
            doubt = _OTHER_WRITERS if isinstance(event, MemoryValue) else doubt
            yield _lacks(order, step.call, event, signal, blocked.get(step), doubt)
    for (step, event), held in order.device.scheduler.waived.items():
        if held is None and not isinstance(event, MemoryValue):
            yield _lacks(order, step.call, event, _unsubmitted_signal(event), None, "")
    for timeout in order.device.timeouts:
        event, period = timeout.event, timeout.period
        if timeout.unexplained and not (period and coming_signals(event)):
            signal = _unsubmitted_signal(event) if period else timeout.signal
            doubt = CUT_SHORT if end is RunEnd.OPEN else ""
            yield _lacks(order, timeout.call, event, signal, None, doubt, timeout)


def _unsubmitted_signal(event: Event) -> Step | None:
    signal = event.signaller.latest if event.signaller else None
    return signal if signal and signal.submitter is None else None


def _lacks(
    order: Order,
    call: int,
    event: Event,
    signal: Step | None,
    host: int | None,
    doubt: str,
    timeout: Timeout | None = None,
) -> Breach:
    name = order.name(event)
    period = timeout.period if timeout else event.periods[-1] if event.periods else None
    cause: Note | Fate
    if signal:
        cause = Fate(signal, "would signal it: ")
        message = f"{name} is waited for, but its signal was never submitted"
    elif period and period.reset:
        cause = (period.reset.call, "resets it")
        message = f"{name} is waited for, but nothing signals it after its reset"
    else:
        cause = (event.seen, "creates it")
        message = f"{name} is waited for, but nothing signals it"
    evidence: tuple[Note | Fate, ...] = (
        (call, f"waits for {name}" + " until its timeout" * bool(timeout)),
        cause,
        (host, "is held up by that wait"),
    )
    return NEVER_SIGNALLED.broken(message, *evidence, doubt=doubt)


def _cycles(order: Order, stuck: list[Step]) -> Iterator[Breach]:
    finished: set[Step] = set()
    for first in stuck:
        trail = {} if first in finished else {first: iter(obstacles(first))}
        while trail:
            step = next(reversed(trail))
            other = next(trail[step], None)
            if other is None:
                finished.add(trail.popitem()[0])
            elif other in trail:
                members = list(trail)
                yield _cycle(order, members[members.index(other) :])
            elif other not in finished:
                trail[other] = iter(obstacles(other))
    for (step, event), held in order.device.scheduler.waived.items():
        if held and not isinstance(event, MemoryValue):
            yield _cycle(order, [step, held])


def _cycle(order: Order, members: list[Step]) -> Breach:
    on_memory = any(isinstance(it, MemoryValue) for step in members for it in step.operation.waits)
    members = [step for step in members if step.operation.waits or step.operation.signal][:8]
    evidence = []
    for step in sorted(members, key=lambda step: not step.operation.waits):
        operation = step.operation
        parts = [f"waits for {order.name(event)}" for event in operation.waits[:2]]
        parts += [f"signals {order.name(operation.signal)}"] if operation.signal else []
        evidence.append((step.call, f"on {order.name(operation.cmdlist)}, {' and '.join(parts)}"))
    cmdlists = dict.fromkeys(order.name(step.operation.cmdlist) for step in members)
    message = f"a cycle of waits on {' and '.join(cmdlists)} can never end"
    return CYCLE.broken(message, *evidence, doubt=_OTHER_WRITERS * on_memory)


def _role(step: Step, event: Event) -> str:
    operation = step.operation
    if operation.signal is event:
        return "its signal"
    if event in operation.reads:
        return "a query of its timestamps"
    return "its reset" if operation.resets is event else "a wait on it"


def _may_run(step: Step, time: int) -> bool:
    """A fence counts as signalled once the host has seen the end of all that it stands for."""
    operation = step.operation
    if operation.kind is CommandKind.CLOSING and operation.cmdlist and operation.cmdlist.is_queue:
        return any(unfinished([step], time))
    return step.done > time


def _resets_under_queued_work(order: Order) -> Iterator[Breach]:
    for it in order.device.scheduler.early_resets:
        step, event = it.step, it.event
        # Work may be queued ahead for the next round, once this round's signal has been used.
        if not event.foreign and (order.finished if step.rank < 0 else not it.served_others):
            message = f"{order.name(event)} is reset while {_role(step, event)} is pending"
            yield RESET_PENDING.while_pending(order, it.call, step, message)


def _unordered_reset(
    order: Order, event: Event, before: Period | None, after: Period
) -> Iterator[Breach]:
    """`before` is None if an earlier pause has compared it with the reset."""
    reset = after.reset
    if reset is None:
        return
    users = (*before.signals, *before.waits, *before.reads) if before else ()
    racing = [step for step in users if not precedes(step, reset)]
    racing = [step for step in racing if _may_run(step, reset.released)]
    racing += [it for it in after.signals[:1] if order.is_new(it) and not precedes(reset, it)]
    for step in racing:
        if step.operation.kind is not CommandKind.HOST or step.operation.signal:
            message = f"{order.name(event)} is reset while {_role(step, event)} may be pending"
            yield RESET_PENDING.while_pending(order, reset.call, step, message)
            break
    for wait in after.overtakers:
        if reset.done > order.start(wait.submitter or 0):
            yield (COMMAND_BUFFER_RACE if _replayed_by_v1(order, wait) else STALE).broken(
                f"a wait on {order.name(event)} may pass on its old signal, ahead of its reset",
                (wait.call, "waits for it"),
                Fate(reset, "resets it, in no order with the wait: "),
                (after.old_signal, "the old signal"),
            )


def _replayed_by_v1(order: Order, wait: Step) -> bool:
    owner = order.owner(wait.call)
    replayed = owner >= 0 and "command_buffer" in order.row(owner).uses
    return replayed and order.trace.info.stack.adapter == "level_zero_v1"


def _signalled_again(order: Order, event: Event, period: Period) -> Iterator[Breach]:
    name = order.name(event)
    for pair in (it for it in pairwise(period.signals) if order.is_new(it[1])):
        first, second = sorted(pair, key=lambda step: step.submitter or 0)
        call = second.submitter or 0
        if _may_run(first, order.start(call)) and not second.operation.capture:
            message = f"{name} is given a second signal while the first is pending"
            yield REUSED.while_pending(order, call, first, message)
    again = [step for step in period.signals[1:] if step.operation.kind is not CommandKind.HOST]
    yield from _gate_left_open(order, event, period)
    for wait in period.waits if again else ():
        index = bisect(again, wait.rank, key=lambda step: step.rank)
        if index and (
            wait.operation.kind is not CommandKind.HOST or not precedes(again[index - 1], wait)
        ):
            meant = again[index - 1]
        elif index < len(again) and not precedes(wait, again[index]):
            meant = again[index]
        else:
            continue
        yield from _stale(order, event, period, wait, meant)


def _gate_left_open(order: Order, event: Event, period: Period) -> Iterator[Breach]:
    """The host signals again for a new round of work, which the last round's signal let pass."""
    signals = [step for step in period.signals[1:] if step.operation.kind is CommandKind.HOST]
    waits = [step for step in period.waits if step.operation.kind is not CommandKind.HOST]
    used = min([period.first_used, *(step.done for step in waits)])
    for wait in waits:
        index = bisect(signals, wait.rank, key=lambda step: step.rank)
        if used <= wait.released and index < len(signals) and not precedes(wait, signals[index]):
            yield from _stale(order, event, period, wait, signals[index])


def _stale(order: Order, event: Event, period: Period, wait: Step, meant: Step) -> Iterator[Breach]:
    if not (order.is_new(wait) or order.is_new(meant)):
        return
    yield STALE.broken(
        f"a wait on {order.name(event)} passes on an earlier signal, as nothing has reset it",
        (wait.call, "waits for it"),
        (meant.submitter, "submits a new signal"),
        (period.signals[0].submitter, "submitted the signal that still stands"),
        (wait.submitter, "submits the wait"),
    )


FAMILY = Family(
    "events",
    (
        NEVER_SIGNALLED,
        CYCLE,
        RESET_PENDING,
        REUSED,
        DESTROYED_PENDING,
        STALE,
        SHARED_SLOT,
        COUNTER_MISUSE,
        COMMAND_BUFFER_RACE,
        *event_flags.RULES,
    ),
    _EventFinder,
)
