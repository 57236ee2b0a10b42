"""Order that programs count on, and that neither Level Zero nor Intel's driver gives.

The model grants it, and notes that it did. A `strict` model does not; whatever only that one finds
is a warning.
"""

from collections.abc import Iterable

from callproof.api.semantics import CommandKind
from callproof.order.driver import DeviceWork
from callproof.order.entities import Assumption, CommandList, Event, Operation, Step, Stream

_UNSCOPED = "changes an event without a signal scope, so Intel's driver does not make it wait"
_CHAINED = "submits several lists, and Intel's driver puts no barrier between them"
_WHOLE_DEVICE = (
    "waits for a root device, and Intel's driver leaves out the lists of its sub-devices"
)


def may_overlap(cmdlist: CommandList) -> bool:
    """Copy engines are left out: their signals wait, whatever the event's scope."""
    return not cmdlist.in_order and cmdlist.copy_only is False


def change_event(device: DeviceWork, operation: Operation, event: Event) -> None:
    """An appended signal or reset is a plain store, unless the event makes the engine stall."""
    cmdlist = operation.cmdlist
    if not (cmdlist and may_overlap(cmdlist)):
        return
    if not event.stalls and (device.strict or _has_work_under_way(cmdlist)):
        device.assumptions.append(Assumption(operation.call, (cmdlist,), _UNSCOPED))
    if device.strict:
        operation.joins, operation.blocks = event.stalls, True


def chains(device: DeviceWork, call: int, target: CommandList, lists: list[CommandList]) -> bool:
    """Whether the lists of one submission are to be run without an order between them."""
    filled = [it for it in lists if it.recorded]
    if target.copy_only is not False or not any(map(_has_work_under_way, filled[:-1])):
        return False
    device.assumptions.append(Assumption(call, tuple(filled), _CHAINED))
    return device.strict


def leave_in_order_list(engine: Stream, own: Stream) -> None:
    """The engine has waited for all of its commands but the last."""
    if (last := own.gate) and last is not engine.gate:
        if last.operation.kind is CommandKind.BARRIER:
            engine.gate = last
        else:
            engine.gate = last.after[0]
            engine.loose.append(last)


def waits_for_tile(device: DeviceWork, call: int, cmdlist: CommandList) -> bool:
    """Whether a wait for a whole device is to cover a list on one of its parts."""
    device.assumptions.append(Assumption(call, (cmdlist,), _WHOLE_DEVICE))
    return not device.strict


def behind(device: DeviceWork, steps: Iterable[Step]) -> Assumption:
    """The first assumption that would have ordered one of these steps, or else the latest."""
    own = (
        it
        for step in sorted(steps, key=lambda step: step.call)
        for it in device.assumptions
        if step.operation.cmdlist in it.cmdlists
        and (it.call == step.submitter if it.reason is _CHAINED else it.call >= step.call)
    )
    return next(own, device.assumptions[-1])


def _has_work_under_way(cmdlist: CommandList) -> bool:
    """Since its last barrier."""
    if cmdlist.stream:
        return any(step.operation.kind.is_work for step in cmdlist.stream.loose)
    ends = (it for it in reversed(cmdlist.recorded) if it.joins or it.kind.is_work)
    return (last := next(ends, None)) is not None and last.kind.is_work
