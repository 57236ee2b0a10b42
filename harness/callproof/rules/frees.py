"""Memory is not taken from work that may still use it."""

from collections.abc import Iterable, Iterator

from callproof.api.semantics import Action, Aspect, Semantics
from callproof.findings import Severity
from callproof.objects import Allocation, Allocations
from callproof.order import Order, Step, latest, precedes
from callproof.rules.rule import Breach, Rule

FREED_IN_USE = Rule(
    "memory.freed-in-use",
    Severity.ERROR,
    "memory is freed, unmapped or evicted while a command that uses it may still run",
    Aspect.ALLOCATIONS | Aspect.KERNEL_ARGUMENTS | Aspect.DEVICE_ORDER | Aspect.UR_ORDER,
    Aspect.ACCESSES,
    from_order=True,
)


class FreesInUse:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._reported: set[int] = set()
        self._deferred: list[tuple[Allocation, list[Step]]] = []
        self._ahead: dict[int, tuple[Step, ...]] = {}
        """For each free that is itself a command, the steps whose end it waits for."""
        self._enqueued: set[int] = set()
        """Those for which all these have ended."""
        self._enqueues_frees = any(_is_enqueued_free(it.row) for it in order.trace.functions)

    def __call__(self) -> Iterator[Breach]:
        order = self._order
        undecided = self._note_enqueued_frees() if self._enqueues_frees else set()
        freed, self._deferred = [*self._deferred, *order.memory.freed(order.until)], []
        for block, users in sorted(freed, key=lambda it: it[0].destroyed or 0):
            call = block.destroyed or 0
            if not order.finished and (order.end(call) > order.now.time or call in undecided):
                self._deferred.append((block, users))
                continue
            time = order.start(call)
            if not (users := [it for it in users if it.done > time]):
                continue
            pending = (it for it in users if self._is_a_use(block, call, it))
            if self._reported.isdisjoint((call, order.owner(call))) and (
                breach := _taken(order, call, block, "freed", pending)
            ):
                self._reported.add(call)
                yield breach
        for call, block, how, steps in order.memory.residency.withdrawals:
            if breach := _taken(order, call, block, how, steps):
                yield breach
        for call in self._ahead.keys() - {block.destroyed for block, _ in self._deferred}:
            if not latest(self._ahead[call], order.now.time):
                del self._ahead[call]
                self._enqueued.add(call)

    def _note_enqueued_frees(self) -> set[int]:
        """Returns those of which it cannot yet be said what they follow."""
        order, scheduler = self._order, self._order.device.scheduler
        for ur_op in order.runtime.settled:
            if _is_enqueued_free(ur_op.row) and not (ur_op.work or ur_op.captured):
                self._ahead[ur_op.call] = ur_op.stands_for or ()
        calls = set(order.trace.where(lambda it: _is_enqueued_free(it.row), order.calls).tolist())
        self._ahead |= {it.call: (it,) for it in scheduler.prepared if it.call in calls}
        stuck = (call for call, steps in self._ahead.items() if any(it.rank < 0 for it in steps))
        return {*stuck, *(it.call for it in order.runtime.unsettled)}

    def _is_a_use(self, block: Allocation, call: int, step: Step) -> bool:
        """Whether a step that was pending at the free may meet the freed memory."""
        order, submitter = self._order, step.submitter or 0
        if order.kernels.is_outdated(step):
            return False
        if (ahead := self._ahead.get(call, () if call in self._enqueued else None)) is None:
            if order.trace[call].api == "ur" and _is_enqueued_free(order.row(call)):
                return False
        elif any(step is it or precedes(step, it) for it in ahead):
            return False
        waited = step.witness is not None and order.owner(step.witness) == call
        excused = submitter < call and (waited or call in order.memory.waiting_frees)
        return not (excused or mapped_again(order, block, step))


def _taken(
    order: Order, call: int, block: Allocation, how: str, pending: Iterable[Step]
) -> Breach | None:
    """It blames the first step that is sure to use the memory, or else the first that may."""
    possible = None
    for step in pending:
        kernel_accesses = [
            it.through
            for it in step.operation.placement.accesses
            if it.through and block in (it.block, it.backing)
        ]
        if not kernel_accesses or any(it.sure for it in kernel_accesses):
            message = f"{block.name} is {how} while a command may still use it"
            return FREED_IN_USE.while_pending(order, call, step, message)
        possible = possible or (step, kernel_accesses[0].pointer)
    if not possible:
        return None
    step, pointer = possible
    message = (
        f"{block.name} is {how} while a kernel that has its address in {pointer} may still run"
    )
    return FREED_IN_USE.while_pending(order, call, step, message).as_warning()


def _is_enqueued_free(row: Semantics) -> bool:
    return row.action is Action.COMMAND and "frees" in row.uses


def mapped_again(order: Order, block: Allocation, step: Step) -> bool:
    spaces = Allocations.of(order.trace).mappings if block.mapped else ()
    call = step.submitter or step.call
    found = (space.at(call, block.base) for space in spaces)
    return any(it and block.freed_before(it.created) and not it.freed_before(call) for it in found)
