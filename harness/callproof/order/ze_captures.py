"""Level Zero's record-and-replay graphs: which commands are stored instead of run."""

from callproof.order.driver import DeviceWork
from callproof.order.entities import Capture, CommandList, Event, Fork, Intrusion, Operation, Verb
from callproof.order.interpreter import Now
from callproof.order.ze_objects import ZeObjects
from callproof.trace import Trace


class ZeCaptures(ZeObjects):
    def __init__(self, trace: Trace, now: Now, device: DeviceWork) -> None:
        super().__init__(trace, now, device)
        self._graphs: dict[int, Capture] = {}

    def begin_capture(self, call: int, handle: int, graph: int) -> None:
        cmdlist = self.cmdlist(call, handle)
        self.intrude(call, Verb.CAPTURE, cmdlist)
        if not self.now.failed:
            cmdlist.capture = self._graphs[graph] = Capture(call, cmdlist)
            self.device.captures.append(cmdlist.capture)
            self.device.has_captured = True

    def get_graph(self, call: int, handle: int, graph: int) -> None:
        if self.now.succeeded and (capture := self.cmdlist(call, handle).capture):
            self._graphs[graph] = capture

    def end_capture(self, call: int, handle: int, graph: int) -> None:
        cmdlist = self.cmdlist(call, handle)
        capture = cmdlist.capture
        if not capture or capture.root is not cmdlist:
            self.intrude(call, Verb.CAPTURE, cmdlist)
            return
        if self.now.failed and "UNJOINED" not in str(self.trace[call].result):
            return
        capture.ended, self._graphs[graph] = call, capture
        for member in (cmdlist, *(fork.cmdlist for fork in capture.forks)):
            member.capture = None

    def pause_capture(self, paused: bool, call: int, graph: int) -> None:
        if self.now.succeeded and graph in self._graphs:
            self._graphs[graph].paused = paused

    def instantiate(self, call: int, graph: int, handle: int) -> None:
        if not self.now.succeeded:
            return
        if graph not in self._graphs:
            self.doubt(call, "it instantiates a graph whose capture is not in the trace")
        operations = self._graphs[graph].operations if graph in self._graphs else []
        self.now.on_return(
            self.add_cmdlist, CommandList(handle, call, recorded=operations, closed=call)
        )

    def signaller(self, call: int, event: Event) -> Operation | None:
        signaller = event.signaller
        if signaller and signaller.capture:
            if signaller.capture.active:
                return signaller
            if not event.graph_external or signaller.latest.submitter is None:
                return None
        return super().signaller(call, event)

    def capture_for(
        self, call: int, cmdlist: CommandList, waits: tuple[int, ...]
    ) -> Capture | None:
        """The capture that stores a command with these waits; the command may start a fork."""
        if not self.device.captures:
            return None
        for handle in waits:
            event = self.events.get(handle)
            if not event or not (capture := _capture_of(event)) or capture is cmdlist.capture:
                continue
            if cmdlist.capture or cmdlist.stream is None or cmdlist.synchronous:
                capture.intrusions.append(Intrusion(call, Verb.APPEND, event))
            elif not self.now.failed and event.signaller and event.signaller.cmdlist:
                cmdlist.capture = capture
                capture.forks.append(Fork(call, cmdlist, event.signaller.cmdlist))
        return cmdlist.capture if cmdlist.capture and cmdlist.capture.active else None

    def bypass(self, operation: Operation) -> None:
        """Note work that is not captured, for the captures of its thread that are still empty."""
        thread = self.trace.thread
        for it in self.device.captures if operation.kind.is_work else ():
            empty = it.ended is None and not (it.operations or it.bypass)
            if empty and thread[it.begun] == thread[operation.call]:
                it.bypass = operation

    def intrude(self, call: int, verb: Verb, subject: CommandList | Event) -> None:
        """Note the call if its subject is part of an open capture."""
        capture = subject.capture if isinstance(subject, CommandList) else _capture_of(subject)
        if capture and capture.active:
            capture.intrusions.append(Intrusion(call, verb, subject))


def _capture_of(event: Event) -> Capture | None:
    capture = event.signaller.capture if event.signaller else None
    return capture if capture and capture.active else None
