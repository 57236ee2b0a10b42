"""What Level Zero and OpenCL have in common: lists and queues, events, commands and host waits."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter

from callproof.api.semantics import CommandKind, Trait
from callproof.order.entities import (
    Capture,
    CommandList,
    Doubt,
    Event,
    Operation,
    Period,
    Step,
    Stream,
    Timeout,
    Verb,
)
from callproof.order.interpreter import Interpreter
from callproof.order.scheduler import Scheduler
from callproof.trace import NEVER, Trace


@dataclass
class DeviceWork:
    """All the device work of one process."""

    watched: Collection[int] = ()
    """Host waits that are recorded even if they gave up or had nothing left to wait for."""
    scheduler: Scheduler = field(default_factory=Scheduler)
    cmdlists: list[CommandList] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    """The latching ones."""
    captures: list[Capture] = field(default_factory=list)
    timeouts: list[Timeout] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    counter_misuses: list[tuple[int, Verb, Event]] = field(default_factory=list)
    """Refused calls that treat a counter-based event as a pool event."""

    @property
    def steps(self) -> list[Step]:
        return self.scheduler.steps

    def runs(self, call: int) -> list[Step]:
        """Each run of the command that a call appended."""
        return self._by_call[bisect_left(self._calls, call) : bisect_right(self._calls, call)]

    @cached_property
    def _by_call(self) -> list[Step]:
        commands = (step for step in self.steps if step.operation.kind is not CommandKind.HOST)
        return sorted(commands, key=attrgetter("operation.call"))

    @cached_property
    def _calls(self) -> list[int]:
        return [step.operation.call for step in self._by_call]


class DriverInterpreter(Interpreter):
    def __init__(self, trace: Trace, device: DeviceWork) -> None:
        super().__init__(trace, device.doubts)
        self.device = device
        self.scheduler = device.scheduler
        self.cmdlists: dict[int, CommandList] = {}
        self.events: dict[int, Event] = {}

    def add_cmdlist(self, cmdlist: CommandList) -> None:
        self.cmdlists[cmdlist.handle] = cmdlist
        self.device.cmdlists.append(cmdlist)

    def add_event(self, event: Event) -> None:
        self.events[event.handle] = event
        if event.latching:
            event.periods.append(Period(None))
            self.device.events.append(event)

    def cmdlist(self, call: int, handle: int) -> CommandList:
        if handle not in self.cmdlists:
            if not self.failed[call]:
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
        row = self.row(call)
        operation = self.operation(call, row.kind, cmdlist, waits)
        operation.joins, operation.blocks = row.follows_all(bool(waits)), row.has(Trait.HOLDS_ALL)
        if row.has(Trait.WAITS_OUTSIDE):
            self.doubt(call, "it waits for memory or for an external semaphore")
        return operation

    def set_waits(self, operation: Operation, call: int, handles: tuple[int, ...]) -> None:
        operation.waits = tuple([self.event(call, handle) for handle in handles if handle])
        operation.bound = tuple([self.signaller(call, event) for event in operation.waits])

    def signaller(self, call: int, event: Event) -> Operation | None:
        """The command that a wait on the event names, if made now."""
        if event.foreign:
            self.doubt(call, "it waits for an event that may be signalled from outside the trace")
        return None if event.latching else event.signaller

    def issue(self, step: Step, stream: Stream, call: int) -> None:
        stream.place(step)
        self.scheduler.submit(step, call, self.now)

    def host_wait(self, call: int, waits: tuple[int, ...], after: tuple[Step, ...] = ()) -> None:
        """A call that blocks until these events and steps are complete, or finds them so."""
        if self.status[call] and call not in self.device.watched:
            return
        step = self.operation(call, CommandKind.HOST, None, waits).latest
        step.after = after
        self.scheduler.submit(step, call, self.now)
        if not self.status[call]:
            self.on_return(call, self._host_wait_ended, step)

    def _host_wait_ended(self, step: Step) -> None:
        self.scheduler.finish(step, step.call, self.now)

    def gave_up(self, call: int, event: Event) -> None:
        """A host wait that ran out of time."""
        period = event.periods[-1] if event.latching else None
        signal = event.signaller.latest if event.signaller else None
        timeouts = self.device.timeouts
        last = timeouts[-1] if timeouts else None
        if not last or (last.event, last.period, last.signal) != (event, period, signal):
            timeouts.append(Timeout(call, event, period, signal))

    def drain(self, call: int, *streams: Stream) -> None:
        """A call that blocks until all that was given to these streams is complete."""
        if not self.status[call] or call in self.device.watched:
            self.host_wait(call, (), tuple(step for stream in streams for step in stream.tail()))
            self.on_return(call, self._forget_complete, streams)

    def _forget_complete(self, streams: tuple[Stream, ...]) -> None:
        for stream in streams:
            stream.loose = [step for step in stream.loose if step.done == NEVER]

    def host_change(self, call: int, signal: Event | None, resets: Event | None) -> None:
        operation = self.operation(call, CommandKind.HOST, None)
        operation.signal, operation.resets = signal, resets
        step = operation.latest
        step.done, step.witness = self.now, call
        self.scheduler.submit(step, call, self.now)
