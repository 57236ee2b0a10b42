"""What Level Zero and OpenCL have in common: lists and queues, events, commands and host waits."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from callproof.api.semantics import CommandKind, Trait
from callproof.order.entities import (
    Assumption,
    Capture,
    Chain,
    CommandList,
    Doubt,
    Event,
    Handling,
    MemoryValue,
    Operation,
    Period,
    Step,
    Stream,
    Timeout,
    Verb,
)
from callproof.order.flushes import Flushes
from callproof.order.interpreter import Interpreter, Now
from callproof.order.memory_waits import UNSEEN_WRITER
from callproof.order.scheduler import Scheduler
from callproof.order.vector_clock import complete, herald
from callproof.trace import NEVER, Trace

_PLAIN, _KERNEL = Trait.NONE, CommandKind.KERNEL
_ASSUMPTIONS_KEPT = 1 << 15


@dataclass
class DeviceWork:
    """The device work of one process."""

    strict: bool = False
    """It makes no assumptions, and notes where it would have."""
    listener: int | None = None
    """The only thread whose waits count. Those of the others may or may not have reached it."""
    keeps_waits: bool = True
    """If not, a host wait that ended with nothing in its way makes no step."""
    assumptions: deque[Assumption] = field(default_factory=lambda: deque(maxlen=_ASSUMPTIONS_KEPT))
    scheduler: Scheduler = field(default_factory=Scheduler)
    handlings: list[Handling] = field(default_factory=list)
    """Ordinary appends are left out."""
    twins: list[tuple[Event, Event]] = field(default_factory=list)
    """A new event, and one that was still alive when that took the same slot of their pool."""
    captures: list[Capture] = field(default_factory=list)
    """The open ones stay."""
    has_captured: bool = False
    timeouts: list[Timeout] = field(default_factory=list)
    doubt: Doubt | None = None
    counter_misuses: list[tuple[int, Verb, Event]] = field(default_factory=list)
    """Refused calls that treat a counter-based event as a pool event."""
    flushes: Flushes = field(default_factory=Flushes)
    collected: dict[int, list[Step]] = field(default_factory=dict)
    """For each UR enqueue under way, the commands that it has made so far."""
    appended: Operation | None = None
    """The last command."""

    def forget(self, chains: list[Chain]) -> None:
        self.scheduler.forget(chains)
        self.captures[:] = [it for it in self.captures if it.ended is None]
        self.timeouts = [it for it in self.timeouts if it.unexplained]
        for news in (self.handlings, self.twins, self.counter_misuses):
            news.clear()


class DriverInterpreter(Interpreter):
    def __init__(self, trace: Trace, now: Now, device: DeviceWork) -> None:
        super().__init__(trace, now)
        self.device = device
        self.scheduler = device.scheduler
        self.cmdlists: dict[int, CommandList] = {}
        self.events: dict[int, Event] = {}

    def forget(self, now: int, keeping: bool) -> int:
        streams = [it.stream for it in self.cmdlists.values() if it.stream]
        for stream in () if keeping else streams:
            stream.loose = [step for step in stream.loose if step.done > now]
        return len(self.cmdlists)

    def doubt(self, call: int, reason: str) -> None:
        if not self.device.doubt or call < self.device.doubt.call:
            self.device.doubt = Doubt(call, reason)

    def log(self, call: int, verb: Verb, cmdlist: CommandList, *more: Any) -> None:
        handling = Handling(call, verb, cmdlist, cmdlist.closed, cmdlist.reopened, *more)
        self.device.handlings.append(handling)

    def add_cmdlist(self, cmdlist: CommandList) -> None:
        self.cmdlists[cmdlist.handle] = cmdlist

    def add_event(self, event: Event) -> None:
        self.events[event.handle] = event
        if event.latching:
            event.periods.append(Period(None))

    def cmdlist(self, call: int, handle: int) -> CommandList:
        if handle not in self.cmdlists:
            if not self.now.failed:
                self.doubt(call, "it uses a list or queue whose creation is not in the trace")
            self.add_cmdlist(CommandList(handle, call, in_order=True, stream=Stream(in_order=True)))
        return self.cmdlists[handle]

    def event(self, call: int, handle: int) -> Event:
        if handle not in self.events:
            self.add_event(Event(handle, call, foreign=True))
        return self.events[handle]

    def operation(
        self, call: int, kind: CommandKind, cmdlist: CommandList | None, waits: tuple[int, ...] = ()
    ) -> Operation:
        operation = Operation(call, kind, cmdlist)
        self.scheduler.prepare(operation)
        if waits:
            self.set_waits(operation, call, waits)
        return operation

    def command(self, call: int, cmdlist: CommandList, waits: tuple[int, ...]) -> Operation:
        row = self.now.row
        operation = self.device.appended = self.operation(call, row.kind, cmdlist, waits)
        if row.traits is not _PLAIN:
            operation.joins = row.follows_all(bool(waits))
            operation.blocks = row.has(Trait.HOLDS_ALL)
            if row.has(Trait.WAITS_OUTSIDE):
                self.doubt(call, "it waits for an external semaphore")
        if row.kind is _KERNEL and cmdlist.copy_only is not False:
            self.log(call, Verb.LAUNCH, cmdlist)
        operation.enqueued = self.collect(operation.latest)
        return operation

    def collect(self, step: Step) -> bool:
        """Gives the step to the UR enqueue that the present call is inside, if there is one."""
        if (steps := self.device.collected.get(self.now.owner)) is not None:
            steps.append(step)
        return steps is not None

    def set_waits(self, operation: Operation, call: int, handles: tuple[int, ...]) -> None:
        operation.waits = tuple([self.event(call, handle) for handle in handles if handle])
        operation.bound = tuple([self.signaller(call, event) for event in operation.waits])
        for named in filter(None, operation.bound):
            named.awaited = True

    def signaller(self, call: int, event: Event) -> Operation | None:
        """The command that a wait on the event names, if made now."""
        if event.foreign:
            self.doubt(call, "it waits for an event that may be signalled from outside the trace")
        return None if event.latching else event.signaller

    def issue(self, step: Step, stream: Stream, call: int) -> None:
        stream.place(step)
        self.scheduler.submit(step, call, self.now.time)

    def host_wait(self, call: int, waits: tuple[int, ...], after: tuple[Step, ...] = ()) -> None:
        """A call that blocks until these events and steps are complete, or finds them so."""
        now, watched = self.now, call in self.now.watched
        if now.status and not watched:
            return
        brief = not (self.device.keeps_waits or watched or now.end == NEVER)
        if brief and (awaited := self._running(waits, after)) is not None:
            if awaited:
                now.on_return(self._seen, call, awaited)
            return
        step = self.operation(call, CommandKind.HOST, None, waits).latest
        step.after = after
        self.scheduler.submit(step, call, now.time)
        if not now.status:
            now.on_return(self._host_wait_ended, step)

    def _running(self, waits: tuple[int, ...], after: tuple[Step, ...]) -> list[Step] | None:
        """What a host wait has yet to see. None unless all of that is known, and can start."""
        for handle in waits:
            event = self.events.get(handle)
            if not (event and event.signaller) or event.latching or event.foreign:
                return None
            after += (event.signaller.latest,)
        running = []
        for step in after:
            if step.rank < 0:
                return None
            if step.done == NEVER:
                running.append(step)
        return running

    def _seen(self, call: int, steps: Sequence[Step]) -> None:
        heard = self._is_heard(call)
        for step in steps:
            if heard:
                complete(step, self.now.time, call)
            else:
                herald(step, self.now.time)

    def _is_heard(self, call: int) -> bool:
        listener = self.device.listener
        return listener is None or listener == self.trace.thread.item(call)

    def _host_wait_ended(self, step: Step) -> None:
        if self._is_heard(step.call):
            was_stuck = step.rank < 0
            self.scheduler.finish(step, step.call, self.now.time)
            for waiter, event in self.scheduler.waived if was_stuck else ():
                if isinstance(event, MemoryValue):
                    self.doubt(waiter.call, UNSEEN_WRITER)
        else:
            herald(step, self.now.time)

    def gave_up(self, call: int, event: Event) -> None:
        """A host wait that ran out of time."""
        period = event.periods[-1] if event.latching else None
        signal = event.signaller.latest if event.signaller else None
        timeouts = self.device.timeouts
        last = timeouts[-1] if timeouts else None
        if not last or (last.event, last.period, last.signal) != (event, period, signal):
            timeouts.append(Timeout(call, event, period, signal, bool(period and period.signals)))
            event.timeouts += timeouts[-1:] if period else ()

    def drain(self, call: int, *streams: Stream) -> None:
        """A call that blocks until all that was given to these streams is complete."""
        if not self.now.status or call in self.now.watched:
            tails: list[Step] = []
            loose = False
            for stream in streams:
                tails += stream.tail()
                loose = loose or not stream.in_order or bool(stream.loose)
            self.host_wait(call, (), tuple(tails))
            if loose:
                self.now.on_return(self._forget_complete, streams)

    def _forget_complete(self, streams: tuple[Stream, ...]) -> None:
        for stream in streams:
            stream.loose = [step for step in stream.loose if step.done == NEVER]

    def host_change(self, call: int, signal: Event | None, resets: Event | None) -> None:
        operation = self.operation(call, CommandKind.HOST, None)
        operation.signal, operation.resets = signal, resets
        step = operation.latest
        step.done, step.witness = self.now.time, call
        self.scheduler.submit(step, call, self.now.time)
