"""Allocations, and the commands that use each."""

import re
from bisect import bisect
from collections.abc import Mapping
from functools import partial
from typing import Any

from callproof.api.model import RETURNED, Function
from callproof.order.accesses import Access, Block, Side, Strides, region, sides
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


class _Heap:
    """Blocks by address. A freed one stays until another takes its place."""

    def __init__(self) -> None:
        self._bases: list[int] = []
        self._blocks: list[Block] = []

    def add(self, block: Block) -> None:
        first = bisect(self._bases, block.base)
        if first and self._blocks[first - 1].end > block.base:
            first -= 1
        last = bisect(self._bases, block.end - 1)
        self._bases[first:last], self._blocks[first:last] = [block.base], [block]

    def at(self, address: int) -> Block | None:
        index = bisect(self._bases, address)
        block = self._blocks[index - 1] if index else None
        return block if block and address < block.end else None

    def beside(self, start: int, width: int) -> Block | None:
        """The live block that a range in no block runs into, or follows within the same page."""
        index = bisect(self._bases, start)
        for block in self._blocks[max(index - 1, 0) : index + 1]:
            follows = block.api == "ze" and start == block.end and start % _PAGE_SIZE
            if (
                block.freed is None
                and block.size
                and (follows or start < block.base < start + width)
            ):
                return block
        return None

    def forget_freed(self, address: int) -> None:
        if (block := self.at(address)) and block.freed is not None:
            index = bisect(self._bases, address) - 1
            del self._bases[index], self._blocks[index]


class MemoryTracker(Interpreter):
    def __init__(self, trace: Trace, owner: Ints) -> None:
        super().__init__(trace, [])
        self.blocks: list[Block] = []
        self.accesses: list[Access] = []
        """Of all the driver's copies and fills; of UR's, and of kernels, if they go astray."""
        self.blocking_frees: list[tuple[int, Block]] = []
        self.stray_frees: list[tuple[int, int, Block]] = []
        """Frees of a block that is gone, or of an address inside one: call, address and block."""
        self.wild_frees: list[int] = []
        """Refused frees of an address in no block."""
        self._owner = owner
        self._runtime, self._driver = _Heap(), _Heap()
        self.buffers: dict[int, Block] = {}
        self._arguments: dict[int, dict[int, int]] = {}

    def handler(self, function: Function) -> Handler | None:
        name, uses, api = function.name, function.uses, function.name[:2]
        params = {param.name for param in function.params}
        if "allocates" in uses:
            return partial(self._allocate, api), [uses["allocates"], "size"]
        if "frees" in uses:
            return partial(self._free, name), [uses["frees"]]
        if name == "clEnqueueSVMFree":
            return self._enqueue_frees, ["svm_pointers[]"]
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
            return partial(self._launch, "pArguments" in params), [kernel]
        if re.fullmatch(r"(ze|ur)KernelCreate|clCreateKernel", name):
            return self._create_kernel, [uses["creates"]]
        return None

    def _heap(self, api: str) -> _Heap:
        return self._runtime if api == "ur" else self._driver

    def _allocate(self, api: str, call: int, base: int, size: int) -> None:
        if not (base and self.succeeded(call)):
            return
        if not size:
            args = self.trace[call].args
            size = args["pResultPitch"] * args["height"] if "pResultPitch" in args else 0
        self.blocks.append(Block(api, base, size, call))
        self.on_return(call, self._heap(api).add, self.blocks[-1])

    def _free(self, name: str, call: int, address: int) -> None:
        block = self._heap(name[:2]).at(address)
        if not block:
            if address and self.failed[call]:
                self.wild_frees.append(call)
            return
        if block.freed is not None or address != block.base:
            self.stray_frees.append((call, address, block))
        elif not self.failed[call]:
            block.freed, policy = call, 0
            if name == "zeMemFreeExt":
                policy = number(self.trace[call].args["pMemFreeDesc"], "freePolicy")
            blocking = policy & _BLOCKING_FREE or name == "clMemBlockingFreeINTEL"
            block.waited = bool(blocking or policy & _DEFERRED_FREE)
            if blocking and self.succeeded(call):
                self.blocking_frees.append((call, block))
            if block.waited and (outer := self._runtime.at(address)):
                outer.waited |= outer.freed == self._owner[call]

    def _enqueue_frees(self, call: int, addresses: tuple[int, ...]) -> None:
        # A callback takes the place of the free.
        if not self.trace[call].args["pfn_free_func"]:
            for address in addresses:
                self._free("clEnqueueSVMFree", call, address)

    def _timestamp(self, call: int, address: int) -> None:
        # Adapters have them written to `malloc`'s memory, whose reuse the trace does not show.
        if (block := self._driver.at(address)) and block.freed is None:
            self._touch("ze", call, True, address, width=_TIMESTAMP_SIZE)

    def _partition(self, api: str, param: str, call: int, handle: int, whole: int) -> None:
        part = self.trace[call].args[param]
        block = Block(api, number(part, "origin"), number(part, "size"), call, handle)
        block.whole = self.buffers.get(whole)
        self.on_return(call, self.buffers.__setitem__, handle, block)

    def _create_buffer(self, api: str, call: int, handle: int, size: int) -> None:
        self.on_return(call, self.buffers.__setitem__, handle, Block(api, 0, size, call, handle))

    def _reveal(self, call: int, address: int) -> None:
        """A buffer's memory may lie where a freed allocation did."""
        self.on_return(call, self._runtime.forget_freed, address)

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
            elif block := self.buffers.get(buffer):
                start, backing = block.base + address + offset, block.whole or block
                self.accesses.append(
                    Access(call, end.writes, start, width, strides, block, backing)
                )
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
        block, backing = self._runtime.at(address), self._driver.at(address)
        # An adapter takes its buffers from the pool too, and no call shows where.
        if block and block.freed is not None and api != "ur" and (width or self.buffers):
            block = None
        if api != "ur" and not self.failed[call]:
            for used in (block, backing):
                if used and used.freed is None:
                    used.users = used.users or []
                    used.users.append(call)
        block = (
            block or backing or (self._driver.beside(address + offset, width) if width else None)
        )
        if width or (block and block.freed is not None):
            start = address + offset
            self.accesses.append(Access(call, writes, start, width, strides, block, backing))

    def _create_kernel(self, call: int, kernel: int) -> None:
        self.on_return(call, self._arguments.pop, kernel, None)

    def _set_argument(self, call: int, kernel: int, index: int, value: int) -> None:
        if not self.failed[call]:
            self._arguments.setdefault(kernel, {})[index] = value

    def _launch(self, unsized: bool, call: int, kernel: int) -> None:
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
                self._touch("ze", call, False, value)


def _in_place(access: Access) -> bool:
    block = access.block
    return not block or (block.api == "ur" and block.freed is None and access.end <= block.end)


def _pointer(argument: Any) -> int:
    value = argument.get("value")
    if not isinstance(value, dict):
        return 0
    raw = value.get("value")
    if isinstance(raw, bytes) and len(raw) == _POINTER_SIZE:
        return int.from_bytes(raw, "little")
    return number(value, "pointer")
