"""The objects of one handle type: their reference counts, their parents and their ends."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from callproof.api.semantics import Action, Part, Trait
from callproof.objects.generations import Generations
from callproof.objects.parts import (
    first_after,
    having_type,
    occurrence_batches,
    occurrences,
    playing,
)
from callproof.objects.scans import Columns, Scan
from callproof.trace import NEVER, Bools, Coverage, Ints, Trace, Words

NATIVE = "native"
_TYPE_SHIFT = 40
_READ_AHEAD, _PART = 1 << 15, 1 << 16
_AMOUNTS: dict[int, tuple[Part, ...]] = {-1: ("releases", "destroys"), 1: ("retains",)}
# An object that is made from one of these is its child. A build log outlives its context.
_PARENTS = {
    "ze": {"context", "event_pool", "module", "queue"},
    "ur": {"context", "queue", "program", "buffer", "command_buffer", "graph", "usm_pool"},
}


@dataclass(eq=False, slots=True, weakref_slot=True)
class Object:
    """Compared by identity: there is one instance for each, for as long as anyone holds it."""

    lifetimes: "Lifetimes"
    api: str
    kind: str
    type: str
    process: int
    handle: int
    created: int | None
    """None for what a driver enumerates, and for what the trace does not see being made."""
    number: int
    """Its row in the columns of `lifetimes`, if it was created."""

    @property
    def index(self) -> int:
        """As `Objects.identify` gives it."""
        return self.lifetimes.first_index + self.number

    @property
    def name(self) -> str:
        """Such as `event#7`. One count serves all APIs and processes, so it is unique."""
        return f"{self.kind}#{self.lifetimes.ordinal(self)}"

    @property
    def destroyed(self) -> int | None:
        call = NEVER if self.created is None else self.lifetimes.destroyed.item(self.number)
        return None if call == NEVER else call

    @property
    def parents(self) -> list["Object"]:
        columns = () if self.created is None else self.lifetimes.parents
        return [it.made(n) for it, numbers in columns if (n := numbers.item(self.number)) >= 0]

    @property
    def end(self) -> tuple[int, "Object"] | None:
        """The call that ended it, and what that destroyed: itself, or a Level Zero ancestor."""
        call = NEVER if self.created is None else self.lifetimes.ended.item(self.number)
        if call in (NEVER, self.destroyed):
            return None if call == NEVER else (call, self)
        return next(end for it in self.parents if (end := it.end) and end[0] == call)

    @property
    def returned_by(self) -> list[int]:
        """The call that created it, and those that handed it out again while it lived."""
        made = self.created
        return [] if made is None else [made, *self.lifetimes.again.get(made, ())]

    def __repr__(self) -> str:
        return self.name


class CountChanges(NamedTuple):
    """Of reference counts, in the order of the calls. Those that failed make none."""

    calls: Ints
    handles: Words
    amounts: NDArray[np.int8]

    def only(self, rows: slice | Bools) -> "CountChanges":
        return CountChanges(self.calls[rows], self.handles[rows], self.amounts[rows])


class _Counts(NamedTuple):
    """For each object, how its reference count changed after it was created."""

    net: NDArray[np.int32]
    lowest: NDArray[np.int32]
    destroyed: Ints


class Lifetimes:
    """Those that the trace creates are numbered in that order; then come those that it finds."""

    def __init__(
        self, trace: Trace, api: str, name: str, kind: str, by_type: Mapping[str, "Lifetimes"]
    ) -> None:
        self._trace, self._by_type = trace, by_type
        self.api, self.type, self.kind = api, name, kind
        self.is_native, self._is_ur_event = kind == NATIVE, (api, kind) == ("ur", "event")
        self._traits = self, api, kind, name
        self.first_index = len(by_type) << _TYPE_SHIFT
        self._places: dict[Object, int] = {}
        self._first_seen: dict[Object, int] = {}
        self._placed_until = self._seen_until = 0
        self._made: WeakValueDictionary[int, Object] = WeakValueDictionary()
        self._found: dict[tuple[int, int], Object] = {}
        self.again: dict[int, list[int]] = {}
        """By the call that created an object, the calls that handed it out again."""
        self._creating = playing("creates", "also_creates", of_type=name)
        self._given: dict[tuple[str, Lifetimes], Words] = {}
        """The handles from which `parents` is yet to be worked out."""

    @cached_property
    def relatives(self) -> list["Lifetimes"]:
        """Of the same kind, in every API."""
        return [it for it in self._by_type.values() if it.kind == self.kind]

    @cached_property
    def scans(self) -> tuple[Scan, Scan]:
        """Of the creations, and of the changes."""
        changing = playing("releases", "destroys", "retains", of_type=self.type)
        return (
            Scan(self._trace, self._creating, self._read_creations),
            Scan(self._trace, changing, self._read_changes),
        )

    @cached_property
    def generations(self) -> Generations:
        trace = self._trace
        if self._is_ur_event:
            Scan.together(trace, self.scans)
        columns = self.scans[0].take()
        made = Generations(trace, *columns[:3])
        if again := self._handed_out_again(made):
            columns = [np.delete(it, again) for it in columns]
            made = Generations(trace, *columns[:3])
        self._given = dict(zip(self._parent_params, columns[3:], strict=True))
        return made

    @cached_property
    def changes(self) -> CountChanges:
        return CountChanges(*self.scans[1].take())

    @cached_property
    def destroyed(self) -> Ints:
        """The call that destroys each object or gives up its last reference, or NEVER."""
        return self._counts(self.generations).destroyed

    @cached_property
    def ended(self) -> Ints:
        """As `destroyed`, but in Level Zero a parent takes its children along."""
        ended = self.destroyed
        for parent, numbers in self.parents if self.api == "ze" else ():
            ended = np.minimum(ended, np.append(parent.ended, NEVER)[numbers])
        return ended

    @cached_property
    def first_end(self) -> int:
        return int(self.ended.min(initial=NEVER))

    @cached_property
    def parents(self) -> list[tuple["Lifetimes", Ints]]:
        """For each parameter that names a parent: its type, and each object's parent or -1."""
        created, given, self._given = self.generations.created, self._given, {}
        return [(it, it.generations.find(created, handles)) for (_, it), handles in given.items()]

    def made(self, number: int) -> Object:
        if (one := self._made.get(number)) is None:
            made = self.generations
            call, handle = made.created.item(number), made.handles.item(number)
            process = self._trace.process.item(call)
            one = self._made[number] = Object(*self._traits, process, handle, call, number)
        return one

    def found(self, process: int, handle: int) -> Object:
        if (process, handle) not in self._found:
            number = len(self.generations.created) + len(self._found)
            self._found[process, handle] = Object(*self._traits, process, handle, None, number)
        return self._found[process, handle]

    @cached_property
    def is_enumerated(self) -> bool:
        """Whether the trace creates none of them."""
        return not any(len(calls) for calls, _ in occurrence_batches(self._trace, self._creating))

    def first_seen(self, stop: int) -> dict[Object, int]:
        """The objects that are passed or returned without having been created, and where first.

        It has those before the call `stop`, and may have later ones.
        """
        if stop <= self._seen_until:
            return self._first_seen
        trace, unread = self._trace, range(self._seen_until, stop + _READ_AHEAD)
        for calls, handles in occurrence_batches(trace, having_type(self.type), unread):
            uncreated = self.generations.find(calls, handles) < 0
            calls, handles = calls[uncreated], handles[uncreated]
            for process in np.flatnonzero(np.bincount(trace.process[calls])).tolist():
                own = trace.process[calls] == process
                distinct, rows = np.unique(handles[own], return_index=True)
                for call, _, handle in sorted(
                    zip(calls[own][rows].tolist(), rows.tolist(), distinct.tolist(), strict=True)
                ):
                    self._first_seen.setdefault(self.found(process, handle), call)
        self._seen_until = unread.stop
        return self._first_seen

    def ordinal(self, one: Object) -> int:
        if one.created is not None:
            others = (it.generations.created for it in self.relatives if it is not self)
            before = sum(int(created.searchsorted(one.created)) for created in others)
            return one.number + before + 1
        for places in self.found_in_order():
            if one in places:
                break
        # One that only ever appears inside a struct or an answer comes last.
        place = places.setdefault(one, len(places))
        return sum(len(it.generations.created) for it in self.relatives) + place + 1

    def found_in_order(self) -> Iterator[dict[Object, int]]:
        """The uncreated objects of this kind, numbered as they first appear; more at each step."""
        keeper = self.relatives[0]
        yield keeper._places
        while (start := keeper._placed_until) < len(self._trace):
            ids = range(start, 2 * start + _READ_AHEAD)
            seen = {
                one: call
                for it in self.relatives
                for one, call in it.first_seen(ids.stop).items()
                if call in ids
            }
            for one in sorted(seen, key=seen.__getitem__):
                keeper._places[one] = len(keeper._places)
            keeper._placed_until = ids.stop
            yield keeper._places

    @cached_property
    def _parent_params(self) -> list[tuple[str, "Lifetimes"]]:
        makers = filter(self._creating, self._trace.functions) if self.kind != "log" else ()
        params = (
            (param.name, parent)
            for maker in makers
            for param in maker.function.params
            if (parent := self._by_type.get(param.type))
            and parent.kind in _PARENTS.get(self.api, ())
        )
        return list(dict.fromkeys(params))

    def _read_creations(self, ids: Ints) -> Columns:
        trace = self._trace
        calls, handles = occurrences(trace, self._creating, ids)
        given = (trace.values(calls, name)[0] for name, _ in self._parent_params)
        return calls, handles, first_after(trace, calls), *given

    def _read_changes(self, ids: Ints) -> CountChanges:
        trace, parts = self._trace, []
        ids = ids[~trace.failed[ids]]
        for amount, roles in _AMOUNTS.items():
            calls, handles = occurrences(trace, playing(*roles, of_type=self.type), ids)
            parts.append((calls, handles, np.full(len(calls), amount, np.int8)))
        return _merged(*parts)

    def _counts(self, generations: Generations) -> _Counts:
        size = len(generations.created)
        (net, lowest), destroyed = np.zeros((2, size), np.int32), np.full(size, NEVER)
        for at in range(0, len(self.changes.calls) if size else 0, _PART):
            calls, handles, change = self.changes.only(slice(at, at + _PART))
            objects = generations.find(calls, handles)
            rows = np.flatnonzero(objects >= 0)
            rows = rows[np.argsort(objects[rows], kind="stable")]
            objects, calls, change = objects[rows], calls[rows], change[rows].astype(np.int32)
            total = np.cumsum(change, dtype=np.int32)
            total += net[objects] - (total - change)[np.searchsorted(objects, objects)]
            np.minimum.at(lowest, objects, total)
            np.minimum.at(destroyed, objects[total == -1], calls[total == -1])
            np.add.at(net, objects, change)
        return _Counts(net, lowest, destroyed)

    def _handed_out_again(self, returns: Generations) -> list[int]:
        """Those of `returns` that are no new object, because the last one there still lives.

        The end of a capture returns the graph that the caller gave it. An enqueue may return the
        caller's reusable event, or an earlier event of its own with one more reference.
        """
        trace, calls = self._trace, returns.created
        if self._is_ur_event and not Coverage.of(trace).hides(self.type, "releases"):
            # A gap may hide the release that made room for a new event.
            gap = min((gap.start for gap in trace.gaps), default=NEVER)
            able = calls < trace.start.searchsorted(gap)
        else:
            able = np.isin(calls, trace.doing(Action.END_CAPTURE))
        if not able.any():
            return []
        net, lowest = self._counts(returns)[:2]
        following = returns.successors()
        following[~able[following]] = -1
        again, implied = set[int](), list[int]()
        for first in returns.order[((lowest == 0) & (following >= 0))[returns.order]].tolist():
            if first in again:
                continue
            made, number, references = calls.item(first), first, 1
            retained = self.kind == "event" and not trace.row(made).has(Trait.REUSABLE)
            while references + lowest[number] > 0 and following[number] >= 0:
                references += net[number] + retained
                again.add(number := following.item(number))
                self.again.setdefault(made, []).append(calls.item(number))
                implied += [number] * retained
        if implied:
            retains = calls[implied], returns.handles[implied], np.ones(len(implied), np.int8)
            self.changes = _merged(self.changes, retains)
        return list(again)


def _merged(*parts: Columns) -> CountChanges:
    columns = [np.concatenate(it) for it in zip(*parts, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return CountChanges(*(it[order] for it in columns))
