"""A command in a reservation of virtual memory needs a mapping that allows what it does."""

from collections.abc import Iterator

from callproof.api.semantics import Aspect, Trait
from callproof.findings import Severity
from callproof.objects import Allocation, Allocations
from callproof.objects.parts import playing
from callproof.order import Access, Order, Step
from callproof.rules.rule import Breach, Rule
from callproof.trace import Call, Trace

NOT_MAPPED = Rule(
    "memory.not-mapped",
    Severity.ERROR,
    "a command touches reserved addresses that have no mapping, or whose attribute forbids it",
    Aspect.ALLOCATIONS | Aspect.KERNEL_ARGUMENTS | Aspect.ZE_ORDER,
    Aspect.ACCESSES,
)


class NotMapped:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._has_reservations = any(it.row.has(Trait.RESERVES) for it in order.trace.functions)
        self._holes: dict[int, tuple[Step, Allocation, int]] = {}
        """By its call, a command that was submitted with this address not yet mapped."""

    def __call__(self) -> Iterator[Breach]:
        order = self._order
        for step in order.device.scheduler.submitted if self._has_reservations else ():
            for access in (it for it in step.operation.placement.accesses if not it.partial):
                yield from self._check(step, access)
        for step, reservation, address in self._holes.values() if order.finished else ():
            # The command may have been held back until the mapping was there.
            if not _mapping(
                order.trace, step.witness or len(order.trace) - 1, reservation, address
            ):
                yield NOT_MAPPED.broken(
                    f"{order.function(step.call).name} uses byte {address - reservation.base} of"
                    f" the reservation {reservation.name}, where nothing is mapped",
                    (step.call, "uses it"),
                    (reservation.created, "reserved it"),
                )

    def _check(self, step: Step, access: Access) -> Iterator[Breach]:
        """Only the first row, since the others may skip a hole."""
        order, call, reservation = self._order, step.submitter or step.call, access.backing
        if not reservation or not order.row(reservation.created).has(Trait.RESERVES):
            return
        address = access.start
        while address < min(access.start + access.width, reservation.end):
            if not (mapping := _mapping(order.trace, call, reservation, address)):
                self._holes.setdefault(step.call, (step, reservation, address))
                return
            if not mapping.freed_before(call):  # that is a use after free
                yield from _forbidden(order, step, access, mapping, address)
            address = mapping.end


def _mapping(trace: Trace, call: int, reservation: Allocation, address: int) -> Allocation | None:
    found = (it.at(call, address) for it in Allocations.of(trace).mappings[-1:])
    return next((it for it in found if it and it.since > reservation.since), None)


def _forbidden(
    order: Order, step: Step, access: Access, mapping: Allocation, address: int
) -> Iterator[Breach]:
    """A warning, since not every device enforces the attribute."""
    trace = order.trace
    changes = (
        it
        for it in trace.derived(_attribute_changes)
        if mapping.created < it.id < (step.submitter or step.call)
        and trace.process[it.id] == order.process
        and 0 <= address - it.args[it.function.uses["protects"]] < it.args[it.function.uses["size"]]
    )
    setter = next(changes, trace[mapping.created])
    attribute = str(setter.args.get(setter.function.uses["access"]))
    if attribute.endswith("_NONE") or (access.writes and attribute.endswith("_READONLY")):
        verb = "writes" if access.writes else "reads"
        yield NOT_MAPPED.perhaps_broken(
            f"{order.function(step.call).name} {verb} {mapping.name}, which has {attribute}",
            (step.call, f"{verb} it"),
            (setter.id, "set the attribute"),
        )


def _attribute_changes(trace: Trace) -> list[Call]:
    """The latest first."""
    return [trace[it] for it in trace.where(playing("protects"))[::-1] if not trace.failed[it]]
