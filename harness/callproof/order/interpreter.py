"""Feeds one process's calls to handlers in order of time, with their arguments read in bulk."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, pairwise, repeat
from typing import Any, cast

import numpy as np
import numpy.typing as npt

from callproof.api.semantics import Action, Part, Semantics
from callproof.order.entities import Doubt
from callproof.trace import NEVER, Ints, Trace

Handler = tuple[Callable[..., None], str]
"""A method, and the parts of a row whose values follow the call's id in its arguments.

`waits[]` gives a tuple; a part that the function lacks gives 0; `.size` is a parameter by name.
"""

_BATCH = 1 << 14


class Interpreter:
    """What all handlers share: the current time, and effects that wait for a return."""

    api: str
    handlers: Mapping[Action, Handler]

    def __init__(self, trace: Trace, doubts: list[Doubt]) -> None:
        self.trace = trace
        self.doubts = doubts
        self.now = 0
        self.status = column(trace.status[:])
        self.failed = column(trace.failed[:])
        self.end = column(trace.end[:])
        self._functions = column(trace.function[:])
        self._rows = [traced.row for traced in trace.functions]
        self._returns: list[tuple[int, int, Callable[..., object], tuple[Any, ...]]] = []
        self._sequence = count()

    def handler(self, api: str, row: Semantics) -> Handler | None:
        return self.handlers.get(row.action) if api == self.api else None

    def row(self, call: int) -> Semantics:
        return self._rows[self._functions[call]]

    def argument(self, call: int, part: Part) -> Any:
        """Decoded whole, which is slow. None if the function lacks that part."""
        return self.trace[call].args.get(self.row(call).uses.get(part, ""))

    def asks(self, call: int, query: int) -> bool:
        """Whether a general query was asked about completion, and has answered."""
        question = self.row(call).question
        return self.succeeded(call) and (not question or question.asked == query)

    def finds_complete(self, call: int) -> bool:
        question = self.row(call).question
        return not question or integer(self.argument(call, "result"), -1) == question.complete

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
        handlers, values = {}, {}
        for index in np.unique(functions).tolist():
            traced, row = trace.functions[index], self._rows[index]
            if handler := self.handler(traced.api.name, row):
                handlers[index] = handler[0]
                values[index] = _values(trace, ids[functions == index], row, handler[1])
        wanted = np.isin(functions, list(handlers))
        for index, start in zip(
            column(functions[wanted]), column(trace.start[ids[wanted]]), strict=True
        ):
            if returns and returns[0][0] <= start:
                self._return_until(start)
            self.now = start
            handlers[index](*next(values[index]))
        self._return_until(NEVER - 1)

    def _return_until(self, time: int) -> None:
        while self._returns and self._returns[0][0] <= time:
            self.now, _, effect, arguments = heapq.heappop(self._returns)
            effect(*arguments)


def column(array: npt.NDArray[Any]) -> Sequence[int]:
    """A view whose items are plain ints, several times quicker to index than the array."""
    return memoryview(np.ascontiguousarray(array))  # type: ignore[arg-type]


def _values(trace: Trace, ids: Ints, row: Semantics, parts: str) -> Iterator[tuple[Any, ...]]:
    for first in range(0, len(ids), _BATCH):
        batch = ids[first : first + _BATCH]
        columns: list[Any] = [batch.tolist()]
        for part in parts.split():
            is_array, key = part.endswith("[]"), cast(Part, part.removesuffix("[]"))
            if not (name := key[1:] if key.startswith(".") else row.uses.get(key)):
                columns.append(repeat(() if is_array else 0))
            elif not is_array:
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


def integer(value: Any, default: int = 0) -> int:
    """Be it an int, an enumerator or flags."""
    value = getattr(value, "value", value)
    return value if isinstance(value, int) else default


def number(struct: Any, name: str) -> int:
    return integer(struct.get(name)) if isinstance(struct, dict) else 0
