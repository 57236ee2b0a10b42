"""What each Level Zero event was made to allow, by its own flags or by its pool's."""

from enum import IntFlag, auto
from typing import Self

import numpy as np
from numpy.typing import NDArray

from callproof.api.semantics import Action
from callproof.objects.lifetimes import Lifetimes
from callproof.objects.objects import Objects
from callproof.objects.parts import alike, by_function
from callproof.trace import Call, Ints, Trace


class Lack(IntFlag):
    """Only what the trace shows to be missing. An imported event lacks nothing."""

    HOST = auto()
    TIMESTAMPS = auto()
    IPC = auto()
    ROAMING = auto()
    """It is not counter-based, so it serves only the devices of its pool."""
    IMMEDIATE = auto()
    REGULAR = auto()
    """The lists that may signal a counter-based event."""


_ENDINGS = {Lack.HOST: "_HOST_VISIBLE", Lack.TIMESTAMPS: "_TIMESTAMP", Lack.IPC: "_IPC"}
"""Of the names of the flags, which have other values for counter-based events than for pools."""
_MAKERS = (Action.CREATE_EVENT_POOL, Action.CREATE_COUNTER_EVENT)


class EventFlags:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._columns: dict[Lifetimes, NDArray[np.uint8]] = {}

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return trace.derived(cls)

    def lacks(self, lifetimes: Lifetimes) -> NDArray[np.uint8]:
        """For each event or pool that was created, and then a 0 for the number -1."""
        if lifetimes not in self._columns:
            lacks = np.append(self.of_creations(lifetimes.generations.created), np.uint8(0))
            for parent, numbers in lifetimes.parents:
                if parent.kind == "event_pool":
                    lacks[:-1] |= self.lacks(parent)[numbers]
            self._columns[lifetimes] = lacks
        return self._columns[lifetimes]

    def of_creations(self, calls: Ints) -> NDArray[np.uint8]:
        """What the descriptors of these calls leave out."""
        trace, lacks = self._trace, np.zeros(len(calls), np.uint8)
        for traced, places in by_function(trace, calls):
            if traced.row.action in _MAKERS:
                samples, which = alike(trace.shapes(calls[places]))
                found = [_left_out(trace[it]) for it in calls[places[samples]]]
                lacks[places] = np.array(found)[which]
        return lacks

    def at(self, calls: Ints, handle_type: str, handles: NDArray[np.uint64]) -> NDArray[np.uint8]:
        """What the event or pool that each call is given lacks, unless it is gone."""
        lifetimes = Objects.of(self._trace).by_type[handle_type]
        numbers = lifetimes.generations.find(calls, handles)
        known = np.flatnonzero(numbers >= 0)
        numbers[known[lifetimes.ended[numbers[known]] < calls[known]]] = -1
        return self.lacks(lifetimes)[numbers]


def _left_out(call: Call) -> Lack:
    desc = call.args.get(call.function.uses.get("descriptor", ""))
    if not (isinstance(desc, dict) and isinstance(flags := desc.get("flags"), tuple)):
        return Lack(0)
    lacks = Lack(0)
    for lack, ending in _ENDINGS.items():
        lacks |= 0 if any(str(it).endswith(ending) for it in flags) else lack
    if call.traced.row.action is Action.CREATE_EVENT_POOL:
        chain = desc.get("pNext")
        links = (it for it in (chain if isinstance(chain, list) else ()) if isinstance(it, dict))
        counter = next((it for it in links if "COUNTER_BASED" in str(it.get("stype"))), None)
        if not counter:
            return lacks | Lack.ROAMING
        flags = counter.get("flags")
    if "FLAG_NON_IMMEDIATE" not in str(flags):
        return lacks | Lack.REGULAR
    return lacks if "FLAG_IMMEDIATE" in str(flags) else lacks | Lack.IMMEDIATE
