"""Which commands use each allocation and buffer, and which bytes they touch."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress, groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from callproof.api.semantics import Action, CommandKind, Semantics, Trait
from callproof.api.semantics.operands import Box, Operand, describe_image, has_own_texels
from callproof.bounded import BoundedCache
from callproof.objects import Allocation, Objects
from callproof.order.accesses import Access
from callproof.order.addresses import Addresses
from callproof.order.driver import DeviceWork
from callproof.order.entities import Operation, Step
from callproof.order.images import DeviceImage
from callproof.order.interpreter import Handler, Interpreter, Now, number
from callproof.order.placement import Placement
from callproof.order.residency import Residency
from callproof.order.vector_clock import complete, latest
from callproof.trace import NEVER, Trace

_BLOCKING_FREE, _DEFERRED_FREE = 1 << 0, 1 << 1
# Buffers and images get made-up addresses, far from real ones, so that a kernel can be run on them.
_BUFFERS, _BUFFER_SPACING, _BUFFER_SLOTS = 1 << 61, 1 << 40, 1 << 20
_UNSIZED = Box(0, 0)
_TRANSFERS_KEPT = 1 << 10
_PLACEMENT = attrgetter("operation.placement")


class Suspect(NamedTuple):
    """A call whose bytes do not plainly lie apart, each inside a live allocation."""

    call: int
    accesses: tuple[Access, ...]
    operation: Operation | None
    ends: Mapping[int, Allocation]
    """By the address at which each ends, the live allocations that a kernel is given."""


class MemoryTracker(Interpreter):
    """It runs after the drivers' interpreters, and adds to the command that they have made."""

    def __init__(self, trace: Trace, process: int, now: Now, device: DeviceWork) -> None:
        super().__init__(trace, now)
        self.suspects: list[Suspect] = []
        self.waiting_frees: set[int] = set()
        """They wait for the work that uses the memory, or take effect only after that work."""
        self.buffers: dict[int, tuple[Allocation, Allocation]] = {}
        """By handle, the buffer and the whole that it is part of. Their addresses are made up."""
        self.images: dict[int, DeviceImage] = {}
        self.unsized: int | None = None
        """A transfer of the driver of which the trace does not say how many bytes it touches."""
        self._device, self.addresses = device, Addresses(trace, process)
        self.residency = Residency(trace, now, self.addresses, self._users_of)
        self._users: dict[Allocation, list[Step]] = {}
        self._counted = 0
        """How many of the steps submitted since the last pause are among those users."""
        self._buffers_made = 0

    def freed(self, until: int) -> Iterator[tuple[Allocation, list[Step]]]:
        """Hands over each allocation whose free came before that call, with its pending users."""
        users = self._all_users(self._outlasting)
        for block in [it for it in users if it.freed_before(until)]:
            yield block, users.pop(block)

    def forget(self, now: int, until: int) -> int:
        users = self._all_users(self._outlasting).items()
        pending = ((it, latest(steps, now)) for it, steps in users if not it.freed_before(until))
        self._users, self._counted = {it: steps for it, steps in pending if steps}, 0
        self.suspects.clear()
        self.residency.forget(until)
        return len(self._users)

    def _users_of(self, block: Allocation) -> Sequence[Step]:
        """Some programs ask at every free, which is too often for the filter's arrays."""
        return self._all_users(iter).get(block, ())

    def _all_users(
        self, choose: Callable[[list[Step]], Iterable[Step]]
    ) -> dict[Allocation, list[Step]]:
        users, submitted = self._users, self._device.scheduler.submitted
        for placement, alike in groupby(choose(submitted[self._counted :]), _PLACEMENT):
            steps = list(alike)
            for block in placement.uses:
                users.setdefault(block, []).extend(steps)
        self._counted = len(submitted)
        return users

    def _outlasting(self, steps: list[Step]) -> Iterable[Step]:
        """Leaves out those that were complete before any of their memory was freed."""
        ends = np.array([it.done for it in steps], np.int64)
        frees = np.array([it.operation.placement.until for it in steps], np.int64)
        at_risk = ends == NEVER
        at_risk[~at_risk] = frees[~at_risk] < self.trace.start.searchsorted(ends[~at_risk])
        return compress(steps, at_risk.tolist())

    def handler(self, api: str, row: Semantics) -> Handler | None:
        if row.operands:
            places = (it for end in row.operands for it in (end.address, end.buffer, end.extent))
            params = " ".join(f".{it}" if isinstance(it, str) else "." for it in places)
            plain = all(isinstance(it.extent, str) and not it.buffer for it in row.operands)
            if plain and row.kind is CommandKind.TRANSFER:
                return partial(self._transfer, api, row, BoundedCache(_TRANSFERS_KEPT)), params
            return partial(self._command, api, row), params
        if row.may_wait_in_free:
            return self._free, "frees"
        if "reveals" in row.uses:
            return self.addresses.reveal, "reveals"
        if api != "ur" and "allocates" in row.uses and "size" not in row.uses:
            return self._import, "allocates"
        handlers: dict[Action, Handler] = {
            Action.CREATE_BUFFER: (partial(self._create_buffer, api), "creates size"),
            Action.CREATE_SUB_BUFFER: (partial(self._partition, api), "creates source"),
            Action.CREATE_IMAGE: (partial(self._create_image, api), "creates source"),
        }
        return handlers.get(row.action) or self.residency.handler(api, row)

    def _free(self, call: int, address: int) -> None:
        now, addresses = self.now, self.addresses
        policy = number(self.argument(call, "descriptor"), "freePolicy")
        policy |= _BLOCKING_FREE * now.row.has(Trait.BLOCKING_FREE)
        if policy & (_BLOCKING_FREE | _DEFERRED_FREE) and (
            block := addresses.driver.freed_by(call, address)
        ):
            self.waiting_frees.add(call)
            if policy & _BLOCKING_FREE and now.succeeded:
                now.on_return(self._waited, call, list(self._users_of(block)))
            if now.owner >= 0 and addresses.runtime.freed_by(now.owner, address):
                self.waiting_frees.add(now.owner)

    def _waited(self, call: int, users: list[Step]) -> None:
        for step in users:
            complete(step, self.now.time, call)

    def _create_image(self, api: str, call: int, handle: int, viewed: int) -> None:
        args, made = self.trace[call].args, Objects.of(self.trace).created(call, handle)
        layout, texels = describe_image(args), None
        if viewed:
            whole = self.images.get(viewed)
            texels = whole.texels if whole and whole.layout == layout else None
        elif made and layout and api != "ur" and has_own_texels(args):
            texels = Allocation(api, made.name, self._made_up_address(), layout.size, call, call)
        self.now.on_return(self.images.__setitem__, handle, DeviceImage(made, layout, texels))
        self.now.on_return(self.buffers.pop, handle, None)

    def _made_up_address(self) -> int:
        self._buffers_made += 1
        return _BUFFERS + self._buffers_made % _BUFFER_SLOTS * _BUFFER_SPACING

    def _partition(self, api: str, call: int, handle: int, whole: int) -> None:
        part = self.argument(call, "descriptor")
        self._create_buffer(api, call, handle, number(part, "size"), number(part, "origin"), whole)

    def _create_buffer(
        self, api: str, call: int, handle: int, size: int, origin: int = 0, whole: int = 0
    ) -> None:
        if made := Objects.of(self.trace).created(call, handle):
            parent = self.buffers[whole][0] if whole in self.buffers else None
            base = self._made_up_address()
            block = Allocation(
                api, made.name, (parent.base if parent else base) + origin, size, call, call
            )
            backing = parent or block
            self.now.on_return(self.buffers.__setitem__, handle, (block, backing))
            self.now.on_return(self.images.pop, handle, None)  # OpenCL has one type for both
            self.addresses.has_buffers = True

    def _import(self, call: int, address: int) -> None:
        """Its end is not known, so it may cover any freed allocation above its start."""
        addresses = self.addresses
        if self.now.succeeded and (block := addresses.driver.at(call, address)):
            addresses.imports = [
                block,
                *(it for it in addresses.imports if not it.freed_before(call)),
            ]

    def _transfer(
        self,
        api: str,
        row: Semantics,
        known: BoundedCache[tuple[int, ...], Placement],
        call: int,
        *places: int,
    ) -> None:
        """A copy or a fill. Most are plain, and a loop makes the same ones again."""
        transfer = None if self.addresses.registered else known.get(places)
        if not transfer or call >= transfer.until:
            renewed = transfer and transfer.renewed(call)
            if not (transfer := renewed or self._plain_transfer(api, row, call, places)):
                self._command(api, row, call, *places)
                return
            known.keep(places, transfer)
        if (operation := self._device.appended) and operation.call == call:
            operation.placement = transfer

    def _plain_transfer(
        self, api: str, row: Semantics, call: int, places: tuple[int, ...]
    ) -> Placement | None:
        """None unless its ends lie apart, each in a live allocation or in ordinary memory."""
        uses: list[Allocation] = []
        accesses, found, until, at = [], [], NEVER, 0
        for operand in row.operands:
            address, size, at = places[at], places[at + 2], at + 3
            if not (size and (place := self.addresses.place(call, address, address + size))):
                return None
            found.append(place)
            _, _, ends, block, backing, used = place
            until = ends if ends < until else until
            if api != "ur":
                accesses.append(Access(operand.writes, address, size, (), block, backing))
                uses += used
            elif block and block.api != "ur":
                return None
        if len(accesses) > 1 and accesses[0].meets(accesses[1]):
            return None
        pooled = self.addresses.pooled(found)
        return Placement(tuple(accesses), tuple(dict.fromkeys(uses)), until, pooled)

    def _command(self, api: str, row: Semantics, call: int, *places: int) -> None:
        addresses, accesses, uses = self.addresses, list[Access](), list[Allocation]()

        def touch(writes: bool, address: int, box: Box) -> None:
            access, live = addresses.resolve(api, call, writes, address, box)
            uses.extend(live)
            if box.width or (access.block and access.block.freed_before(call)):
                accesses.append(access)

        for index, operand in enumerate(row.operands):
            address, buffer, size = places[3 * index : 3 * index + 3]
            if operand.is_in_image:
                accesses += self._in_image(api, call, operand)
                continue
            stamps = row.kind is CommandKind.TIMESTAMP
            if stamps and addresses.may_be_malloc(call, address, self.now.owner >= 0):
                continue
            for box in self._boxes(api, call, operand, size):
                if not operand.buffer:
                    touch(operand.writes, address, box)
                elif box.width and (blocks := self.buffers.get(buffer)):
                    start = blocks[0].base + address + box.offset
                    accesses.append(Access(operand.writes, start, box.width, box.strides, *blocks))
        astray = not all(_in_place(api, call, it) for it in accesses)
        if api != "ur" or astray:
            self._attach(call, accesses, uses, astray)

    def _in_image(self, api: str, call: int, operand: Operand) -> Iterator[Access]:
        image = self._image_of(call, operand)
        if texels := image and image.texels:
            for offset, width, strides in self._boxes(api, call, operand, 0):
                yield Access(operand.writes, texels.base + offset, width, strides, texels, texels)

    def _image_of(self, call: int, operand: Operand) -> DeviceImage | None:
        return self.images.get(self.trace[call].args.get(operand.image or "", 0))

    def _attach(
        self, call: int, accesses: list[Access], uses: list[Allocation], astray: bool
    ) -> None:
        operation = self._device.appended
        if operation and operation.call == call:
            operation.placement = Placement(tuple(accesses), tuple(dict.fromkeys(uses)))
        else:
            operation = None
        if astray or (len(accesses) > 1 and accesses[0].overlaps(accesses[1])):
            self.suspects.append(Suspect(call, tuple(accesses), operation, {}))

    def _boxes(self, api: str, call: int, operand: Operand, size: int) -> list[Box]:
        """A box without width stands for bytes that are used, but are not known."""
        extent = operand.extent
        if not callable(extent):
            return [Box(0, extent)] if isinstance(extent, int) else [Box(0, size)] * bool(size)
        image = self._image_of(call, operand)
        boxes = extent(self.trace[call].args, image.layout if image else None)
        if boxes is None and api != "ur" and not self.now.failed:
            self.unsized = self.unsized or call
        return [_UNSIZED] if boxes is None else [it for it in boxes if it.width]


def _in_place(api: str, call: int, access: Access) -> bool:
    if not (block := access.block):
        return True
    own = api != "ur" or block.api == "ur"
    return (
        own
        and not block.freed_before(call)
        and block.base <= access.start <= access.end <= block.end
    )
