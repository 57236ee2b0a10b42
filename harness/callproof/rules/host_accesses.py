"""The host's own loads and stores, which only the software device's strict memory can see."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from callproof.api.semantics import Action, Aspect, CommandKind
from callproof.findings import Layer, Severity
from callproof.objects import Allocation, Allocations
from callproof.order import Order
from callproof.rules.rule import Breach, Note, Rule, Undecided
from callproof.trace import Trace
from callproof.trace.stops import Moment, Stop, StoppedCommand

_CLOCK_ERROR_NS = 100_000
"""The trace's times are worked out from the processor's ticks; the device's are not."""
_CALLS_SEARCHED = 4096

HOST_RACE = Rule(
    "memory.host-race",
    Severity.ERROR,
    "the host reads what a pending command writes, or changes or frees what it uses",
    Aspect.NONE,
)
DEVICE_ONLY = Rule(
    "memory.device-only",
    Severity.ERROR,
    "the host reads or writes device memory",
    Aspect.NONE,
)


def host_accesses(order: Order) -> Iterator[Breach | Undecided]:
    trace = order.trace
    for stop in trace.stops:
        if stop.pid != trace.processes[order.process].pid or _execs_later(order):
            continue
        rule = HOST_RACE if stop.command else DEVICE_ONLY
        message, notes = (
            _race(order, stop, stop.command) if stop.command else _trespass(order, stop)
        )
        breach = rule.broken(message, *notes).blaming(Layer.PROGRAM)
        if not breach.finding.evidence:
            yield Undecided((rule,), f"{message}, but the trace lacks the calls")
            continue
        details = (f"the host's access is at {stop.site}",) if stop.site else ()
        yield replace(breach, finding=replace(breach.finding, details=details))


def _execs_later(order: Order) -> bool:
    own, *later = order.trace.processes[order.process :]
    return any(it.pid == own.pid for it in later)


def _race(order: Order, stop: Stop, command: StoppedCommand) -> tuple[str, list[Note]]:
    kind = CommandKind.KERNEL if command.is_kernel else CommandKind.TRANSFER

    def gives_it(call: int) -> bool:
        row = order.row(call)
        return order.trace[call].api == "ze" and (row.kind is kind or row.action is Action.SUBMIT)

    call, submitter = (_nearest(order, it, gives_it) for it in command[2:])
    block = None if submitter is None else _block(order.trace, submitter, stop.address)
    what = f"{order.function(call).name} " if call is not None else "a command "
    if command.is_kernel:
        name = None if call is None else order.kernel(call)
        what = f'kernel "{name}" ' if name else "a kernel "
    deed = "changes or frees" if stop.deed == "changes" else stop.deed
    place = _place(block, stop.address) if block else "ordinary memory"
    verb = "writes" if command.writes else "reads"
    return f"the host {deed} {place}, which {what}{verb}, before it has waited for that", [
        (call, "is still pending"),
        (submitter, "submits it"),
        (_last_before(order, stop.access), "the host's access follows this call"),
        (block.created if block else None, "allocated it"),
    ]


def _trespass(order: Order, stop: Stop) -> tuple[str, list[Note]]:
    last = _last_before(order, stop.access)
    latest = order.calls.max(initial=-1) if last is None else last
    block = _block(order.trace, int(latest), stop.address) if latest >= 0 else None
    place = f"{_place(block, stop.address)}, which is " if block else ""
    return f"the host {stop.deed} {place}device memory", [
        (block.created if block else None, "allocated it"),
        (last, "the host's access follows this call"),
    ]


def _place(block: Allocation, address: int) -> str:
    return f"byte {address - block.base} of {block.name}"


def _block(trace: Trace, call: int, address: int) -> Allocation | None:
    """The program's allocation rather than the slab around it. The call may have made it."""
    allocations = Allocations.of(trace)
    for space in (allocations.runtime, allocations.driver):
        for moment in (call, min(trace.nested_end(call), len(trace) - 1)):
            if (block := space.at(moment, address)) and not block.freed_before(call):
                return block
    return None


def _calls_before(order: Order, tid: int, time: int) -> Iterator[int]:
    trace = order.trace
    for index, thread in enumerate(trace.threads):
        if (thread.process, thread.tid) == (order.process, tid):
            yield from islice(
                trace.last_calls(index, trace.start.searchsorted(time)), _CALLS_SEARCHED
            )


def _last_before(order: Order, moment: Moment | None) -> int | None:
    call = moment and next(_calls_before(order, *moment), None)
    return None if call is None else order.trace.outermost(call)


def _nearest(order: Order, moment: Moment, fits: Callable[[int], bool]) -> int | None:
    """The call that was under way at that moment."""
    found, least = None, _CLOCK_ERROR_NS
    for call in _calls_before(order, moment.tid, moment.time + _CLOCK_ERROR_NS):
        distance = max(order.start(call) - moment.time, moment.time - order.end(call), 0)
        if distance < least and fits(call):
            found, least = call, distance
    return found
