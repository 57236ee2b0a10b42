"""The objects of one thread of a program. Each is made at its first use, and released once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from callproof.explore.fuzz.plan import MEMORIES, QUEUES
from callproof.explore.fuzz.promises import ModelCommand, ModelQueue, ModelTimeline
from callproof.explore.fuzz.script import CallStatement, CommandStatement, Script
from callproof.explore.fuzz.work import HALF, ModelMemory, ModelOperand, Work

PLAIN_QUEUE, PLAIN_MEMORY, OTHER_PLAIN_MEMORY = QUEUES, MEMORIES, MEMORIES + 1
"""Slots without traits. They stand in where a move cannot have what it names."""

_SECOND_DEVICE = "device=device.devices[1]"
_QUEUE_FLAGS = (
    {"out-of-order": "OUT_OF_ORDER_EXEC_MODE_ENABLE"},
    {"batched": "SUBMISSION_BATCHED", "immediate": "SUBMISSION_IMMEDIATE"},
    {"profiling": "PROFILING_ENABLE"},
    {"low-priority": "PRIORITY_LOW", "high-priority": "PRIORITY_HIGH"},
    {"low-power": "LOW_POWER_EVENTS_SUPPORT_EXP"},
)
"""Those of one row exclude each other."""


@dataclass(eq=False)
class Recording:
    """A command buffer, or a captured graph."""

    handles: tuple[str, ...]
    """In the order of their release."""
    is_command_buffer: bool
    work: Sequence[Work]


@dataclass
class Resources:
    script: Script
    lines: list[object] = field(default_factory=list)
    timeline: ModelTimeline = field(default_factory=ModelTimeline)
    queues: dict[int, ModelQueue] = field(default_factory=dict)
    borrowed: frozenset[str] = frozenset()
    """The queues that another thread uses too."""
    memories: dict[int, ModelMemory] = field(default_factory=dict)
    recordings: list[Recording] = field(default_factory=list)
    captured: list[ModelCommand] = field(default_factory=list)
    originals: dict[str, int] = field(default_factory=dict)
    """What buffers were copied from, and its value. Nothing may change it."""
    program: str = ""
    kernel: str = ""

    def say(self, line: object, calls: int = 1) -> None:
        self.lines.append(line)
        self.script.calls += calls

    def release(self, *names: str) -> None:
        if names:
            self.say(f"device.release({', '.join(names)})", len(names))

    def queue(self, slot: int) -> ModelQueue:
        if slot not in self.queues:
            self.queues[slot] = self._new_queue(slot)
        return self.queues[slot]

    def _new_queue(self, slot: int) -> ModelQueue:
        name, has = self.script.name("queue"), self.script.has
        rows = (next((row[it] for it in row if has(it, slot)), "") for row in _QUEUE_FLAGS)
        arguments = [f'"{it}"' for it in rows if it]
        arguments += [_SECOND_DEVICE] * (second := has("second-device", slot))
        self.say(f"{name} = device.queue({', '.join(arguments)})")
        return ModelQueue(name, not has("out-of-order", slot), slot, second, has("profiling", slot))

    def kind_of(self, slot: int) -> str:
        traits = self.script.traits_of(slot)
        return next((it for it in ("buffer", "pooled", "device", "shared") if it in traits), "host")

    def memory(self, slot: int, queue: ModelQueue) -> ModelMemory:
        if slot in self.memories:
            return self.memories[slot]
        kind = self.kind_of(slot)
        memory = self.memories[slot] = ModelMemory(
            self.script.name(kind), kind, queue_slot=queue.slot
        )
        self.script.has(kind, slot)
        if kind == "buffer":
            self._create_buffer(memory, slot)
        elif kind == "pooled":
            outputs = ("address", "{event}")
            call = CallStatement("ur.urEnqueueUSMDeviceAllocExp", (f"size={8 * HALF}",), outputs)
            self.enqueue("alloc", queue, Work(call, writes=(memory,)))
            self.say(f"{memory.name} = Array(address, {2 * HALF})", 0)
        else:
            initial = f".write([0] * {2 * HALF})" if memory.host_can_touch else ""
            memory.halves = [0, 0] if initial else memory.halves
            where = f", {_SECOND_DEVICE}" * (kind == "device" and queue.on_second_device)
            self.say(f"{memory.name} = device.{kind}_array({2 * HALF}{where}){initial}")
        return memory

    def _create_buffer(self, memory: ModelMemory, slot: int) -> None:
        flags, contents = '"READ_WRITE"', ""
        if self.script.has("copy-host-pointer", slot):
            value = self.script.number()
            memory.halves = [value, value]
            flags = f'[{flags}, "ALLOC_COPY_HOST_POINTER"]'
            self.originals[original := self.script.name("original")] = value
            self.say(f"{original} = bytearray(int32({value}) * {2 * HALF})", 0)
            contents = f', {{"pHost": {original}}}'
        elif self.script.has("alloc-host-pointer", slot):
            flags = f'[{flags}, "ALLOC_HOST_POINTER"]'
        arguments = f"device.context, {flags}, {8 * HALF}{contents}"
        self.say(f"{memory.name} = ur.urMemBufferCreate({arguments})")

    def sub_buffer(self, memory: ModelMemory) -> ModelOperand:
        """The upper half."""
        if not memory.sub_buffer:
            memory.sub_buffer = self.script.name("sub-buffer")
            region = f'"REGION", {{"origin": {4 * HALF}, "size": {4 * HALF}}}'
            arguments = f'{memory.name}, "READ_WRITE", {region}'
            self.say(f"{memory.sub_buffer} = ur.urMemBufferPartition({arguments})")
        return ModelOperand(memory, range(1, 2), is_sub_buffer=True)

    def adding_kernel(self) -> str:
        if not self.program:
            self.program = self.script.name("program")
            self.say(f"{self.program} = device.build(KERNELS)", 2)
        if not self.kernel:
            self.kernel = self.script.name("add")
            self.say(f'{self.kernel} = device.kernel({self.program}, "add")')
        return self.kernel

    def enqueue(
        self,
        kind: str,
        queue: ModelQueue,
        work: Work,
        options: frozenset[str] = frozenset(),
        after: Sequence[ModelCommand] = (),
    ) -> ModelCommand:
        """Orders it by a wait list or on the host. It follows `after` without being told."""
        timeline, takes = self.timeline, self.script.takes
        hazards = set(timeline.hazards(work.reads, work.writes)) - queue.ahead
        hazards.difference_update(*(it.past for it in after))
        waits: list[ModelCommand] = []
        if timeline.pending(hazards) and (kind == "advise" or takes("host-wait", options)):
            self.wait_for(hazards)  # advice has no wait list
        for command in timeline.pending(hazards):
            if witness := timeline.witness(command):
                waits.append(witness)
            else:
                self.finish(command.queue)
        if "wait-list" in options and kind != "advise":
            waits += [it for it in timeline.commands if not it.released][-1:]
        waits = [self.with_event(it) for it in dict.fromkeys(waits)]
        self.script.features.update(["wait-list"] * bool(waits))
        command = timeline.enqueue(self.script.name(kind), kind, queue, waits, after)
        timeline.touch(command, work.reads, work.writes)
        if "event" in options:
            self.with_event(command)
        self.say(CommandStatement(command, work.enqueued, takes("other-thread", options)))
        work.effect()
        if work.blocks:
            self.script.features.add("blocking")
            self._learn([command])
        return command

    def with_event(self, command: ModelCommand) -> ModelCommand:
        self.script.features.add("event")
        command.signals = True
        return command

    def finish(self, queue: ModelQueue) -> None:
        self.say(f"ur.urQueueFinish({queue.name})")
        self._learn(queue.commands)

    def wait(self, commands: Sequence[ModelCommand]) -> None:
        self.script.features.add("wait")
        self.say(f"ur.urEventWait([{', '.join(self.with_event(it).name for it in commands)}])")
        self._learn(commands)

    def wait_for(self, commands: Iterable[ModelCommand], by_finish: bool = False) -> None:
        """By whatever the program still holds: an event, or the queue."""
        commands = list(commands)
        while pending := self.timeline.pending(commands):
            witness, queue = self.timeline.witness(pending[0]), pending[0].queue
            if witness and (queue.released or not by_finish):
                self.wait([witness])
            else:
                self.finish(queue)

    def _learn(self, commands: Iterable[ModelCommand]) -> None:
        """Results are looked at as soon as UR says that they are there."""
        self.timeline.learn(commands)
        for memory in self.memories.values():
            is_ready = not self.timeline.pending(self.timeline.uses(memory).writer)
            if memory.host_can_touch and is_ready and not memory.verified:
                self.verify(memory.name, memory.halves)
                memory.verified = True

    def verify(self, array: str, halves: Sequence[int | None]) -> None:
        if len(set(halves)) == 1:
            parts = [(array, halves[0], HALF * len(halves))]
        else:
            parts = [(f"{array}.part({HALF * n}, {HALF})", it, HALF) for n, it in enumerate(halves)]
        for part, value, count in parts:
            if value is not None:
                self.say(f"verify({part}.read(), [{value}] * {count})", 0)
