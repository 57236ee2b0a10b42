"""What each Level Zero call does to the order of the device's work."""

import re
from collections.abc import Iterable
from functools import partial

from callproof.api.model import Function
from callproof.order.driver import Device
from callproof.order.entities import Event, Handling, Kind, Lane, Operation, Step, Stream, Verb
from callproof.order.replay import Reading
from callproof.order.ze_captures import ZeCaptures
from callproof.trace import Trace

_APPENDS = re.compile(r"ze\w*CommandListAppend(\w+)")
_KINDS = {
    "Launch": Kind.KERNEL,
    "Copy|Fill": Kind.TRANSFER,
    "HostFunction": Kind.HOST_FUNCTION,
    "WriteGlobalTimestamp": Kind.TIMESTAMP,
    "Barrier": Kind.BARRIER,
    "^Wait": Kind.WAIT,
    "SignalEvent": Kind.SIGNAL,
    "EventReset": Kind.RESET,
}
_JOINS = (Kind.BARRIER, Kind.SIGNAL, Kind.RESET)
_BLOCKS = (Kind.BARRIER, Kind.WAIT, Kind.RESET)
_NOT_READY = 1


class LevelZero(ZeCaptures):
    def __init__(self, trace: Trace, device: Device) -> None:
        super().__init__(trace, device)
        self._next_mutable: dict[Lane, int] = {}
        self._mutable: dict[tuple[Lane, int], Operation] = {}
        self._busy: dict[Lane, Stream] = {}
        self._readings = self._table()

    def _table(self) -> dict[str, Reading]:
        lane, event, waits = "hCommandList", "hEvent", "phWaitEvents[]"
        return {
            "zeDeviceGet": (self.list_devices, ["phDevices[]"]),
            "zeDeviceGetCommandQueueGroupProperties": (self.queue_groups, ["hDevice"]),
            "zeCommandListCreate": (self.create_regular_list, ["hDevice", "phCommandList"]),
            "zeCommandListCreateImmediate": (
                partial(self.create_engine, False),
                ["hDevice", "phCommandList"],
            ),
            "zeCommandListCreateCloneExp": (self.clone_list, [lane, "phClonedCommandList"]),
            "zeCommandQueueCreate": (
                partial(self.create_engine, True),
                ["hDevice", "phCommandQueue"],
            ),
            "zeEventPool(Create|OpenIpcHandle)": (self.create_pool, ["phEventPool"]),
            "zeEventCreate": (self.create_event, ["hEventPool", "phEvent"]),
            r"ze\w*CounterBased\w*(Create2?|OpenIpcHandle)": (
                self.create_counter_event,
                ["phEvent"],
            ),
            "zeFenceCreate": (self.create_fence, ["hCommandQueue", "phFence"]),
            "zeEventDestroy": (self.destroy_event, [event]),
            "zeFenceDestroy": (self.destroy_event, ["hFence"]),
            "zeEventPoolDestroy": (self.destroy_pool, ["hEventPool"]),
            "zelLoaderTranslateHandle": (self.translate, ["handleIn", "handleOut"]),
            "zeCommandListClose": (partial(self._handle, Verb.CLOSE), [lane]),
            "zeCommandListReset": (partial(self._handle, Verb.RESET), [lane]),
            "zeCommandListDestroy": (partial(self._handle, Verb.DESTROY), [lane]),
            "zeCommandQueueDestroy": (partial(self._handle, Verb.DESTROY), ["hCommandQueue"]),
            "zeExecutableGraphDestroy(Exp|Ext)": (partial(self._handle, Verb.DESTROY), ["hGraph"]),
            "zeCommandListGetNextCommandId(WithKernels)?Exp": (self._number, [lane, "pCommandId"]),
            "zeCommandListUpdateMutableCommand(s|Kernels)Exp": (
                partial(self._handle, Verb.UPDATE),
                [lane],
            ),
            "zeCommandListUpdateMutableCommandSignalEventExp": (
                self._update_signal,
                [lane, "commandId", "hSignalEvent"],
            ),
            "zeCommandListUpdateMutableCommandWaitEventsExp": (
                self._update_waits,
                [lane, "commandId", waits],
            ),
            "zeCommandQueueExecuteCommandLists": (
                self._submit,
                ["hCommandQueue", "phCommandLists[]", "hFence", waits],
            ),
            r"zeCommandListImmediateAppendCommandLists\w*": (
                self._submit,
                ["hCommandListImmediate", "phCommandLists[]", "hSignalEvent", waits],
            ),
            "zeCommandListAppendGraph(Exp|Ext)": (
                self._submit,
                [lane, "hGraph[]", "hSignalEvent", waits],
            ),
            "zeCommandListBegin(GraphCapture|CaptureIntoGraph)(Exp|Ext)": (
                self.begin_capture,
                [lane, "hGraph"],
            ),
            "zeCommandListEndGraphCapture(Exp|Ext)": (self.end_capture, [lane, "phGraph"]),
            "zeCommandListGetGraph(Exp|Ext)": (self.get_graph, [lane, "phGraph"]),
            "zeGraphPauseCaptureExt": (partial(self.pause_capture, True), ["hGraph"]),
            "zeGraphResumeCaptureExt": (partial(self.pause_capture, False), ["hGraph"]),
            "zeCommandListInstantiateGraphExp|zeGraphInstantiateExt": (
                self.instantiate,
                ["hGraph", "phExecutableGraph"],
            ),
            "zeEventHostSignal": (partial(self._host_change, Kind.SIGNAL), [event]),
            "zeEventHostReset": (partial(self._host_change, Kind.RESET), [event]),
            "zeFenceReset": (partial(self._host_change, Kind.RESET), ["hFence"]),
            "zeEventHostSynchronize": (self._wait_for_event, [event, "timeout"]),
            "zeFenceHostSynchronize": (self._wait_for_event, ["hFence", "timeout"]),
            "zeEventQuery(Status|KernelTimestamp)": (self._poll, [event]),
            "zeFenceQueryStatus": (self._poll, ["hFence"]),
            "zeCommandListHostSynchronize": (self._wait_for_lane, [lane]),
            "zeCommandQueueSynchronize": (self._wait_for_lane, ["hCommandQueue"]),
            "zeDeviceSynchronize": (self._wait_for_device, ["hDevice"]),
        }

    def reading(self, function: Function) -> Reading | None:
        for names, reading in self._readings.items():
            if re.fullmatch(names, function.name):
                return reading
        if not (append := _APPENDS.fullmatch(function.name)):
            return None
        kind = next((k for words, k in _KINDS.items() if re.search(words, append[1])), Kind.OTHER)
        lane, waits = function.uses.get("list"), f"{function.uses.get('waits')}[]"
        event = "hEvent" if kind is Kind.RESET else function.uses.get("signals")
        opaque = kind is Kind.WAIT and not append[1].startswith("WaitOnEvents")
        capturable = not re.match("WaitOnMemory|WriteToMemory", append[1])
        return partial(self._append, kind, opaque, capturable), [lane, event, waits]

    def _append(
        self,
        kind: Kind,
        opaque: bool,
        capturable: bool,
        call: int,
        handle: int,
        event: int,
        waits: tuple[int, ...],
    ) -> None:
        lane = self.lane(call, handle)
        if lane.closed is not None or (kind is Kind.KERNEL and self.failed[call]):
            verb = Verb.APPEND if lane.closed is not None else Verb.REFUSED_LAUNCH
            lane.log.append(Handling(call, verb, lane.closed))
        if not capturable:
            self.intrude(call, Verb.APPEND, lane)
        capture = self.capture_for(call, lane, waits) if capturable else None
        if event and not capture and self.device.captures:
            self.intrude(call, Verb.SIGNAL, self.event(call, event))
        if self.failed[call]:
            if kind is Kind.RESET or not lane.in_order:
                self._refused_change(call, kind, event)
            return
        if opaque:
            self.doubt(call, "it waits for memory or for an external semaphore")
        operation = self.operation(call, kind, lane, waits)
        operation.joins, operation.blocks = kind in _JOINS, kind in _BLOCKS
        if kind is Kind.RESET:
            operation.resets = self.event(call, event) if self.event(call, event).latching else None
        else:
            self._set_signal(operation, call, event)
        if capture:
            operation.capture = capture
            capture.operations.append(operation)
        elif lane.stream:
            self.issue(operation.latest, lane.stream, call)
            self._issued(call, lane, lane.stream)
        else:
            lane.recorded.append(operation)
            if lane in self._next_mutable:
                self._mutable[lane, self._next_mutable.pop(lane)] = operation

    def _set_signal(self, operation: Operation, call: int, handle: int) -> None:
        operation.signal = self.event(call, handle) if handle else None
        if operation.signal:
            operation.signal.signaller = operation

    def _issued(self, call: int, lane: Lane, stream: Stream) -> None:
        if lane.synchronous:
            self.drain(call, stream)
        else:
            self._busy[lane] = stream

    def _submit(
        self, call: int, handle: int, lists: tuple[int, ...], signal: int, waits: tuple[int, ...]
    ) -> None:
        target = self.lane(call, handle)
        self.intrude(call, Verb.SUBMIT, target)
        lanes = [self.lane(call, member) for member in lists]
        event = self.events.get(signal)
        stream = None if self.failed[call] else target.stream
        if stream:
            self._edge(call, Kind.OPENING, target, stream, waits, 0)
        for lane in lanes:
            lane.log.append(Handling(call, Verb.SUBMIT, lane.closed, lane.last_run, target, event))
            if stream:
                lane.last_run = self._run(call, lane.recorded, stream.tail())
                stream.loose += lane.last_run
                self._edge(call, Kind.CLOSING, target, stream, (), signal * (lane is lanes[-1]))
        if stream:
            self._issued(call, target, stream)

    def _edge(
        self, call: int, kind: Kind, lane: Lane, stream: Stream, waits: tuple[int, ...], signal: int
    ) -> None:
        operation = self.operation(call, kind, lane, waits)
        operation.joins = operation.blocks = True
        self._set_signal(operation, call, signal)
        self.issue(operation.latest, stream, call)

    def _run(
        self, call: int, operations: Iterable[Operation], opening: tuple[Step, ...]
    ) -> tuple[Step, ...]:
        """Those of a graph keep the order of the lists that they were captured on."""
        streams: dict[Lane | None, Stream] = {}
        for operation in operations:
            lane = operation.lane
            if lane not in streams:
                streams[lane] = Stream(bool(lane and lane.in_order), opening[0])
            step = operation.latest
            if step.submitter is not None:
                step = self.scheduler.prepare(operation)
            if operation.capture and operation.signal and operation.signal.graph_external:
                operation.signal.signaller = operation
            self.issue(step, streams[lane], call)
        return tuple(s for stream in streams.values() for s in stream.tail() if s not in opening)

    def _handle(self, verb: Verb, call: int, handle: int) -> None:
        lane = self.lanes.get(handle)
        if lane is None:
            return
        running = () if verb is Verb.CLOSE else lane.running()
        lane.log.append(Handling(call, verb, lane.closed, running))
        self.intrude(call, verb, lane)
        if self.failed[call] or lane.stream:
            return
        if verb is Verb.CLOSE:
            lane.closed = call
        elif verb is Verb.RESET:
            lane.closed, lane.recorded, lane.last_run = None, [], ()

    def _number(self, call: int, handle: int, command: int) -> None:
        if self.succeeded(call):
            self._next_mutable[self.lane(call, handle)] = command

    def _updated(self, call: int, handle: int, command: int) -> Operation | None:
        """A copy of the command for an update to change, so that past runs stay as they were."""
        self._handle(Verb.UPDATE, call, handle)
        lane = self.lane(call, handle)
        old = self._mutable.get((lane, command))
        if self.failed[call] or old is None or old not in lane.recorded:
            return None
        if old.latest.submitter is None:
            return old
        new = Operation(old.call, old.kind, lane, old.waits, old.bound, old.signal)
        self.scheduler.prepare(new)
        lane.recorded[lane.recorded.index(old)] = self._mutable[lane, command] = new
        for other in lane.recorded:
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

    def _host_change(self, kind: Kind, call: int, handle: int) -> None:
        event = self.event(call, handle)
        if self.failed[call]:
            self._refused_change(call, kind, handle)
        elif event.latching:
            self.host_change(call, *((event, None) if kind is Kind.SIGNAL else (None, event)))

    def _refused_change(self, call: int, kind: Kind, handle: int) -> None:
        event = self.events.get(handle)
        if event and not (event.latching or event.foreign) and event.destroyed is None:
            verb = Verb.RESET if kind is Kind.RESET else Verb.SIGNAL
            self.device.counter_misuses.append((call, verb, event))

    def _wait_for_event(self, call: int, handle: int, timeout: int) -> None:
        event = self.event(call, handle)
        self.intrude(call, Verb.WAIT, event)
        if event.latching or self._is_news(event) or call in self.device.watched:
            self.host_wait(call, (handle,))
        if self.status[call] == _NOT_READY and timeout and not event.foreign:
            self.gave_up(call, event)

    def _poll(self, call: int, handle: int) -> None:
        if self.device.captures and (event := self.events.get(handle)):
            self.intrude(call, Verb.POLL, event)
        telling = self.succeeded(call) and self._is_news(self.event(call, handle))
        if telling or call in self.device.watched:
            self.host_wait(call, (handle,))

    def _is_news(self, event: Event) -> bool:
        """Whether finding the event signalled tells the host of any work's end."""
        if event.latching and not event.foreign:
            if signals := event.periods[-1].signals:
                return signals[-1].done > self.now
            # Drivers answer timestamp queries on idle events; only a queued signal can be meant.
            return bool(event.uses) and event.uses[-1].rank < 0
        signaller = event.signaller
        if signaller and signaller.capture and signaller.capture.active:
            return False
        return event.foreign or bool(signaller and signaller.latest.done > self.now)

    def _wait_for_lane(self, call: int, handle: int) -> None:
        lane = self.lane(call, handle)
        self.intrude(call, Verb.WAIT, lane)
        if lane.stream:
            self.drain(call, lane.stream)

    def _wait_for_device(self, call: int, device: int) -> None:
        for capture in self.device.captures:
            if capture.active and capture.root.device == device:
                self.intrude(call, Verb.WAIT, capture.root)
        # A list may be on a sub-device of this one, unless zeDeviceGet named its device too.
        others = self.root_devices - {device}
        lanes = [lane for lane in self._busy if lane.device not in others]
        self.drain(call, *(self._busy[lane] for lane in lanes))
        for lane in lanes if self.succeeded(call) else ():
            del self._busy[lane]
