"""Which allocations the bytes that a command is given lie in."""

from collections import deque
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from callproof.api.semantics.operands import Box
from callproof.bounded import BoundedCache
from callproof.objects import Allocation, Allocations
from callproof.objects.cursor import AllocationCursor
from callproof.order.accesses import Access
from callproof.order.interpreter import owner
from callproof.order.placement import Pooled
from callproof.trace import NEVER, Trace

_PAGE_SIZE = 4096
_RECENT_PLACES, _PLACES_KEPT = 6, 1 << 12


class Place(NamedTuple):
    """A live allocation or ordinary memory, all of which has one answer `until` that call."""

    base: int
    end: int
    until: int
    block: Allocation | None
    backing: Allocation | None
    uses: tuple[Allocation, ...]


class Addresses:
    def __init__(self, trace: Trace, process: int) -> None:
        self._trace, self._allocations = trace, Allocations.of(trace)
        self.runtime, self.driver = self._allocations.runtime, self._allocations.driver
        self._process = process
        self._has_pool = bool(len(self.runtime.sizes))
        self._recent: deque[Place] = deque(maxlen=_RECENT_PLACES)
        self._places = BoundedCache[int, Place](_PLACES_KEPT)
        self.reused: set[int] = set()
        """The calls that made allocations in whose place other memory has turned up."""
        self.imports: list[Allocation] = []
        """Allocations of unknown size, such as another process's."""
        self.registered: dict[int, Allocation] = {}
        """By address, the ordinary host memory that the driver was told of."""
        self.has_buffers, self.has_mappings = False, bool(self._allocations.mappings)

    def place(self, call: int, start: int, stop: int) -> Place | None:
        """The quick answer, for bytes that lie plainly in one place. Calls must come in order."""
        place = self._places.get(start)
        if not place or call >= place.until:
            if not (place := self._recent_place(call, start) or self._new_place(call, start)):
                return None
            self._places.keep(start, place)
        return place if stop <= place.end and (place.block or not self.registered) else None

    def pooled(self, places: Iterable[Place | None]) -> Pooled | None:
        """None unless each is plain, and one is UR's."""
        if not self._has_pool:
            return None
        blocks, until = [], NEVER
        for place in places:
            if not place or (place.block and not place.backing):
                return None
            if place.block and place.backing:
                blocks += [place.block] * (place.block.api == "ur")
                until = min(until, place.backing.destroyed or NEVER)
        return Pooled(tuple(blocks), until, self._cursors[0]) if blocks else None

    def resolve(
        self, api: str, call: int, writes: bool, address: int, box: Box
    ) -> tuple[Access, list[Allocation]]:
        """With the live allocations that it uses."""
        start, width = address + box.offset, box.width
        block, backing = self.runtime.at(call, address), self.driver.at(call, address)
        if block and block.freed_before(call):
            # An adapter takes its buffers from the pool too, and no call shows where.
            pooled = block.created in self.reused or (api != "ur" and (width or self.has_buffers))
            # The program may have had the address from the driver since.
            native = backing and backing.since > block.since and self._is_native(backing)
            block = None if pooled or native else block
        if backing and backing.freed_before(call) and self._is_taken_over(call, address, backing):
            block = backing = None
        used = [block, backing]
        block = block or backing or (self._beside(call, start, width) if width else None)
        for space in self._allocations.mappings if block and not block.freed_before(call) else ():
            # Only the first row, since the others may skip a hole.
            met = space.within(call, start, start + (width or 1))
            used += (mappings := [it for it in met if block and it.since > block.since])
            block = next((it for it in mappings if it.freed_before(call)), block)
        if self.registered and not block:
            used += (it for it in self.registered.values() if it.base <= start < it.end)
        live = [it for it in used if it and not it.freed_before(call)]
        return Access(writes, start, width, box.strides, block, backing), live

    def may_be_malloc(self, call: int, address: int, inside_ur: bool) -> bool:
        """Adapters have timestamps written to `malloc`'s memory, whose reuse no call shows."""
        block = self.driver.at(call, address)
        return not block or (block.freed_before(call) and inside_ur)

    def live(self, call: int, address: int) -> Allocation | None:
        block = self.runtime.at(call, address) or self.driver.at(call, address)
        return None if not block or block.freed_before(call) else block

    def reveal(self, call: int, address: int) -> None:
        """A buffer's memory, or a module's global, may lie where a freed allocation did."""
        for space in (self.runtime, self.driver):
            if (block := space.at(call, address)) and block.freed_before(call):
                self.reused.add(block.created)

    def is_slab(self, block: Allocation) -> bool:
        """Whether it is the driver's, and an adapter may have cut several things from it."""
        return block.api == "ze" and not self._is_native(block)

    @cached_property
    def _cursors(self) -> tuple[AllocationCursor, AllocationCursor]:
        """Not sooner: a cursor may read the whole trace, and many processes make no call."""
        process = self._process
        return AllocationCursor(self.runtime, process), AllocationCursor(self.driver, process)

    def _is_taken_over(self, call: int, address: int, freed: Allocation) -> bool:
        newer = (it for it in self.imports if freed.freed_before(it.created))
        below = (it for it in newer if it.base <= address and not it.freed_before(call))
        return freed.created in self.reused or any(below)

    def _is_native(self, backing: Allocation) -> bool:
        return owner(self._trace, backing.created) < 0

    def _recent_place(self, call: int, address: int) -> Place | None:
        for place in self._recent:
            if place.base <= address < place.end and call < place.until:
                return place
        return None

    def _new_place(self, call: int, address: int) -> Place | None:
        if self.has_mappings:
            return None
        runtime, driver = self._cursors
        block, backing = runtime.at(call, address), driver.at(call, address)
        # Without UR's, the driver's allocation answers only if UR's pool cuts nothing from it.
        if whole := block or (None if self._has_pool else backing):
            uses = (block, backing) if block and backing else (whole,)
            until = min(whole.destroyed or NEVER, uses[-1].destroyed or NEVER)
            place = Place(whole.base, whole.end, until, whole, backing, uses)
        else:
            starts, stops = zip(
                *(it.gap_around(address) for it in (self.runtime, self.driver)), strict=True
            )
            place = Place(max(starts) + 1, min(stops), NEVER, None, None, ())  # see `_beside`
        if not (place.base <= address < place.end and call < place.until):
            return None
        self._recent.appendleft(place)
        return place

    def _beside(self, call: int, start: int, width: int) -> Allocation | None:
        """The live block that a range in no block runs into, or follows within the same page."""
        near = self.driver.within(call, start - 1, start + width)
        for block in sorted(near, key=lambda it: it.base):
            follows = block.api == "ze" and start == block.end and start % _PAGE_SIZE
            if block.size and not block.freed_before(call) and (follows or start < block.base):
                return block
        return None
