"""Gives each handle its object and each object its name, one handle type at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from callproof.objects.allocations import Allocation, Allocations
from callproof.objects.generations import Generations
from callproof.objects.parts import having_type, occurrences
from callproof.trace import Handle, Ints, Trace, Value

_NATIVE = "native"
_TYPE_SHIFT = 40


@dataclass(eq=False, slots=True)
class Object:
    """Compared by identity: there is one instance for each."""

    api: str
    kind: str
    type: str
    process: int
    handle: int
    created: int | None
    """None for what a driver enumerates, and for what the trace does not see being made."""
    index: int
    """As `Objects.identify` gives it."""
    _family: "_Family" = field(repr=False)

    @property
    def name(self) -> str:
        """Such as `event#7`. One count serves all APIs and processes, so it is unique."""
        return f"{self.kind}#{self._family.number(self)}"

    @property
    def destroyed(self) -> int | None:
        if self.created is None:
            return None
        call = self._family.generations.destroyed.item(self.index - self._family.first_index)
        return None if call < 0 else call

    def __repr__(self) -> str:
        return self.name


class _Family:
    """The objects of one handle type: those that the trace creates, then those that it finds."""

    def __init__(self, trace: Trace, api: str, name: str, kind: str, number: int) -> None:
        self._trace = trace
        self.api, self.type, self.kind = api, name, kind
        self.first_index = number << _TYPE_SHIFT
        self.relatives: list[_Family] = []
        self.strays: list[Object] = []
        self._made: dict[int, Object] = {}
        self._found: dict[tuple[int, int], Object] = {}

    @cached_property
    def generations(self) -> Generations:
        return Generations(self._trace, self.type)

    def made(self, number: int) -> Object:
        if number not in self._made:
            call = self.generations.created.item(number)
            handle = self.generations.handles.item(number)
            self._made[number] = self._new(self._trace.process.item(call), handle, call, number)
        return self._made[number]

    def found(self, process: int, handle: int) -> Object:
        if (process, handle) not in self._found:
            number = len(self.generations.created) + len(self._found)
            self._found[process, handle] = self._new(process, handle, None, number)
        return self._found[process, handle]

    @cached_property
    def first_seen(self) -> dict[Object, int]:
        """The objects that are passed or returned without having been created."""
        calls, handles = occurrences(self._trace, having_type(self.type))
        uncreated = self.generations.find(calls, handles) < 0
        calls, handles = calls[uncreated], handles[uncreated]
        first = {}
        for process in np.flatnonzero(np.bincount(self._trace.process[calls])).tolist():
            own = self._trace.process[calls] == process
            distinct, rows = np.unique(handles[own], return_index=True)
            for row, handle in sorted(zip(rows.tolist(), distinct.tolist(), strict=True)):
                first[self.found(process, handle)] = calls[own].item(row)
        return first

    def number(self, one: Object) -> int:
        if one.created is not None:
            others = (it.generations.created for it in self.relatives if it is not self)
            before = sum(int(created.searchsorted(one.created)) for created in others)
            return one.index - self.first_index + before + 1
        found = self.all_found()
        if one not in found:
            found.append(one)  # it only ever appears inside a struct or an answer
        return sum(len(it.generations.created) for it in self.relatives) + found.index(one) + 1

    def all_found(self) -> list[Object]:
        """Of this kind, in order of first appearance. The first relative keeps the list."""
        keeper = self.relatives[0]
        if not keeper.strays:
            seen = {one: call for it in self.relatives for one, call in it.first_seen.items()}
            keeper.strays = sorted(seen, key=seen.__getitem__)
        return keeper.strays

    def _new(self, process: int, handle: int, created: int | None, number: int) -> Object:
        index = self.first_index + number
        return Object(self.api, self.kind, self.type, process, handle, created, index, self)


class Objects:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._families: dict[str, _Family] = {}
        for api in {id(it.api): it.api for it in trace.functions}.values():
            for name, type_ in api.types.items():
                if type_.kind == "handle" and name not in self._families:
                    number = len(self._families)
                    self._families[name] = _Family(
                        trace, api.name, name, type_.object or name, number
                    )
        for family in self._families.values():
            family.relatives = [it for it in self._families.values() if it.kind == family.kind]

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return trace.derived(cls)

    def at(self, call: int, handle: Handle) -> Object:
        """What a handle among the arguments of `call` stands for, destroyed or not."""
        family, call = self._families[handle.type], int(call)
        if family.kind == _NATIVE and (named := self.native(call, handle)):
            return named
        number = family.generations.find_one(call, int(handle))
        if number >= 0:
            return family.made(number)
        return family.found(self._trace.process.item(call), int(handle))

    def identify(self, calls: ArrayLike, handle_type: str, values: ArrayLike) -> Ints:
        """`at(...).index` for many calls at once; -1 for null."""
        ids, handles = np.asarray(calls, np.int64), np.asarray(values, np.uint64)
        family = self._families[handle_type]
        numbers = family.generations.find(ids, handles)
        indices = np.where(numbers < 0, -1, numbers + family.first_index)
        rest = np.flatnonzero((numbers < 0) & (handles != 0))
        if family.kind == _NATIVE:
            indices[rest] = [
                self.at(ids[it], Handle(handles.item(it), handle_type)).index for it in rest
            ]
            return indices
        processes = self._trace.process[ids[rest]]
        for process in np.unique(processes).tolist():
            own = rest[processes == process]
            distinct, which = np.unique(handles[own], return_inverse=True)
            indices[own] = np.array([family.found(process, it).index for it in distinct.tolist()])[
                which
            ]
        return indices

    def native(self, call: int, value: int) -> Object | None:
        """The Level Zero or OpenCL object that a native handle of UR names."""
        drivers = [it for it in self._families.values() if it.api != "ur"]
        numbers = [(it, it.generations.find_one(call, int(value), at_exit=True)) for it in drivers]
        if made := [family.made(number) for family, number in numbers if number >= 0]:
            return max(made, key=lambda it: it.created or 0)
        process = self._trace.process.item(call)
        found = (one for it in drivers if not len(it.generations.created) for one in it.first_seen)
        return next((it for it in found if (it.process, it.handle) == (process, value)), None)

    def named(self, name: str) -> list[Object]:
        """The object of this name, in a list that is empty if there is none."""
        kind, _, digits = name.partition("#")
        relatives = [it for it in self._families.values() if it.kind == kind]
        if not relatives or not re.fullmatch("[1-9][0-9]{0,17}", digits):
            return []
        created = [it.generations.created for it in relatives]
        place, total = int(digits) - 1, sum(map(len, created))
        if place >= total:
            return relatives[0].all_found()[place - total :][:1]
        number = int(np.argsort(np.concatenate(created), kind="stable")[place])
        while number >= len(relatives[0].generations.created):
            number -= len(relatives.pop(0).generations.created)
        return [relatives[0].made(number)]

    def uses(self, one: Object) -> Ints:
        """The calls that have the object among their arguments, at any depth."""
        calls, handles = occurrences(self._trace, having_type(one.type))
        direct = calls[handles == one.handle]
        used = np.zeros(len(self._trace), bool)
        used[direct] = True
        mentions = self._trace.mentioning(one.handle)
        indirect = [
            call
            for call in mentions[~used[mentions]].tolist()
            for handle in _handles(list(self._trace[call].args.values()))
            if handle == one.handle and self.at(call, handle) is one
        ]
        same = self.identify(direct, one.type, np.full(len(direct), one.handle, np.uint64))
        used[direct] = False
        used[direct[same == one.index]] = used[indirect] = True
        return np.flatnonzero(used)

    def allocation(self, call: int, address: int, api: str) -> Allocation | None:
        """The latest allocation of `api` that held the address when `call` began, freed or not."""
        return self._allocations.containing(int(call), int(address), api)

    def allocation_named(self, name: str) -> Allocation | None:
        return self._allocations.named(name)

    @cached_property
    def _allocations(self) -> Allocations:
        return Allocations(self._trace)


def _handles(value: Value) -> Iterator[Handle]:
    if isinstance(value, Handle):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _handles(item)
