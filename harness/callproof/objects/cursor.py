"""Looks up allocations for one who goes through the calls of a process in order."""

from collections.abc import Mapping

from callproof.bounded import BoundedCache
from callproof.objects.allocations import AddressSpace, Allocation

_KEPT = 1 << 14


class AllocationCursor:
    def __init__(self, space: AddressSpace, process: int) -> None:
        self.space, self._coming = space, space.in_order(process)
        self._next = next(self._coming, None)
        self._newest = BoundedCache[int, Allocation](_KEPT)

    def newest(self, call: int) -> Mapping[int, Allocation]:
        """By their bases, the last to be allocated there before the call. Old ones are left out."""
        while (block := self._next) and block.since <= call:
            self._newest.keep(block.base, block)
            self._next = next(self._coming, None)
        return self._newest

    def at(self, call: int, address: int) -> Allocation | None:
        """As `AddressSpace.at`, and several times as fast for the base of a new allocation."""
        block = self.newest(call).get(address)
        return block if block and call <= (block.destroyed or -1) else self.space.at(call, address)
