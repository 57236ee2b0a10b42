"""The lines of a generated program, and the names in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from callproof.explore.fuzz.promises import ModelCommand

_KIT = ("waits", "event")
_ENQUEUE = ("phEventWaitList", "phEvent")
_APPEND = ("pSyncPointWaitList", "pSyncPoint")


@dataclass(frozen=True)
class CallStatement:
    function: str
    arguments: tuple[object, ...]
    """After the queue or the command buffer."""
    outputs: tuple[str, ...] = ("{event}",)
    """The variables that it sets, in order."""


@dataclass(frozen=True)
class CommandStatement:
    """It is spelled last, since a later line may turn out to need its event."""

    command: ModelCommand
    call: CallStatement
    on_other_thread: bool = False

    def __str__(self) -> str:
        command, call = self.command, self.call
        of_queues = _KIT if call.function.startswith("device.") else _ENQUEUE
        waits, signal = _APPEND if command.queue.is_command_buffer else of_queues
        arguments = [command.queue.name, *map(str, call.arguments)]
        if command.waits:
            arguments.append(f"{waits}=[{', '.join(it.name for it in command.waits)}]")
        if command.signals:
            arguments.append(f"{signal}=True")
        text = f"{call.function}({', '.join(arguments)})"
        if self.on_other_thread:
            text = f"other_thread.submit(lambda: {text}).result()"
        event = command.name if command.signals else ""
        outputs = ", ".join(filter(None, (it.format(event=event) for it in call.outputs)))
        return f"{outputs} = {text}" if outputs else text


@dataclass
class Script:
    """What the threads of one program share."""

    traits: frozenset[tuple[str, int]]
    features: set[str] = field(default_factory=set)
    """Those of the plan that had an effect."""
    calls: int = 0
    _names: Counter[str] = field(default_factory=Counter)

    def name(self, stem: str) -> str:
        self._names[stem] += 1
        return f"{stem.replace('-', '_')}{self._names[stem]}"

    def number(self) -> int:
        """One that nothing else in the program writes to memory."""
        self._names[""] += 1
        return self._names[""]

    def takes(self, word: str, among: frozenset[str]) -> bool:
        """Ask only where the answer makes a difference."""
        if word in among:
            self.features.add(word)
        return word in among

    def has(self, trait: str, slot: int = 0) -> bool:
        return self.takes(trait, self.traits_of(slot))

    def traits_of(self, slot: int) -> frozenset[str]:
        return frozenset(word for word, at in self.traits if at == slot)


def indented(lines: Sequence[object]) -> list[str]:
    return [f"    {line}".rstrip() for line in lines]
