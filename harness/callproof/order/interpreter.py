"""Feeds one process's calls to handlers in order of time, with their arguments read in bulk."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count, repeat
from typing import Any, cast

import numpy as np

from callproof.api.semantics import Action, Part, Semantics
from callproof.objects.parts import fields
from callproof.trace import NEVER, Call, Ints, Trace, Words

Handler = tuple[Callable[..., None], str]
"""A method, and the parts of a row whose values follow the call's id in its arguments.

`waits[]` gives a tuple and `value#` bytes; a part that the function lacks gives 0, or an empty
one of those; `.size` is a parameter by name, and `descriptor.flags` a number in a struct.
"""

_POLLS = (Action.POLL, Action.POLL_TARGET, Action.READ_TIMESTAMPS)


class Now:
    """The call whose handlers are running. An effect that waited for a return has only `time`."""

    __slots__ = ("_sequence", "due", "end", "failed", "owner", "row", "status", "time", "watched")
    row: Semantics

    def __init__(self, watched: Collection[int]) -> None:
        self.watched = watched
        """Host waits that are recorded even if they gave up or had nothing left to wait for."""
        self.time = self.end = self.status = 0
        self.failed = False
        self.owner = -1
        self.due: list[tuple[int, int, Callable[..., object], tuple[Any, ...]]] = []
        """A heap of the effects that wait for a call's return."""
        self._sequence = count()

    @property
    def succeeded(self) -> bool:
        return self.end != NEVER and not self.status

    def on_return(self, effect: Callable[..., object], *arguments: Any) -> None:
        heapq.heappush(self.due, (self.end, next(self._sequence), effect, arguments))

    def advance(self, time: int) -> None:
        due = self.due
        while due and due[0][0] <= time:
            self.time, _, effect, arguments = heapq.heappop(due)
            effect(*arguments)
        self.time = time


class Interpreter:
    api: str
    handlers: Mapping[Action, Handler]

    def __init__(self, trace: Trace, now: Now) -> None:
        self.trace, self.now = trace, now

    def handler(self, api: str, row: Semantics) -> Handler | None:
        return self.handlers.get(row.action) if api == self.api else None

    def argument(self, call: int, part: Part) -> Any:
        """Decoded whole, which is slow. None if the function lacks that part."""
        decoded = self.trace[call]
        return decoded.args.get(decoded.function.uses.get(part, ""))

    def finds_complete(self, call: int) -> bool:
        """Of a poll that reaches a handler, which only a watched one does without good news."""
        return call not in self.now.watched or _finds_complete(self.trace[call])


class Dispatcher:
    def __init__(self, trace: Trace, now: Now, interpreters: Sequence[Interpreter]) -> None:
        self._trace, self._now = trace, now
        self._handlers = [
            [found for it in interpreters if (found := it.handler(traced.api.name, traced.row))]
            for traced in trace.functions
        ]
        self._handled = np.array(list(map(bool, self._handlers)), bool)
        # During a capture, a poll of Level Zero is a fault whatever it finds.
        captures = any(it.row.action is Action.BEGIN_CAPTURE for it in trace.functions)
        self._polls = self._handled & np.array(
            [
                it.row.action in _POLLS and not (captures and it.api.name == "ze")
                for it in trace.functions
            ],
            bool,
        )

    def _worth_handling(self, ids: Ints) -> Ints:
        """Most calls of real programs are polls that find nothing."""
        trace, functions = self._trace, self._trace.function[ids]
        wanted, polls = self._handled.take(functions), np.flatnonzero(self._polls.take(functions))
        if len(polls):
            wanted[polls] = np.isin(ids[polls], list(self._now.watched))
            polls = polls[trace.status[ids[polls]] == 0]
            _, samples, alike = np.unique(trace.shapes(ids[polls]), True, True)
            telling = [_finds_complete(trace[it]) for it in ids[polls[samples]]]
            wanted[polls] |= np.array(telling, bool)[alike]
        return np.extract(wanted, ids)

    def run(self, ids: Ints, filling: list[Any], full: Callable[[], int]) -> Iterator[int]:
        """Pauses, with the id of the next call, whenever `filling` has become `full`."""
        trace, now = self._trace, self._now
        ids = self._worth_handling(ids)
        functions, feeds = trace.function[ids], {}
        for index in np.flatnonzero(np.bincount(functions)).tolist():
            row, own = trace.functions[index].row, ids[functions == index]
            handlers = self._handlers[index]
            feeds[index] = (
                row,
                [map(it, *_columns(trace, own, row, parts)) for it, parts in handlers],
            )
        columns = trace.start[ids], trace.end[ids], trace.status[ids], trace.failed[ids]
        calls = zip(
            *(it.data for it in (ids, functions, owners(trace, ids), *columns)), strict=True
        )
        limit, due = full(), now.due
        for call, index, now.owner, start, now.end, now.status, now.failed in calls:
            if due and due[0][0] <= start:
                now.advance(start)
            now.time = start
            if len(filling) >= limit:
                yield call
                limit = full()
            now.row, feed = feeds[index]
            for handling in feed:
                next(handling)


def asks(call: Call) -> bool:
    """Whether a poll has answered and, if it is a general query, was asked about completion."""
    row = call.traced.row
    asked = not row.question or integer(call.args.get(row.uses["query"])) == row.question.asked
    return asked and call.result is not None and call.result.value == 0


def _finds_complete(call: Call) -> bool:
    row = call.traced.row
    answer = row.question and integer(call.args.get(row.uses["result"]), -1)
    return asks(call) and (not row.question or answer == row.question.complete)


def owners(trace: Trace, ids: Ints) -> Ints:
    """For each call, the nearest UR call around it, or -1."""
    is_ur = np.array([traced.api.name == "ur" for traced in trace.functions], dtype=bool)
    found = trace.parent[ids]
    climbing = np.flatnonzero(found >= 0)
    while len(climbing := climbing[~is_ur[trace.function[found[climbing]]]]):
        found[climbing] = trace.parent[found[climbing]]
        climbing = climbing[found[climbing] >= 0]
    return found


def owner(trace: Trace, call: int) -> int:
    """As `owners`, for one call."""
    around = trace.with_enclosing(trace.parent.item(call))
    return next((it for it in around if trace[it].api == "ur"), -1)


def _columns(trace: Trace, ids: Ints, row: Semantics, parts: str) -> list[Iterable[Any]]:
    columns: list[Iterable[Any]] = [ids.data]
    for part in parts.split():
        is_array, is_raw, key = (
            part.endswith("[]"),
            part.endswith("#"),
            cast(Part, part.rstrip("[]#")),
        )
        if key.find(".") > 0:
            struct, field = key.split(".")
            columns.append(fields(trace, ids, cast(Part, struct), field)[0].data)
        elif not (name := key[1:] if key.startswith(".") else row.uses.get(key)):
            columns.append(repeat(() if is_array else b"" if is_raw else 0))
        elif is_raw:
            columns.append(trace.stored(ids, trace.functions[trace.function[ids.item(0)]], name))
        elif not is_array:
            values, known = trace.values(ids, name)
            columns.append((values * known).data)
        else:
            columns.append(_tuples(len(ids), *trace.elements(ids, name)))
    return columns


def _tuples(count: int, rows: Ints, values: Words) -> Iterable[tuple[int, ...]]:
    if not len(rows):
        return repeat(())
    if np.array_equal(rows, np.arange(count)):
        return zip(values.data)
    bounds = np.searchsorted(rows, np.arange(count + 1)).tolist()
    return map(tuple(values.tolist()).__getitem__, map(slice, bounds, bounds[1:]))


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
