"""Level Zero's record-and-replay graphs: which commands are stored instead of run."""

from callproof.order.driver import DeviceWork
from callproof.order.entities import Capture, CommandList, Event, Fork, Intrusion, Operation, Verb
from callproof.order.ze_objects import ZeObjects
from callproof.trace import Trace


class ZeCaptures(ZeObjects):
    def __init__(self, trace: Trace, device: DeviceWork) -> None:
        super().__init__(trace, device)
        self._graphs: dict[int, Capture] = {}

    def begin_capture(self, call: int, handle: int, graph: int) -> None:
        cmdlist = self.cmdlist(call, handle)
        self.intrude(call, Verb.CAPTURE, cmdlist)
        if not self.failed[call]:
            cmdlist.capture = self._graphs[graph] = Capture(call, cmdlist)
            self.device.captures.append(cmdlist.capture)

    def get_graph(self, call: int, handle: int, graph: int) -> None:
        if self.succeeded(call) and (capture := self.cmdlist(call, handle).capture):
            self._graphs[graph] = capture

    def end_capture(self, call: int, handle: int, graph: int) -> None:
        cmdlist = self.cmdlist(call, handle)
        capture = cmdlist.capture
        if not capture or capture.root is not cmdlist:
            self.intrude(call, Verb.CAPTURE, cmdlist)
            return
        if self.failed[call] and "UNJOINED" not in str(self.trace[call].result):
            return
        capture.ended, self._graphs[graph] = call, capture
        for member in (cmdlist, *(fork.cmdlist for fork in capture.forks)):
            member.capture = None

    def pause_capture(self, paused: bool, call: int, graph: int) -> None:
        if self.succeeded(call) and graph in self._graphs:
            self._graphs[graph].paused = paused

    def instantiate(self, call: int, graph: int, handle: int) -> None:
        if not self.succeeded(call):
            return
        if graph not in self._graphs:
            self.doubt(call, "it instantiates a graph whose capture is not in the trace")
        operations = self._graphs[graph].operations if graph in self._graphs else []
        self.on_return(
            call, self.add_cmdlist, CommandList(handle, call, recorded=operations, closed=call)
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
            elif not self.failed[call] and event.signaller and event.signaller.cmdlist:
                cmdlist.capture = capture
                capture.forks.append(Fork(call, cmdlist, event.signaller.cmdlist))
        return cmdlist.capture if cmdlist.capture and cmdlist.capture.active else None

    def intrude(self, call: int, verb: Verb, subject: CommandList | Event) -> None:
        """Note the call if its subject is part of an open capture."""
        capture = subject.capture if isinstance(subject, CommandList) else _capture_of(subject)
        if capture and capture.active:
            capture.intrusions.append(Intrusion(call, verb, subject))


def _capture_of(event: Event) -> Capture | None:
    capture = event.signaller.capture if event.signaller else None
    return capture if capture and capture.active else None
