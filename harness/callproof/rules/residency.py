"""Level Zero makes resident what a kernel is given. What it reaches otherwise must be declared."""

from collections.abc import Iterator

from callproof.api.semantics import Aspect, MemoryKind
from callproof.findings import Severity
from callproof.objects import Allocation, Allocations
from callproof.order import Order, Undeclared
from callproof.rules.races import kernel_and_argument
from callproof.rules.rule import Breach, Rule

NOT_RESIDENT = Rule(
    "memory.not-resident",
    Severity.WARNING,
    "a kernel may reach memory indirectly, without the flag for that or residency",
    Aspect.ALLOCATIONS | Aspect.KERNEL_ARGUMENTS,
    Aspect.ACCESSES,
)
_FLAGS = {MemoryKind.HOST: 1 << 0, MemoryKind.DEVICE: 1 << 1, MemoryKind.SHARED: 1 << 2}
_MOST_SEARCHES = 4
_REMEDY = "call zeKernelSetIndirectAccess or zeContextMakeMemoryResident"


class NotResident:
    def __init__(self, order: Order) -> None:
        self._order, self._searches = order, 0

    def __call__(self) -> Iterator[Breach]:
        for it in self._order.kernels.undeclared:
            if breach := self._through_struct(it) or self._through_memory(it):
                yield breach

    def _is_out_of_reach(self, it: Undeclared, block: Allocation | None) -> bool:
        order, step = self._order, it.operation.latest
        if not block or block in it.arguments or block.freed_before(step.call):
            return False
        kind = order.row(block.created).memory
        # A recorded command needs it only once it is submitted.
        resident = order.memory.residency.is_resident(block, step.submitter or order.until)
        return kind in _FLAGS and not (resident or it.flags & _FLAGS[kind])

    def _through_struct(self, it: Undeclared) -> Breach | None:
        order, call = self._order, it.operation.call
        for access in it.operation.placement.accesses if it.launch.kernel else ():
            if access.through and (block := access.backing) and self._is_out_of_reach(it, block):
                kernel = kernel_and_argument(order, call, access)
                message = f"{kernel} reaches {block.name}, which is not resident: {_REMEDY}"
                return NOT_RESIDENT.broken(
                    message, (call, "launches it"), (block.created, "allocated it")
                )
        return None

    def _through_memory(self, it: Undeclared) -> Breach | None:
        order, call, launch = self._order, it.operation.call, it.launch
        if not it.is_first or (launch.kernel and not launch.footprint.follows_pointers):
            return None
        for block in Allocations.of(order.trace).driver.within(call, 0, 1 << 64):
            if self._is_out_of_reach(it, block) and (
                launch.kernel or self._has_no_other_use(block)
            ):
                name = order.kernel(call)
                how = "follows" if launch.kernel else "may follow"
                kernel = f'kernel "{name}"' if name else "a kernel"
                return NOT_RESIDENT.broken(
                    f"{kernel} {how} pointers that it loads, and {block.name} is not resident:"
                    f" {_REMEDY}",
                    (call, "launches it"),
                    (block.created, "allocated it"),
                )
        return None

    def _has_no_other_use(self, block: Allocation) -> bool:
        """Device memory that no call names can only be meant for a kernel to find."""
        trace = self._order.trace
        if (
            trace.row(block.created).memory is not MemoryKind.DEVICE
            or self._searches >= _MOST_SEARCHES
        ):
            return False
        self._searches += 1
        life = range(block.since, block.destroyed or len(trace))
        return not len(trace.mentioning(block.base, block.size, life))
