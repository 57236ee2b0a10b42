"""Pairs each wait on memory with the write command that ends it, where the trace tells which.

The word is taken to start at 0. A trace does not show what the host or a kernel stores there, so a
wait without such a command, or on a word that is used for several rounds, leaves a doubt.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

from callproof.api.semantics import CommandKind
from callproof.objects import Allocations
from callproof.order.entities import MemoryValue, Operation, Period
from callproof.order.interpreter import integer, number
from callproof.trace import NEVER, Call, Trace

_COMPARISONS = {1 << bit: it for bit, it in enumerate(("==", "!=", ">", ">=", "<", "<="))}
UNSEEN_WRITER = "it waits for memory, which the host or a kernel may write"


class WordCommand(NamedTuple):
    """The arguments of a wait on memory, or of a write."""

    call: int
    cmdlist: int
    address: int
    size: int
    value: int
    comparison: str
    """Empty for a write."""

    @classmethod
    def of(cls, call: Call) -> Self:
        uses, traced = call.function.uses, call.traced
        target, address, value = (
            integer(call.args.get(uses[it])) for it in ("target", "word", "value")
        )
        size = traced.api.types[traced.layout.members[uses["value"]].base].size
        action = number(call.args.get(uses.get("descriptor", "")), "actionFlag")
        return cls(call.id, target, address, size, value, _COMPARISONS.get(action, ""))

    @property
    def least(self) -> int:
        """The least value that ends the wait. With 0, the wait says nothing of any write."""
        match self.comparison:
            case "==" | ">=":
                return self.value
            case ">":
                return self.value + 1
            case "!=":
                return int(self.value == 0)
        return 0


_Pairs = dict[int, tuple[WordCommand, bool]]
"""By the call of a wait, the answer of `first_to_end`."""


class _Writes:
    """All writes of one word, in order, as a wait of some size reads them."""

    def __init__(self, writes: list[WordCommand], size: int) -> None:
        self._writes = writes
        values = [it.value % (1 << 8 * size) for it in writes]
        self._peaks = list(accumulate(values, max))
        self._places: dict[int, list[int]] = defaultdict(list)
        for place, value in enumerate(values):
            self._places[value].append(place)
        self._rises = all(a < b for a, b in pairwise(values))
        self._has_one_writer = len({it.cmdlist for it in writes}) == 1

    def first_to_end(self, wait: WordCommand) -> tuple[WordCommand, bool] | None:
        """And whether it is sure that the wait does not mean a later one."""
        if wait.comparison == "==":
            places = self._places.get(wait.value, [])
            place, only = places[0] if places else len(self._writes), len(places) == 1
        else:
            place = bisect_left(self._peaks, wait.least)
            only = place == len(self._writes) - 1
        if not wait.least or place == len(self._writes) or not (only or self._has_one_writer):
            return None
        return self._writes[place], only or self._rises


class MemoryWaits:
    """Each such write signals an event of its own, and its waits wait for that."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._pairs: _Pairs | None = None
        self._uses: Counter[int] = Counter()
        """For each write that ends a wait, how many of them and of itself are still to come."""
        self._values: dict[int, MemoryValue] = {}

    def link(self, operation: Operation) -> bool:
        """False if more may come before the command than the model then says."""
        if self._pairs is None:
            self._pairs = _pairs(self._trace, self._trace.process.item(operation.call))
            writes = [write.call for write, _ in self._pairs.values()]
            self._uses.update([*writes, *set(writes)])
        if operation.kind is not CommandKind.WAIT:
            if self._uses[operation.call]:
                value = operation.signal = self._take(WordCommand.of(self._trace[operation.call]))
                value.signaller = operation
            return True
        if operation.call not in self._pairs:
            return False
        write, is_sure = self._pairs[operation.call]
        value = self._take(write)
        operation.waits, operation.bound = (value,), (None,)
        # Once it has seen the write complete, the host may have cleared the word for a new round.
        is_old = value.signaller and value.signaller.latest.done != NEVER
        runs_once = operation.cmdlist and operation.cmdlist.stream
        return bool(is_sure and runs_once and not is_old)

    def _take(self, write: WordCommand) -> MemoryValue:
        if write.call not in self._values:
            label = f"the value {write.value} at {place_of(self._trace, write)}"
            self._values[write.call] = MemoryValue(
                write.address, write.call, label=label, latching=True, periods=[Period(None)]
            )
        self._uses[write.call] -= 1
        return self._values[write.call] if self._uses[write.call] else self._values.pop(write.call)


def _pairs(trace: Trace, process: int) -> _Pairs:
    """A wait may come before its write, so this looks at the whole trace."""
    waits, writes = [], defaultdict(list)
    for ids in trace.batches(lambda it: "word" in it.row.uses, process=process):
        for command in (WordCommand.of(trace[it]) for it in ids[~trace.failed[ids]].tolist()):
            if trace.row(command.call).kind is CommandKind.WAIT:
                waits.append(command)
            else:
                writes[command.address].append(command)
    awaited = {(it.address, it.size) for it in waits}
    words = {(address, size): _Writes(writes[address], size) for address, size in awaited}
    found = ((it.call, words[it.address, it.size].first_to_end(it)) for it in waits)
    return {call: pair for call, pair in found if pair}


def place_of(trace: Trace, command: WordCommand) -> str:
    """Such as `mem#3+64`."""
    block = Allocations.of(trace).meant(trace[command.call], command.address)
    if not block:
        return f"{command.address:#x}, which is in no allocation"
    freed = f", which #{block.destroyed} has freed" if block.freed_before(command.call) else ""
    return block.place(command.address) + freed


def describe_wait(trace: Trace, call: int) -> str:
    wait = WordCommand.of(trace[call])
    return f"it waits for a value {wait.comparison} {wait.value} at {place_of(trace, wait)}"
