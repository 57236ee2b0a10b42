"""What makes memory reachable for a device or takes that away, short of allocating and freeing."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from callproof.api.semantics import Action, Semantics
from callproof.objects import Allocation, Allocations
from callproof.order.addresses import Addresses
from callproof.order.entities import Step
from callproof.order.interpreter import Handler, Interpreter, Now
from callproof.trace import Trace


class Withdrawal(NamedTuple):
    call: int
    block: Allocation
    how: str
    """Completes "mem#1 is ..."."""
    users: Sequence[Step]


class Residency(Interpreter):
    def __init__(
        self,
        trace: Trace,
        now: Now,
        addresses: Addresses,
        users: Callable[[Allocation], Sequence[Step]],
    ) -> None:
        super().__init__(trace, now)
        self._addresses, self._users = addresses, users
        self.withdrawals: list[Withdrawal] = []
        self._changes: dict[Allocation, list[tuple[int, bool]]] = defaultdict(list)
        self._physical: dict[int, int] = {}
        """By address, the physical memory that was last mapped there."""

    def handler(self, api: str, row: Semantics) -> Handler | None:
        if api == "ze" and "maps" in row.uses:
            return self._map, "maps source"
        handlers: dict[Action, Handler] = {
            Action.MAKE_RESIDENT: (self._make_resident, "address"),
            Action.EVICT: (self._evict, "address"),
            Action.REGISTER: (self._register, "value size"),
            Action.UNREGISTER: (self._unregister, "value"),
            Action.DESTROY_PHYSICAL: (self._destroy_physical, "destroys"),
        }
        return handlers.get(row.action)

    def is_resident(self, block: Allocation, call: int) -> bool:
        changes = reversed(self._changes.get(block, ()))
        return next((resident for since, resident in changes if since < call), False)

    def forget(self, until: int) -> None:
        self.withdrawals.clear()
        for block in [it for it in self._changes if it.freed_before(until)]:
            del self._changes[block]

    def _withdraw(self, call: int, block: Allocation, how: str) -> None:
        if pending := [it for it in self._users(block) if it.done > self.now.time]:
            self.withdrawals.append(Withdrawal(call, block, how, pending))

    def _make_resident(self, call: int, address: int) -> None:
        if self.now.succeeded and (block := self._addresses.driver.at(call, address)):
            self._changes[block].append((call, True))

    def _evict(self, call: int, address: int) -> None:
        """Intel's driver evicts the whole allocation, whatever the size."""
        if not self.now.failed and (block := self._addresses.driver.at(call, address)):
            self._changes[block].append((call, False))
            self._withdraw(call, block, "evicted")

    def _register(self, call: int, address: int, size: int) -> None:
        if self.now.succeeded:
            block = Allocation("ze", "imported host memory", address, size, call, call)
            self._addresses.registered[address] = block

    def _unregister(self, call: int, address: int) -> None:
        if not self.now.failed and (block := self._addresses.registered.pop(address, None)):
            self._withdraw(call, block, "released")

    def _map(self, call: int, address: int, physical: int) -> None:
        if self.now.succeeded:
            self._physical[address] = physical

    def _destroy_physical(self, call: int, physical: int) -> None:
        for address in [at for at, it in self._physical.items() if it == physical]:
            del self._physical[address]
            mapping = Allocations.of(self.trace).mappings[-1].at(call, address)
            if mapping and not (self.now.failed or mapping.freed_before(call)):
                self._withdraw(call, mapping, "left without its physical memory")
