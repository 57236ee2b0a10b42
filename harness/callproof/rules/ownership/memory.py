"""The memory that a call is given is of its context, and its device can reach it."""

from collections.abc import Iterator

import numpy as np

from callproof.api.semantics import Aspect, CommandKind, MemoryKind, Semantics
from callproof.findings import Layer, Severity
from callproof.objects import Allocation, Allocations, Device, Devices, Home, Homes
from callproof.objects.parts import alike, occurrences, playing
from callproof.order import Order, owners
from callproof.rules.ownership.contexts import FOREIGN_CONTEXT, in_another_context
from callproof.rules.rule import Breach, Rule
from callproof.trace import TracedFunction

PEER_DENIED = Rule(
    "ownership.peer-denied",
    Severity.ERROR,
    "a command uses another device's memory, to which its own was denied access",
    Aspect.LIFETIMES | Aspect.KERNEL_ARGUMENTS,
    FOREIGN_CONTEXT.inspects,
)
PEER_UNCHECKED = Rule(
    "ownership.peer-unchecked",
    Severity.WARNING,
    "a command uses another device's memory, and nobody has asked for access to it",
    Aspect.CALLS,
    FOREIGN_CONTEXT.inspects,
)

_Use = tuple[int, Allocation, tuple[Allocation, ...]]
"""A call, an allocation that it is given, and all that it is given."""

_NAMED = playing("frees", "maps", "unmaps", "address")


class ForeignMemory:
    def __init__(self, order: Order) -> None:
        self._order, self._trace = order, order.trace
        self._warned: set[tuple[Device, Device, CommandKind]] = set()

    def reached(self) -> Iterator[Breach]:
        uses = [*self._by_commands(), *self._by_other_calls()]
        homes = Homes.of(self._trace)
        own = homes.of_calls(np.array([it[0] for it in uses], np.int64))
        made, which = np.unique(np.array([it[1].created for it in uses], int), return_inverse=True)
        theirs = homes.of_calls(made)[which]
        on_device = np.isin(made, self._trace.where(_is_on_a_device, made))[which]
        samples, which = alike(own, theirs, on_device)
        for number, row in enumerate(samples.tolist()):
            home, other = homes[own[row]], homes[theirs[row]]
            foreign = home.context and other.context and home.context is not other.context
            if foreign or (on_device[row] and self._peers(home, other)):
                for at in np.flatnonzero(which == number).tolist():
                    yield from self._judge(*uses[at], home, other)

    def _by_commands(self) -> Iterator[_Use]:
        """UR's allocations count as given to the UR call around the command."""
        order = self._order
        first = order.calls.min(initial=order.until)
        operations = (it.operation for it in order.device.scheduler.prepared)
        using = {it.call: it.placement.uses for it in operations if it.call >= first}
        callers = owners(self._trace, np.fromiter(using, np.int64)).tolist()
        for (call, blocks), owner in zip(using.items(), callers, strict=True):
            for block in blocks:
                if block.api != "ur":
                    yield call, block, blocks
                elif owner >= 0:
                    yield owner, block, blocks

    def _by_other_calls(self) -> Iterator[_Use]:
        """Frees, hints, and the copies that were refused and so made no command."""
        trace, calls = self._trace, self._order.calls
        named = occurrences(trace, _NAMED, trace.where(_NAMED, calls))
        refused = occurrences(trace, _operands, calls[trace.failed[calls]])
        for ids, addresses in (named, refused):
            for call, address in zip(ids.tolist(), addresses.tolist(), strict=True):
                api = trace.functions[trace.function.item(call)].api.name
                block = Allocations.of(trace).space(api).at(call, address)
                if block and not block.freed_before(call):
                    yield call, block, ()

    def _peers(self, home: Home, other: Home) -> bool:
        devices = Devices.of(self._trace)
        named = len(home.devices) == len(other.devices) == 1
        return named and devices.on_other_cards(home.devices[0], other.devices)

    def _judge(
        self, call: int, block: Allocation, given: tuple[Allocation, ...], home: Home, other: Home
    ) -> Iterator[Breach]:
        order, row = self._order, self._order.row(call)
        if {"allocates", "maps"}.isdisjoint(order.row(block.created).uses):
            return  # the program's own memory is any context's, wherever it was registered
        if not (home.context and other.context) or home.context is other.context:
            breach = self._on_a_peer(call, block, home.devices[0], other.devices[0])
        elif self._is_source(call, block) or self._is_plain_host_memory(call, block):
            breach = None
        else:
            breach = in_another_context(
                order, call, block.name, block.created, home.context, other.context
            )
        if breach and (owner := order.owner(call)) >= 0 and _accesses_in_place(order.row(owner)):
            breach = breach.blaming(Layer.PROGRAM)  # the adapter had no choice
        if breach:
            # A kernel may be given the end of one allocation, where the next begins.
            is_end = row.kind is CommandKind.KERNEL and any(it.end == block.base for it in given)
            yield breach.as_warning() if is_end else breach

    def _is_source(self, call: int, block: Allocation) -> bool:
        """Of a copy from another context, which names that context."""
        trace, row = self._trace, self._order.row(call)
        if "source_context" not in row.uses:
            return False
        args, made = trace[call].args, Homes.of(trace).of_call(block.created).context
        sources = (args.get(it.address or "") for it in row.operands if not it.writes)
        inside = any(isinstance(it, int) and block.base <= it < block.end for it in sources)
        return inside and made is not None and args[row.uses["source_context"]] == made.handle

    def _is_plain_host_memory(self, call: int, block: Allocation) -> bool:
        """A buffer or an image may be read into, and made from, any memory of the host's."""
        order = self._order
        if order.row(block.created).memory not in (MemoryKind.HOST, MemoryKind.SHARED):
            return False
        asked = (
            call if order.trace[call].api == "ur" or order.owner(call) < 0 else order.owner(call)
        )
        traced = order.trace[asked].traced
        kinds = {traced.api.types[it.base].object for it in traced.function.params}
        return "buffer" in kinds or traced.row.memory is MemoryKind.BUFFER

    def _on_a_peer(
        self, call: int, block: Allocation, device: Device, peer: Device
    ) -> Breach | None:
        order, devices = self._order, Devices.of(self._trace)
        row, is_level_zero = order.row(call), block.api == "ze"
        if not (is_level_zero or _accesses_in_place(row)):
            return None
        answer, switch = devices.answer(device, peer), devices.switch(device, peer, call)
        refusal = next((it for it in (answer, switch) if it and not it.granted), None)
        asked = (answer or devices.answer(peer, device)) if is_level_zero else switch
        if not refusal and (asked or (device, peer, row.kind) in self._warned):
            return None
        here, there = devices.name(call, device), devices.name(call, peer)
        message = f"{order.function(call).name} on {here} is given {block.name} of {there}"
        evidence = (call, f"uses {block.name}"), (block.created, f"put it on {there}")
        if refusal:
            told = "said so" if refusal is answer else "turned the access off"
            message += f", which {here} cannot access"
            return PEER_DENIED.broken(message, *evidence, (refusal.call, told))
        self._warned.add((device, peer, row.kind))
        lack = "asked whether it can access that" if is_level_zero else "enabled peer access"
        return PEER_UNCHECKED.broken(f"{message}, and nobody has {lack}", *evidence)


def _operands(traced: TracedFunction) -> list[str]:
    return [it.address for it in traced.row.operands if it.address and not it.buffer]


def _is_on_a_device(traced: TracedFunction) -> bool:
    return traced.row.memory is MemoryKind.DEVICE or "maps" in traced.row.uses


def _accesses_in_place(row: Semantics) -> bool:
    """UR and OpenCL copy between any two devices of a context, but run all else where it is."""
    fills = row.kind is CommandKind.TRANSFER and [it.writes for it in row.operands] == [True]
    return row.kind is CommandKind.KERNEL or (fills and "blocking" not in row.uses)
