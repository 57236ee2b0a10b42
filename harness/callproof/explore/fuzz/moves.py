"""Turns each move of a plan into lines. A move that is not legal at its place does less."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from callproof.explore.fuzz import work
from callproof.explore.fuzz.plan import MEMORIES, Move
from callproof.explore.fuzz.promises import ModelCommand, ModelQueue, ModelTimeline
from callproof.explore.fuzz.resources import (
    OTHER_PLAIN_MEMORY,
    PLAIN_MEMORY,
    PLAIN_QUEUE,
    Recording,
    Resources,
)
from callproof.explore.fuzz.script import CallStatement, CommandStatement
from callproof.explore.fuzz.work import ModelOperand, Work

_USM = frozenset({"host", "shared", "device", "pooled"})
_ON_HOST = frozenset({"host", "shared"})
_OPERANDS = {
    "fill": _USM | {"buffer"},
    "copy": _USM | {"buffer"},
    "kernel": _USM | {"buffer"},
    "host-task": _ON_HOST,
    "prefetch": _ON_HOST,
    "advise": _ON_HOST,
}
_RECORDABLE = {
    "command-buffer": ("fill", "copy", "kernel", "prefetch", "advise"),
    "capture": ("fill", "copy", "kernel", "host-task", "barrier", "marker"),
}
_MAP_FLAGS = {
    "map-write": '["READ", "WRITE"]',
    "map-write-only": '"WRITE"',
    "map-invalidate": '"WRITE_INVALIDATE_REGION"',
}


class ThreadPlayer(Resources):
    def play(self, moves: Sequence[Move]) -> None:
        for recorder, stretch in groupby(moves, self._recorder):
            if recorder:
                self._record(recorder, list(stretch))
            for move in () if recorder else stretch:
                before = self.script.calls
                _MOVES.get(move.kind, ThreadPlayer._command)(self, move)
                if self.script.calls > before and move.kind != Move.kind:
                    self.script.features.add(move.kind)
        self._end()

    def _recorder(self, move: Move) -> str:
        """What stores this move, together with its neighbours, instead of running it."""
        if self._is_on_second_device(move.queue):
            return ""
        ways = (it for it in _RECORDABLE if it in move.options and move.kind in _RECORDABLE[it])
        # A capture would take in what another thread enqueues.
        return next((it for it in ways if not (it == "capture" and self.borrowed)), "")

    def _command(self, move: Move) -> None:
        queue = self.queue(move.queue)
        self.enqueue(move.kind, queue, self._work(move, queue), move.options)

    def _work(self, move: Move, queue: ModelQueue, recorder: str = "") -> Work:
        if move.kind not in _OPERANDS:
            return work.ordering(move.kind)
        script, kinds = self.script, _OPERANDS[move.kind]
        if recorder == "capture":
            kinds -= {"buffer"}  # UR does not say where a buffer is when its graph runs
        fitting = (it for it in range(MEMORIES) if self.kind_of(it) in kinds)
        may_use = [it for it in fitting if self._reaches(move, queue, it)]
        slot = move.target if move.target in may_use else PLAIN_MEMORY
        if move.kind == "copy":
            return self._copy(move, queue, slot, may_use, may_block=not recorder)
        target = self._operand(move, slot, queue)
        if move.kind == "fill":
            rows = not (recorder or target.is_buffer) and script.takes("fill-rows", move.options)
            return work.fill(target, script.number(), rows)
        if move.kind == "kernel":
            return work.launch(self.adding_kernel(), target, script.number())
        if move.kind == "host-task":
            return work.host_task(target, script.number())
        return work.hint(move.kind, target)

    def _reaches(self, move: Move, queue: ModelQueue, slot: int) -> bool:
        """Only a copy may use the memory of another device, and only with peer access."""
        kind, memory = self.kind_of(slot), self.memories.get(slot)
        if kind != "device":
            return kind in ("host", "buffer") or not queue.on_second_device
        if not memory or self._is_on_second_device(memory.queue_slot) == queue.on_second_device:
            return True
        return move.kind == "copy" and "no-peer-access" not in self.script.traits_of(0)

    def _is_on_second_device(self, queue_slot: int) -> bool:
        return "second-device" in self.script.traits_of(queue_slot)

    def _operand(self, move: Move, slot: int, queue: ModelQueue) -> ModelOperand:
        memory, takes = self.memory(slot, queue), self.script.takes
        if memory.kind == "buffer" and takes("sub-buffer", move.options):
            return self.sub_buffer(memory)
        has_no_offset = memory.kind == "buffer" and move.kind == "kernel"
        return ModelOperand(memory, range(not has_no_offset and takes("half", move.options), 2))

    def _copy(
        self, move: Move, queue: ModelQueue, to: int, may_use: Sequence[int], may_block: bool
    ) -> Work:
        takes = self.script.takes
        of = move.source if move.source != to else (to + 1) % MEMORIES
        pair = {self.kind_of(to), self.kind_of(of)}
        if of not in may_use or ("buffer" in pair and pair & {"device", "pooled"}):
            of = OTHER_PLAIN_MEMORY
        if self.kind_of(of) == "buffer" and self.kind_of(to) in _USM - _ON_HOST:
            to = PLAIN_MEMORY
        target = self._operand(move, to, queue)
        source = ModelOperand(self.memory(of, queue), range(len(target.halves)))
        rows = len(target.halves) == 2 and takes("rows", move.options)
        return work.copy(target, source, rows, may_block and "blocking" in move.options)

    def _map(self, move: Move) -> None:
        if self.kind_of(move.target) != "buffer":
            return
        queue, takes = self.queue(move.queue), self.script.takes
        target, name = self._operand(move, move.target, queue), self.script.name("mapped")
        flags = next((_MAP_FLAGS[it] for it in _MAP_FLAGS if takes(it, move.options)), '"READ"')
        later = takes("map-later", move.options)
        arguments = (target, not later, flags, target.offset, target.size)
        call = CallStatement("ur.urEnqueueMemBufferMap", arguments, ("{event}", "address"))
        mapping = Work(call, writes=(target.memory,), blocks=not later)
        self.wait_for([self.enqueue("map", queue, mapping, move.options)])
        self.say(f"{name} = Array(address, {target.count})", 0)
        if "READ" in flags:
            self.verify(name, target.values)
        if "WRITE" in flags:
            target.set(value := self.script.number())
            self.say(f"{name}.write([{value}] * {target.count})", 0)
        unmapping = Work(
            CallStatement("ur.urEnqueueMemUnmap", (target, name)), writes=(target.memory,)
        )
        self.enqueue("unmap", queue, unmapping, move.options & {"event"})

    def _timestamp(self, move: Move) -> None:
        blocks = "blocking" in move.options
        stamp = Work(CallStatement("ur.urEnqueueTimestampRecordingExp", (blocks,)), blocks=blocks)
        self.enqueue("timestamp", self.queue(move.queue), stamp, move.options | {"event"})

    def _record(self, recorder: str, moves: Sequence[Move]) -> None:
        script, queue = self.script, self.queue(moves[0].queue)
        works = [self._work(it, queue, recorder) for it in moves]
        script.features.update([recorder], {it.kind for it in moves} - {Move.kind})
        if recorder == "capture":
            graph, executable = script.name("graph"), script.name("executable")
            self.say(f"ur.urQueueBeginGraphCaptureExp({queue.name})")
            self.captured += self._store(ModelQueue(queue.name, queue.in_order), moves, works)
            self.say(f"{graph} = ur.urQueueEndGraphCaptureExp({queue.name})")
            self.say(f"{executable} = ur.urGraphInstantiateGraphExp({graph})")
            self.recordings.append(Recording((executable, graph), False, works))
        else:
            name = script.name("commands")
            in_order = script.takes("in-order-commands", moves[0].options)
            arguments = f'device.context, device.handle, {{"isInOrder": {in_order}}}'
            self.say(f"{name} = ur.urCommandBufferCreateExp({arguments})")
            self._store(ModelQueue(name, in_order, is_command_buffer=True), moves, works)
            self.say(f"ur.urCommandBufferFinalizeExp({name})")
            self.recordings.append(Recording((name,), True, works))
        self._run(self.recordings[-1], queue, moves[-1].options)

    def _store(
        self, queue: ModelQueue, moves: Sequence[Move], works: Sequence[Work]
    ) -> list[ModelCommand]:
        timeline = ModelTimeline()
        for move, it in zip(moves, works, strict=True):
            waits = timeline.pending(set(timeline.hazards(it.reads, it.writes)) - queue.ahead)
            for command in waits:
                command.signals = True
            command = timeline.enqueue(self.script.name(move.kind), move.kind, queue, waits)
            timeline.touch(command, it.reads, it.writes)
            call = it.appended if queue.is_command_buffer else it.enqueued
            assert call
            self.say(CommandStatement(command, call))
        return timeline.commands

    def _run(self, recording: Recording, queue: ModelQueue, options: frozenset[str]) -> None:
        def effect() -> None:
            for it in recording.work:
                it.effect()

        function = "CommandBuffer" if recording.is_command_buffer else "Graph"
        call = CallStatement(f"ur.urEnqueue{function}Exp", recording.handles[:1])
        reads = tuple(memory for it in recording.work for memory in it.reads)
        writes = (recording, *(memory for it in recording.work for memory in it.writes))
        # UR itself puts each run of a command buffer after the last.
        last = self.timeline.uses(recording).writer if recording.is_command_buffer else []
        run = self.enqueue("run", queue, Work(call, None, reads, writes, effect), options, last)
        run.is_timed = not recording.is_command_buffer  # that would take `enableProfiling`

    def _replay(self, move: Move) -> None:
        alive = set(self.memories.values())
        usable = [
            recording
            for recording in self.recordings
            if all(alive.issuperset((*it.reads, *it.writes)) for it in recording.work)
        ]
        if usable:
            queue = self._on_first_device(move.queue)
            self._run(usable[-1 - move.source % len(usable)], queue, move.options)

    def _on_first_device(self, slot: int) -> ModelQueue:
        return self.queue(PLAIN_QUEUE if self._is_on_second_device(slot) else slot)

    def _on_queue(self, move: Move) -> None:
        if not (queue := self.queues.get(move.queue)):
            return
        if move.kind == "finish":
            self.finish(queue)
        elif move.kind == "flush":
            self.say(f"ur.urQueueFlush({queue.name})")
        else:
            self.say(f'ur.urQueueGetInfo({queue.name}, "EMPTY")')

    def _on_event(self, move: Move) -> None:
        held = (it for it in self.timeline.commands if not it.released)
        if not (recent := [it for it in held if it.queue.slot == move.queue][-2:]):
            return
        command = recent[0] if move.source == 1 else recent[-1]
        if move.kind == "wait":
            self.wait([command])
        elif move.kind == "poll":
            name = self.with_event(command).name
            self.say(f'ur.urEventGetInfo({name}, "COMMAND_EXECUTION_STATUS")')
        elif move.kind == "release-event":
            self.wait_for([command] * command.queue.released)  # nothing else could tell later
            self.release(self.with_event(command).name)
            command.released = True
        elif command.queue.has_profiling and command.is_timed:
            self.wait([command])
            self.say(f'ur.urEventGetProfilingInfo({command.name}, "COMMAND_END")')

    def _release_queue(self, move: Move) -> None:
        if (queue := self.queues.get(move.queue)) and queue.name not in self.borrowed:
            self.wait_for(it for it in queue.commands if it.released)
            self.release(self.queues.pop(move.queue).name)
            queue.released = True

    def _release_memory(self, move: Move) -> None:
        if not (memory := self.memories.get(move.target)):
            return
        if memory.kind == "pooled":
            call = CallStatement("ur.urEnqueueUSMFreeExp", (f"pMem={memory.name}",))
            queue = self._on_first_device(move.queue)
            self.enqueue("free", queue, Work(call, writes=(memory,)), move.options)
        else:
            # urUSMFree promises to wait. urMemRelease does not.
            if memory.kind == "buffer" or not self.script.takes("without-waiting", move.options):
                self.wait_for(self.timeline.uses(memory).all, by_finish=True)
            self.release(*memory.handles)
        del self.memories[move.target]

    def _release_kernel(self, _: Move) -> None:
        self.release(*filter(None, [self.kernel]))
        self.kernel = ""

    def _release_recording(self, _: Move) -> None:
        if self.recordings:
            recording = self.recordings.pop()
            if not recording.is_command_buffer:  # the release of a command buffer waits by itself
                self.wait_for(self.timeline.uses(recording).all, by_finish=True)
            self.release(*recording.handles)

    def _end(self) -> None:
        for slot, memory in list(self.memories.items()):
            is_unread = not memory.host_can_touch and memory.halves != [None, None]
            if is_unread and self.script.has("read-back"):
                self.wait_for(self.timeline.commands, by_finish=True)
                queue = self.queue(memory.queue_slot)
                host = ModelOperand(self.memory(PLAIN_MEMORY, queue))
                self.enqueue("copy", queue, work.copy(host, ModelOperand(memory), False, True))
            if memory.kind == "pooled":
                self._release_memory(Move(queue=memory.queue_slot, target=slot))
        self.wait_for(self.timeline.commands, by_finish=True)
        for name, value in self.originals.items():
            self.say(f'verify(list(memoryview({name}).cast("i")), [{value}] * {2 * work.HALF})', 0)
        events = [it.name for it in (*self.timeline.commands, *self.captured) if it.has_event]
        recordings = [name for it in self.recordings for name in it.handles]
        code = [it for it in (self.kernel, self.program) if it]
        memories = [name for it in self.memories.values() for name in it.handles]
        queues = [it.name for it in self.queues.values() if it.name not in self.borrowed]
        if self.script.has("queues-go-first"):
            self.release(*queues, *reversed(memories), *reversed(code), *recordings, *events)
        else:
            self.release(*events, *recordings, *code, *memories, *queues)

    def borrow(self, queues: Mapping[int, ModelQueue]) -> None:
        """What another thread puts into them can only add order."""
        self.queues = {slot: replace(it, commands=[]) for slot, it in queues.items()}
        self.borrowed = frozenset(it.name for it in queues.values())


_MOVES: dict[str, Callable[[ThreadPlayer, Move], None]] = {
    "map": ThreadPlayer._map,
    "timestamp": ThreadPlayer._timestamp,
    "replay": ThreadPlayer._replay,
    **dict.fromkeys(("flush", "finish", "ask-if-empty"), ThreadPlayer._on_queue),
    **dict.fromkeys(("wait", "poll", "ask-for-times", "release-event"), ThreadPlayer._on_event),
    "release-queue": ThreadPlayer._release_queue,
    "release-memory": ThreadPlayer._release_memory,
    "release-kernel": ThreadPlayer._release_kernel,
    "release-recording": ThreadPlayer._release_recording,
}
