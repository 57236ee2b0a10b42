"""The driver calls enforce every dependency that UR promises, and awaited work is submitted."""

from collections.abc import Iterator

from callproof.api.semantics import Aspect, Trait
from callproof.findings import Severity
from callproof.order import CommandKind, Order, Step, UrOperation, precedes
from callproof.rules.flushes import FlushCheck
from callproof.rules.rule import (
    CUT_SHORT,
    Breach,
    Family,
    Fate,
    Rule,
    RunEnd,
    Undecided,
    ending,
    hung_on,
)
from callproof.trace import NEVER

_PROOFS_KEPT = 8
_SYNCHRONISING = (CommandKind.BARRIER, CommandKind.WAIT, CommandKind.OPENING)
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


class _Audit:
    """Checks UR's operations as they are settled, each after all that it follows.

    A barrier can stand for thousands of commands and be followed by thousands more. So for each
    such operation, a few steps are kept that are proven to follow it all.
    """

    def __init__(self, order: Order) -> None:
        self.order = order
        drivers = order.trace.batches(lambda it: it.api.name != "ur", process=order.process)
        self._has_driver = next(drivers, None) is not None
        self._flushes = FlushCheck(order, NEVER_SUBMITTED)
        self._hung_on: dict[Step, int] = {}
        self._proofs: dict[UrOperation, list[Step]] = {}
        self._missed: dict[UrOperation, Step] = {}

    def __call__(self) -> Iterator[Breach | Undecided]:
        order = self.order
        yield from self._flushes.unflushed()
        ur_ops = [ur_op for ur_op in order.runtime.settled if not ur_op.captured]
        if ur_ops and not self._has_driver:
            yield Undecided(FAMILY.rules, "UR's adapter made no Level Zero or OpenCL call")
            return
        self._hung_on = hung_on(order) if order.finished else {}
        for ur_op in ur_ops:
            if not _is_plainly_kept(ur_op):
                yield from self._check(ur_op)
        self._proofs.clear()
        self._missed.clear()
        if order.finished and ending(order) is not RunEnd.EXITED:
            steps = (*order.device.scheduler.pending(), *(s for it in ur_ops for s in it.work))
            left = (it for it in steps if it.done == NEVER and it.operation.kind.is_work)
            if calls := [it.enqueue for it in left if it.enqueue is not None]:
                reason = f"{CUT_SHORT}, and the work of #{min(calls)} was still pending"
                yield Undecided(FAMILY.rules, reason)

    def _check(self, ur_op: UrOperation) -> Iterator[Breach]:
        if ur_op.flushes:
            yield from self._flushed(ur_op)
            return
        if ur_op.work:
            yield from self._ordered(ur_op)
        elif ur_op.row.has(Trait.DEVICE_ONLY):
            yield from self._dropped(ur_op.call)
        elif len(ur_op.stands_for or ()) > _PROOFS_KEPT:
            self._prove(ur_op, (ur_op,))
        if ur_op.blocks and ur_op.stands_for:
            yield from self._waited(ur_op, max(ur_op.stands_for, key=_lateness))

    def _prove(self, ur_op: UrOperation, needs: tuple[UrOperation, ...]) -> None:
        """Try the enqueue's own synchronisation as proof, which spares checking each command."""
        for step in ur_op.steps:
            if step.rank >= 0 and step.operation.kind in _SYNCHRONISING:
                for need in needs:
                    self._unordered(need, step)

    def _ordered(self, ur_op: UrOperation) -> Iterator[Breach]:
        if len(ur_op.work) > 1:
            self._prove(ur_op, ur_op.needs)
        for need in ur_op.needs:
            # Until the end, an operation is not settled before all that it needs is submitted.
            awaited = (need.stands_for or ()) if self.order.finished else ()
            never = next((it for it in awaited if it.submitter is None), None)
            if never and ur_op.work[0].submitter is not None:
                yield self._unsubmitted(ur_op, never, ur_op.work[0].rank >= 0)
                return
            for step in ur_op.work:
                if step.rank >= 0 and (missed := self._unordered(need, step)):
                    yield self._not_enforced(ur_op, step, need, missed)
                    return

    def _unordered(self, need: UrOperation, step: Step) -> Step | None:
        """Some work that `need` stands for and that `step` may overtake."""
        if (missed := self._missed.get(need)) and not precedes(missed, step):
            return missed
        if any(precedes(proof, step) for proof in self._proofs.get(need, ())):
            return None
        for work in need.stands_for or ():
            if not precedes(work, step):
                self._missed[need] = work
                return work
        if len(need.stands_for or ()) > 1:
            self._proofs[need] = [step, *self._proofs.get(need, ())][:_PROOFS_KEPT]
        return None

    def _not_enforced(
        self, ur_op: UrOperation, step: Step, need: UrOperation, work: Step
    ) -> Breach:
        order = self.order
        if need in ur_op.listed:
            why = "its wait list"
        elif order.row(need.call).has(Trait.HOLDS_ALL):
            why = "a barrier"
        else:
            why = "its in-order queue"
        later, earlier = (order.function(it).name for it in (ur_op.call, work.enqueue or 0))
        cmdlists = [order.name(s.operation.cmdlist) for s in (step, work)]
        return NOT_ENFORCED.broken(
            f"{later} on {cmdlists[0]} may start before {earlier} on {cmdlists[1]} has finished,"
            f" although {why} puts it afterwards",
            (ur_op.call, "is promised to come second"),
            (work.enqueue, "is promised to come first"),
            (step.call, "follows it by no event, list order or host wait"),
            Fate(work),
            (need.call, "passes the dependency on"),
            doubt="a callback may have ordered them" if work.heralded <= step.released else "",
        )

    def _waited(self, ur_op: UrOperation, last: Step) -> Iterator[Breach]:
        order, call = self.order, ur_op.call
        returned = ur_op.end != NEVER
        if last.submitter is None:
            yield self._unsubmitted(ur_op, last, returned)
        elif returned and last.done > ur_op.end:
            yield RETURNED_EARLY.broken(
                f"{order.function(call).name} returns while work on"
                f" {order.name(last.operation.cmdlist)} may still run",
                (call, "promises that the work is complete"),
                Fate(last),
                (last.enqueue, "enqueued it"),
                doubt="a callback may have told it" if last.heralded <= ur_op.end else "",
            )

    def _unsubmitted(self, ur_op: UrOperation, work: Step, passed: bool) -> Breach:
        order = self.order
        hung = work in self._hung_on or (ur_op.blocks and ending(order) is RunEnd.STOPPED)
        return NEVER_SUBMITTED.broken(
            f"{order.function(ur_op.call).name} depends on work in"
            f" {order.name(work.operation.cmdlist)} that was never submitted",
            (ur_op.call, "depends on it"),
            Fate(work),
            (work.enqueue, "enqueued it"),
            doubt="" if passed or hung or ending(order) is RunEnd.EXITED else CUT_SHORT,
        )

    def _flushed(self, flush: UrOperation) -> Iterator[Breach]:
        order = self.order
        for enqueue in flush.needs:
            for step in enqueue.work or enqueue.steps:
                if step.submitter is None or order.start(step.submitter) > flush.end:
                    yield NEVER_SUBMITTED.broken(
                        f"urQueueFlush does not submit {order.name(step.operation.cmdlist)}",
                        (flush.call, "promises to submit it"),
                        Fate(step),
                        (enqueue.call, "enqueued it"),
                    )
                    return

    def _dropped(self, call: int) -> Iterator[Breach]:
        size = self.order.trace[call].args[self.order.row(call).uses["size"]]
        sizes = [size] if isinstance(size, int) else size
        if self.order.returned(call) and isinstance(sizes, list) and all(sizes):
            message = f"{self.order.function(call).name} gives the driver no work"
            yield NEVER_SUBMITTED.broken(message, (call, "reports success"))


def _is_plainly_kept(ur_op: UrOperation) -> bool:
    """The usual wait, or the usual enqueue: one command, which follows a few others."""
    if not ur_op.steps and ur_op.blocks and not ur_op.row.has(Trait.DEVICE_ONLY):
        awaited = ur_op.stands_for or ()
        return not awaited or (len(awaited) == 1 and awaited[0].done <= ur_op.end != NEVER)
    if len(ur_op.work) != 1 or ur_op.blocks or (step := ur_op.work[0]).rank < 0:
        return False
    for need in ur_op.listed + ur_op.implied:
        if len(ahead := need.stands_for or ()) > 1 or (ahead and not precedes(ahead[0], step)):
            return False
    return True


def _lateness(step: Step) -> tuple[bool, int]:
    return step.submitter is None, step.done


FAMILY = Family("waits", (NOT_ENFORCED, RETURNED_EARLY, NEVER_SUBMITTED), _Audit)
