"""An IPC handle ends with the memory, pool or event that it stands for."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from callproof.api.semantics import Aspect
from callproof.findings import Severity
from callproof.objects import Allocations, Objects
from callproof.objects.parts import playing
from callproof.order import Order
from callproof.rules.rule import Breach, Rule
from callproof.trace import Call, Handle, Trace

_DESCRIPTOR = 4
"""The bytes that a handle begins with. Its receiver may put its own file descriptor there."""

STALE_IPC_HANDLE = Rule(
    "lifetimes.stale-ipc-handle",
    Severity.ERROR,
    "an IPC handle is opened or put back after its memory was freed, or its event destroyed",
    Aspect.LIFETIMES,
)


class _Export(NamedTuple):
    call: int
    handle: bytes
    name: str = ""
    ended: int | None = None

    def ended_before(self, call: int) -> bool:
        return self.ended is not None and self.ended < call


def stale_handles(order: Order) -> Iterator[Breach]:
    trace = order.trace
    for call in map(trace.__getitem__, trace.where(playing("opens", "puts"), order.calls)):
        uses = call.function.uses
        if handle := _bytes(call, uses.get("opens") or uses["puts"]):
            alike = trace.derived(_exports).get(handle[_DESCRIPTOR:], ())
            earlier = [it for it in alike if it.call < call.id]
            yield from (
                _opened(trace, call, earlier)
                if "opens" in uses
                else _put(trace, call, handle, earlier)
            )


def _put(trace: Trace, call: Call, handle: bytes, exports: list[_Export]) -> Iterator[Breach]:
    """A driver gives out the same bytes again, so the latest export counts."""
    process = trace.process[call.id]
    own = (
        it for it in reversed(exports) if (it.handle, trace.process[it.call]) == (handle, process)
    )
    if (export := next(own, None)) and export.ended_before(call.id):
        yield _stale(call, export, "puts it back")


def _opened(trace: Trace, call: Call, exports: list[_Export]) -> Iterator[Breach]:
    """If it succeeds, the receiver's own descriptor has kept the memory, or it is another's."""
    if not trace.failed[call.id]:
        return
    if exports and all(it.ended_before(call.id) for it in exports):
        yield _stale(call, exports[-1], "is refused")
    else:
        yield STALE_IPC_HANDLE.perhaps_broken(
            f"{call.name} is refused; the handle's owner may have put it back, freed what it "
            "stands for, or ended",
            (call.id, "is refused"),
        )


def _stale(call: Call, export: _Export, note: str) -> Breach:
    return STALE_IPC_HANDLE.broken(
        f"{call.name} is given the IPC handle of {export.name}, which is gone",
        (call.id, note),
        (export.ended, f"ended {export.name}"),
        (export.call, "made the handle"),
    )


def _exports(trace: Trace) -> dict[bytes, list[_Export]]:
    """Those of all processes, by what follows the descriptor."""
    found = defaultdict(list)
    for call in map(trace.__getitem__, trace.where(playing("shares"))):
        if not trace.failed[call.id] and (handle := _bytes(call, call.function.uses["shares"])):
            found[handle[_DESCRIPTOR:]].append(_export(trace, call, handle))
    return found


def _export(trace: Trace, call: Call, handle: bytes) -> _Export:
    uses = call.function.uses
    given = call.args.get(uses.get("exports") or uses.get("address", ""))
    if isinstance(given, Handle):
        one = Objects.of(trace).at(call.id, given)
        return _Export(call.id, handle, one.name, one.destroyed)
    block = isinstance(given, int) and Allocations.of(trace).driver.at(call.id, int(given))
    if block and not block.freed_before(call.id):
        return _Export(call.id, handle, block.name, block.destroyed)
    return _Export(call.id, handle)


def _bytes(call: Call, param: str) -> bytes:
    """Empty if they were not recorded."""
    struct = call.args.get(param)
    data = struct.get("data") if isinstance(struct, dict) else None
    return bytes(data) if isinstance(data, bytes) else b""
