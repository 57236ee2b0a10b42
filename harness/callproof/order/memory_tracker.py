"""Which commands use each allocation and buffer, and which bytes they touch."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

from callproof.api.model import RETURNED, Function
from callproof.objects import Allocation, Allocations, Objects
from callproof.order.accesses import Access, Side, Strides, region, sides
from callproof.order.interpreter import Handler, Interpreter, number
from callproof.trace import Ints, Trace

_BLOCKING_FREE, _DEFERRED_FREE = 1 << 0, 1 << 1
_POINTER_SIZE = _TIMESTAMP_SIZE = 8
_PAGE_SIZE = 4096
_PARTITIONS = {
    "urMemBufferPartition": ("hBuffer", "pRegion"),
    "clCreateSubBuffer": ("buffer", "buffer_create_info"),
}
_REVEALS = {"urEnqueueMemBufferMap": "ppRetMap", "urMemGetNativeHandle": "phNativeMem"}
_SET_ARGUMENT = {
    "zeKernelSetArgumentValue": ("hKernel", "argIndex", "pArgValue"),
    "urKernelSetArgPointer": ("hKernel", "argIndex", "pArgValue"),
    "clSetKernelArgMemPointerINTEL": ("kernel", "arg_index", "arg_value"),
    "clSetKernelArgSVMPointer": ("kernel", "arg_index", "arg_value"),
}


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
        self._owner = owner
        self._allocations = Allocations.of(trace)
        self._runtime, self._driver = self._allocations.runtime, self._allocations.driver
        self._forgotten: set[Allocation] = set()
        self._arguments: dict[int, dict[int, int]] = {}

    def handler(self, function: Function) -> Handler | None:
        name, uses, api = function.name, function.uses, function.name[:2]
        params = {param.name for param in function.params}
        if "frees" in uses and api != "ur":
            return partial(self._free, name), [uses["frees"]]
        if name == "zeCommandListAppendWriteGlobalTimestamp":
            return self._timestamp, ["dstptr"]
        if name in _PARTITIONS:
            whole, part = _PARTITIONS[name]
            return partial(self._partition, api, part), [uses["creates"], whole]
        if re.match("urMem(Buffer|Image)Create|clCreateBuffer", name):
            return partial(self._create_buffer, api), [uses.get("creates", RETURNED), "size"]
        if name in _REVEALS:
            return self._reveal, [_REVEALS[name]]
        if ends := sides(name):
            places = [param for end in ends for param in (end.address, end.buffer)]
            return partial(self._transfer, api, ends, "size" not in params), ["size", *places]
        if name in _SET_ARGUMENT:
            return self._set_argument, _SET_ARGUMENT[name]
        if name == "clSetKernelArg":
            return self._set_argument, ["kernel", "arg_index", None]
        if function.roles & {"ze-launch", "cl-launch"}:
            kernel = "hKernel" if api == "ze" else "kernel"
            return partial(self._launch, api, "pArguments" in params), [kernel]
        if re.fullmatch(r"(ze|ur)KernelCreate|clCreateKernel", name):
            return self._create_kernel, [uses["creates"]]
        return None

    def _free(self, name: str, call: int, address: int) -> None:
        policy = _BLOCKING_FREE if name == "clMemBlockingFreeINTEL" else 0
        if name == "zeMemFreeExt":
            policy = number(self.trace[call].args["pMemFreeDesc"], "freePolicy")
        block = policy & (_BLOCKING_FREE | _DEFERRED_FREE) and self._driver.at(call, address)
        if block and block.destroyed == call:
            self.waited.add(block)
            if policy & _BLOCKING_FREE and self.succeeded(call):
                self.blocking_frees.append((call, block))
            if (outer := self._runtime.at(call, address)) and outer.destroyed == self._owner[call]:
                self.waited.add(outer)

    def _timestamp(self, call: int, address: int) -> None:
        # Adapters have them written to `malloc`'s memory, whose reuse the trace does not show.
        if (block := self._driver.at(call, address)) and not block.freed_before(call):
            self._touch("ze", call, True, address, width=_TIMESTAMP_SIZE)

    def _partition(self, api: str, param: str, call: int, handle: int, whole: int) -> None:
        part = self.trace[call].args[param]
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

    def _transfer(
        self, api: str, ends: tuple[Side, ...], boxed: bool, call: int, size: int, *places: int
    ) -> None:
        first = len(self.accesses)
        for end, address, buffer in zip(ends, places[::2], places[1::2], strict=True):
            box = region(self.trace[call].args, end) if boxed else (0, size, ())
            offset, width, strides = box
            if not width:
                continue
            if not end.buffer:
                self._touch(api, call, end.writes, address, offset, width, strides)
            elif blocks := self.buffers.get(buffer):
                start = blocks[0].base + address + offset
                self.accesses.append(Access(call, end.writes, start, width, strides, *blocks))
        if api == "ur" and all(map(_in_place, self.accesses[first:])):
            del self.accesses[first:]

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

    def _create_kernel(self, call: int, kernel: int) -> None:
        self.on_return(call, self._arguments.pop, kernel, None)

    def _set_argument(self, call: int, kernel: int, index: int, value: int) -> None:
        if not self.failed[call]:
            self._arguments.setdefault(kernel, {})[index] = value

    def _launch(self, api: str, unsized: bool, call: int, kernel: int) -> None:
        arguments = self._arguments.get(kernel, {})
        if unsized:
            # The driver call does not say how wide its arguments are. The UR call around it does.
            arguments.clear()
            owner = int(self._owner[call])
            args: Mapping[str, Any] = self.trace[owner].args if owner >= 0 else {}
            passed = {number(it, "index"): _pointer(it) for it in args.get("pArgs") or ()}
            arguments = self._arguments.get(args.get("hKernel", 0), {}) | passed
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
