"""Each object is used by the context, the device, the thread and the process that it belongs to."""

from collections.abc import Iterator

from callproof.order import Order
from callproof.rules.ownership import contexts, forks, memory, threads
from callproof.rules.rule import Breach, Family, Undecided


class _OwnershipFinder:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._variety = contexts.Variety(order.trace)
        self._memory = memory.ForeignMemory(order)
        self._arguments = threads.KernelArguments(order)
        self._inheritance = forks.Inheritance(order)
        self._blamed: dict[int, Breach] = {}

    def __call__(self) -> Iterator[Breach | Undecided]:
        found = [*self._arguments.replaced(), *self._inheritance.used()]
        if self._variety.has_several(self._order.calls):
            found += contexts.foreign_objects(self._order)
            found += self._memory.reached()
        return self._outermost(found)

    def _outermost(self, found: list[Breach]) -> Iterator[Breach]:
        """The driver calls inside a UR call that is at fault only repeat its fault."""
        order = self._order
        for breach in sorted(found, key=lambda it: (it.finding.calls[0], it.finding.severity)):
            call = breach.finding.calls[0]
            told = self._blamed.get(call) or self._blamed.get(order.owner(call))
            if not told or breach.finding.severity < told.finding.severity:
                self._blamed[call] = breach
                yield breach
        self._blamed = {k: it for k, it in self._blamed.items() if order.end(k) > order.now.time}


FAMILY = Family(
    "ownership",
    (
        contexts.FOREIGN_CONTEXT,
        contexts.FOREIGN_DEVICE,
        memory.PEER_DENIED,
        memory.PEER_UNCHECKED,
        threads.SHARED_KERNEL,
        forks.FORKED_RUNTIME,
    ),
    _OwnershipFinder,
    forks.caveat,
)
