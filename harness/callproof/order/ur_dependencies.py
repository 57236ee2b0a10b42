"""The order that UR promises its caller, and the driver commands that stand for each enqueue."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from callproof.api.semantics import Action, CommandKind, Semantics, Trait
from callproof.order.driver import DeviceWork
from callproof.order.entities import Step
from callproof.order.interpreter import Interpreter, Now, number
from callproof.order.vector_clock import complete, latest
from callproof.trace import NEVER, Trace

_OUT_OF_ORDER = 1 << 0


@dataclass(eq=False, slots=True)
class UrOperation:
    """A UR call that is to follow earlier enqueues: with its work, or by returning after them."""

    call: int
    row: Semantics
    start: int
    end: int
    listed: tuple["UrOperation", ...]
    """The enqueues behind its wait list."""
    implied: tuple["UrOperation", ...]
    """The enqueues that its queue puts before it."""
    work: tuple[Step, ...] = ()
    """Empty for a barrier or the like, which then stands for all that it follows."""
    steps: tuple[Step, ...] = ()
    """Every command that it made."""
    stands_for: tuple[Step, ...] | None = None
    """The work that ends last, of its own or else of what it follows. None until it is settled."""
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
    capture_begun: int | None = None


class UrDependencies(Interpreter):
    api = "ur"

    def __init__(self, trace: Trace, now: Now, device: DeviceWork) -> None:
        super().__init__(trace, now)
        self.unsettled: list[UrOperation] = []
        self.settled: list[UrOperation] = []
        """Those whose work, and all that it is to follow, has been released, or never will be."""
        self.strays: list[tuple[UrOperation, int]] = []
        """Enqueues on a capturing queue whose work was not captured, and where capture began."""
        self._queues: dict[int, _Queue] = {}
        self._events: dict[int, UrOperation] = {}
        self._collected, self._listener = device.collected, device.listener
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
            Action.POLL: (self._poll, "event"),
            Action.POLL_TARGET: (self._poll_queue, "target"),
        }
        self._enqueuing: dict[UrOperation, int | None] = {}
        """Those that have not returned, and where the capture of their queue began."""

    def settle(self, finished: bool) -> None:
        for ur_op in list(self._enqueuing) if finished else ():
            self._collect(ur_op)
        waiting, self.unsettled, now = self.unsettled, [], self.now.time
        for ur_op in waiting:
            needs, work = ur_op.listed + ur_op.implied, ur_op.work
            if not (finished or _is_ready(ur_op, needs, now)):
                self.unsettled.append(ur_op)
                continue
            if len(work) == 1:
                ur_op.stands_for = work
            elif not work and len(needs) == 1:
                ur_op.stands_for = needs[0].stands_for
            else:
                steps = work or (step for need in needs for step in need.stands_for or ())
                ur_op.stands_for = tuple(latest(steps, ur_op.start))
            self.settled.append(ur_op)

    def forget(self, now: int, keep: Callable[[int], bool] | None) -> int:
        for ur_op in self.settled:
            if not (keep and keep(ur_op.call)):
                ur_op.listed = ur_op.implied = ()
        self.settled.clear()
        self.strays.clear()
        for queue in self._queues.values():
            ends = (step for it in queue.frontier for step in it.stands_for or ())
            last = set(latest(ends, now))
            queue.frontier = {
                it: None
                for it in queue.frontier
                if it.stands_for is None or not last.isdisjoint(it.stands_for)
            }
        return len(self.unsettled) + sum(1 + len(it.frontier) for it in self._queues.values())

    def _queue(self, handle: int) -> _Queue:
        if handle not in self._queues:
            self._queues[handle] = _Queue()
        return self._queues[handle]

    def _create_queue(self, call: int, handle: int, device: int) -> None:
        flags = number(self.argument(call, "descriptor"), "flags")
        queue = _Queue("descriptor" in self.now.row.uses and not flags & _OUT_OF_ORDER, device)
        self.now.on_return(self._queues.__setitem__, handle, queue)

    def _begin_capture(self, call: int, handle: int) -> None:
        if self.now.succeeded:
            self.now.on_return(setattr, self._queue(handle), "capture_begun", call)

    def _end_capture(self, call: int, handle: int) -> None:
        self._queue(handle).capture_begun = None

    def _other_event(self, call: int, handle: int) -> None:
        self.now.on_return(self._events.pop, handle, None)

    def _new(self, call: int, events: Iterable[int], implied: Iterable[UrOperation]) -> UrOperation:
        now = self.now
        listed = []
        for event in events:
            if event in self._events:
                listed.append(self._events[event])
        ur_op = UrOperation(call, now.row, now.time, now.end, tuple(listed), tuple(implied))
        if self._listener is not None and self._listener == self.trace.thread.item(call):
            self._pass_on(ur_op)
            now.on_return(self._pass_on, ur_op)
        return ur_op

    def _pass_on(self, asker: UrOperation) -> None:
        """An adapter remembers what other threads have seen complete, and asks no driver again."""
        stack = list(asker.needs)
        seen: set[UrOperation] = set()
        while stack:
            if (ur_op := stack.pop()) not in seen:
                seen.add(ur_op)
                stack += () if ur_op.work else ur_op.needs
                for step in (*ur_op.steps, *(ur_op.stands_for or ())):
                    if step.heralded <= self.now.time:
                        complete(step, self.now.time, asker.call)

    def _enqueue(
        self, call: int, handle: int, waits: tuple[int, ...], event: int, blocking: int
    ) -> None:
        now = self.now
        if now.failed:
            return
        queue = self._queue(handle)
        joins = queue.in_order or now.row.follows_all(bool(waits))
        implied = queue.frontier if joins else [queue.barrier] if queue.barrier else []
        ur_op = self._new(call, waits, implied)
        ur_op.blocks = blocking != 0
        self.unsettled.append(ur_op)
        self._collected[call], self._enqueuing[ur_op] = [], queue.capture_begun
        now.on_return(self._enqueued, queue, ur_op, event)

    def _collect(self, ur_op: UrOperation) -> None:
        """Takes over the commands that the driver was given inside the call."""
        call, begun = ur_op.call, self._enqueuing.pop(ur_op)
        ur_op.steps = steps = tuple(self._collected.pop(call))
        ur_op.work = _main_work(call, steps) if ur_op.row.kind.is_work else ()
        stored = False
        for step in steps:
            step.enqueue = call
            stored = stored or (step.operation.capture is not None and step.call > call)
        ur_op.captured = stored or begun is not None
        if begun is not None and ur_op.work and not stored:
            self.strays.append((ur_op, begun))

    def _enqueued(self, queue: _Queue, ur_op: UrOperation, event: int) -> None:
        self._collect(ur_op)
        if ur_op.captured:
            self._events.pop(event, None)
            return
        self._finished(queue, ur_op)
        queue.frontier[ur_op] = None
        if not queue.in_order and ur_op.row.has(Trait.HOLDS_ALL):
            queue.barrier = ur_op
        if event:
            self._events[event] = ur_op

    def _finish(self, call: int, *handles: int) -> None:
        queues = [it for it in map(self._queue, handles) if it.capture_begun is None]
        if queues and not self.now.failed:
            ur_op = self._new(call, (), (it for queue in queues for it in queue.frontier))
            ur_op.blocks = True
            self.unsettled.append(ur_op)
            for queue in queues:
                self.now.on_return(self._finished, queue, ur_op)

    def _finish_device(self, call: int, device: int) -> None:
        self._finish(call, *(handle for handle, it in self._queues.items() if it.device == device))

    def _poll_queue(self, call: int, handle: int) -> None:
        if self._queue(handle).frontier and self.finds_complete(call):
            self._finish(call, handle)

    def _finished(self, queue: _Queue, ur_op: UrOperation) -> None:
        for earlier in ur_op.implied:
            queue.frontier.pop(earlier, None)

    def _flush(self, call: int, handle: int) -> None:
        queue = self._queue(handle)
        if self.now.succeeded and queue.capture_begun is None:
            unflushed = []
            for earlier in reversed(queue.frontier):
                if earlier.end <= queue.flushed:
                    break
                unflushed.append(earlier)
            ur_op = self._new(call, (), unflushed)
            ur_op.flushes, queue.flushed = True, self.now.time
            self.unsettled.append(ur_op)

    def _wait(self, call: int, events: tuple[int, ...]) -> None:
        if not self.now.failed:
            ur_op = self._new(call, events, ())
            ur_op.blocks = True
            self.unsettled.append(ur_op)

    def _poll(self, call: int, event: int) -> None:
        is_news = call in self.now.watched or not _was_seen(self._events.get(event))
        if is_news and self.finds_complete(call):
            self._wait(call, (event,))


def _was_seen(ur_op: UrOperation | None) -> bool:
    if not ur_op:
        return False
    for step in ur_op.work:
        if step.done == NEVER:
            return False
    return bool(ur_op.work)


def _is_ready(ur_op: UrOperation, needs: tuple[UrOperation, ...], now: int) -> bool:
    for need in needs:
        if need.stands_for is None:
            return False
    for step in ur_op.steps:
        if step.rank < 0 and not ur_op.captured:
            return False
    return ur_op.end <= now


def _main_work(call: int, steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """Leaves out what an adapter does on the side, such as moving a buffer to the device."""
    if len(steps) == 1 and steps[0].operation.kind.is_work:
        return steps
    if len(work := [step for step in steps if step.operation.kind.is_work]) < 2:
        return tuple(work)
    if replayed := [step for step in work if step.call < call]:
        return tuple(replayed)
    if kernels := [step for step in work if step.operation.kind is CommandKind.KERNEL]:
        return tuple(kernels)
    return tuple(step for step in work if step.operation.cmdlist is work[-1].operation.cmdlist)
