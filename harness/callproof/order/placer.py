"""Which allocations the footprint of a launch lies in."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from callproof.api.semantics.operands import Box
from callproof.objects import Allocation
from callproof.order.accesses import Access, Through
from callproof.order.addresses import Addresses, Place
from callproof.order.launches import Launch, Pointer
from callproof.order.placement import Placement
from callproof.spirv import Reach, Runs
from callproof.trace import NEVER

_UNSIZED = Box(0, 0)
Buffers = Mapping[int, tuple[Allocation, Allocation]]
"""By argument, the OpenCL buffer that it names, and the whole that this is part of."""


class _Residence(NamedTuple):
    pointer: Pointer | None
    block: Allocation
    backing: Allocation | None
    uses: Iterable[Allocation]

    @property
    def span(self) -> Runs:
        return Runs.between(self.block.base, self.block.end)


class Placer:
    def __init__(
        self, addresses: Addresses, api: str, call: int, launch: Launch, buffers: Buffers
    ) -> None:
        self._addresses, self._api, self._call = addresses, api, call
        self._launch, self._buffers = launch, buffers
        self._accesses: list[Access] = []
        self._uses: dict[Allocation, None] = {}
        self._until = NEVER
        self._places: dict[int, Place | None] = {}
        """By address, where its pointers led. None where that is not plain."""
        self.astray: list[Access] = []
        """Into freed memory, or out of bounds."""
        for reach, pointers in launch.reaches():
            self._place(reach, pointers)

    @property
    def placement(self) -> Placement:
        lasts = self._until and not self.astray
        pooled = self._addresses.pooled(self._places.values()) if lasts else None
        return Placement(tuple(self._accesses), tuple(self._uses), self._until, pooled)

    def _place(self, reach: Reach, pointers: list[Pointer]) -> None:
        homes = list({it.block: it for it in filter(None, map(self._home_of, pointers))}.values())
        may = reach.may
        if len(homes) == 1 and not reach.anywhere and self._holds(homes[0], may):
            return self._add(reach, homes[0], may, sure=reach.certain)
        if may and not any(self._is_live(it) and may & it.span for it in homes):
            # A pointer may be biased, or mark the end of what it is used for.
            found = self._home_at(None, may.start) or self._home_at(None, may.end - 1)
            if found and (self._is_live(found) or not homes):
                found = found._replace(pointer=pointers[0] if pointers else None)
                homes, self._until = [found, *(homes if reach.anywhere else ())], 0
        if not homes and (may or pointers):
            self._until = 0
            if may:
                self._add(reach, None, may, sure=False, pointer=pointers[0] if pointers else None)
        for home in homes:
            inside = may & home.span if may and home.block.size else may
            if reach.anywhere or inside:
                sure = bool(reach.must and reach.must & home.span)
                sure = sure or (reach.certain and len(pointers) == 1)
                self._add(
                    reach, home, self._anywhere_in(home, inside) if reach.anywhere else inside, sure
                )
        if reach.must and homes and all(self._is_live(it) and it.block.size for it in homes):
            self._check_bounds(reach, homes)
        return None

    def _check_bounds(self, reach: Reach, homes: list[_Residence]) -> None:
        if outside := reach.must - Runs.union(it.span for it in homes):
            home = min(homes, key=lambda it: abs(outside.start - it.block.end))
            through = Through(self._launch, reach, home.pointer, True)
            touched = Runs.union([outside, reach.must & home.span])
            start, width = touched.start, touched.end - touched.start
            access = Access(reach.use.writes, start, width, (), home.block, home.backing, through)
            self.astray.append(access)

    def _add(
        self,
        reach: Reach,
        home: _Residence | None,
        span: Runs,
        sure: bool,
        pointer: Pointer | None = None,
    ) -> None:
        pointer, block, backing, uses = home or (pointer, None, None, ())
        sure = sure or bool(pointer and pointer.offset is None)
        whole = reach.exact and not reach.use.atomic and len(span) == 1
        through = Through(self._launch, reach, pointer, sure)
        start = span.start
        access = Access(
            reach.use.writes, start, span.end - start, (), block, backing, through, not whole
        )
        if home and not self._is_live(home):
            # The padding of a struct can hold any stale address.
            self.astray += [access] * (sure or bool(self._launch.kernel))
            self._until = 0
        else:
            self._accesses.append(access)
        self._uses |= dict.fromkeys(uses)
        for it in filter(None, (block, backing)):
            self._until = min(self._until, it.destroyed or NEVER)
        if self._addresses.has_mappings:
            self._add_mappings(access, reach.must & span)

    def _add_mappings(self, access: Access, must: Runs) -> None:
        self._until = 0
        for run in must.ends():
            box = Box(0, run.end - run.start)
            found, uses = self._addresses.resolve(
                self._api, self._call, access.writes, run.start, box
            )
            self._uses |= dict.fromkeys(uses)
            if found.block and found.block.mapped:
                found.through = access.through
                self.astray.append(found)

    def _anywhere_in(self, home: _Residence, known: Runs) -> Runs:
        """Where UR's buffers end within its slabs is not known, so there the pointer must do."""
        if not (home.pointer and self._addresses.is_slab(home.block)):
            return Runs.union([known, home.span])
        return Runs.union([known, Runs.between(home.pointer.address, home.pointer.address + 1)])

    def _holds(self, home: _Residence, runs: Runs) -> bool:
        return bool(runs) and home.block.base <= runs.start and runs.end <= home.block.end

    def _is_live(self, home: _Residence) -> bool:
        return not home.block.freed_before(self._call)

    def _home_of(self, pointer: Pointer) -> _Residence | None:
        if pointer.offset is None and (buffer := self._buffers.get(pointer.argument)):
            self._places[pointer.address] = None
            return _Residence(pointer, *buffer, ())
        return self._home_at(pointer, pointer.address)

    def _home_at(self, pointer: Pointer | None, address: int) -> _Residence | None:
        place = self._addresses.place(self._call, address, address + 1)
        self._places[address] = place
        if place and place.block:
            return _Residence(pointer, place.block, place.backing, place.uses)
        access, uses = self._addresses.resolve(self._api, self._call, False, address, _UNSIZED)
        return _Residence(pointer, access.block, access.backing, uses) if access.block else None
