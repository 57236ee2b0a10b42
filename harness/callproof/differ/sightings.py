"""What a comparison keeps of the order model: for each root, a few numbers in place of steps."""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from callproof.api.semantics import Aspect
from callproof.differ.behaviour import Behaviour
from callproof.differ.compact import between
from callproof.order import Chain, CommandKind, Order, Step

_HOST, _EDGES = CommandKind.HOST, (CommandKind.OPENING, CommandKind.CLOSING)
_FLAG = 1 << 32
_ROOT_SHIFT = 33


class Fact(NamedTuple):
    call: int
    flag: bool


class Facts:
    """Calls with a flag each, by root. A root, a flag and a call share one word."""

    def __init__(self) -> None:
        self.words = array("Q")

    def add(self, root: int, call: int | None, flag: bool) -> None:
        self.words.append(
            (root + 1) << _ROOT_SHIFT | flag * _FLAG | (0 if call is None else call + 1)
        )

    def fill_in(self, place: int, call: int) -> None:
        """The call of a fact that was added without one."""
        self.words[place] |= call + 1

    def sort(self) -> None:
        np.asarray(self.words).sort()

    def of(self, root: int) -> list[Fact]:
        """Once they are sorted. A missing call is -1."""
        low, high = ((root + it) << _ROOT_SHIFT for it in (1, 2))
        words = between(np.asarray(self.words), low, high).tolist()
        return [Fact(it % _FLAG - 1, bool(it & _FLAG)) for it in set(words)]


class Sightings:
    """Made in one pass over each process."""

    def __init__(self, run: Behaviour) -> None:
        self._run = run
        self.has_steps = False
        self.awaited = Facts()
        """The roots whose work it waits for, flagged if that was known to be complete."""
        self.witnesses = Facts()
        """The calls that told the host of the end of its steps, flagged for a submission's edge."""
        self.waits_blindly = np.zeros(len(run.trace), bool)
        """It waits for something that the trace does not show."""
        self.waits_twice = np.zeros(len(run.trace), bool)
        self._unseen: dict[Chain, tuple[array[int], array[int]]] = {}
        """The ranks of the steps that have no witness yet, and their places in `witnesses`."""
        for process in range(len(run.trace.processes)):
            self._follow(Order(run.trace, process, Aspect.DEVICE_ORDER))
        self.awaited.sort()
        self.witnesses.sort()

    def _follow(self, order: Order) -> None:
        held: list[Step] = []
        for _ in order.sweeps():
            scheduler = order.device.scheduler
            self.has_steps |= bool(scheduler.prepared)
            self._catch_up()
            self._note(scheduler.released)
            held = [it for it in (*held, *scheduler.prepared) if it.rank < 0]
        self._note(held)
        self._unseen.clear()

    def _note(self, steps: Sequence[Step]) -> None:
        run = self._run
        calls = np.array([it.operation.call for it in steps], np.int64)
        columns = run.roots(calls), run.trace.start[calls], run.is_poll[calls]
        for step, root, start, is_poll in zip(steps, *(it.tolist() for it in columns), strict=True):
            if root < 0:
                continue
            operation, sources = step.operation, step.sources
            if operation.kind is not _HOST:
                self._note_end(step, root)
            elif not is_poll:
                self._note_waits(root, start, step.after)
            if sources or operation.waits:
                self.waits_twice[root] |= len(set(sources)) < len(sources)
                if not is_poll:
                    self.waits_blindly[root] |= None in sources or len(sources) < len(
                        operation.waits
                    )
                    self._note_waits(root, start, sources)

    def _note_waits(self, root: int, start: int, sources: Sequence[Step | None]) -> None:
        for source in filter(None, sources):
            self.awaited.add(root, self._run.root(source.call), source.done <= start)

    def _note_end(self, step: Step, root: int) -> None:
        if step.witness is None and (chain := step.chain):
            if chain not in self._unseen:
                self._unseen[chain], chain.sightings = (array("q"), array("q")), []
            ranks, places = self._unseen[chain]
            ranks.append(step.rank)
            places.append(len(self.witnesses.words))
        self.witnesses.add(root, step.witness, step.operation.kind in _EDGES)

    def _catch_up(self) -> None:
        """The model has forgotten these steps, but their chains tell who saw how far."""
        for chain, (ranks, places) in list(self._unseen.items()):
            seen = 0
            for rank, witness in chain.sightings or ():
                first, seen = seen, bisect_right(ranks, rank)
                for index in range(first, seen):
                    self.witnesses.fill_in(places[index], witness)
            del ranks[:seen], places[:seen]
            chain.sightings = [] if ranks else None
            if not ranks:
                del self._unseen[chain]
