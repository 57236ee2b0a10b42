"""Feeds one process's calls to handlers in order of time, with their arguments read in bulk."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import count, pairwise, repeat
from typing import Any

import numpy as np
import numpy.typing as npt

from callproof.api.model import Function
from callproof.order.entities import Doubt
from callproof.trace import NEVER, Ints, Trace

Handler = tuple[Callable[..., None], Sequence[str | None]]
"""A handler, and the parameters whose values follow the call's id in its arguments.

A name that ends in `[]` gives a tuple; a parameter that is None or absent gives 0.
"""

_BATCH = 1 << 14


class Interpreter:
    """What all handlers share: the current time, and effects that wait for a return."""

    def __init__(self, trace: Trace, doubts: list[Doubt]) -> None:
        self.trace = trace
        self.doubts = doubts
        self.now = 0
        self.status = column(trace.status)
        self.failed = column(trace.failed)
        self.end = column(trace.end)
        self._returns: list[tuple[int, int, Callable[..., object], tuple[Any, ...]]] = []
        self._sequence = count()

    def handler(self, function: Function) -> Handler | None:
        raise NotImplementedError

    def succeeded(self, call: int) -> bool:
        return self.end[call] != NEVER and self.status[call] == 0

    def on_return(self, call: int, effect: Callable[..., object], *arguments: Any) -> None:
        heapq.heappush(self._returns, (self.end[call], next(self._sequence), effect, arguments))

    def doubt(self, call: int, reason: str) -> None:
        if not self.doubts or self.doubts[-1].reason != reason:
            self.doubts.append(Doubt(call, reason))

    def run(self, ids: Ints) -> None:
        trace, returns = self.trace, self._returns
        functions = trace.function[ids]
        handlers, rows = {}, {}
        for index in np.unique(functions).tolist():
            traced = trace.functions[index]
            if traced.known and (handler := self.handler(traced.function)):
                handlers[index] = handler[0]
                rows[index] = _rows(trace, ids[functions == index], traced.function, handler[1])
        wanted = np.isin(functions, list(handlers))
        for index, start in zip(
            column(functions[wanted]), column(trace.start[ids[wanted]]), strict=True
        ):
            if returns and returns[0][0] <= start:
                self._return_until(start)
            self.now = start
            handlers[index](*next(rows[index]))
        self._return_until(NEVER - 1)

    def _return_until(self, time: int) -> None:
        while self._returns and self._returns[0][0] <= time:
            self.now, _, effect, arguments = heapq.heappop(self._returns)
            effect(*arguments)


def column(array: npt.NDArray[Any]) -> Sequence[int]:
    """A view whose items are plain ints, several times quicker to index than the array."""
    return memoryview(np.ascontiguousarray(array))  # type: ignore[arg-type]


def _rows(
    trace: Trace, ids: Ints, function: Function, params: Sequence[str | None]
) -> Iterator[tuple[Any, ...]]:
    present = {param.name for param in (*function.params, function.returns)}
    for first in range(0, len(ids), _BATCH):
        batch = ids[first : first + _BATCH]
        columns: list[Any] = [batch.tolist()]
        for param in params:
            name = (param or "").removesuffix("[]")
            if name not in present:
                columns.append(repeat(0 if name == (param or "") else ()))
            elif name == param:
                values, known = trace.values(batch, name)
                columns.append(np.where(known, values, 0).tolist())
            else:
                owners, values = trace.elements(batch, name)
                bounds = np.searchsorted(owners, np.arange(len(batch) + 1)).tolist()
                flat = tuple(values.tolist())
                columns.append([flat[low:high] for low, high in pairwise(bounds)])
        yield from zip(*columns, strict=False)


def chained(struct: Any, *stypes: str) -> dict[str, Any] | None:
    """The first struct on a `pNext` chain whose `stype` contains one of these words."""
    chain = struct.get("pNext") if isinstance(struct, dict) else None
    for link in chain if isinstance(chain, list) else ():
        if isinstance(link, dict) and any(word in str(link.get("stype")) for word in stypes):
            return link
    return None


def number(struct: Any, name: str, default: int = 0) -> int:
    """A field as a number, be it an int, an enumerator or flags."""
    value = struct.get(name) if isinstance(struct, dict) else None
    value = getattr(value, "value", value)
    return value if isinstance(value, int) else default
