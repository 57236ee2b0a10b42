"""The order that UR promises its caller, and the driver commands that stand for each enqueue."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from callproof.api.semantics import Action, CommandKind, Trait
from callproof.order.driver import DeviceWork
from callproof.order.entities import Step
from callproof.order.interpreter import Interpreter, column, number
from callproof.trace import NEVER, Ints, Trace

_OUT_OF_ORDER = 1 << 0


@dataclass(eq=False, slots=True)
class UrOperation:
    """A UR call that is to follow earlier enqueues: with its work, or by returning after them."""

    call: int
    listed: tuple["UrOperation", ...] = ()
    """The enqueues behind its wait list."""
    implied: tuple["UrOperation", ...] = ()
    """The enqueues that its queue puts before it."""
    work: tuple[Step, ...] = ()
    """Empty for a barrier or the like, which then stands for all that it follows."""
    steps: tuple[Step, ...] = ()
    """Every command that it made."""
    blocks: bool = False
    flushes: bool = False
    captured: bool = False

    @property
    def needs(self) -> tuple["UrOperation", ...]:
        return self.listed + self.implied


@dataclass(eq=False)
class _Queue:
    in_order: bool = False
    device: int = 0
    barrier: UrOperation | None = None
    frontier: dict[UrOperation, None] = field(default_factory=dict)
    """The enqueues that no later one is promised to follow."""
    flushed: int = -1


class UrDependencies(Interpreter):
    api = "ur"

    def __init__(self, trace: Trace, device: DeviceWork, owner: Ints) -> None:
        super().__init__(trace, [])
        self.operations: list[UrOperation] = []
        self.strays: list[tuple[UrOperation, int]] = []
        """Enqueues on a capturing queue whose work was not captured, and where capture began."""
        self._queues: dict[int, _Queue] = {}
        self._begun: dict[_Queue, int] = {}
        self._events: dict[int, UrOperation] = {}
        self._watched = device.watched
        self._steps = _steps_by_owner(trace, device, owner)
        self.handlers = {
            Action.CREATE_QUEUE: (self._create_queue, "creates device"),
            Action.CREATE_EVENT: (self._other_event, "creates"),
            Action.RECORD: (self._other_event, "creates"),
            Action.COMMAND: (self._enqueue, "target waits[] signals blocking"),
            Action.FLUSH: (self._flush, "target"),
            Action.BEGIN_CAPTURE: (self._begin_capture, "target"),
            Action.END_CAPTURE: (self._end_capture, "target"),
            Action.WAIT_EVENTS: (self._wait, "waits[]"),
            Action.WAIT_TARGET: (self._finish, "target"),
            Action.WAIT_DEVICE: (self._finish_device, "device"),
            Action.POLL: (self._poll, "event query"),
            Action.POLL_TARGET: (self._poll_queue, "target query"),
        }

    def _queue(self, handle: int) -> _Queue:
        if handle not in self._queues:
            self._queues[handle] = _Queue()
        return self._queues[handle]

    def _create_queue(self, call: int, handle: int, device: int) -> None:
        flags = number(self.argument(call, "descriptor"), "flags")
        queue = _Queue("descriptor" in self.row(call).uses and not flags & _OUT_OF_ORDER, device)
        self.on_return(call, self._queues.__setitem__, handle, queue)

    def _begin_capture(self, call: int, handle: int) -> None:
        if self.succeeded(call):
            self.on_return(call, self._begun.__setitem__, self._queue(handle), call)

    def _end_capture(self, call: int, handle: int) -> None:
        self._begun.pop(self._queue(handle), None)

    def _other_event(self, call: int, handle: int) -> None:
        self.on_return(call, self._events.pop, handle, None)

    def _add(self, call: int, events: Iterable[int], implied: Iterable[UrOperation]) -> UrOperation:
        listed = tuple([self._events[event] for event in events if event in self._events])
        ur_op = UrOperation(call, listed, tuple(implied), steps=tuple(self._steps.pop(call, ())))
        self.operations.append(ur_op)
        return ur_op

    def _enqueue(
        self, call: int, handle: int, waits: tuple[int, ...], event: int, blocking: int
    ) -> None:
        if self.failed[call]:
            return
        row, queue = self.row(call), self._queue(handle)
        joins = queue.in_order or row.follows_all(bool(waits))
        implied = queue.frontier if joins else [queue.barrier] if queue.barrier else []
        ur_op = self._add(call, waits, implied)
        ur_op.work = _main_work(call, ur_op.steps) if row.kind.is_work else ()
        ur_op.blocks = bool(blocking)
        stored = [step for step in ur_op.steps if step.operation.capture and step.call > call]
        if queue in self._begun or stored:
            ur_op.captured = True
            if queue in self._begun and ur_op.work and not stored:
                self.strays.append((ur_op, self._begun[queue]))
            self._other_event(call, event)
        else:
            self.on_return(call, self._enqueued, queue, ur_op, event, row.has(Trait.HOLDS_ALL))

    def _enqueued(self, queue: _Queue, ur_op: UrOperation, event: int, barrier: bool) -> None:
        for earlier in ur_op.implied:
            queue.frontier.pop(earlier, None)
        queue.frontier[ur_op] = None
        if barrier:
            queue.barrier = ur_op
        if event:
            self._events[event] = ur_op

    def _finish(self, call: int, *handles: int) -> None:
        queues = [it for it in map(self._queue, handles) if it not in self._begun]
        if queues and not self.failed[call]:
            ur_op = self._add(call, (), (it for queue in queues for it in queue.frontier))
            ur_op.blocks = True
            for queue in queues:
                self.on_return(call, self._finished, queue, ur_op)

    def _finish_device(self, call: int, device: int) -> None:
        self._finish(call, *(handle for handle, it in self._queues.items() if it.device == device))

    def _poll_queue(self, call: int, handle: int, query: int) -> None:
        if self.asks(call, query) and self._queue(handle).frontier and self.finds_complete(call):
            self._finish(call, handle)

    def _finished(self, queue: _Queue, ur_op: UrOperation) -> None:
        for earlier in ur_op.implied:
            queue.frontier.pop(earlier, None)

    def _flush(self, call: int, handle: int) -> None:
        queue = self._queue(handle)
        if self.succeeded(call) and queue not in self._begun:
            unflushed = []
            for earlier in reversed(queue.frontier):
                if self.end[earlier.call] <= queue.flushed:
                    break
                unflushed.append(earlier)
            self._add(call, (), unflushed).flushes = True
            queue.flushed = self.now

    def _wait(self, call: int, events: tuple[int, ...]) -> None:
        if not self.failed[call] and not all(self._kept(call, event) for event in events):
            self._add(call, events, ()).blocks = True

    def _kept(self, call: int, event: int) -> bool:
        """Most waits plainly end after their work, and are not worth the memory of a record."""
        work = self._events[event].work if event in self._events else ()
        if not work or call in self._watched or self.end[call] == NEVER:
            return False
        return all(step.done <= self.end[call] for step in work)

    def _poll(self, call: int, event: int, query: int) -> None:
        open_ = self.asks(call, query) and event in self._events and not self._kept(call, event)
        if open_ and self.finds_complete(call):
            self._wait(call, (event,))


def _steps_by_owner(trace: Trace, device: DeviceWork, owner: Ints) -> dict[int, list[Step]]:
    """A batched command belongs to the enqueue that appended it, not to the one that flushed it.

    A command of a command buffer or a graph belongs to each enqueue that runs it.
    """
    owners, functions = column(owner), column(trace.function[:])
    enqueues = [it.row.action is Action.COMMAND for it in trace.functions]
    found: dict[int, list[Step]] = {}
    for step in device.steps:
        if step.operation.kind is CommandKind.HOST:
            continue
        appender = owners[step.call]
        direct = appender >= 0 and enqueues[functions[appender]]
        if direct:
            found.setdefault(appender, []).append(step)
        if step.submitter is not None and (step.operation.capture or not direct):
            found.setdefault(owners[step.submitter], []).append(step)
    found.pop(-1, None)
    return found


def _main_work(call: int, steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Leaves out what an adapter does on the side, such as moving a buffer to the device."""
    work = [step for step in steps if step.operation.kind.is_work]
    if len(work) < 2:
        return steps if len(work) == len(steps) else tuple(work)
    if replayed := [step for step in work if step.call < call]:
        return tuple(replayed)
    if kernels := [step for step in work if step.operation.kind is CommandKind.KERNEL]:
        return tuple(kernels)
    return tuple(step for step in work if step.operation.cmdlist is work[-1].operation.cmdlist)
