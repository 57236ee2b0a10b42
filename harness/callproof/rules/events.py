"""Events and fences: each wait gets its signal, and no other."""

from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from callproof.findings import Severity
from callproof.order import (
    CommandKind,
    Event,
    Order,
    Period,
    Step,
    Verb,
    coming_signals,
    destruction,
    fate,
    lacking,
    obstacles,
    precedes,
    unfinished,
)
from callproof.rules.rule import CUT_SHORT, Breach, Family, Rule, RunEnd, Undecided, ending, hung_on
from callproof.trace import NEVER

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


def find(order: Order) -> Iterator[Breach | Undecided]:
    stuck = [step for step in order.device.steps if step.rank < 0 and step.submitter is not None]
    yield from _never_signalled(order, stuck)
    yield from _cycles(order, stuck)
    for event in order.device.events:
        yield from _destroyed(order, event)
        if event.twin and event.uses:
            yield from _shared_slot(order, event, event.twin)
        if event.uses and not event.foreign:
            yield from _reset_under_queued_work(order, event)
            for period in event.periods:
                if len(period.signals) > 1:
                    yield from _signalled_again(order, event, period)
            for before, after in pairwise(event.periods):
                yield from _unordered_reset(order, event, before, after)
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
    if ending(order) is not RunEnd.EXITED:
        left = (s for s in order.device.steps if s.submitter is not None and s.done == NEVER)
        if step := next(left, None):
            yield Undecided(FAMILY.rules, f"{CUT_SHORT}, and #{step.call} was still pending")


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
            yield _lacks(order, step.call, event, signal, blocked.get(step), doubt)
    for (step, event), held in order.device.scheduler.waived.items():
        if held is None:
            yield _lacks(order, step.call, event, _unsubmitted_signal(event), None, "")
    for timeout in order.device.timeouts:
        event, signal = timeout.event, timeout.signal
        if timeout.period:
            later = event.periods[event.periods.index(timeout.period) :]
            if any(period.signals for period in later) or coming_signals(event):
                continue
            signal = _unsubmitted_signal(event)
        elif not signal or signal.submitter is not None:
            continue
        doubt = CUT_SHORT if end is RunEnd.OPEN else ""
        yield _lacks(order, timeout.call, event, signal, None, doubt, timed_out=True)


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
    timed_out: bool = False,
) -> Breach:
    name = order.name(event)
    resets = (period.reset for period in reversed(event.periods) if period.reset)
    reset = next((it for it in resets if it.call < call or not timed_out), None)
    if signal:
        cause = (signal.call, f"would signal it: {fate(order, signal)}")
        message = f"{name} is waited for, but its signal was never submitted"
    elif reset:
        cause = (reset.call, "resets it")
        message = f"{name} is waited for, but nothing signals it after its reset"
    else:
        cause = (event.seen, "creates it")
        message = f"{name} is waited for, but nothing signals it"
    evidence = (
        (call, f"waits for {name}" + " until its timeout" * timed_out),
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
    for (step, _), held in order.device.scheduler.waived.items():
        if held:
            yield _cycle(order, [step, held])


def _cycle(order: Order, members: list[Step]) -> Breach:
    members = [step for step in members if step.operation.waits or step.operation.signal][:8]
    evidence = []
    for step in sorted(members, key=lambda step: not step.operation.waits):
        operation = step.operation
        parts = [f"waits for {order.name(event)}" for event in operation.waits[:2]]
        parts += [f"signals {order.name(operation.signal)}"] if operation.signal else []
        evidence.append((step.call, f"on {order.name(operation.cmdlist)}, {' and '.join(parts)}"))
    cmdlists = dict.fromkeys(order.name(step.operation.cmdlist) for step in members)
    return CYCLE.broken(f"a cycle of waits on {' and '.join(cmdlists)} can never end", *evidence)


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


def _destroyed(order: Order, event: Event) -> Iterator[Breach]:
    call = destruction(order.trace, event) if event.uses else NEVER
    if call == NEVER:
        return
    for step in event.uses:
        if step.call < call and _may_run(step, order.start[call]):
            message = f"{order.name(event)} is destroyed while {_role(step, event)} is pending"
            yield DESTROYED_PENDING.while_pending(order, call, step, message)
            return


def _shared_slot(order: Order, event: Event, twin: Event) -> Iterator[Breach]:
    """An event that is merely never destroyed takes nothing from its successor."""
    if step := next((it for it in twin.uses if _may_run(it, order.start[event.seen])), None):
        name, other = order.name(event), order.name(twin)
        yield SHARED_SLOT.broken(
            f"{name} has the same index in its pool as {other}, so a signal of one is one of both",
            (event.seen, f"creates {name}"),
            (twin.seen, f"created {other}"),
            (step.call, f"still uses {other}"),
        )


def _reset_under_queued_work(order: Order, event: Event) -> Iterator[Breach]:
    """Host resets that come after a command was submitted, and before it could start."""
    late = [s for s in event.uses if s.submitter and s.released > order.start[s.submitter]]
    if not late:
        return
    resets = [
        (after.reset.call, before)
        for before, after in pairwise(event.periods)
        if after.reset and after.reset.operation.kind is CommandKind.HOST
    ]
    for step in late:
        index = bisect(resets, step.submitter or 0, key=lambda reset: reset[0])
        if index == len(resets) or step.operation.kind is CommandKind.HOST:
            continue
        call, ended = resets[index]
        # Work may be queued ahead for the next round, once this round's signal has been used.
        next_round = step.rank >= 0 and any(other is not step for other in ended.waits)
        if order.start[call] < step.released and not next_round:
            message = f"{order.name(event)} is reset while {_role(step, event)} is pending"
            yield RESET_PENDING.while_pending(order, call, step, message)


def _unordered_reset(order: Order, event: Event, before: Period, after: Period) -> Iterator[Breach]:
    reset = after.reset
    if reset is None:
        return
    users = (*before.signals, *before.waits, *before.reads)
    racing = [step for step in users if not precedes(step, reset)]
    racing = [step for step in racing if _may_run(step, reset.released)]
    racing += [step for step in after.signals[:1] if not precedes(reset, step)]
    for step in racing:
        if step.operation.kind is not CommandKind.HOST or step.operation.signal:
            message = f"{order.name(event)} is reset while {_role(step, event)} may be pending"
            yield RESET_PENDING.while_pending(order, reset.call, step, message)
            break
    if not before.signals or reset.operation.kind is CommandKind.HOST:
        return
    for wait in after.waits:
        others = [step for step in wait.predecessors() if step is not after.signals[0]]
        if reset.done > order.start[wait.submitter or 0] and not any(
            step is reset or precedes(reset, step) for step in others
        ):
            yield (COMMAND_BUFFER_RACE if _replayed_by_v1(order, wait) else STALE).broken(
                f"a wait on {order.name(event)} may pass on its old signal, ahead of its reset",
                (wait.call, "waits for it"),
                (reset.call, f"resets it, in no order with the wait: {fate(order, reset)}"),
                (before.signals[0].call, "the old signal"),
            )


def _replayed_by_v1(order: Order, wait: Step) -> bool:
    owner = int(order.owner[wait.call])
    replayed = owner >= 0 and "command_buffer" in order.row(owner).uses
    return replayed and order.trace.info.stack.adapter == "level_zero_v1"


def _signalled_again(order: Order, event: Event, period: Period) -> Iterator[Breach]:
    name = order.name(event)
    for pair in pairwise(period.signals):
        first, second = sorted(pair, key=lambda step: step.submitter or 0)
        call = second.submitter or 0
        if _may_run(first, order.start[call]) and not second.operation.capture:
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
        yield _stale(order, event, period, wait, meant)


def _gate_left_open(order: Order, event: Event, period: Period) -> Iterator[Breach]:
    """The host signals again for a new round of work, which the last round's signal let pass."""
    signals = [step for step in period.signals[1:] if step.operation.kind is CommandKind.HOST]
    waits = [step for step in period.waits if step.operation.kind is not CommandKind.HOST]
    used = min((step.done for step in waits), default=NEVER)
    for wait in waits:
        index = bisect(signals, wait.rank, key=lambda step: step.rank)
        if used <= wait.released and index < len(signals) and not precedes(wait, signals[index]):
            yield _stale(order, event, period, wait, signals[index])


def _stale(order: Order, event: Event, period: Period, wait: Step, meant: Step) -> Breach:
    return STALE.broken(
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
    ),
    find,
)
