"""The device's commands as plain records, for timelines and pictures."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from callproof.api.semantics import Aspect, CommandKind
from callproof.objects import Objects
from callproof.order.answers import Command, Wait
from callproof.order.entities import Event, Step
from callproof.order.model import Order
from callproof.order.scheduler import coming_signals
from callproof.trace import Ints, Trace

NEAR = 500
"""The calls that are read to each side of those asked about, unless the trace is short."""


def commands(trace: Trace) -> Iterator[Command]:
    for process in range(len(trace.processes)):
        order = Order(trace, process, Aspect.DEVICE_ORDER)
        yield from _commands(order, order.whole(), complete=True)


def commands_around(trace: Trace, calls: Collection[int]) -> Iterator[Command]:
    """Those that these calls append, submit or wait for, with their signallers."""
    complete, asked = len(trace) <= 10 * NEAR, set(calls)
    for process in sorted({trace.process.item(call) for call in asked}):
        order = Order(trace, process, Aspect.DEVICE_ORDER, follow_frees=complete)
        steps = order.whole(None if complete else [_neighbours(trace, process, asked)])
        chosen = {s for s in steps if not asked.isdisjoint((s.call, s.submitter, s.enqueue))}
        chosen |= {s for s in steps if trace.parent[s.call] in asked}
        sources = {source for step in chosen for _, source in _waits(step)}
        yield from _commands(order, (s for s in steps if s in chosen or s in sources), complete)


def _neighbours(trace: Trace, process: int, calls: Collection[int]) -> Ints:
    """The calls near these, and those that made the lists and events which they use."""
    near = {it for call in calls for it in range(max(call - NEAR, 0), call + NEAR)}
    ids = np.array(sorted(it for it in near if it < len(trace)))
    fresh = ids = ids[trace.process[ids] == process]
    while len(fresh := np.setdiff1d(list(_creators(trace, fresh)), ids).astype(np.int64)):
        ids = np.union1d(ids, fresh)
    return ids


def _creators(trace: Trace, ids: Ints) -> Iterator[int]:
    objects, functions = Objects.of(trace), trace.function[ids]
    for index in np.flatnonzero(np.bincount(functions)).tolist():
        traced, own = trace.functions[index], ids[functions == index]
        for part in ("target", "signals", "waits", "lists", "source"):
            member = traced.layout.members.get(traced.row.uses.get(part, ""))
            if traced.api.name != "ur" and member and member.base in objects.by_type:
                made = objects.by_type[member.base].generations
                rows, handles = trace.elements(own, member.name)
                numbers = made.find(own[rows], handles)
                yield from made.created[numbers[numbers >= 0]].tolist()


def _commands(order: Order, steps: Iterable[Step], complete: bool) -> Iterator[Command]:
    name = order.name
    for step in steps:
        operation = step.operation
        if operation.kind is CommandKind.HOST or (operation.hollow and not operation.signal):
            continue
        yield Command(
            step.call,
            name(operation.cmdlist),
            order.process,
            tuple(Wait(name(event), it.call if it else None) for event, it in _waits(step)),
            name(operation.signal) if operation.signal else None,
            step.submitter,
            step.witness,
            complete,
        )


def _waits(step: Step) -> Iterator[tuple[Event, Step | None]]:
    operation = step.operation
    for index, event in enumerate(operation.waits):
        named = operation.bound[index]
        source = step.sources[index] if step.sources else None
        if not source and step.rank < 0:
            named = named or (event.signaller if event.latching else None)
            source = next(iter(coming_signals(event)), named.latest if named else None)
        yield event, source
