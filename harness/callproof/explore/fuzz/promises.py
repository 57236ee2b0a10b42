"""The order that UR promises, and no more. What it leaves open, a program must not rely on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(eq=False)
class ModelQueue:
    """Or a command buffer, or a queue during a capture: each has an order of its own."""

    name: str
    in_order: bool
    slot: int = 0
    on_second_device: bool = False
    has_profiling: bool = False
    is_command_buffer: bool = False
    released: bool = False
    commands: list["ModelCommand"] = field(default_factory=list)
    ahead: frozenset["ModelCommand"] = frozenset()
    """What each new command follows, whatever its wait list."""


@dataclass(eq=False)
class ModelCommand:
    name: str
    """That of its event or sync point."""
    queue: ModelQueue
    waits: Sequence["ModelCommand"]
    past: frozenset["ModelCommand"] = frozenset()
    """What is complete once it is, itself included."""
    signals: bool = False
    released: bool = False
    is_timed: bool = True
    """If its queue has profiling."""

    @property
    def has_event(self) -> bool:
        return self.signals and not self.released


@dataclass
class Uses:
    """Of one piece of memory: its last writer, and the readers since."""

    writer: list[ModelCommand] = field(default_factory=list)
    readers: list[ModelCommand] = field(default_factory=list)

    @property
    def all(self) -> list[ModelCommand]:
        return [*self.writer, *self.readers]


@dataclass
class ModelTimeline:
    commands: list[ModelCommand] = field(default_factory=list)
    complete: set[ModelCommand] = field(default_factory=set)
    """As far as the host has been told."""
    _uses: dict[object, Uses] = field(default_factory=dict)

    def uses(self, memory: object) -> Uses:
        return self._uses.setdefault(memory, Uses())

    def hazards(self, reads: Iterable[object], writes: Iterable[object]) -> list[ModelCommand]:
        """What a command must follow if it touches this memory."""
        found = [it for memory in reads for it in self.uses(memory).writer]
        return found + [it for memory in writes for it in self.uses(memory).all]

    def pending(self, commands: Iterable[ModelCommand]) -> list[ModelCommand]:
        """The fewest whose completion tells of all, the latest first."""
        left = set(commands) - self.complete
        found: list[ModelCommand] = []
        for command in reversed(self.commands):
            if command in left:
                found.append(command)
                left -= command.past
        return found

    def witness(self, command: ModelCommand) -> ModelCommand | None:
        """One whose event tells that `command` is complete. It may have to be given one yet."""
        later = (it for it in reversed(self.commands) if it.has_event and command in it.past)
        return next(later, None if command.released else command)

    def enqueue(
        self,
        name: str,
        kind: str,
        queue: ModelQueue,
        waits: Sequence[ModelCommand],
        after: Sequence[ModelCommand] = (),
    ) -> ModelCommand:
        command = ModelCommand(name, queue, waits)
        joins_all = kind in ("barrier", "marker") and not waits
        earlier = queue.commands if joins_all else [*waits, *after]
        command.past = queue.ahead.union(*(it.past for it in earlier), [command])
        if queue.in_order or kind == "barrier":
            queue.ahead = command.past
        queue.commands.append(command)
        self.commands.append(command)
        return command

    def touch(
        self, command: ModelCommand, reads: Iterable[object], writes: Iterable[object]
    ) -> None:
        for memory in reads:
            self.uses(memory).readers.append(command)
        for memory in writes:
            self._uses[memory] = Uses([command])

    def learn(self, commands: Iterable[ModelCommand]) -> None:
        self.complete.update(*(it.past for it in commands))
