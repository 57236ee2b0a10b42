"""What is still alive at exit, and whether UR had been told to let it go."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from callproof.order import Order
from callproof.rules.reference_counts import Ledger, Life, handle_inputs

# Level Zero's lists, events and memory go to the caches of a context, and outlive the UR object
# that they were made for. These do not, and in OpenCL nothing does.
_ZE_COUNTERPARTS = {"module": "program", "kernel": "kernel", "context": "context"}
# These keep references of their own to the kernels, buffers and events of their commands.
_HOLDERS = ("queue", "command_buffer", "graph", "executable_graph")


@dataclass(frozen=True)
class Leak:
    name: str
    created: int
    owner: Life | None = None
    """Its UR owner, if that and all that could keep it alive were released in good time."""
    released: int | None = None


class Leaks:
    def __init__(self, order: Order, ledger: Ledger) -> None:
        self._order, self._ledger = order, ledger
        self._inputs = cache(self._find_inputs)
        runtime = [
            life for kind, lives in ledger.lives.items() if kind[0] == "ur" for life in lives
        ]
        self._made_by = {life.seen: life for life in runtime}
        self._cleared = {life: life.ended for life in runtime}
        """The last release among each object and its descendants; None if one never came."""
        for life in sorted(runtime, key=lambda life: -life.seen):
            for parent in life.parents:
                self._cleared[parent] = _last([self._cleared[parent], self._cleared[life]])
        for block in order.memory.blocks:
            kept = block.api == "ur" and block.freed is None
            if kept and (context := self._context(block.created)):
                self._cleared[context] = None
        self._holders = _last(self._cleared[it] for it in runtime if it.kind[1] in _HOLDERS)
        calls = order.trace.where(lambda it: it.api.name == "ze" and not it.name.startswith("zel"))
        self._last_ze_call = int(calls[order.trace.process[calls] == order.process].max(initial=-1))

    def __iter__(self) -> Iterator[Leak]:
        order = self._order
        for (api, kind), lives in self._ledger.lives.items():
            for life in lives:
                if life.ended is None:
                    owner = None if life.shared else self._owner(api, kind, life.seen)
                    yield self._leak(order.name(life), api, life.seen, owner)
        for block in order.memory.blocks:
            if block.freed is None:
                owner = self._owner(block.api, "", block.created)
                yield self._leak(order.name(block), block.api, block.created, owner)

    def _leak(self, name: str, api: str, created: int, owner: Life | None) -> Leak:
        released = self._cleared[owner] if owner else None
        if owner and owner.kind[1] not in ("context", "queue"):
            released = _last([released, self._holders])
        # Once Level Zero's loader is torn down, the adapters skip their destroys.
        if released is None or (api == "ze" and self._last_ze_call < released):
            return Leak(name, created)
        return Leak(name, created, owner, released)

    def _owner(self, api: str, kind: str, created: int) -> Life | None:
        call = int(self._order.owner[created])
        if api == "ur" or call < 0:
            return None
        counterpart = ("ur", _ZE_COUNTERPARTS.get(kind) if api == "ze" else kind)
        for life in (self._made_by.get(call), *self._inputs(call)):
            if life and life.kind == counterpart:
                return life
        return self._context(call)

    def _context(self, call: int) -> Life | None:
        stack = [*self._inputs(call), self._made_by.get(call)]
        while stack:
            life = stack.pop()
            if life and life.kind[1] == "context":
                return life
            stack += life.parents if life else ()
        return None

    def _find_inputs(self, call: int) -> list[Life]:
        trace, ledger, found = self._order.trace, self._ledger, []
        calls = np.array([call])
        for param, kind in handle_inputs(trace.functions[trace.function[call]]):
            if kind in ledger.lives and not param.depth:
                index = ledger.resolve(kind, param, calls, trace.values(calls, param.name)[0])[0]
                found += [ledger.lives[kind][index]] if index >= 0 else []
        return found


def _last(releases: Iterable[int | None]) -> int | None:
    calls = list(releases)
    return None if None in calls else max(filter(None, calls), default=0)
