"""A kernel may use ordinary memory only on a device that has shared system allocations."""

from collections.abc import Iterator

from callproof.api.semantics import Action, Aspect, Semantics
from callproof.findings import Severity
from callproof.objects.parts import playing
from callproof.order import Order
from callproof.order.interpreter import number
from callproof.rules.races import kernel_and_argument
from callproof.rules.rule import Breach, Rule
from callproof.trace import Trace

NOT_USM = Rule(
    "memory.not-usm",
    Severity.WARNING,
    "a kernel touches memory in no allocation, on a device without shared system allocations",
    Aspect.ALLOCATIONS | Aspect.KERNEL_ARGUMENTS,
    Aspect.ACCESSES,
)


def ordinary_memory_in_kernels(order: Order) -> Iterator[Breach]:
    trace = order.trace
    if (denial := trace.derived(_denials).get(order.process)) is None:
        return
    for step in order.device.scheduler.submitted:
        for access in step.operation.placement.in_ordinary_memory:
            proven = access.through and access.through.reach.must
            if proven and trace[step.call].api == "ze":
                yield NOT_USM.broken(
                    f"{kernel_and_argument(order, step.call, access)} is given memory that is not"
                    " USM, which the device cannot reach",
                    (step.call, "launches it"),
                    (denial, "says that it has no shared system allocations"),
                )
                break


def _denials(trace: Trace) -> dict[int, int]:
    """For each process all of whose answers deny them, the first."""
    if any(_adds_memory_of_unknown_extent(it.row) for it in trace.functions):
        return {}
    denials, granted = {}, set()
    for call in map(trace.__getitem__, trace.where(playing("capabilities"))[::-1]):
        answer = call.args.get(call.function.uses["capabilities"])
        if not isinstance(answer, dict) or number(answer, "sharedSystemAllocCapabilities"):
            granted.add(call.process)
        denials[call.process] = call.id
    return {process: call for process, call in denials.items() if process not in granted}


def _adds_memory_of_unknown_extent(row: Semantics) -> bool:
    opened = "allocates" in row.uses and "size" not in row.uses
    return opened or "reveals" in row.uses or row.action is Action.REGISTER
