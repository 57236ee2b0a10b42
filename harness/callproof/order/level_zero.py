"""What each Level Zero call does to the order of the device's work."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from callproof.api.semantics import Action, CommandKind, Trait
from callproof.objects import Device, Devices
from callproof.order import assumptions
from callproof.order.driver import DeviceWork
from callproof.order.entities import (
    CommandList,
    Event,
    Operation,
    Step,
    Stream,
    Verb,
)
from callproof.order.interpreter import Now
from callproof.order.memory_waits import UNSEEN_WRITER, MemoryWaits
from callproof.order.ze_captures import ZeCaptures
from callproof.order.ze_objects import destruction
from callproof.trace import Trace

_NOT_READY = 1
_DEVICE = "ze_device_handle_t"
_NEW_LIST = "device creates descriptor.flags descriptor.commandQueueGroupOrdinal"
_NEW_ENGINE = "device creates descriptor.flags descriptor.ordinal descriptor.mode"
_NEW_EVENT = "source creates descriptor.index descriptor.signal"
_SIGNAL, _RESET = CommandKind.SIGNAL, CommandKind.RESET


class ZeInterpreter(ZeCaptures):
    api = "ze"

    def __init__(self, trace: Trace, now: Now, device: DeviceWork) -> None:
        super().__init__(trace, now, device)
        self._next_mutable: dict[CommandList, int] = {}
        self._mutable: dict[tuple[CommandList, int], Operation] = {}
        self._busy: dict[CommandList, Stream] = {}
        self._memory_waits = MemoryWaits(trace)
        self.handlers = {
            Action.TRANSLATE_HANDLE: (self.translate, "source result"),
            Action.CREATE_LIST: (self.create_regular_list, _NEW_LIST),
            Action.CREATE_IMMEDIATE_LIST: (partial(self.create_engine, False), _NEW_ENGINE),
            Action.CREATE_QUEUE: (partial(self.create_engine, True), _NEW_ENGINE),
            Action.CLONE_LIST: (self.clone_list, "source creates"),
            Action.CREATE_EVENT_POOL: (self.create_pool, "creates"),
            Action.CREATE_EVENT: (self.create_event, _NEW_EVENT),
            Action.CREATE_COUNTER_EVENT: (self.create_counter_event, "source creates"),
            Action.CREATE_FENCE: (self.create_fence, "source creates descriptor.flags"),
            Action.COMMAND: (self._append, "target signals resets waits[] reads_events[]"),
            Action.SUBMIT: (self._submit, "target lists[] signals fence waits[]"),
            Action.CLOSE: (partial(self._handle, Verb.CLOSE), "target"),
            Action.RESET_LIST: (partial(self._handle, Verb.RESET), "target"),
            Action.DESTROY_LIST: (partial(self._handle, Verb.DESTROY), "destroys"),
            Action.NUMBER_COMMAND: (self._number, "target command"),
            Action.UPDATE: (partial(self._handle, Verb.UPDATE), "target"),
            Action.UPDATE_SIGNAL: (self._update_signal, "target command value"),
            Action.UPDATE_WAITS: (self._update_waits, "target command value[]"),
            Action.BEGIN_CAPTURE: (self.begin_capture, "target graph"),
            Action.END_CAPTURE: (self.end_capture, "target creates"),
            Action.GET_GRAPH: (self.get_graph, "target result"),
            Action.PAUSE_CAPTURE: (partial(self.pause_capture, True), "graph"),
            Action.RESUME_CAPTURE: (partial(self.pause_capture, False), "graph"),
            Action.INSTANTIATE: (self.instantiate, "graph creates"),
            Action.HOST_SIGNAL: (partial(self._host_change, Verb.SIGNAL), "event"),
            Action.HOST_RESET: (partial(self._host_change, Verb.RESET), "event"),
            Action.SIGNAL_LATER: (self._signal_later, "event"),
            Action.WAIT_EVENTS: (self._wait_for_event, "event timeout"),
            Action.WAIT_TARGET: (self._wait_for_cmdlist, "target"),
            Action.WAIT_DEVICE: (self._wait_for_device, "device"),
            Action.POLL: (self._poll, "event"),
            Action.READ_TIMESTAMPS: (self._read_timestamps, "event"),
        }

    def forget(self, now: int, keeping: bool) -> int:
        busy = self._busy.items()
        self._busy = {it: stream for it, stream in busy if any(s.done > now for s in stream.tail())}
        return super().forget(now, keeping) + len(self._busy)

    def _append(
        self,
        call: int,
        handle: int,
        signal: int,
        reset: int,
        waits: tuple[int, ...],
        reads: tuple[int, ...],
    ) -> None:
        row, cmdlist, event = self.now.row, self.cmdlist(call, handle), signal or reset
        if cmdlist.closed is not None:
            self.log(call, Verb.APPEND, cmdlist)
        elif self.now.failed and row.kind is CommandKind.KERNEL and cmdlist.copy_only is not False:
            self.log(call, Verb.LAUNCH, cmdlist)
        capture = None
        if self.device.captures:
            if row.has(Trait.UNCAPTURABLE):
                self.intrude(call, Verb.APPEND, cmdlist)
            else:
                capture = self.capture_for(call, cmdlist, waits)
            if event and not capture:
                self.intrude(call, Verb.SIGNAL, self.event(call, event))
        if self.now.failed:
            if reset or not cmdlist.in_order:
                self._refused_change(call, Verb.RESET if reset else Verb.SIGNAL, event)
            return
        if waits and self.device.strict and not capture:
            waits = self._wait_ahead(call, cmdlist, waits)
        operation = self.command(call, cmdlist, waits)
        if "word" in row.uses and not self._memory_waits.link(operation):
            self.doubt(call, UNSEEN_WRITER)
        if signal:
            self._set_signal(operation, call, signal)
        if reset and self.event(call, reset).latching:
            operation.resets = self.event(call, reset)
        if reads:
            events = (self.event(call, read) for read in reads if read)
            operation.reads = tuple(it for it in events if it.latching)
        if capture:
            operation.capture, operation.recorded = capture, True
            capture.operations.append(operation)
            return
        if self.device.captures:
            self.bypass(operation)
        if event and (row.kind is _SIGNAL or row.kind is _RESET):
            assumptions.change_event(self.device, operation, self.event(call, event))
        if cmdlist.stream:
            self.issue(operation.latest, cmdlist.stream, call)
            self._issued(call, cmdlist, cmdlist.stream)
        elif cmdlist.closed is not None:
            operation.late = True
        else:
            operation.recorded = True
            cmdlist.recorded.append(operation)
            if cmdlist in self._next_mutable:
                self._mutable[cmdlist, self._next_mutable.pop(cmdlist)] = operation

    def _wait_ahead(
        self, call: int, cmdlist: CommandList, waits: tuple[int, ...]
    ) -> tuple[int, ...]:
        """The engine itself waits, so not even a plain store overtakes that. Returns the rest."""
        if cmdlist in self._next_mutable or not assumptions.may_overlap(cmdlist):
            return waits
        operation = self.operation(call, CommandKind.WAIT, cmdlist, waits)
        operation.blocks = True
        if cmdlist.stream:
            self.issue(operation.latest, cmdlist.stream, call)
        else:
            operation.recorded = True
            cmdlist.recorded.append(operation)
        return ()

    def _set_signal(self, operation: Operation, call: int, handle: int) -> None:
        operation.signal = self.event(call, handle) if handle else None
        if operation.signal:
            operation.signal.signaller = operation

    def _issued(self, call: int, cmdlist: CommandList, stream: Stream) -> None:
        if cmdlist.synchronous:
            self.drain(call, stream)
        else:
            self._busy[cmdlist] = stream

    def _submit(
        self,
        call: int,
        handle: int,
        lists: tuple[int, ...],
        signal: int,
        fence: int,
        waits: tuple[int, ...],
    ) -> None:
        target, signal = self.cmdlist(call, handle), signal or fence
        self.intrude(call, Verb.SUBMIT, target)
        cmdlists = [self.cmdlist(call, member) for member in lists]
        event = self.events.get(signal)
        stream = None if self.now.failed else target.stream
        if stream:
            self._edge(call, CommandKind.OPENING, target, stream, waits, 0)
        chained = stream and lists[1:] and assumptions.chains(self.device, call, target, cmdlists)
        engine = Stream(False, stream.gate) if stream and chained else None
        for cmdlist in cmdlists:
            self.log(call, Verb.SUBMIT, cmdlist, cmdlist.last_run, target, event)
            if stream:
                if engine:
                    cmdlist.last_run = self._run_chained(call, cmdlist, engine)
                else:
                    cmdlist.last_run = self._run(call, cmdlist.recorded, stream.tail())
                stream.loose += cmdlist.last_run
                last = cmdlist is cmdlists[-1]
                self._edge(call, CommandKind.CLOSING, target, stream, (), signal if last else 0)
        if stream:
            self._issued(call, target, stream)

    def _edge(
        self,
        call: int,
        kind: CommandKind,
        cmdlist: CommandList,
        stream: Stream,
        waits: tuple[int, ...],
        signal: int,
    ) -> None:
        operation = self.operation(call, kind, cmdlist, waits)
        operation.joins = operation.blocks = True
        operation.hollow = not operation.waits
        self.collect(operation.latest)
        self._set_signal(operation, call, signal)
        self.issue(operation.latest, stream, call)

    def _run_chained(self, call: int, cmdlist: CommandList, engine: Stream) -> tuple[Step, ...]:
        """As if its commands had been appended to the list before it."""
        own = Stream(True, engine.gate) if cmdlist.in_order else engine
        steps = self._run(call, cmdlist.recorded, own.tail(), own)
        if cmdlist.in_order:
            assumptions.leave_in_order_list(engine, own)
        return steps

    def _run(
        self,
        call: int,
        operations: Iterable[Operation],
        opening: tuple[Step, ...],
        shared: Stream | None = None,
    ) -> tuple[Step, ...]:
        """Those of a graph keep the order of the lists that they were captured on."""
        streams: dict[CommandList | None, Stream] = {}
        for operation in operations:
            cmdlist = operation.cmdlist
            if cmdlist not in streams:
                streams[cmdlist] = shared or Stream(bool(cmdlist and cmdlist.in_order), opening[0])
            step = operation.latest
            if step.submitter is not None:
                step = self.scheduler.prepare(operation)
            if operation.capture or not operation.enqueued:
                self.collect(step)
            if operation.capture and operation.signal and operation.signal.graph_external:
                operation.signal.signaller = operation
            self.issue(step, streams[cmdlist], call)
        return tuple(s for stream in streams.values() for s in stream.tail() if s not in opening)

    def _handle(self, verb: Verb, call: int, handle: int) -> None:
        cmdlist = self.cmdlists.get(handle)
        if cmdlist is None:
            return
        running = () if verb is Verb.CLOSE else cmdlist.running()
        self.log(call, verb, cmdlist, running)
        self.intrude(call, verb, cmdlist)
        if verb is Verb.UPDATE:
            cmdlist.updated = cmdlist.updated or call
            cmdlist.reopened = cmdlist.reopened if self.now.failed else call
        elif verb is not Verb.DESTROY:
            cmdlist.reopened = None
        if self.now.failed or cmdlist.stream:
            return
        if verb is Verb.CLOSE:
            cmdlist.closed = call
        elif verb is Verb.RESET:
            cmdlist.closed, cmdlist.recorded, cmdlist.last_run = None, [], ()

    def _number(self, call: int, handle: int, command: int) -> None:
        if self.now.succeeded:
            self._next_mutable[self.cmdlist(call, handle)] = command

    def _updated(self, call: int, handle: int, command: int) -> Operation | None:
        """A copy of the command for an update to change, so that past runs stay as they were."""
        self._handle(Verb.UPDATE, call, handle)
        cmdlist = self.cmdlist(call, handle)
        old = self._mutable.get((cmdlist, command))
        if self.now.failed or old is None or old not in cmdlist.recorded:
            return None
        if old.latest.submitter is None:
            return old
        new = replace(old)
        self.scheduler.prepare(new)
        cmdlist.recorded[cmdlist.recorded.index(old)] = self._mutable[cmdlist, command] = new
        for other in cmdlist.recorded:
            if old in other.bound:
                other.bound = tuple(new if named is old else named for named in other.bound)
        if new.signal and new.signal.signaller is old:
            new.signal.signaller = new
        return new

    def _update_signal(self, call: int, handle: int, command: int, event: int) -> None:
        if operation := self._updated(call, handle, command):
            self._set_signal(operation, call, event)

    def _update_waits(self, call: int, handle: int, command: int, waits: tuple[int, ...]) -> None:
        if operation := self._updated(call, handle, command):
            self.set_waits(operation, call, waits)

    def _host_change(self, verb: Verb, call: int, handle: int) -> None:
        event = self.event(call, handle)
        if self.now.failed:
            self._refused_change(call, verb, handle)
        elif event.latching:
            self.host_change(call, *((event, None) if verb is Verb.SIGNAL else (None, event)))

    def _refused_change(self, call: int, verb: Verb, handle: int) -> None:
        event = self.events.get(handle)
        if (
            event
            and not (event.latching or event.foreign)
            and destruction(self.trace, event) > call
        ):
            self.device.counter_misuses.append((call, verb, event))

    def _signal_later(self, call: int, handle: int) -> None:
        if handle and self.now.succeeded:
            self.event(call, handle).foreign = True

    def _wait_for_event(self, call: int, handle: int, timeout: int) -> None:
        event = self.event(call, handle)
        if self.device.captures:
            self.intrude(call, Verb.WAIT, event)
        if event.latching or self._is_news(event) or call in self.now.watched:
            self.host_wait(call, (handle,))
        if self.now.status == _NOT_READY and timeout and not event.foreign:
            self.gave_up(call, event)

    def _poll(self, call: int, handle: int) -> None:
        if self.device.captures and (event := self.events.get(handle)):
            self.intrude(call, Verb.POLL, event)
        telling = self.now.succeeded and self._is_news(self.event(call, handle))
        if telling or call in self.now.watched:
            self.host_wait(call, (handle,))

    def _read_timestamps(self, call: int, handle: int) -> None:
        count = self.now.row.uses.get("count")
        if not count or self.trace[call].inputs[count]:
            self._poll(call, handle)

    def _is_news(self, event: Event) -> bool:
        """Whether finding the event signalled tells the host of any work's end."""
        if event.latching and not event.foreign:
            if signals := event.periods[-1].signals:
                return signals[-1].done > self.now.time
            # Drivers answer timestamp queries on idle events; only a queued signal can be meant.
            return bool(event.uses) and event.uses[-1].rank < 0
        signaller = event.signaller
        if signaller and signaller.capture and signaller.capture.active:
            return False
        return event.foreign or bool(signaller and signaller.latest.done > self.now.time)

    def _wait_for_cmdlist(self, call: int, handle: int) -> None:
        cmdlist = self.cmdlist(call, handle)
        self.intrude(call, Verb.WAIT, cmdlist)
        if cmdlist.stream:
            self.drain(call, cmdlist.stream)

    def _covers(self, call: int, device: int, cmdlist: CommandList) -> bool:
        """A wait for another device than the list's, if that is a part of it or may be one."""
        devices, process = Devices.of(self.trace), self.trace.process.item(call)
        own = Device(process, _DEVICE, cmdlist.device or 0)
        if own._replace(handle=device) in devices.lineage(own):
            return assumptions.waits_for_tile(self.device, call, cmdlist)
        return devices.card(own) is None

    def _wait_for_device(self, call: int, device: int) -> None:
        for capture in self.device.captures:
            if capture.active and capture.root.device == device:
                self.intrude(call, Verb.WAIT, capture.root)
        cmdlists = [
            it for it in self._busy if it.device == device or self._covers(call, device, it)
        ]
        self.drain(call, *(self._busy[cmdlist] for cmdlist in cmdlists))
        for cmdlist in cmdlists if self.now.succeeded else ():
            del self._busy[cmdlist]
