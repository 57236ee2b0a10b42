"""The device's commands as plain records, for timelines and pictures."""

from collections.abc import Collection, Iterator
from functools import cache

from callproof.api.semantics import CommandKind
from callproof.order.answers import Command, Wait
from callproof.order.entities import Event, Step
from callproof.order.model import Order
from callproof.order.scheduler import coming_signals
from callproof.trace import Trace


def commands(trace: Trace, calls: Collection[int] | None = None) -> Iterator[Command]:
    """All of them, or those that these calls append, submit or wait for, with their signallers."""
    for order in Order.of(trace):
        name = cache(order.name)
        for step in order.device.steps if calls is None else _around(order, set(calls)):
            operation = step.operation
            edge = operation.kind in (CommandKind.OPENING, CommandKind.CLOSING)
            if operation.kind is CommandKind.HOST or (
                edge and not (operation.waits or operation.signal)
            ):
                continue
            yield Command(
                step.call,
                name(operation.cmdlist),
                order.process,
                tuple(
                    Wait(name(event), source.call if source else None)
                    for event, source in _waits(step)
                ),
                name(operation.signal) if operation.signal else None,
                step.submitter,
                step.witness,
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


def _around(order: Order, calls: set[int]) -> list[Step]:
    steps = order.device.steps
    chosen = {s for s in steps if not calls.isdisjoint((s.call, s.submitter, order.owner[s.call]))}
    sources = {source for step in chosen for _, source in _waits(step)}
    return [step for step in steps if step in chosen or step in sources]
