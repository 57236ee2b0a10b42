"""What each Level Zero call does to the order of the device's work."""

import re
from collections.abc import Iterable
from functools import partial

from callproof.api.model import Function
from callproof.order.driver import DeviceWork
from callproof.order.entities import (
    CommandKind,
    CommandList,
    Event,
    Handling,
    Operation,
    Step,
    Stream,
    Verb,
)
from callproof.order.interpreter import Handler
from callproof.order.ze_captures import ZeCaptures
from callproof.trace import Trace

_APPENDS = re.compile(r"ze\w*CommandListAppend(\w+)")
_KINDS = {
    "Launch": CommandKind.KERNEL,
    "Copy|Fill": CommandKind.TRANSFER,
    "HostFunction": CommandKind.HOST_FUNCTION,
    "WriteGlobalTimestamp": CommandKind.TIMESTAMP,
    "Barrier": CommandKind.BARRIER,
    "^Wait": CommandKind.WAIT,
    "SignalEvent": CommandKind.SIGNAL,
    "EventReset": CommandKind.RESET,
}
_JOINS = (CommandKind.BARRIER, CommandKind.SIGNAL, CommandKind.RESET)
_BLOCKS = (CommandKind.BARRIER, CommandKind.WAIT, CommandKind.RESET)
_NOT_READY = 1


class ZeInterpreter(ZeCaptures):
    def __init__(self, trace: Trace, device: DeviceWork) -> None:
        super().__init__(trace, device)
        self._next_mutable: dict[CommandList, int] = {}
        self._mutable: dict[tuple[CommandList, int], Operation] = {}
        self._busy: dict[CommandList, Stream] = {}
        self._handlers = self._table()

    def _table(self) -> dict[str, Handler]:
        cmdlist, event, waits = "hCommandList", "hEvent", "phWaitEvents[]"
        return {
            "zeDeviceGet": (self.list_devices, ["phDevices[]"]),
            "zeDeviceGetCommandQueueGroupProperties": (self.queue_groups, ["hDevice"]),
            "zeCommandListCreate": (self.create_regular_list, ["hDevice", "phCommandList"]),
            "zeCommandListCreateImmediate": (
                partial(self.create_engine, False),
                ["hDevice", "phCommandList"],
            ),
            "zeCommandListCreateCloneExp": (self.clone_list, [cmdlist, "phClonedCommandList"]),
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
            "zeCommandListClose": (partial(self._handle, Verb.CLOSE), [cmdlist]),
            "zeCommandListReset": (partial(self._handle, Verb.RESET), [cmdlist]),
            "zeCommandListDestroy": (partial(self._handle, Verb.DESTROY), [cmdlist]),
            "zeCommandQueueDestroy": (partial(self._handle, Verb.DESTROY), ["hCommandQueue"]),
            "zeExecutableGraphDestroy(Exp|Ext)": (partial(self._handle, Verb.DESTROY), ["hGraph"]),
            "zeCommandListGetNextCommandId(WithKernels)?Exp": (
                self._number,
                [cmdlist, "pCommandId"],
            ),
            "zeCommandListUpdateMutableCommand(s|Kernels)Exp": (
                partial(self._handle, Verb.UPDATE),
                [cmdlist],
            ),
            "zeCommandListUpdateMutableCommandSignalEventExp": (
                self._update_signal,
                [cmdlist, "commandId", "hSignalEvent"],
            ),
            "zeCommandListUpdateMutableCommandWaitEventsExp": (
                self._update_waits,
                [cmdlist, "commandId", waits],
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
                [cmdlist, "hGraph[]", "hSignalEvent", waits],
            ),
            "zeCommandListBegin(GraphCapture|CaptureIntoGraph)(Exp|Ext)": (
                self.begin_capture,
                [cmdlist, "hGraph"],
            ),
            "zeCommandListEndGraphCapture(Exp|Ext)": (self.end_capture, [cmdlist, "phGraph"]),
            "zeCommandListGetGraph(Exp|Ext)": (self.get_graph, [cmdlist, "phGraph"]),
            "zeGraphPauseCaptureExt": (partial(self.pause_capture, True), ["hGraph"]),
            "zeGraphResumeCaptureExt": (partial(self.pause_capture, False), ["hGraph"]),
            "zeCommandListInstantiateGraphExp|zeGraphInstantiateExt": (
                self.instantiate,
                ["hGraph", "phExecutableGraph"],
            ),
            "zeEventHostSignal": (partial(self._host_change, CommandKind.SIGNAL), [event]),
            "zeEventHostReset": (partial(self._host_change, CommandKind.RESET), [event]),
            "zeFenceReset": (partial(self._host_change, CommandKind.RESET), ["hFence"]),
            "zeEventHostSynchronize": (self._wait_for_event, [event, "timeout"]),
            "zeFenceHostSynchronize": (self._wait_for_event, ["hFence", "timeout"]),
            "zeEventQuery(Status|KernelTimestamp)": (self._poll, [event]),
            "zeFenceQueryStatus": (self._poll, ["hFence"]),
            "zeCommandListHostSynchronize": (self._wait_for_cmdlist, [cmdlist]),
            "zeCommandQueueSynchronize": (self._wait_for_cmdlist, ["hCommandQueue"]),
            "zeDeviceSynchronize": (self._wait_for_device, ["hDevice"]),
        }

    def handler(self, function: Function) -> Handler | None:
        for names, handler in self._handlers.items():
            if re.fullmatch(names, function.name):
                return handler
        if not (append := _APPENDS.fullmatch(function.name)):
            return None
        kind = next(
            (k for words, k in _KINDS.items() if re.search(words, append[1])), CommandKind.OTHER
        )
        cmdlist, waits = function.uses.get("list"), f"{function.uses.get('waits')}[]"
        event = "hEvent" if kind is CommandKind.RESET else function.uses.get("signals")
        opaque = kind is CommandKind.WAIT and not append[1].startswith("WaitOnEvents")
        capturable = not re.match("WaitOnMemory|WriteToMemory", append[1])
        return partial(self._append, kind, opaque, capturable), [cmdlist, event, waits]

    def _append(
        self,
        kind: CommandKind,
        opaque: bool,
        capturable: bool,
        call: int,
        handle: int,
        event: int,
        waits: tuple[int, ...],
    ) -> None:
        cmdlist = self.cmdlist(call, handle)
        if cmdlist.closed is not None or (kind is CommandKind.KERNEL and self.failed[call]):
            verb = Verb.APPEND if cmdlist.closed is not None else Verb.REFUSED_LAUNCH
            cmdlist.log.append(Handling(call, verb, cmdlist.closed))
        if not capturable:
            self.intrude(call, Verb.APPEND, cmdlist)
        capture = self.capture_for(call, cmdlist, waits) if capturable else None
        if event and not capture and self.device.captures:
            self.intrude(call, Verb.SIGNAL, self.event(call, event))
        if self.failed[call]:
            if kind is CommandKind.RESET or not cmdlist.in_order:
                self._refused_change(call, kind, event)
            return
        if opaque:
            self.doubt(call, "it waits for memory or for an external semaphore")
        operation = self.operation(call, kind, cmdlist, waits)
        operation.joins, operation.blocks = kind in _JOINS, kind in _BLOCKS
        if kind is CommandKind.RESET:
            operation.resets = self.event(call, event) if self.event(call, event).latching else None
        else:
            self._set_signal(operation, call, event)
        if capture:
            operation.capture = capture
            capture.operations.append(operation)
        elif cmdlist.stream:
            self.issue(operation.latest, cmdlist.stream, call)
            self._issued(call, cmdlist, cmdlist.stream)
        else:
            cmdlist.recorded.append(operation)
            if cmdlist in self._next_mutable:
                self._mutable[cmdlist, self._next_mutable.pop(cmdlist)] = operation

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
        self, call: int, handle: int, lists: tuple[int, ...], signal: int, waits: tuple[int, ...]
    ) -> None:
        target = self.cmdlist(call, handle)
        self.intrude(call, Verb.SUBMIT, target)
        cmdlists = [self.cmdlist(call, member) for member in lists]
        event = self.events.get(signal)
        stream = None if self.failed[call] else target.stream
        if stream:
            self._edge(call, CommandKind.OPENING, target, stream, waits, 0)
        for cmdlist in cmdlists:
            cmdlist.log.append(
                Handling(call, Verb.SUBMIT, cmdlist.closed, cmdlist.last_run, target, event)
            )
            if stream:
                cmdlist.last_run = self._run(call, cmdlist.recorded, stream.tail())
                stream.loose += cmdlist.last_run
                self._edge(
                    call,
                    CommandKind.CLOSING,
                    target,
                    stream,
                    (),
                    signal * (cmdlist is cmdlists[-1]),
                )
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
        self._set_signal(operation, call, signal)
        self.issue(operation.latest, stream, call)

    def _run(
        self, call: int, operations: Iterable[Operation], opening: tuple[Step, ...]
    ) -> tuple[Step, ...]:
        """Those of a graph keep the order of the lists that they were captured on."""
        streams: dict[CommandList | None, Stream] = {}
        for operation in operations:
            cmdlist = operation.cmdlist
            if cmdlist not in streams:
                streams[cmdlist] = Stream(bool(cmdlist and cmdlist.in_order), opening[0])
            step = operation.latest
            if step.submitter is not None:
                step = self.scheduler.prepare(operation)
            if operation.capture and operation.signal and operation.signal.graph_external:
                operation.signal.signaller = operation
            self.issue(step, streams[cmdlist], call)
        return tuple(s for stream in streams.values() for s in stream.tail() if s not in opening)

    def _handle(self, verb: Verb, call: int, handle: int) -> None:
        cmdlist = self.cmdlists.get(handle)
        if cmdlist is None:
            return
        running = () if verb is Verb.CLOSE else cmdlist.running()
        cmdlist.log.append(Handling(call, verb, cmdlist.closed, running))
        self.intrude(call, verb, cmdlist)
        if self.failed[call] or cmdlist.stream:
            return
        if verb is Verb.CLOSE:
            cmdlist.closed = call
        elif verb is Verb.RESET:
            cmdlist.closed, cmdlist.recorded, cmdlist.last_run = None, [], ()

    def _number(self, call: int, handle: int, command: int) -> None:
        if self.succeeded(call):
            self._next_mutable[self.cmdlist(call, handle)] = command

    def _updated(self, call: int, handle: int, command: int) -> Operation | None:
        """A copy of the command for an update to change, so that past runs stay as they were."""
        self._handle(Verb.UPDATE, call, handle)
        cmdlist = self.cmdlist(call, handle)
        old = self._mutable.get((cmdlist, command))
        if self.failed[call] or old is None or old not in cmdlist.recorded:
            return None
        if old.latest.submitter is None:
            return old
        new = Operation(old.call, old.kind, cmdlist, old.waits, old.bound, old.signal)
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

    def _host_change(self, kind: CommandKind, call: int, handle: int) -> None:
        event = self.event(call, handle)
        if self.failed[call]:
            self._refused_change(call, kind, handle)
        elif event.latching:
            self.host_change(
                call, *((event, None) if kind is CommandKind.SIGNAL else (None, event))
            )

    def _refused_change(self, call: int, kind: CommandKind, handle: int) -> None:
        event = self.events.get(handle)
        if event and not (event.latching or event.foreign) and event.destroyed is None:
            verb = Verb.RESET if kind is CommandKind.RESET else Verb.SIGNAL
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

    def _wait_for_cmdlist(self, call: int, handle: int) -> None:
        cmdlist = self.cmdlist(call, handle)
        self.intrude(call, Verb.WAIT, cmdlist)
        if cmdlist.stream:
            self.drain(call, cmdlist.stream)

    def _wait_for_device(self, call: int, device: int) -> None:
        for capture in self.device.captures:
            if capture.active and capture.root.device == device:
                self.intrude(call, Verb.WAIT, capture.root)
        # A list may be on a sub-device of this one, unless zeDeviceGet named its device too.
        others = self.root_devices - {device}
        cmdlists = [cmdlist for cmdlist in self._busy if cmdlist.device not in others]
        self.drain(call, *(self._busy[cmdlist] for cmdlist in cmdlists))
        for cmdlist in cmdlists if self.succeeded(call) else ():
            del self._busy[cmdlist]
