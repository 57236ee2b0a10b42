"""What one command touches, and which allocations it uses."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from callproof.objects import Allocation
from callproof.objects.cursor import AllocationCursor
from callproof.order.accesses import Access
from callproof.trace import NEVER


class Pooled(NamedTuple):
    """Allocations that UR's pool cut from the driver's, and may hand out again once freed."""

    blocks: tuple[Allocation, ...]
    until: int
    """The first call that frees one of the driver's."""
    cursor: AllocationCursor


@dataclass(eq=False, slots=True)
class Placement:
    """The commands of a loop share one."""

    _accesses: tuple[Access, ...] = ()
    _uses: tuple[Allocation, ...] = ()
    until: int = 0
    """Nothing that it uses is freed before this call. 0 if it holds for one command only."""
    pooled: Pooled | None = None
    _renewed_at: int = 0
    """If not 0, the fields still name the allocations whose places others had at this call."""

    @property
    def accesses(self) -> tuple[Access, ...]:
        if self._renewed_at:
            self._resolve()
        return self._accesses

    @property
    def uses(self) -> tuple[Allocation, ...]:
        """The live allocations that it is given."""
        if self._renewed_at:
            self._resolve()
        return self._uses

    @property
    def in_ordinary_memory(self) -> list[Access]:
        return [it for it in self._accesses if not it.block]

    @property
    def touches_memory(self) -> bool:
        return bool(self._accesses)

    def plus(self, accesses: Iterable[Access], uses: Iterable[Allocation] = ()) -> "Placement":
        return Placement((*self.accesses, *accesses), (*self.uses, *uses))

    def renewed(self, call: int) -> "Placement | None":
        """After `until`, if allocations of the same sizes have taken the places of the freed."""
        if not self.pooled:
            return None
        blocks, until, cursor = self.pooled
        newest = cursor.newest(call)
        for old in blocks:
            if (end := old.destroyed or NEVER) <= call:
                new = newest.get(old.base)
                if not (new and new.destroyed and new.size == old.size):
                    return None
                end = new.destroyed
            until = end if end < until else until
        if until <= call:
            return None
        return Placement(self._accesses, self._uses, until, self.pooled, call)

    def _resolve(self) -> None:
        """Few commands are ever asked which allocations they use."""
        assert self.pooled
        call, space, self._renewed_at = self._renewed_at, self.pooled.cursor.space, 0

        def heir(old: Allocation) -> Allocation:
            if old.api == "ur" and old.freed_before(call + 1):
                return space.at(call, old.base) or old
            return old

        self._uses = tuple(map(heir, self._uses))
        self._accesses = tuple(
            replace(it, block=it.block and heir(it.block)) for it in self._accesses
        )


NOWHERE = Placement(until=NEVER)
