"""Which commands use each allocation and buffer, and which bytes they touch."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from callproof.api.semantics import Action, CommandKind, Part, Semantics, Trait
from callproof.api.semantics.operands import Box, ImageLayout, Operand, describe_image
from callproof.objects import Allocation, Objects
from callproof.order.accesses import Access
from callproof.order.addresses import Addresses
from callproof.order.driver import DeviceWork
from callproof.order.entities import Operation, Step
from callproof.order.interpreter import Handler, Interpreter, Now, integer, number
from callproof.order.vector_clock import complete, latest
from callproof.trace import Trace

_BLOCKING_FREE, _DEFERRED_FREE = 1 << 0, 1 << 1
_POINTER_SIZE = 8
_LAUNCH: tuple[Part, Part] = ("arguments", "kernel")
_UNSIZED = Box(0, 0)


class Suspect(NamedTuple):
    """A call whose bytes do not plainly lie apart, each inside a live allocation."""

    call: int
    accesses: tuple[Access, ...]
    operation: Operation | None
    ends: Mapping[int, Allocation]
    """By the address at which each ends, the live allocations that a kernel is given."""


class MemoryTracker(Interpreter):
    """It runs after the drivers' interpreters, and adds to the command that they have made."""

    def __init__(self, trace: Trace, now: Now, device: DeviceWork) -> None:
        super().__init__(trace, now)
        self.suspects: list[Suspect] = []
        self.waiting_frees: set[int] = set()
        """They wait for the work that uses the memory, or take effect only after that work."""
        self.buffers: dict[int, tuple[Allocation, Allocation]] = {}
        """By handle, the buffer and the whole that it is part of. Its base is its offset there."""
        self.unsized: int | None = None
        """A transfer of the driver of which the trace does not say how many bytes it touches."""
        self._device, self._addresses = device, Addresses(trace)
        self._users: dict[Allocation, list[Step]] = {}
        self._counted = 0
        """How many of the steps submitted since the last sweep are among those users."""
        self._images: dict[int, ImageLayout | None] = {}
        self._arguments: dict[int, dict[int, int]] = {}

    def freed(self, until: int) -> Iterator[tuple[Allocation, list[Step]]]:
        """Hands over each allocation whose free came before that call, with its pending users."""
        users = self._all_users()
        for block in [it for it in users if it.freed_before(until)]:
            yield block, users.pop(block)

    def forget(self, now: int, until: int) -> int:
        users = self._all_users().items()
        pending = ((it, latest(steps, now)) for it, steps in users if not it.freed_before(until))
        self._users, self._counted = {it: steps for it, steps in pending if steps}, 0
        self.suspects.clear()
        return len(self._users)

    def _all_users(self) -> dict[Allocation, list[Step]]:
        users, submitted = self._users, self._device.scheduler.submitted
        for step in submitted[self._counted :]:
            for block in step.operation.uses:
                if block in users:
                    users[block].append(step)
                else:
                    users[block] = [step]
        self._counted = len(submitted)
        return users

    def handler(self, api: str, row: Semantics) -> Handler | None:
        if row.operands or (row.kind is CommandKind.KERNEL and api != "ur"):
            places = (it for end in row.operands for it in (end.address, end.buffer, end.extent))
            params = " ".join(f".{it}" if isinstance(it, str) else "." for it in places)
            plain = all(isinstance(it.extent, str) and not it.buffer for it in row.operands)
            handle = self._transfer if plain and row.kind is CommandKind.TRANSFER else self._command
            return partial(handle, api, row), f"kernel[] {params}"
        if row.may_wait_in_free:
            return self._free, "frees"
        if "reveals" in row.uses:
            return self._addresses.reveal, "reveals"
        if api != "ur" and "allocates" in row.uses and "size" not in row.uses:
            return self._import, "allocates"
        handlers: dict[Action, Handler] = {
            Action.CREATE_BUFFER: (partial(self._create_buffer, api), "creates size"),
            Action.CREATE_SUB_BUFFER: (partial(self._partition, api), "creates source"),
            Action.CREATE_IMAGE: (self._create_image, "creates"),
            Action.CREATE_KERNEL: (self._create_kernels, "creates[] source"),
            Action.SET_ARGUMENT: (self._set_argument, "kernel index value"),
        }
        return handlers.get(row.action)

    def _free(self, call: int, address: int) -> None:
        now, addresses = self.now, self._addresses
        policy = number(self.argument(call, "descriptor"), "freePolicy")
        policy |= _BLOCKING_FREE * now.row.has(Trait.BLOCKING_FREE)
        block = policy & (_BLOCKING_FREE | _DEFERRED_FREE) and addresses.driver.at(call, address)
        if block and block.destroyed == call:
            self.waiting_frees.add(call)
            if policy & _BLOCKING_FREE and now.succeeded:
                now.on_return(self._waited, call, list(self._all_users().get(block, ())))
            if (outer := addresses.runtime.at(call, address)) and outer.destroyed == now.owner:
                self.waiting_frees.add(now.owner)

    def _waited(self, call: int, users: list[Step]) -> None:
        for step in users:
            complete(step, self.now.time, call)

    def _create_image(self, call: int, handle: int) -> None:
        image = describe_image(self.trace[call].args)
        self.now.on_return(self._images.__setitem__, handle, image)

    def _partition(self, api: str, call: int, handle: int, whole: int) -> None:
        part = self.argument(call, "descriptor")
        self._create_buffer(api, call, handle, number(part, "size"), number(part, "origin"), whole)

    def _create_buffer(
        self, api: str, call: int, handle: int, size: int, origin: int = 0, whole: int = 0
    ) -> None:
        if made := Objects.of(self.trace).created(call, handle):
            block = Allocation(api, made.name, origin, size, call, call)
            backing = self.buffers[whole][0] if whole in self.buffers else block
            self.now.on_return(self.buffers.__setitem__, handle, (block, backing))
            self._addresses.has_buffers = True

    def _import(self, call: int, address: int) -> None:
        """Its end is not known, so it may cover any freed allocation above its start."""
        addresses = self._addresses
        if self.now.succeeded and (block := addresses.driver.at(call, address)):
            addresses.imports = [
                block,
                *(it for it in addresses.imports if not it.freed_before(call)),
            ]

    def _transfer(
        self, api: str, row: Semantics, call: int, kernels: tuple[int, ...], *places: int
    ) -> None:
        """A copy or a fill. Nearly all of them lie well within memory that is in use."""
        accesses, uses, at = [], list[Allocation](), 0
        for operand in row.operands:
            address, size, at = places[at], places[at + 2], at + 3
            place = self._addresses.place(call, address, address + size)
            if not (place and size) or (api == "ur" and place.block.api != "ur"):
                return self._command(api, row, call, kernels, *places)
            if api != "ur":
                accesses.append(Access(operand.writes, address, size, (), place[3], place[4]))
                uses += place[5]
        return self._attach(call, accesses, uses, False) if accesses else None

    def _command(
        self, api: str, row: Semantics, call: int, kernels: tuple[int, ...], *places: int
    ) -> None:
        addresses, accesses, uses = self._addresses, list[Access](), list[Allocation]()

        def touch(writes: bool, address: int, box: Box) -> None:
            access, live = addresses.resolve(api, call, writes, address, box)
            uses.extend(it for it in live if it.destroyed is not None)
            if box.width or (access.block and access.block.freed_before(call)):
                accesses.append(access)

        for index, operand in enumerate(row.operands):
            address, buffer, size = places[3 * index : 3 * index + 3]
            stamps = row.kind is CommandKind.TIMESTAMP
            if stamps and addresses.may_be_malloc(call, address, self.now.owner >= 0):
                continue
            for box in self._boxes(api, call, operand, size):
                if not operand.buffer:
                    touch(operand.writes, address, box)
                elif box.width and (blocks := self.buffers.get(buffer)):
                    start = blocks[0].base + address + box.offset
                    accesses.append(Access(operand.writes, start, box.width, box.strides, *blocks))
        pointers = [it for each in kernels for it in self._pointers("arguments" in row.uses, each)]
        for value in pointers:
            if place := addresses.place(call, value, value + 1):
                uses += place.uses
            else:
                touch(False, value, _UNSIZED)
        astray = not all(_in_place(api, call, it) for it in accesses)
        if api != "ur" or astray:
            self._attach(call, accesses, uses, astray, pointers)

    def _attach(
        self,
        call: int,
        accesses: list[Access],
        uses: list[Allocation],
        astray: bool,
        pointers: Iterable[int] = (),
    ) -> None:
        operation = self._device.appended
        if operation and operation.call == call:
            operation.accesses, operation.uses = tuple(accesses), tuple(dict.fromkeys(uses))
        else:
            operation = None
        if astray or (len(accesses) > 1 and accesses[0].overlaps(accesses[1])):
            found = (self._addresses.live(call, it) for it in pointers)
            ends = {it.end: it for it in found if it}
            self.suspects.append(Suspect(call, tuple(accesses), operation, ends))

    def _boxes(self, api: str, call: int, operand: Operand, size: int) -> list[Box]:
        """A box without width stands for bytes that are used, but are not known."""
        extent = operand.extent
        if not callable(extent):
            return [Box(0, extent)] if isinstance(extent, int) else [Box(0, size)] * bool(size)
        args = self.trace[call].args
        boxes = extent(args, self._images.get(args.get(operand.image or "", 0)))
        if boxes is None and api != "ur" and not self.now.failed:
            self.unsized = self.unsized or call
        return [_UNSIZED] if boxes is None else [it for it in boxes if it.width]

    def _create_kernels(self, call: int, kernels: tuple[int, ...], original: int) -> None:
        arguments = self._arguments.get(original, {}) if original else {}
        self.now.on_return(self._arguments.update, {it: dict(arguments) for it in kernels})

    def _set_argument(self, call: int, kernel: int, index: int, value: int) -> None:
        if not self.now.failed:
            self._arguments.setdefault(kernel, {})[index] = value

    def _pointers(self, unsized: bool, kernel: int) -> set[int]:
        arguments = self._arguments.get(kernel, {})
        if unsized:
            # The driver call does not say how wide its arguments are. The UR call around it does.
            arguments.clear()
            if (owner := self.now.owner) >= 0:
                launch = self.trace[owner]
                given, own = (launch.args.get(launch.function.uses.get(it, "")) for it in _LAUNCH)
                passed = {number(it, "index"): _pointer(it) for it in given or ()}
                arguments = self._arguments.get(integer(own), {}) | passed
        return set(arguments.values()) - {0}


def _in_place(api: str, call: int, access: Access) -> bool:
    if not (block := access.block):
        return True
    own = api != "ur" or block.api == "ur"
    return (
        own
        and not block.freed_before(call)
        and block.base <= access.start <= access.end <= block.end
    )


def _pointer(argument: Any) -> int:
    value = argument.get("value")
    if not isinstance(value, dict):
        return 0
    raw = value.get("value")
    if isinstance(raw, bytes) and len(raw) == _POINTER_SIZE:
        return int.from_bytes(raw, "little")
    return number(value, "pointer")
