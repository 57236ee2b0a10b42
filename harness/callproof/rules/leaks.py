"""What is still alive at exit, and whether UR had been told to let it go."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from callproof.objects import Allocation, Allocations, Lifetimes, Object, Objects
from callproof.order import Order, owners
from callproof.trace import NEVER, Bools, Handle, Ints

# Level Zero's lists, events and memory go to the caches of a context, and outlive the UR object
# that they were made for. These do not, and in OpenCL nothing does.
_ZE_COUNTERPARTS = {"module": "program", "kernel": "kernel", "context": "context"}
# These keep references of their own to the kernels, buffers and events of their commands.
_HOLDERS = ("queue", "command_buffer", "graph", "executable_graph")


class Leaks:
    def __init__(self, order: Order, last_ze_call: int) -> None:
        self._order, self._objects = order, Objects.of(order.trace)
        self._runtime = [it for it in self._objects.counted if it.api == "ur"]
        self._involved = cache(self._find_involved)
        allocations = Allocations.of(order.trace)
        spaces = (allocations.runtime, allocations.driver)
        self._memory = [it for space in spaces for it in space.never_freed(order.process)]
        self._last_ze_call = last_ze_call

    def __iter__(self) -> Iterator[tuple[Object | Allocation, int, tuple[Object, int] | None]]:
        """Each with the call that made it, and with what `_released_owner` says."""
        for lifetimes in self._objects.counted:
            made = lifetimes.generations
            alive = np.flatnonzero((lifetimes.destroyed == NEVER) & self._own(made.created))
            calls, handles = lifetimes.changes("retains")
            # A driver object that the program itself retained is not UR's to release.
            shared = set(made.find(calls, handles)[owners(self._order.trace, calls) < 0].tolist())
            for number in alive.tolist():
                one, call = lifetimes.made(number), made.created.item(number)
                blame = None if number in shared else self._released_owner(one.api, one.kind, call)
                yield one, call, blame
        for block in self._memory:
            yield block, block.created, self._released_owner(block.api, "", block.created)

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

    def _released_owner(self, api: str, kind: str, created: int) -> tuple[Object, int] | None:
        """The UR owner, and the last release of all that could keep it alive, if that came."""
        call = self._order.owner(created)
        if api == "ur" or call < 0:
            return None
        counterpart = _ZE_COUNTERPARTS.get(kind) if api == "ze" else kind
        owners = (it for it in self._involved(call) if it.kind == counterpart)
        if not (owner := next(owners, None) or self._context(call)):
            return None
        released = self._cleared[owner.lifetimes].item(owner.number)
        if owner.kind not in ("context", "queue"):
            released = max(released, self._holders)
        # Once Level Zero's loader is torn down, the adapters skip their destroys.
        excused = released == NEVER or (api == "ze" and self._last_ze_call < released)
        return None if excused else (owner, released)

    def _context(self, call: int) -> Object | None:
        stack = list(self._involved(call))
        while stack and stack[0].kind != "context":
            stack[:1] = stack[0].parents
        return stack[0] if stack else None

    def _find_involved(self, call: int) -> list[Object]:
        """The UR objects that a call makes, then those that it is given."""
        args = self._order.trace[call].args.values()
        found = (self._objects.at(call, it) for it in args if isinstance(it, Handle))
        known = (it for it in found if it.lifetimes in self._runtime and it.created is not None)
        return sorted(known, key=lambda it: it.created != call)
