"""A launch has the arguments that its own thread set, and not another's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from callproof.api.semantics import Action, Aspect, CommandKind
from callproof.findings import Severity
from callproof.objects import Objects
from callproof.objects.parts import by_function
from callproof.order import Order
from callproof.rules.rule import Breach, Rule
from callproof.trace import Call, Handle, Ints, TracedFunction

SHARED_KERNEL = Rule(
    "ownership.shared-kernel",
    Severity.ERROR,
    "a kernel is launched after another thread has replaced an argument that was set for it",
    Aspect.LIFETIMES | Aspect.KERNEL_ARGUMENTS | Aspect.ACCESSES,
    Aspect.CALLS,
)

_UNSETTLED_KEPT = 64


class _Setting(NamedTuple):
    call: int
    thread: int


_Settings = dict[int, _Setting]
"""By an argument's index. Each other setting, such as the group size, has a negative number."""


class _Clash(NamedTuple):
    launch: int
    own: _Setting
    other: _Setting


@dataclass(slots=True)
class _Kernel:
    current: _Settings = field(default_factory=dict)
    prepared: dict[int, _Settings] = field(default_factory=dict)
    """By thread, what it has set since its last launch."""
    launches: dict[int, tuple[int, int, _Settings]] = field(default_factory=dict)
    """By thread: its last launch, when that returned, and what it had set for it."""
    unsettled: list[_Clash] = field(default_factory=list)
    """The other thread has not launched the kernel so far, so it may only be helping."""


class KernelArguments:
    def __init__(self, order: Order) -> None:
        self._order, self._trace = order, order.trace
        self._setters: set[int] = set()
        self._sets_singly = self._following = False
        self._kernels: dict[int, _Kernel] = {}
        self._clashes: list[_Clash] = []

    def replaced(self) -> Iterator[Breach]:
        order, trace = self._order, self._trace
        if self._following:
            self._follow(trace.where(_is_followed, order.calls))
        elif self._has_several_setters():
            within = range(order.until)
            for ids in trace.batches(_is_followed, process=order.process, within=within):
                self._follow(ids)
            self._following = True
        clashes, self._clashes = self._clashes, []
        yield from map(self._breach, clashes)
        for kernel in self._kernels.values() if order.finished else ():
            yield from (self._breach(it).as_warning() for it in kernel.unsettled)

    def _has_several_setters(self) -> bool:
        """Until then there is nothing to find, and most programs never get there."""
        trace, calls = self._trace, self._order.calls
        self._sets_singly = self._sets_singly or len(trace.where(_sets, calls)) > 0
        setting = trace.where(lambda it: _sets(it) or _sets_all(it), calls)
        self._setters.update(np.flatnonzero(np.bincount(trace.thread[setting])).tolist())
        return self._sets_singly and len(self._setters) > 1

    def _follow(self, calls: Ints) -> None:
        trace = self._trace
        calls = calls[~trace.failed[calls]]
        kernels, slots = np.zeros((2, len(calls)), np.int64)
        launches = np.zeros(len(calls), bool)
        for traced, places in by_function(trace, calls):
            own, uses = calls[places], traced.row.uses
            name = uses.get("configures") or uses["kernel"]
            handles = trace.values(own, name)[0]
            handle_type = traced.layout.members[name].base
            kernels[places] = Objects.of(trace).identify(own, handle_type, handles)
            if "configures" in uses:
                slots[places] = -1 - trace.function[own]
            elif _sets(traced):
                slots[places] = trace.values(own, uses["index"])[0] & np.uint64(0xFFFFFFFF)
            else:
                launches[places], slots[places] = True, _sets_all(traced)
        columns = calls, trace.thread[calls], kernels, slots, launches
        times = trace.start[calls], trace.end[calls]
        rows = zip(*(it.tolist() for it in (*columns, *times)), strict=True)
        for call, thread, number, slot, is_launch, start, end in rows:
            kernel = self._kernels.get(number) or self._kernels.setdefault(number, _Kernel())
            if is_launch:
                self._launch(kernel, _Setting(call, thread), end, sets_all=bool(slot))
            else:
                self._set(kernel, _Setting(call, thread), slot, start)

    def _set(self, kernel: _Kernel, setting: _Setting, slot: int, start: int) -> None:
        kernel.current[slot] = kernel.prepared.setdefault(setting.thread, {})[slot] = setting
        for thread, (launch, end, settings) in kernel.launches.items():
            if end > start and thread != setting.thread and slot in settings:
                self._compare(kernel, _Clash(launch, settings[slot], setting))

    def _launch(self, kernel: _Kernel, launch: _Setting, end: int, sets_all: bool) -> None:
        call, thread = launch
        own = kernel.prepared.pop(thread, {})
        kernel.launches[thread] = call, end, {} if sets_all else own
        if kernel.unsettled:
            self._clashes += [it for it in kernel.unsettled if it.other.thread == thread]
            kernel.unsettled = [it for it in kernel.unsettled if it.other.thread != thread]
        if sets_all:
            kernel.current |= {slot: launch for slot in kernel.current if slot >= 0}
            return
        for slot, setting in own.items():
            other = kernel.current[slot]
            if other is not setting and self._compare(kernel, _Clash(call, setting, other)):
                break

    def _compare(self, kernel: _Kernel, clash: _Clash) -> bool:
        """Notes the clash, unless both threads wanted the same."""
        ours, theirs = (self._trace[it.call] for it in (clash.own, clash.other))
        if ours.name == theirs.name and dict(ours.inputs) == dict(theirs.inputs):
            return False
        if clash.other.thread in kernel.launches:
            self._clashes.append(clash)
        elif len(kernel.unsettled) < _UNSETTLED_KEPT:
            kernel.unsettled.append(clash)
        return True

    def _breach(self, clash: _Clash) -> Breach:
        launch, own, other = (
            self._trace[it] for it in (clash.launch, clash.own.call, clash.other.call)
        )
        handle = own.args[own.function.uses.get("configures") or own.function.uses["kernel"]]
        assert isinstance(handle, Handle)
        kernel, what = Objects.of(self._trace).at(own.id, handle).name, _what_is_set(own)
        if other.id > launch.id:
            message = f"another thread sets {what} of {kernel} while it is being launched"
        else:
            message = f"{kernel} is launched with {what} as another thread set it"
        return SHARED_KERNEL.broken(
            message,
            (launch.id, "launches it"),
            (other.id, f"sets {what} on another thread"),
            (own.id, "had set it for this launch"),
        )


def _what_is_set(call: Call) -> str:
    index = call.args.get(call.function.uses.get("index", ""))
    return f"the sizes of {call.name}" if index is None else f"argument {index}"


def _sets(traced: TracedFunction) -> bool:
    return traced.row.action is Action.SET_ARGUMENT or "configures" in traced.row.uses


def _sets_all(traced: TracedFunction) -> bool:
    """Level Zero leaves the arguments that come with a launch on the kernel."""
    return "arguments" in traced.row.uses and traced.api.name == "ze"


def _is_followed(traced: TracedFunction) -> bool:
    launches = traced.row.kind is CommandKind.KERNEL and "kernel" in traced.row.uses
    return traced.known and (launches or _sets(traced))
