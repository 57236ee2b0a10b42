"""The order of one process's work, in one pass that forgets what can no longer matter."""

import gc
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from callproof.api.model import Function
from callproof.api.semantics import Aspect
from callproof.objects import Objects
from callproof.objects.kernels import Kernels
from callproof.order.driver import DeviceWork
from callproof.order.entities import Named, Step
from callproof.order.forgetting import Forgetter
from callproof.order.images import has_level_zero_images
from callproof.order.interpreter import Dispatcher, Interpreter, Now, owner
from callproof.order.kernel_tracker import KernelTracker
from callproof.order.level_zero import ZeInterpreter
from callproof.order.memory_tracker import MemoryTracker
from callproof.order.opencl import ClInterpreter
from callproof.order.spinning import last_driver_calls
from callproof.order.ur_dependencies import UrDependencies
from callproof.trace import NEVER, Coverage, Ints, Trace, joined

_LEAST_STEPS = 1 << 14
_ORDERED = Aspect.DEVICE_ORDER | Aspect.LIST_STATES


class Order:
    """The lists of the parts hold what is new since the last pause."""

    def __init__(
        self,
        trace: Trace,
        process: int,
        aspects: Aspect = Aspect.DEVICE_ORDER | Aspect.UR_ORDER,
        watched: Collection[int] = (),
        follow_frees: bool = True,
        strict: bool = False,
        listener: int | None = None,
        keeps_waits: bool = True,
    ) -> None:
        """Only the parts that these `aspects` need are worked out. See `DeviceWork`."""
        self.trace, self.process = trace, process
        self.row, self.start, self.end = trace.row, trace.start.item, trace.end.item
        self.now = now = Now({*watched, *trace.derived(last_driver_calls)})
        if aspects & Aspect.LIFETIMES and aspects & _ORDERED and has_level_zero_images(trace):
            aspects |= Aspect.ACCESSES  # to see which of them the kernels are given
        self._aspects = aspects
        self.device = DeviceWork(strict, listener, keeps_waits)
        self._drivers = (
            ZeInterpreter(trace, now, self.device),
            ClInterpreter(trace, now, self.device),
        )
        self.runtime = UrDependencies(trace, now, self.device)
        self._parts: list[Interpreter] = [*self._drivers] if aspects & _ORDERED else []
        self._parts += [self.runtime] if aspects & Aspect.UR_ORDER else []
        frees_wait = follow_frees and any(traced.row.may_wait_in_free for traced in trace.functions)
        if aspects & Aspect.ACCESSES or (self._parts and frees_wait):
            self._parts += [self.memory, self.kernels]
        self.calls: Ints = joined([])
        """The process's calls since the last pause."""
        self.until = 0
        """The calls with lower ids have begun."""
        self.finished = False

    @cached_property
    def memory(self) -> MemoryTracker:
        return MemoryTracker(self.trace, self.process, self.now, self.device)

    @cached_property
    def kernels(self) -> KernelTracker:
        # With an argument missing from the trace, an old value would seem to be the launch's.
        lacking = Coverage.of(self.trace).lacks(self.process, Aspect.KERNEL_ARGUMENTS)
        reads_code = bool(self._aspects & Aspect.ACCESSES) and not lacking
        return KernelTracker(self.trace, self.now, self.device, self.memory, reads_code)

    def pauses(
        self, keep: Callable[[int], bool] | None = None, batches: Iterable[Ints] | None = None
    ) -> Iterator[None]:
        """Pauses before it forgets, and at the end. What concerns a call to `keep` stays linked."""
        memory = self.memory if vars(self).get("memory") in self._parts else None
        forgetter = Forgetter(self.device, self._drivers, self.runtime, memory, keep)
        dispatcher = Dispatcher(self.trace, self.now, self._parts)
        steps, unchecked = self.device.scheduler.prepared, list[Ints]()

        def full() -> int:
            return steps_per_pause(forgetter.remembered)

        def pause(until: int) -> Iterator[None]:
            calls = joined(unchecked)
            self.calls, unchecked[:] = calls[calls < until], [calls[calls >= until]]
            self.until = until
            self.runtime.settle(self.finished)
            yield
            if not self.finished:
                if memory:
                    self.kernels.forget()
                forgetter.forget(self.now.time, until)

        with _collector_paused():
            for ids in self.trace.batches(process=self.process) if batches is None else batches:
                unchecked.append(ids)
                for until in dispatcher.run(ids, steps, full):
                    yield from pause(until)
                waits = sum([len(it.operation.waits) for it in steps])
                if max(sum(map(len, unchecked)), waits) >= 8 * full():
                    self.now.advance(self.start(ids.item(-1)))
                    yield from pause(ids.item(-1) + 1)
            self.now.advance(NEVER - 1)
            self.finished = True
            yield from pause(len(self.trace))

    def whole(self, batches: Iterable[Ints] | None = None) -> list[Step]:
        """Every step, with nothing forgotten."""
        steps: list[Step] = []
        for _ in self.pauses(lambda call: True, batches):
            steps += self.device.scheduler.prepared
        return steps

    def function(self, call: int) -> Function:
        return self.trace.functions[self.trace.function[call]].function

    def owner(self, call: int) -> int:
        """The nearest UR call around it, or -1."""
        return owner(self.trace, call)

    def name(self, thing: Named | None) -> str:
        """Such as `list#2`."""
        if thing and not thing.label:
            objects, handle = Objects.of(self.trace), (thing.seen, thing.handle)
            found = objects.created(*handle) or objects.native(*handle)
            thing.label = found.name if found else ""
        return (thing and thing.label) or "an unknown object"

    def kernel(self, call: int) -> str | None:
        """The name of the kernel that the call launches, if the trace tells."""
        return Kernels.of(self.trace).at(call)

    def returned(self, call: int) -> bool:
        return bool(self.end(call) != NEVER)

    def is_new(self, step: Step) -> bool:
        """Whether it was released since the last pause."""
        return step.rank >= self.device.scheduler.released_before


def steps_per_pause(remembered: int) -> int:
    """Or 8 times as many calls or waits. It grows with what stays, so pauses take linear time."""
    return max(_LEAST_STEPS, remembered)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A pause collects the garbage, which in between would only be scanned again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
