"""The context and the devices that a call acts in, and so those of whatever it makes."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from callproof.api.model import Member
from callproof.api.semantics import Action
from callproof.objects.devices import Device
from callproof.objects.lifetimes import Lifetimes, Object
from callproof.objects.objects import Objects
from callproof.objects.parts import alike, by_function
from callproof.trace import Handle, Ints, Trace, TracedFunction, Words, scramble

_UNSET = -1
_MAX_DEPTH = 32
"""Of objects that are each made from the one before, as clones can be."""


class Home(NamedTuple):
    context: Object | None = None
    """None if it is not known."""
    devices: tuple[Device, ...] = ()
    """Empty if the call names none, which mostly stands for all."""


class HandleParameters(NamedTuple):
    """The inputs of one function."""

    context: Member | None
    devices: tuple[Member, ...]
    objects: tuple[Member, ...]
    """Those that may have a home. The first gives the call whatever it does not name itself."""


class Homes:
    """Homes are numbered, and 0 is the one of which nothing is known."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._objects = trace, Objects.of(trace)
        self._homes = [Home()]
        self._numbers = {Home(): 0}
        self._columns: dict[Lifetimes, np.typing.NDArray[np.int32]] = {}
        self.parameters = {it: self._parameters(it) for it in trace.functions}

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return trace.derived(cls)

    def __getitem__(self, number: int) -> Home:
        return self._homes[number]

    def of_call(self, call: int) -> Home:
        return self[self.of_calls(np.array([call])).item()]

    def of_calls(self, calls: Ints, depth: int = 0) -> Ints:
        found = np.zeros(len(calls), np.int64)
        for traced, places in by_function(self._trace, calls):
            found[places] = self._of_function(self.parameters[traced], calls[places], depth)
        return found

    def of_objects(self, lifetimes: Lifetimes, numbers: Ints, depth: int = 0) -> Ints:
        """By their `numbers` among those that were created, or -1."""
        created = lifetimes.generations.created
        if lifetimes not in self._columns:
            self._columns[lifetimes] = np.append(np.full(len(created), _UNSET, np.int32), 0)
        column = self._columns[lifetimes]
        if len(unset := np.unique(numbers[column[numbers] == _UNSET], return_index=True)[0]):
            column[unset] = self.of_calls(created[unset], depth + 1) if depth < _MAX_DEPTH else 0
        return column[numbers].astype(np.int64)

    def _parameters(self, traced: TracedFunction) -> HandleParameters:
        uses, by_type = traced.row.uses, self._objects.by_type
        inputs = [
            (it, by_type[it.base])
            for it in traced.function.params
            if it.direction == "in" and it.base in by_type and it.name != uses.get("source_context")
        ]
        contexts = [it for it, lifetimes in inputs if lifetimes.kind == "context"]
        devices = [it for it, lifetimes in inputs if lifetimes.kind == "device"]
        objects = [
            it
            for it, lifetimes in inputs
            if lifetimes in self._objects.counted and lifetimes.kind != "context"
        ]
        return HandleParameters(
            contexts[0] if contexts else None,
            () if "target" in uses else tuple(devices),  # a command runs where its list does
            tuple(sorted(objects, key=lambda it: it.name != uses.get("target"))),
        )

    def _of_function(self, given: HandleParameters, calls: Ints, depth: int) -> Ints:
        trace, inherited = self._trace, np.zeros(len(calls), np.int64)
        for first in given.objects[:1]:
            lifetimes = self._objects.by_type[first.base]
            numbers = lifetimes.generations.find(calls, trace.values(calls, first.name)[0])
            inherited = self.of_objects(lifetimes, numbers, depth)
        if not (given.context or given.devices):
            return inherited
        contexts, devices = np.zeros((2, len(calls)), np.int64)
        if context := given.context:
            handles = trace.values(calls, context.name)[0]
            contexts = self._objects.identify(calls, context.base, handles)
        for param in given.devices:
            rows, handles = trace.elements(calls, param.name)
            np.add.at(devices, rows, scramble(handles.view(np.int64)))
        samples, which = alike(inherited, contexts, devices, trace.process[calls])
        homes = (self._named(given, calls.item(it), self[inherited[it]]) for it in samples)
        return np.array(list(map(self._number, homes)))[which]

    def _named(self, given: HandleParameters, call: int, inherited: Home) -> Home:
        process = self._trace.process.item(call)
        devices = tuple(
            Device(process, it.type, int(it))
            for param in given.devices
            for it in self._handles(call, param)
        )
        context = inherited.context
        if given.context:
            named = (self._objects.at(call, it) for it in self._handles(call, given.context))
            context = next((it for it in named if not self._wraps_another(it)), None)
        return Home(context, devices or inherited.devices)

    def _handles(self, call: int, param: Member) -> Iterator[Handle]:
        handles = self._trace.elements([call], param.name)[1].tolist()
        return (Handle(it, param.base) for it in handles if it and it not in self._translated)

    def _wraps_another(self, context: Object) -> bool:
        """Several contexts of UR may stand for one of the driver's, whose calls then tell."""
        params = () if context.created is None else self._trace[context.created].function.params
        by_type = self._objects.by_type
        return any(it.base in by_type and by_type[it.base].is_native for it in params)

    @cached_property
    def _translated(self) -> set[int]:
        """The driver's own handles for what the loader has wrapped: second names."""
        trace, found = self._trace, set[int]()
        for ids in trace.batches(lambda it: it.row.action is Action.TRANSLATE_HANDLE):
            uses = trace.row(ids.item(0)).uses
            inner: Words = trace.values(ids, uses["result"])[0]
            found.update(inner[inner != trace.values(ids, uses["source"])[0]].tolist())
        return found

    def _number(self, home: Home) -> int:
        if home not in self._numbers:
            self._numbers[home] = len(self._homes)
            self._homes.append(home)
        return self._numbers[home]
