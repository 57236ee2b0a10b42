"""What a comparison keeps of the order model: for each root, a few numbers in place of steps."""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from callproof.api.semantics import Aspect
from callproof.differ.behaviour import Behaviour
from callproof.differ.compact import between
from callproof.order import Chain, CommandKind, Order, Step, unfinished
from callproof.trace import Ints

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

    def columns(self, flagged: bool = False) -> tuple[Ints, Ints]:
        """The roots and the calls of those with this flag that have both."""
        words = np.asarray(self.words).view(np.int64)
        words = words[((words & _FLAG != 0) == flagged) & (words % _FLAG != 0)]
        return (words.view(np.uint64) >> _ROOT_SHIFT).view(np.int64) - 1, words % _FLAG - 1


class Sightings:
    """Made in one pass over each process."""

    def __init__(self, run: Behaviour) -> None:
        self._run = run
        self.has_steps = False
        self.awaited = Facts()
        """The roots whose work it waits for, flagged if that was known to be complete."""
        self.blocked_on = Facts()
        """The roots whose work was pending at the end of the list, or behind the event, that its
        host waits for."""
        self.witnesses = Facts()
        """The calls that told the host of the end of its steps, flagged if those are no work."""
        self.has_doubts = False
        self.waits_blindly = np.zeros(len(run.trace), bool)
        """It waits for something that the trace does not show."""
        self.waits_twice = np.zeros(len(run.trace), bool)
        self._unseen: dict[Chain, tuple[array[int], array[int]]] = {}
        """The ranks of the steps that have no witness yet, and their places in `witnesses`."""
        for process in range(len(run.trace.processes)):
            self._follow(Order(run.trace, process, Aspect.DEVICE_ORDER))
        for facts in (self.awaited, self.blocked_on, self.witnesses):
            facts.sort()

    def _follow(self, order: Order) -> None:
        held: list[Step] = []
        for _ in order.pauses():
            scheduler = order.device.scheduler
            self.has_steps |= bool(scheduler.prepared)
            self._catch_up()
            self._note(scheduler.released)
            held = [it for it in (*held, *scheduler.prepared) if it.rank < 0]
        self._note(held)
        self.has_doubts |= order.device.doubt is not None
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
                self._note_blocking(root, start, step)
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

    def _note_blocking(self, root: int, start: int, wait: Step) -> None:
        for step in unfinished(wait.predecessors(), start):
            operation = step.operation
            # A list that may run again has done its work when this submission has.
            is_replayed = operation.recorded and (operation.capture or not operation.enqueued)
            producer = self._run.root(step.submitter or step.call if is_replayed else step.call)
            if producer >= 0 and operation.kind not in _EDGES:
                self.blocked_on.add(root, producer, False)

    def _note_end(self, step: Step, root: int) -> None:
        if step.witness is None and (chain := step.chain):
            if chain not in self._unseen:
                self._unseen[chain], chain.sightings = (array("q"), array("q")), []
            ranks, places = self._unseen[chain]
            ranks.append(step.rank)
            places.append(len(self.witnesses.words))
        self.witnesses.add(root, step.witness, not step.operation.kind.is_work)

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
