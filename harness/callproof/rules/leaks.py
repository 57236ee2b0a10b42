"""What is still alive at exit, and whether UR had been told to let it go."""

from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from callproof.objects import Allocation, Allocations, Lifetimes, Object, Objects, Usage
from callproof.order import Order, owners
from callproof.trace import NEVER, Address, Bools, Handle, Ints, Trace

# Level Zero's lists, events and memory go to the caches of a context, and outlive the UR object
# that they were made for. These do not, and in OpenCL nothing does.
_ZE_COUNTERPARTS = {"module": "program", "kernel": "kernel", "context": "context"}
# These keep references of their own to the kernels, buffers and events of their commands.
_HOLDERS = ("queue", "command_buffer", "graph", "executable_graph")


class Leak(NamedTuple):
    thing: Object | Allocation
    created: int
    size: int
    owner: Object | None = None
    """The UR object that a driver's was made for."""
    released: int = NEVER
    """The last release of all that could keep it alive."""


class Leaks:
    def __init__(self, order: Order) -> None:
        self._order, self._objects = order, Objects.of(order.trace)
        self._runtime = [it for it in self._objects.counted if it.api == "ur"]
        self._involved = cache(partial(involved, order.trace))
        allocations = Allocations.of(order.trace)
        spaces = (allocations.runtime, allocations.driver)
        self._memory = [it for space in spaces for it in space.never_freed(order.process)]

    def __iter__(self) -> Iterator[Leak]:
        spared = set(self._kept_by_injection())
        return (it for it in self._alive() if it.thing not in spared)

    def _kept_by_injection(self) -> Iterator[Object | Allocation | None]:
        """What its owner did let go of, in a call that `--inject` failed."""
        trace = self._order.trace
        for call in map(trace.__getitem__, trace.injected_calls()):
            uses = call.function.uses
            given = call.args.get(uses.get("destroys") or uses.get("releases") or "")
            if isinstance(given, Handle):
                yield self._objects.at(call.id, given)
            elif isinstance(address := call.args.get(uses.get("frees", "")), Address):
                yield Allocations.of(trace).meant(call, address)

    def _alive(self) -> Iterator[Leak]:
        for lifetimes in self._objects.counted:
            made = lifetimes.generations
            alive = np.flatnonzero((lifetimes.destroyed == NEVER) & self._own(made.created))
            calls, handles, _ = lifetimes.changes.only(lifetimes.changes.amounts > 0)
            # A driver object that the program itself retained is not UR's to release.
            shared = set(made.find(calls, handles)[owners(self._order.trace, calls) < 0].tolist())
            sizes = Usage.of(self._order.trace).sizes(lifetimes)
            for number in alive.tolist():
                one, call = lifetimes.made(number), made.created.item(number)
                owner, released = self._owner(one.api, one.kind, call)
                yield Leak(
                    one, call, sizes.item(number), owner, NEVER if number in shared else released
                )
        for block in self._memory:
            size = block.size if self._order.row(block.created).memory else 0
            yield Leak(block, block.created, size, *self._owner(block.api, "", block.created))

    def _own(self, calls: Ints) -> Bools:
        own: Bools = self._order.trace.process[calls] == self._order.process
        return own

    @cached_property
    def _cleared(self) -> dict[Lifetimes, Ints]:
        """For each UR object, the last release among it and its descendants, or NEVER."""
        cleared = {it: it.destroyed.copy() for it in self._runtime}
        for block in self._memory:
            if block.api == "ur" and (context := self._context(block.created)):
                cleared[context.lifetimes][context.number] = NEVER
        links = [(it, *parent) for it in self._runtime for parent in it.parents]
        settled = False
        while not settled:
            settled = True
            for child, parent, numbers in links:
                rows = np.flatnonzero(cleared[child] > np.append(cleared[parent], NEVER)[numbers])
                np.maximum.at(cleared[parent], numbers[rows], cleared[child][rows])
                settled &= not len(rows)
        return cleared

    @cached_property
    def _holders(self) -> int:
        holders = (it for it in self._runtime if it.kind in _HOLDERS)
        ends = (self._cleared[it][self._own(it.generations.created)] for it in holders)
        return max((int(it.max(initial=0)) for it in ends), default=0)

    def _owner(self, api: str, kind: str, created: int) -> tuple[Object | None, int]:
        call = self._order.owner(created)
        if api == "ur" or call < 0:
            return None, NEVER
        counterpart = _ZE_COUNTERPARTS.get(kind) if api == "ze" else kind
        owners = (it for it in self._involved(call) if it.kind == counterpart)
        if not (owner := next(owners, None) or self._context(call)):
            return None, NEVER
        released = self._cleared[owner.lifetimes].item(owner.number)
        if owner.kind not in ("context", "queue"):
            released = max(released, self._holders)
        return owner, released

    def _context(self, call: int) -> Object | None:
        stack = list(self._involved(call))
        while stack and stack[0].kind != "context":
            stack[:1] = stack[0].parents
        return stack[0] if stack else None


def involved(trace: Trace, call: int) -> list[Object]:
    """The UR objects that a call makes, then those that it is given."""
    objects, args = Objects.of(trace), trace[call].args.values()
    found = (objects.at(call, it) for it in args if isinstance(it, Handle))
    counted = (it for it in found if it.api == "ur" and it.lifetimes in objects.counted)
    known = (it for it in counted if it.created is not None)
    return sorted(known, key=lambda it: it.created != call)
