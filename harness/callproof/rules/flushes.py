"""The host relies on OpenCL work only once the work's queue has been flushed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile

from callproof.api.semantics import Action, Trait
from callproof.findings import Layer
from callproof.order import CommandKind, Order, Step, Unflushed, asks, integer, precedes
from callproof.rules.rule import Breach, Rule, RunEnd, ending
from callproof.trace import Call, Coverage, Trace

_POLLS = (Action.POLL, Action.READ_TIMESTAMPS)
_CL_QUEUED = 3
_CALLS_SEARCHED = 256


class FlushCheck:
    def __init__(self, order: Order, rule: Rule) -> None:
        self._order, self._rule = order, rule
        hidden = Coverage.of(order.trace).hides("cl_command_queue", "releases")
        self._doubt = "a release of its queue, which flushes it, may be missing" * hidden
        self._adapter_warned = False
        """It never flushes by itself, so once is enough."""

    def unflushed(self) -> Iterator[Breach]:
        order, flushes = self._order, self._order.device.flushes
        for it in (*flushes.late, *(flushes.never_flushed() if order.finished else ())):
            if (call := it.step.witness or _hung_on(order, it.step)) is None:
                continue
            under_ur = order.owner(call) >= 0
            if (under_ur and self._adapter_warned) or order.row(call).may_wait_in_free:
                continue
            if breach := _judge(order, self._rule, it, order.trace[call]):
                self._adapter_warned |= under_ur
                breach = breach.blaming(Layer.ADAPTER if under_ur else Layer.PROGRAM)
                yield replace(breach, doubt=self._doubt)


def _hung_on(order: Order, step: Step) -> int | None:
    """The wait or the poll that needed the step when the run was killed."""
    pending = order.device.scheduler.pending() if ending(order) is RunEnd.STOPPED else ()
    hosts = (it for it in pending if it.operation.kind is CommandKind.HOST)
    needs = ((host, it) for host in hosts for it in host.predecessors())
    return next((host.call for host, it in needs if it is step or precedes(step, it)), None)


def _judge(order: Order, rule: Rule, found: Unflushed, host: Call) -> Breach | None:
    trace, (step, needed_by, flushed_by) = order.trace, found
    is_poll, under_ur = host.traced.row.action in _POLLS, order.owner(host.id) >= 0
    if is_poll and under_ur and (step.witness or _status(host) != _CL_QUEUED):
        return None  # SYCL polls all the time, only to tidy up
    if not is_poll and _was_seen_submitted(trace, step, host.id):
        return None
    # Another thread's flush may have been on its way, and a single poll may have a plan B.
    helped = flushed_by is not None and trace[flushed_by].thread != host.thread
    certain = not (under_ur or helped) and (not is_poll or _spins(trace, host, flushed_by))
    return (rule.broken if certain else rule.perhaps_broken)(
        f"{host.name} {'polls' if is_poll else 'depends on'} work in"
        f" {order.name(step.operation.cmdlist)}, which nobody has flushed, so it may never start",
        (host.id, "does not flush that queue"),
        (step.call, "enqueued the work"),
        (needed_by, "waits for it from another queue"),
        (flushed_by, "the first flush, which comes too late"),
    )


def _spins(trace: Trace, poll: Call, flushed_by: int | None) -> bool:
    """Whether its thread has just asked the same, and does not go on to wait in any case."""
    waits = flushed_by is not None and trace.row(flushed_by).blocks_host
    if flushed_by and waits and next(trace.last_calls(poll.thread, flushed_by)) == poll.id:
        return False
    earlier = islice(trace.last_calls(poll.thread, poll.id), _CALLS_SEARCHED)
    idle = takewhile(lambda it: it.traced.row.has(Trait.QUERY), map(trace.__getitem__, earlier))
    return any(it.name == poll.name and _question(it) == _question(poll) for it in idle)


def _question(poll: Call) -> list[object]:
    return [poll.args.get(poll.function.uses.get(it, "")) for it in ("event", "query")]


def _was_seen_submitted(trace: Trace, step: Step, until: int) -> bool:
    """A program may look at the event, and flush only if its command is still queued."""
    event = step.operation.signal
    for ids in trace.batches(
        lambda it: it.api.name == "cl" and it.row.action is Action.POLL,
        process=trace.process.item(until),
        within=range(step.call, until),
    ):
        handles = trace.values(ids, trace.row(ids.item(0)).uses["event"])[0]
        polls = map(trace.__getitem__, ids[handles == (event and event.handle)])
        if any(_status(it) != _CL_QUEUED for it in polls if asks(it)):
            return True
    return False


def _status(poll: Call) -> int:
    return integer(poll.args.get(poll.function.uses.get("result", "")), _CL_QUEUED)
