"""Adds to each launch the memory that its kernel touches."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from callproof.api.semantics import CommandKind, Semantics
from callproof.bounded import BoundedCache
from callproof.objects import Allocation
from callproof.order import images
from callproof.order.accesses import Access
from callproof.order.driver import DeviceWork
from callproof.order.entities import Operation, Step
from callproof.order.interpreter import Handler, Interpreter, Now
from callproof.order.launches import Launch, LaunchCache, Shortfall
from callproof.order.memory_tracker import MemoryTracker, Suspect
from callproof.order.placement import NOWHERE, Placement
from callproof.order.placer import Buffers, Placer
from callproof.order.programs import SIZES, KernelState, Programs, Stored
from callproof.spirv import THOROUGH, Footprint, NdRange
from callproof.trace import NEVER, Trace

_ANY_MEMORY = 0b111
_REMEMBERED = 1 << 13
_TASK = NdRange((1, 1, 1), (1, 1, 1))


class Undeclared(NamedTuple):
    """A launch on Level Zero whose kernel may not reach every kind of memory indirectly."""

    operation: Operation
    launch: Launch
    flags: int
    arguments: Collection[Allocation | None]
    is_first: bool
    """Of its kernel."""


@dataclass(slots=True)
class _Placed:
    placement: Placement
    astray: tuple[Access, ...]
    footprint: Footprint
    """As it was known then."""


_Passed = tuple[dict[int, Stored], Launch]


class KernelTracker(Interpreter):
    """It runs after the memory tracker."""

    def __init__(
        self, trace: Trace, now: Now, device: DeviceWork, memory: MemoryTracker, reads_code: bool
    ) -> None:
        super().__init__(trace, now)
        self._device, self._memory = device, memory
        self._programs, self._launches = Programs(trace, now, reads_code), LaunchCache.of(trace)
        self.counts = Counter[Shortfall | None]()
        self.undeclared: list[Undeclared] = []
        self._placements = BoundedCache[Launch, _Placed](_REMEMBERED)
        self._passed = BoundedCache[tuple[KernelState, bytes, NdRange | None], _Passed](_REMEMBERED)
        """Those that were given all their arguments at once."""
        self._last_call = 0

    def handler(self, api: str, row: Semantics) -> Handler | None:
        if row.kind is CommandKind.KERNEL and api != "ur":
            return partial(self._launch, api), f"kernel[] arguments# {SIZES}"
        return self._programs.handler(api, row)

    def examine(self, launch: Launch) -> None:
        self._launches.examine(launch, THOROUGH, self._last_call)

    def is_outdated(self, step: Step) -> bool:
        """Whether an update of its list may have given the kernel other memory."""
        cmdlist = step.operation.cmdlist
        return bool(cmdlist and (cmdlist.updated or NEVER) < (step.submitter or 0))

    def forget(self) -> None:
        self.undeclared.clear()

    def _launch(
        self, api: str, call: int, kernels: tuple[int, ...], passed: Stored, *sizes: Stored
    ) -> None:
        self._last_call, operation = call, self._device.appended
        operation = operation if operation and operation.call == call else None
        for state in map(self._programs.state, kernels):
            buffers = self._buffers(state) if api == "cl" and self._memory.buffers else {}
            is_task = api == "cl" and "work_size" not in self.now.row.uses
            nd_range = _TASK if is_task else state.nd_range(api, *sizes)
            if passed == b"":
                launch = self._as_set(call, state, nd_range, buffers)
            else:
                launch = self._as_passed(call, state, nd_range, passed)
            placed = self._placements.get(launch)
            if is_new := not placed or placed.placement.until <= call:
                placed = self._place(api, call, launch, buffers, placed)
            assert placed
            if placed.astray:
                ends = self._ends(call, state)
                self._memory.suspects.append(Suspect(call, placed.astray, operation, ends))
            if operation:
                self.counts[launch.limit] += 1
                own, earlier = placed.placement, operation.placement
                operation.placement = (
                    own if earlier is NOWHERE else earlier.plus(own.accesses, own.uses)
                )
                if self._memory.images:
                    self._add_images(operation, launch, state)
                if is_new and api == "ze" and state.indirect & _ANY_MEMORY != _ANY_MEMORY:
                    self._note_undeclared(operation, launch, state)

    def _as_set(
        self, call: int, state: KernelState, nd_range: NdRange | None, buffers: Buffers
    ) -> Launch:
        arguments = state.arguments
        if buffers:
            arguments = arguments | {
                at: it.base.to_bytes(8, "little") for at, (it, _) in buffers.items()
            }
        return self._launches.launch(call, self._programs.code(state), arguments, nd_range)

    def _as_passed(
        self, call: int, state: KernelState, nd_range: NdRange | None, passed: Stored
    ) -> Launch:
        if passed and (known := self._passed.get((state, passed, nd_range))):
            state.arguments = known[0].copy()
            return known[1]
        state.arguments = self._programs.passed(call)
        launch = self._as_set(call, state, nd_range, {})
        if passed:
            self._passed.keep((state, passed, nd_range), (state.arguments.copy(), launch))
        return launch

    def _add_images(self, operation: Operation, launch: Launch, state: KernelState) -> None:
        given = images.given_to(launch, operation.call, state.words(), self._memory.images)
        for image, access in given:
            if access:
                operation.placement = operation.placement.plus([access])
            operation.images += (image.object,) if image.object else ()

    def _place(
        self, api: str, call: int, launch: Launch, buffers: Buffers, last: _Placed | None
    ) -> _Placed:
        if last and last.footprint is launch.footprint and (new := last.placement.renewed(call)):
            last.placement = new
            return last
        placer = Placer(self._memory.addresses, api, call, launch, buffers)
        if placer.astray and not launch.footprint.final:
            self.examine(launch)
            placer = Placer(self._memory.addresses, api, call, launch, buffers)
        placed = _Placed(placer.placement, tuple(placer.astray), launch.footprint)
        return self._placements.keep(launch, placed)

    def _buffers(self, state: KernelState) -> Buffers:
        buffers = self._memory.buffers
        return {at: buffers[it] for at, it in state.words().items() if it in buffers}

    def _ends(self, call: int, state: KernelState) -> dict[int, Allocation]:
        found = (self._memory.addresses.live(call, it) for it in state.words().values())
        return {it.end: it for it in found if it}

    def _note_undeclared(self, operation: Operation, launch: Launch, state: KernelState) -> None:
        driver = self._memory.addresses.driver
        given = [driver.at(operation.call, it) for it in state.words().values()]
        self.undeclared.append(
            Undeclared(operation, launch, state.indirect, given, not state.launched)
        )
        state.launched = True
