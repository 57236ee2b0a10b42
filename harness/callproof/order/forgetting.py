"""Lets go of the steps that no later call can bring into a finding.

What stays is what the program itself keeps: the end of each list, what each event stands for, and
work that cannot start yet. Where only "does any of these still run?" will be asked of many steps,
the last of each chain answers for all. So a host that never waits costs no memory either.
"""

import gc
from collections.abc import Callable, Sequence
from weakref import ref

from callproof.order.driver import DeviceWork, DriverInterpreter
from callproof.order.entities import Chain, Event, Step
from callproof.order.memory_tracker import MemoryTracker
from callproof.order.ur_dependencies import UrDependencies
from callproof.order.vector_clock import latest
from callproof.trace import NEVER

_PAUSES_PER_FULL_COLLECTION = 32


class Forgetter:
    def __init__(
        self,
        device: DeviceWork,
        drivers: Sequence[DriverInterpreter],
        runtime: UrDependencies,
        memory: MemoryTracker | None,
        keep: Callable[[int], bool] | None,
    ) -> None:
        self._device, self._drivers, self._runtime, self._memory = device, drivers, runtime, memory
        self._keep = keep
        self._pauses = 0
        self.remembered = 0
        """About how many things the next pause must look at again."""

    def forget(self, now: int, until: int) -> None:
        device, scheduler, keep = self._device, self._device.scheduler, self._keep
        self._retire()
        chains = scheduler.pending_chains()
        self.remembered = self._runtime.forget(now, keep)
        self.remembered += self._memory.forget(now, until) if self._memory else 0
        self.remembered += sum(it.forget(now, bool(keep)) for it in self._drivers)
        scheduler.events = {it: None for it in scheduler.events if _thin_event(it, now)}
        device.forget(chains)
        self.remembered += len(scheduler.events) + len(scheduler.waiting) + self._collect(chains)

    def _retire(self) -> None:
        scheduler, keep = self._device.scheduler, self._keep
        spared = {step for step, _ in scheduler.waived}
        for step in scheduler.released:
            if not (keep and (keep(step.call) or keep(step.submitter or 0))) and step not in spared:
                step.retire()

    def _collect(self, chains: list[Chain]) -> int:
        """A chain keeps its ends, and whatever somebody else still holds, to tell it of its end."""
        ends = [(it.pending[0], it.pending[-1]) for it in chains]
        held = [list(map(ref, it.pending)) for it in chains]
        for chain in chains:
            chain.pending.clear()
        self._pauses += 1
        gc.collect(0 if self._pauses % _PAUSES_PER_FULL_COLLECTION else 2)
        for chain, references in zip(chains, held, strict=True):
            chain.pending += filter(None, map(ref.__call__, references))
        return sum(len(it.pending) for it in chains) + len(ends)


def _thin_event(event: Event, now: int) -> bool:
    """Whether a step still needs the event."""
    event.uses = _in_order(event.uses, now)
    period = event.periods[-1]
    event.periods[:] = [period]
    commands = (it for it in period.waits if it.operation.cmdlist)
    period.first_used = min(period.first_used, min((it.done for it in commands), default=NEVER))
    period.forgot_waits |= bool(period.waits)
    period.waits, period.reads = _in_order(period.waits, now), _in_order(period.reads, now)
    period.overtakers.clear()
    again = [it for it in period.signals[1:] if it.operation.cmdlist]
    kept = {*period.signals[:1], *again[-1:], *period.signals[-1:], *latest(period.signals, now)}
    period.signals = [it for it in period.signals if it in kept]
    return bool(event.uses)


def _in_order(steps: list[Step], now: int) -> list[Step]:
    kept = set(latest(steps, now))
    return [it for it in steps if it in kept]
