"""Which devices are parts of which, and what the trace says of their access to each other."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from callproof.api.semantics import Part
from callproof.objects.objects import Objects
from callproof.objects.parts import alike, playing
from callproof.trace import Call, Handle, Trace

_PEER_ACCESS = 1 << 0
"""Level Zero's flag, and the true of its other answer and of UR's."""
_ABOUT_ACCESS = 0
"""UR can also be asked about atomics."""


class Device(NamedTuple):
    """Not an `Object`: UR hands out the same sub-device each time that it is partitioned."""

    process: int
    type: str
    handle: int


class Permission(NamedTuple):
    call: int
    granted: bool


class Devices:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return trace.derived(cls)

    def name(self, call: int, device: Device) -> str:
        return Objects.of(self._trace).at(call, Handle(device.handle, device.type)).name

    def lineage(self, device: Device) -> list[Device]:
        """The device, then each that it is a part of."""
        found = [device]
        while (parent := self._parents.get(found[-1])) and parent not in found:
            found.append(parent)
        return found

    def card(self, device: Device) -> Device | None:
        """The whole of which it is a part, or itself. None if no call says where it is from."""
        root = self.lineage(device)[-1]
        return root if root in self._parents else None

    def on_other_cards(self, one: Device, others: tuple[Device, ...]) -> bool:
        """Whether each of the others is known to be on another card."""
        own = self.card(one)
        return own is not None and all(
            self.card(it) not in (own, None) and not self._may_be_card_and_tile(one, it)
            for it in others
        )

    def answer(self, device: Device, peer: Device) -> Permission | None:
        """Whether the one can reach the other's memory. That never changes, so any call counts."""
        return self._answers.get(self._cards(device, peer))

    def switch(self, device: Device, peer: Device, call: int) -> Permission | None:
        """The last call before this one that turned the access on or off."""
        switches = self._switches.get(self._cards(device, peer), [])
        place = bisect_left(switches, call, key=lambda it: it.call)
        return switches[place - 1] if place else None

    def _may_be_card_and_tile(self, one: Device, other: Device) -> bool:
        """In the COMBINED hierarchy, a listed tile's card is known only if someone has asked."""
        rootless = not (self._parents[one] or self._parents[other])
        return rootless and (one in self._listed) != (other in self._listed)

    def _cards(self, device: Device, peer: Device) -> tuple[Device, Device]:
        return self.lineage(device)[-1], self.lineage(peer)[-1]

    @cached_property
    def _listed(self) -> set[Device]:
        calls = self._distinct("root_devices")
        return {it for call in calls for it in _given(call, "root_devices")}

    @cached_property
    def _parents(self) -> dict[Device, Device | None]:
        parents: dict[Device, Device | None] = dict.fromkeys(self._listed)
        for call in self._distinct("sub_devices", "parent_device"):
            for device in _given(call, "device"):
                parents |= {it: device for it in _given(call, "sub_devices") if it != device}
                for parent in (it for it in _given(call, "parent_device") if it != device):
                    parents[device] = parent
                    parents.setdefault(parent, None)
        return parents

    @cached_property
    def _answers(self) -> dict[tuple[Device, Device], Permission]:
        answers: dict[tuple[Device, Device], Permission] = {}
        for call in self._distinct("peer"):
            if (granted := _says_accessible(call)) is not None:
                for pair in self._pairs(call, "peer"):
                    if granted or pair not in answers:
                        answers[pair] = Permission(call.id, granted)
        return answers

    @cached_property
    def _switches(self) -> dict[tuple[Device, Device], list[Permission]]:
        trace, found = self._trace, dict[tuple[Device, Device], list[Permission]]()
        calls = trace.where(playing("enables_peer", "disables_peer"))
        for call in map(trace.__getitem__, calls[~trace.failed[calls]]):
            granted = "enables_peer" in call.function.uses
            for pair in self._pairs(call, "enables_peer" if granted else "disables_peer"):
                found.setdefault(pair, []).append(Permission(call.id, granted))
        return found

    def _pairs(self, call: Call, peer: Part) -> Iterator[tuple[Device, Device]]:
        pairs = zip(_given(call, "device"), _given(call, peer), strict=False)
        return (self._cards(*it) for it in pairs)

    def _distinct(self, *parts: Part) -> Iterator[Call]:
        """The successful calls that have one of these parts, less most that only repeat one."""
        trace = self._trace
        for ids in trace.batches(playing(*parts)):
            ids = ids[trace.finished[ids] & ~trace.failed[ids]]
            names = {name for it in trace.functions for name in playing("device", *parts)(it)}
            handles = (trace.values(ids, it)[0] for it in names)
            samples, _ = alike(trace.process[ids], trace.shapes(ids), *handles)
            yield from map(trace.__getitem__, np.sort(ids[samples]))


def _given(call: Call, part: Part) -> list[Device]:
    value = call.args.get(call.function.uses.get(part, ""))
    handles = value if isinstance(value, list) else [value]
    return [Device(call.process, it.type, int(it)) for it in handles if isinstance(it, Handle)]


def _says_accessible(call: Call) -> bool | None:
    row = call.function.semantics
    asked, answer = (call.args.get(row.uses.get(it, "")) for it in ("query", "result"))
    if getattr(asked, "value", _ABOUT_ACCESS) != _ABOUT_ACCESS:
        return None
    answer = answer.get("flags") if isinstance(answer, dict) else answer
    value = getattr(answer, "value", answer)
    return bool(value & _PEER_ACCESS) if isinstance(value, int) else None
