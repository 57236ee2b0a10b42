"""Gives each handle its object and each object its name, one handle type at a time."""

import re
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from callproof.objects.allocations import Allocation, Allocations
from callproof.objects.allocators import allocators
from callproof.objects.lifetimes import NATIVE, Lifetimes, Object
from callproof.objects.parts import having_type, leaves, occurrences, playing
from callproof.objects.scans import Scan
from callproof.trace import Handle, Ints, Trace

# Nothing creates these, or their counts mean nothing.
_UNCOUNTED = {"adapter", "platform", "driver", "device", NATIVE, "image_native", "command"}


class Objects:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.by_type: dict[str, Lifetimes] = {}
        for api in {id(it.api): it.api for it in trace.functions}.values():
            for name, type_ in api.types.items():
                if type_.kind == "handle" and name not in self.by_type:
                    kind = type_.object or name
                    self.by_type[name] = Lifetimes(trace, api.name, name, kind, self.by_type)
        self.counted = [it for it in self.by_type.values() if it.kind not in _UNCOUNTED]
        self._drivers = [it for it in self.by_type.values() if it.api != "ur"]

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return trace.derived(cls)

    def read_ahead(self) -> None:
        """For one who will ask about all kinds of object and memory: reads them in one pass."""
        memory = (scan for it in self._trace.derived(allocators) for scan in (it.made, it.freed))
        Scan.together(self._trace, [*memory, *(scan for it in self.counted for scan in it.scans)])

    def at(self, call: int, handle: Handle) -> Object:
        """What a handle among the arguments of `call` stands for, destroyed or not."""
        lifetimes, call = self.by_type[handle.type], int(call)
        if lifetimes.is_native and (named := self.native(call, handle)):
            return named
        number = lifetimes.generations.find_one(call, int(handle))
        if number >= 0:
            return lifetimes.made(number)
        return lifetimes.found(self._trace.process.item(call), int(handle))

    def created(self, call: int, handle: int) -> Object | None:
        """The object that `call` created, or handed out again, with this handle."""
        traced = self._trace.functions[self._trace.function[call]]
        for name in playing("creates", "also_creates")(traced):
            one = self.at(call, Handle(handle, traced.layout.members[name].base))
            if one.created is not None:
                return one
        return None

    def identify(self, calls: ArrayLike, handle_type: str, values: ArrayLike) -> Ints:
        """`at(...).index` for many calls at once; -1 for null."""
        ids, handles = np.asarray(calls, np.int64), np.asarray(values, np.uint64)
        lifetimes = self.by_type[handle_type]
        numbers = lifetimes.generations.find(ids, handles)
        indices = np.where(numbers < 0, -1, numbers + lifetimes.first_index)
        rest = np.flatnonzero((numbers < 0) & (handles != 0))
        if lifetimes.is_native:
            indices[rest] = [
                self.at(ids[it], Handle(handles.item(it), handle_type)).index for it in rest
            ]
            return indices
        processes = self._trace.process[ids[rest]]
        for process in np.unique(processes).tolist():
            own = rest[processes == process]
            distinct, which = np.unique(handles[own], return_inverse=True)
            found = [lifetimes.found(process, it).index for it in distinct.tolist()]
            indices[own] = np.array(found)[which]
        return indices

    def native(self, call: int, value: int) -> Object | None:
        """The Level Zero or OpenCL object that a native handle of UR names."""
        return self.created_native(call, value) or self.found_native(call, value, len(self._trace))

    def created_native(self, call: int, value: int) -> Object | None:
        numbers = (
            (it, it.generations.find_one(call, int(value), at_exit=True)) for it in self._drivers
        )
        made = (lifetimes.made(number) for lifetimes, number in numbers if number >= 0)
        return max(made, key=lambda it: it.created or 0, default=None)

    def found_native(self, call: int, value: int, stop: int) -> Object | None:
        """A device or the like that appears before the call `stop`."""
        wanted = self._trace.process.item(call), value
        found = (
            one
            for it in self._drivers
            if it.is_enumerated
            for one, seen in it.first_seen(stop).items()
            if seen < stop and (one.process, one.handle) == wanted
        )
        return next(found, None)

    def named(self, name: str) -> list[Object]:
        """The object of this name, in a list that is empty if there is none."""
        kind, _, digits = name.partition("#")
        relatives = [it for it in self.by_type.values() if it.kind == kind]
        if not relatives or not re.fullmatch("[1-9][0-9]{0,17}", digits):
            return []
        created = [it.generations.created for it in relatives]
        place, total = int(digits) - 1, sum(map(len, created))
        if place >= total:
            enough = (it for it in relatives[0].found_in_order() if len(it) > place - total)
            return list(islice(next(enough, ()), place - total, place - total + 1))
        number = int(np.argsort(np.concatenate(created), kind="stable")[place])
        while number >= len(relatives[0].generations.created):
            number -= len(relatives.pop(0).generations.created)
        return [relatives[0].made(number)]

    def uses(self, one: Object, within: range | None = None) -> Ints:
        """The calls that have the object among their arguments, at any depth."""
        mentions = self._trace.mentioning(one.handle, within=within)
        calls, handles = occurrences(self._trace, having_type(one.type), mentions)
        direct = calls[handles == one.handle]
        indirect = [
            call
            for call in mentions[~np.isin(mentions, direct)].tolist()
            for it in leaves(self._trace[call])
            if isinstance(it, Handle) and it == one.handle and self.at(call, it) is one
        ]
        same = self.identify(direct, one.type, np.full(len(direct), one.handle, np.uint64))
        used = np.append(direct[same == one.index], np.array(indirect, np.int64))
        return np.extract(np.isin(mentions, used), mentions)

    def allocation_named(self, name: str) -> Allocation | None:
        return Allocations.of(self._trace).named(name)
