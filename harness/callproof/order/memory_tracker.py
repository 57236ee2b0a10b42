"""Which commands use each allocation and buffer, and which bytes they touch."""

from collections import defaultdict
from functools import partial
from typing import Any

from callproof.api.semantics import Action, CommandKind, Semantics, Trait
from callproof.api.semantics.operands import Box, ImageLayout, Operand, Strides, describe_image
from callproof.objects import Allocation, Allocations, Objects
from callproof.order.accesses import Access
from callproof.order.interpreter import Handler, Interpreter, number
from callproof.trace import Ints, Trace

_BLOCKING_FREE, _DEFERRED_FREE = 1 << 0, 1 << 1
_POINTER_SIZE = 8
_PAGE_SIZE = 4096


class MemoryTracker(Interpreter):
    def __init__(self, trace: Trace, owner: Ints) -> None:
        super().__init__(trace, [])
        self.accesses: list[Access] = []
        """Of all the driver's copies and fills; of UR's, and of kernels, if they go astray."""
        self.users: dict[Allocation, list[int]] = defaultdict(list)
        """The driver calls that appended commands on each."""
        self.blocking_frees: list[tuple[int, Allocation]] = []
        self.waited: set[Allocation] = set()
        """Their frees wait for the work that uses them, or take effect only after that work."""
        self.buffers: dict[int, tuple[Allocation, Allocation]] = {}
        """By handle, the buffer and the whole that it is part of. Its base is its offset there."""
        self.unsized: list[int] = []
        """The driver's transfers of which the trace does not say how many bytes they touch."""
        self._images: dict[int, ImageLayout | None] = {}
        self._owner = owner
        self._allocations = Allocations.of(trace)
        self._runtime, self._driver = self._allocations.runtime, self._allocations.driver
        self._forgotten: set[Allocation] = set()
        self._arguments: dict[int, dict[int, int]] = {}

    def handler(self, api: str, row: Semantics) -> Handler | None:
        if row.operands or (row.kind is CommandKind.KERNEL and api != "ur"):
            places = (it for end in row.operands for it in (end.address, end.buffer, end.extent))
            params = " ".join(f".{it}" if isinstance(it, str) else "." for it in places)
            return partial(self._command, api, row), f"kernel[] {params}"
        if row.may_wait_in_free:
            return self._free, "frees"
        if "reveals" in row.uses:
            return self._reveal, "reveals"
        handlers: dict[Action, Handler] = {
            Action.CREATE_BUFFER: (partial(self._create_buffer, api), "creates size"),
            Action.CREATE_SUB_BUFFER: (partial(self._partition, api), "creates source"),
            Action.CREATE_IMAGE: (self._create_image, "creates"),
            Action.CREATE_KERNEL: (self._create_kernels, "creates[] source"),
            Action.SET_ARGUMENT: (self._set_argument, "kernel index value"),
        }
        return handlers.get(row.action)

    def _free(self, call: int, address: int) -> None:
        policy = number(self.argument(call, "descriptor"), "freePolicy")
        policy |= _BLOCKING_FREE * self.row(call).has(Trait.BLOCKING_FREE)
        block = policy & (_BLOCKING_FREE | _DEFERRED_FREE) and self._driver.at(call, address)
        if block and block.destroyed == call:
            self.waited.add(block)
            if policy & _BLOCKING_FREE and self.succeeded(call):
                self.blocking_frees.append((call, block))
            if (outer := self._runtime.at(call, address)) and outer.destroyed == self._owner[call]:
                self.waited.add(outer)

    def _create_image(self, call: int, handle: int) -> None:
        image = describe_image(self.trace[call].args)
        self.on_return(call, self._images.__setitem__, handle, image)

    def _partition(self, api: str, call: int, handle: int, whole: int) -> None:
        part = self.argument(call, "descriptor")
        self._create_buffer(api, call, handle, number(part, "size"), number(part, "origin"), whole)

    def _create_buffer(
        self, api: str, call: int, handle: int, size: int, origin: int = 0, whole: int = 0
    ) -> None:
        if made := Objects.of(self.trace).created(call, handle):
            block = Allocation(api, made.name, origin, size, call, call)
            backing = self.buffers[whole][0] if whole in self.buffers else block
            self.on_return(call, self.buffers.__setitem__, handle, (block, backing))

    def _reveal(self, call: int, address: int) -> None:
        """A buffer's memory may lie where a freed allocation did."""
        if (block := self._runtime.at(call, address)) and block.freed_before(call):
            self._forgotten.add(block)

    def _command(
        self, api: str, row: Semantics, call: int, kernels: tuple[int, ...], *places: int
    ) -> None:
        first = len(self.accesses)
        for index, operand in enumerate(row.operands):
            address, buffer, size = places[3 * index : 3 * index + 3]
            if row.kind is CommandKind.TIMESTAMP and self._may_be_malloc(call, address):
                continue
            for offset, width, strides in self._boxes(api, call, operand, size):
                if not operand.buffer:
                    self._touch(api, call, operand.writes, address, offset, width, strides)
                elif width and (blocks := self.buffers.get(buffer)):
                    start = blocks[0].base + address + offset
                    access = Access(call, operand.writes, start, width, strides, *blocks)
                    self.accesses.append(access)
        for kernel in kernels:
            self._launch(api, "arguments" in row.uses, call, kernel)
        if api == "ur" and all(map(_in_place, self.accesses[first:])):
            del self.accesses[first:]

    def _boxes(self, api: str, call: int, operand: Operand, size: int) -> list[Box]:
        """A box without width stands for bytes that are used, but are not known."""
        extent = operand.extent
        if not callable(extent):
            return [Box(0, extent)] if isinstance(extent, int) else [Box(0, size)] * bool(size)
        args = self.trace[call].args
        boxes = extent(args, self._images.get(args.get(operand.image or "", 0)))
        if boxes is None and api != "ur" and not self.failed[call]:
            self.unsized.append(call)
        return [Box(0, 0)] if boxes is None else [it for it in boxes if it.width]

    def _may_be_malloc(self, call: int, address: int) -> bool:
        """Adapters have timestamps written to `malloc`'s memory, whose reuse no call shows."""
        block = self._driver.at(call, address)
        return not block or (block.freed_before(call) and self._owner[call] >= 0)

    def _touch(
        self,
        api: str,
        call: int,
        writes: bool,
        address: int,
        offset: int = 0,
        width: int = 0,
        strides: Strides = (),
    ) -> None:
        start = address + offset
        block, backing = self._runtime.at(call, address), self._driver.at(call, address)
        if block and block.freed_before(call):
            # An adapter takes its buffers from the pool too, and no call shows where.
            pooled = block in self._forgotten or (api != "ur" and (width or self.buffers))
            # The program may have had the address from the driver since.
            native = backing and self._owner[backing.created] < 0 and backing.since > block.since
            block = None if pooled or native else block
        used = [block, backing]
        block = block or backing or (self._beside(call, start, width) if width else None)
        for space in self._allocations.mappings if block and not block.freed_before(call) else ():
            # Only the first row, since the others may skip a hole.
            met = space.within(call, start, start + (width or 1))
            used += (mappings := [it for it in met if block and it.since > block.since])
            block = next((it for it in mappings if it.freed_before(call)), block)
        if api != "ur" and not self.failed[call]:
            for it in used:
                if it and not it.freed_before(call):
                    self.users[it].append(call)
        if width or (block and block.freed_before(call)):
            self.accesses.append(Access(call, writes, start, width, strides, block, backing))

    def _beside(self, call: int, start: int, width: int) -> Allocation | None:
        """The live block that a range in no block runs into, or follows within the same page."""
        near = self._driver.within(call, start - 1, start + width)
        for block in sorted(near, key=lambda it: it.base):
            follows = block.api == "ze" and start == block.end and start % _PAGE_SIZE
            if block.size and not block.freed_before(call) and (follows or start < block.base):
                return block
        return None

    def _create_kernels(self, call: int, kernels: tuple[int, ...], original: int) -> None:
        arguments = self._arguments.get(original, {}) if original else {}
        self.on_return(call, self._arguments.update, {it: dict(arguments) for it in kernels})

    def _set_argument(self, call: int, kernel: int, index: int, value: int) -> None:
        if not self.failed[call]:
            self._arguments.setdefault(kernel, {})[index] = value

    def _launch(self, api: str, unsized: bool, call: int, kernel: int) -> None:
        arguments = self._arguments.get(kernel, {})
        if unsized:
            # The driver call does not say how wide its arguments are. The UR call around it does.
            arguments.clear()
            if (owner := int(self._owner[call])) >= 0:
                given = self.argument(owner, "arguments") or ()
                passed = {number(it, "index"): _pointer(it) for it in given}
                arguments = self._arguments.get(self.argument(owner, "kernel"), {}) | passed
        for value in set(arguments.values()):
            if value:
                self._touch(api, call, False, value)


def _in_place(access: Access) -> bool:
    block = access.block
    live = block and block.api == "ur" and not block.freed_before(access.call)
    return not block or bool(live and access.end <= block.end)


def _pointer(argument: Any) -> int:
    value = argument.get("value")
    if not isinstance(value, dict):
        return 0
    raw = value.get("value")
    if isinstance(raw, bytes) and len(raw) == _POINTER_SIZE:
        return int.from_bytes(raw, "little")
    return number(value, "pointer")
