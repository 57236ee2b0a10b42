"""Which OpenCL commands were relied on before anybody had flushed their queue.

An implementation may hold a command back until its queue is flushed. Most do not, so the fault
shows only in the calls.
"""

from collections.abc import Iterator
from typing import NamedTuple

from callproof.order.entities import CommandList, Operation, Step
from callproof.trace import NEVER

_SEEN_KEPT = 16


class Unflushed(NamedTuple):
    step: Step
    needed_by: int
    """A poll of its event, or a command of another queue that waits for it."""
    flushed_by: int | None
    """The first flush, which came after the host had seen it complete."""


class Flushes:
    def __init__(self) -> None:
        self.late: list[Unflushed] = []
        """Since the last pause."""
        self._last: dict[CommandList, int] = {}
        self._needed: dict[CommandList, dict[Step, int]] = {}

    def need(self, operation: Operation, call: int) -> None:
        queue, step = operation.cmdlist, operation.latest
        if queue and step.done == NEVER and operation.call > self._last.get(queue, -1):
            self._needed.setdefault(queue, {}).setdefault(step, call)

    def flush(self, queue: CommandList, call: int) -> None:
        self._last[queue] = call
        if needed := self._needed.pop(queue, None):
            self.late += (Unflushed(it, by, call) for it, by in needed.items() if it.done < NEVER)

    def never_flushed(self) -> Iterator[Unflushed]:
        """So far, whether or not the host has seen them complete."""
        needed = (item for it in self._needed.values() for item in it.items())
        return (Unflushed(step, by, None) for step, by in needed)

    def forget(self, queues: set[CommandList]) -> None:
        """Of pending steps that follow each other, the first is needed whenever a later one is."""
        self.late.clear()
        self._last = {it: call for it, call in self._last.items() if it in queues}
        for queue, needed in self._needed.items():
            seen = [it for it in needed if it.done < NEVER][:_SEEN_KEPT]
            pending = {it.chain or it: it for it in reversed(needed) if it.done == NEVER}
            self._needed[queue] = {it: needed[it] for it in (*seen, *reversed(pending.values()))}
