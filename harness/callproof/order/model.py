"""The order of one process's work, built once for a trace and shared by all who ask."""

import gc
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from callproof.api.model import Function
from callproof.api.semantics import Trait
from callproof.objects import Objects
from callproof.order.driver import DeviceWork
from callproof.order.entities import Named, Step
from callproof.order.interpreter import column
from callproof.order.level_zero import ZeInterpreter
from callproof.order.memory_tracker import MemoryTracker
from callproof.order.opencl import ClInterpreter
from callproof.order.ur_dependencies import UrDependencies
from callproof.order.vector_clock import complete
from callproof.trace import NEVER, Call, Ending, Ints, Trace

_SPIN_CALLS = 64


class Order:
    """Parts are worked out on first use, so a question that needs none of them costs nothing."""

    def __init__(
        self, trace: Trace, process: int, owner: Ints, watched: Collection[int] = ()
    ) -> None:
        self._watched = watched
        self.trace = trace
        self.process = process
        self.ids: Ints = np.flatnonzero(trace.process[:] == process)
        self.owner = owner
        """For each call, the nearest UR call around it, or -1."""
        self._functions = column(trace.function[:])
        self.row = trace.row
        self.start, self.end = column(trace.start[:]), column(trace.end[:])

    @staticmethod
    def of(trace: Trace) -> list["Order"]:
        """One for each process, by its index."""
        return trace.derived(_models)

    @cached_property
    def device(self) -> DeviceWork:
        device = DeviceWork(self._watched)
        with collector_paused():
            level_zero = ZeInterpreter(self.trace, device)
            level_zero.run(self.ids)
            level_zero.place_cmdlists()
            ClInterpreter(self.trace, device).run(self.ids)
            if any(traced.row.may_wait_in_free for traced in self.trace.functions):
                self._wait_in_frees(device)
        return device

    def _wait_in_frees(self, device: DeviceWork) -> None:
        for call, block in self.memory.blocking_frees:
            for user in self.memory.users.get(block, ()):
                for step in device.runs(user):
                    if self.pending(step, call):
                        complete(step, self.end[call], call)

    @cached_property
    def memory(self) -> MemoryTracker:
        with collector_paused():
            memory = MemoryTracker(self.trace, self.owner)
            memory.run(self.ids)
        return memory

    @cached_property
    def runtime(self) -> UrDependencies:
        with collector_paused():
            dependencies = UrDependencies(self.trace, self.device, self.owner)
            dependencies.run(self.ids)
        return dependencies

    def function(self, call: int) -> Function:
        return self.trace.functions[self._functions[call]].function

    def name(self, thing: Named | None) -> str:
        """Such as `list#2`."""
        objects = Objects.of(self.trace)
        found = thing and (
            objects.created(thing.seen, thing.handle) or objects.native(thing.seen, thing.handle)
        )
        return found.name if found else "an unknown object"

    def pending(self, step: Step, call: int) -> bool:
        """Whether the step had been submitted, and not seen to finish, when the call began."""
        submitter = step.submitter
        return submitter is not None and submitter < call and step.done > self.start[call]

    def returned(self, call: int) -> bool:
        return self.end[call] != NEVER


@contextmanager
def collector_paused() -> Iterator[None]:
    """Millions of objects that all stay alive would otherwise be scanned again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _models(trace: Trace) -> list[Order]:
    owner, spins = _owners(trace), _last_driver_calls(trace)
    return [Order(trace, index, owner, spins) for index in range(len(trace.processes))]


def _last_driver_calls(trace: Trace) -> set[int]:
    """Of each thread, if the run was killed: one that polls may be as stuck as one that waits."""
    if trace.info.ending in (Ending.EXITED, Ending.RUNNING):
        return set()
    calls = trace.where(lambda traced: traced.api.name != "ur")
    threads = trace.thread[calls]
    ends = (calls[threads == thread][-_SPIN_CALLS:].tolist() for thread in np.unique(threads))
    return {call for end in ends for call in _last_turn(trace, end)}


def _last_turn(trace: Trace, calls: list[int]) -> list[int]:
    """The last turn of the loop that these calls end in, or else just the last call."""
    asked = [(trace.function[call], _subject(trace[call])) for call in calls]
    turns = (n for n in range(1, len(calls) // 3 + 1) if asked[-3 * n : -n] == asked[-2 * n :])
    turn = calls[-next(turns, 1) :]
    idle = all(row.blocks_host or row.has(Trait.QUERY) for row in map(trace.row, turn))
    return turn if idle else calls[-1:]


def _subject(call: Call) -> object:
    return next(iter(call.inputs.values()), None)


def _owners(trace: Trace) -> Ints:
    is_ur = np.array([traced.api.name == "ur" for traced in trace.functions], dtype=bool)
    owner = trace.parent[:].copy()
    climbing = np.flatnonzero(owner >= 0)
    while len(climbing := climbing[~is_ur[trace.function[owner[climbing]]]]):
        owner[climbing] = trace.parent[owner[climbing]]
        climbing = climbing[owner[climbing] >= 0]
    return owner
