"""The driver calls enforce every dependency that UR promises."""

from collections.abc import Iterator

from callproof.api.semantics import Aspect, Trait
from callproof.findings import Severity
from callproof.order import CommandKind, Order, Step, UrOperation, fate, precedes
from callproof.rules.rule import (
    CUT_SHORT,
    Breach,
    Family,
    Rule,
    RunEnd,
    Undecided,
    ending,
    hung_on,
)
from callproof.trace import NEVER

_PROOFS_KEPT = 8
_NEEDS = Aspect.UR_ORDER | Aspect.DEVICE_ORDER

NOT_ENFORCED = Rule(
    "waits.not-enforced",
    Severity.ERROR,
    "work may start before what its wait list, its in-order queue or a barrier puts first",
    _NEEDS,
    from_order=True,
)
RETURNED_EARLY = Rule(
    "waits.returned-early",
    Severity.ERROR,
    "a UR call that waits returned before the host had seen the work complete",
    _NEEDS,
    from_order=True,
)
NEVER_SUBMITTED = Rule(
    "waits.never-submitted",
    Severity.ERROR,
    "work that is waited for or flushed, or an enqueue's own work, never reached the device",
    _NEEDS,
    from_order=True,
)


def find(order: Order) -> Iterator[Breach | Undecided]:
    trace = order.trace
    if not any(traced.api.name == "ur" for traced in trace.functions):
        return
    ur_ops = [ur_op for ur_op in order.runtime.operations if not ur_op.captured]
    drivers = trace.where(lambda traced: traced.api.name != "ur")
    if ur_ops and not (trace.process[drivers] == order.process).any():
        yield Undecided(FAMILY.rules, "UR's adapter made no Level Zero or OpenCL call")
        return
    audit = _Audit(order)
    for ur_op in ur_ops:
        yield from audit.check(ur_op)
    if audit.ending is not RunEnd.EXITED:
        left = (p for p in ur_ops if any(step.done == NEVER for step in p.work))
        if unfinished := next(left, None):
            reason = f"{CUT_SHORT}, and the work of #{unfinished.call} was still pending"
            yield Undecided(FAMILY.rules, reason)


class _Audit:
    """Checks promises in order of their calls.

    A barrier can stand for thousands of commands and be followed by thousands more. So each
    enqueue keeps the step of its work that ends last, and a few steps proven to follow it all.
    """

    def __init__(self, order: Order) -> None:
        self.order = order
        self.ending = ending(order)
        self._hung_on = hung_on(order)
        self._last: dict[UrOperation, tuple[Step, UrOperation]] = {}
        self._proofs: dict[UrOperation, list[Step]] = {}
        self._missed: dict[UrOperation, tuple[Step, UrOperation]] = {}

    def check(self, ur_op: UrOperation) -> Iterator[Breach]:
        order = self.order
        needs = [need for need in ur_op.needs if need in self._last]
        ends = [(step, ur_op) for step in ur_op.work] or [self._last[need] for need in needs]
        if ends:
            self._last[ur_op] = max(ends, key=lambda end: (end[0].submitter is None, end[0].done))
        if ur_op.flushes:
            yield from self._flushed(ur_op)
            return
        if ur_op.work:
            yield from self._ordered(ur_op, needs)
        elif order.row(ur_op.call).has(Trait.DEVICE_ONLY):
            yield from self._dropped(ur_op.call)
        elif len(needs) > _PROOFS_KEPT:
            self._prove(ur_op, [ur_op])
        if ur_op.blocks and ends:
            yield from self._waited(ur_op, *self._last[ur_op])

    def _prove(self, ur_op: UrOperation, needs: list[UrOperation]) -> None:
        """Try the enqueue's own synchronisation as proof, which spares checking each command."""
        for step in ur_op.steps:
            if step.rank >= 0 and step.operation.kind in (
                CommandKind.BARRIER,
                CommandKind.WAIT,
                CommandKind.OPENING,
            ):
                for need in needs:
                    self._unordered(need, step)

    def _ordered(self, ur_op: UrOperation, needs: list[UrOperation]) -> Iterator[Breach]:
        if len(ur_op.work) > 1:
            self._prove(ur_op, needs)
        for need in needs:
            last, enqueue = self._last[need]
            if last.submitter is None and ur_op.work[0].submitter is not None:
                yield self._unsubmitted(ur_op, last, enqueue, ur_op.work[0].rank >= 0)
                return
            for step in ur_op.work:
                if step.rank >= 0 and (missed := self._unordered(need, step)):
                    yield self._not_enforced(ur_op, step, need, *missed)
                    return

    def _unordered(self, need: UrOperation, step: Step) -> tuple[Step, UrOperation] | None:
        """Some work that `need` stands for and that `step` may overtake."""
        missed = self._missed.get(need)
        if missed and not precedes(missed[0], step):
            return missed
        stack, seen = [need], {need}
        while stack:
            earlier = stack.pop()
            if earlier not in self._last or self._last[earlier][0].done <= step.released:
                continue
            if any(precedes(proof, step) for proof in self._proofs.get(earlier, ())):
                continue
            for work in earlier.work:
                if not precedes(work, step):
                    self._missed[need] = (work, earlier)
                    return work, earlier
            if not earlier.work:
                stack += [other for other in earlier.needs if other not in seen]
                seen.update(earlier.needs)
        if len(seen) > 1 or len(need.work) > 1:
            self._proofs[need] = [step, *self._proofs.get(need, ())][:_PROOFS_KEPT]
        return None

    def _not_enforced(
        self, ur_op: UrOperation, step: Step, need: UrOperation, work: Step, enqueue: UrOperation
    ) -> Breach:
        order = self.order
        if need in ur_op.listed:
            why = "its wait list"
        elif order.row(need.call).has(Trait.HOLDS_ALL):
            why = "a barrier"
        else:
            why = "its in-order queue"
        later, earlier = (order.function(p.call).name for p in (ur_op, enqueue))
        cmdlists = [order.name(s.operation.cmdlist) for s in (step, work)]
        return NOT_ENFORCED.broken(
            f"{later} on {cmdlists[0]} may start before {earlier} on {cmdlists[1]} has finished,"
            f" although {why} puts it afterwards",
            (ur_op.call, "is promised to come second"),
            (enqueue.call, "is promised to come first"),
            (step.call, "follows it by no event, list order or host wait"),
            (work.call, fate(order, work)),
            (need.call, "passes the dependency on"),
            doubt="a callback may have ordered them" if work.heralded <= step.released else "",
        )

    def _waited(self, ur_op: UrOperation, last: Step, enqueue: UrOperation) -> Iterator[Breach]:
        order, call = self.order, ur_op.call
        returned = order.returned(call)
        if last.submitter is None:
            yield self._unsubmitted(ur_op, last, enqueue, returned)
        elif returned and last.done > order.end[call]:
            yield RETURNED_EARLY.broken(
                f"{order.function(call).name} returns while work on"
                f" {order.name(last.operation.cmdlist)} may still run",
                (call, "promises that the work is complete"),
                (last.call, fate(order, last)),
                (enqueue.call, "enqueued it"),
                doubt="a callback may have told it" if last.heralded <= order.end[call] else "",
            )

    def _unsubmitted(
        self, ur_op: UrOperation, work: Step, enqueue: UrOperation, passed: bool
    ) -> Breach:
        order = self.order
        hung = work in self._hung_on or (ur_op.blocks and self.ending is RunEnd.STOPPED)
        return NEVER_SUBMITTED.broken(
            f"{order.function(ur_op.call).name} depends on work in"
            f" {order.name(work.operation.cmdlist)} that was never submitted",
            (ur_op.call, "depends on it"),
            (work.call, fate(order, work)),
            (enqueue.call, "enqueued it"),
            doubt="" if passed or hung or self.ending is RunEnd.EXITED else CUT_SHORT,
        )

    def _flushed(self, flush: UrOperation) -> Iterator[Breach]:
        order = self.order
        for enqueue in flush.needs:
            for step in enqueue.work or enqueue.steps:
                if step.submitter is None or order.start[step.submitter] > order.end[flush.call]:
                    yield NEVER_SUBMITTED.broken(
                        f"urQueueFlush does not submit {order.name(step.operation.cmdlist)}",
                        (flush.call, "promises to submit it"),
                        (step.call, fate(order, step)),
                        (enqueue.call, "enqueued it"),
                    )
                    return

    def _dropped(self, call: int) -> Iterator[Breach]:
        size = self.order.trace[call].args[self.order.row(call).uses["size"]]
        sizes = [size] if isinstance(size, int) else size
        if self.order.returned(call) and isinstance(sizes, list) and all(sizes):
            message = f"{self.order.function(call).name} gives the driver no work"
            yield NEVER_SUBMITTED.broken(message, (call, "reports success"))


FAMILY = Family("waits", (NOT_ENFORCED, RETURNED_EARLY, NEVER_SUBMITTED), find)
