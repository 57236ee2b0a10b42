"""Level Zero's record-and-replay graphs: which commands are stored instead of run."""

from callproof.order.driver import Device
from callproof.order.entities import Capture, Event, Fork, Intrusion, Lane, Operation, Verb
from callproof.order.ze_objects import ZeObjects
from callproof.trace import Trace


class ZeCaptures(ZeObjects):
    def __init__(self, trace: Trace, device: Device) -> None:
        super().__init__(trace, device)
        self._graphs: dict[int, Capture] = {}

    def begin_capture(self, call: int, handle: int, graph: int) -> None:
        lane = self.lane(call, handle)
        self.intrude(call, Verb.CAPTURE, lane)
        if not self.failed[call]:
            lane.capture = self._graphs[graph] = Capture(call, lane)
            self.device.captures.append(lane.capture)

    def get_graph(self, call: int, handle: int, graph: int) -> None:
        if self.succeeded(call) and (capture := self.lane(call, handle).capture):
            self._graphs[graph] = capture

    def end_capture(self, call: int, handle: int, graph: int) -> None:
        lane = self.lane(call, handle)
        capture = lane.capture
        if not capture or capture.root is not lane:
            self.intrude(call, Verb.CAPTURE, lane)
            return
        if self.failed[call] and "UNJOINED" not in str(self.trace[call].result):
            return
        capture.ended, self._graphs[graph] = call, capture
        for member in (lane, *(fork.lane for fork in capture.forks)):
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
        self.on_return(call, self.add_lane, Lane(handle, call, recorded=operations, closed=call))

    def signaller(self, call: int, event: Event) -> Operation | None:
        signaller = event.signaller
        if signaller and signaller.capture:
            if signaller.capture.active:
                return signaller
            if not event.graph_external or signaller.latest.submitter is None:
                return None
        return super().signaller(call, event)

    def capture_for(self, call: int, lane: Lane, waits: tuple[int, ...]) -> Capture | None:
        """The capture that stores a command with these waits; the command may start a fork."""
        if not self.device.captures:
            return None
        for handle in waits:
            event = self.events.get(handle)
            if not event or not (capture := _capture_of(event)) or capture is lane.capture:
                continue
            if lane.capture or lane.stream is None or lane.synchronous:
                capture.intrusions.append(Intrusion(call, Verb.APPEND, event))
            elif not self.failed[call] and event.signaller and event.signaller.lane:
                lane.capture = capture
                capture.forks.append(Fork(call, lane, event.signaller.lane))
        return lane.capture if lane.capture and lane.capture.active else None

    def intrude(self, call: int, verb: Verb, subject: Lane | Event) -> None:
        """Note the call if its subject is part of an open capture."""
        capture = subject.capture if isinstance(subject, Lane) else _capture_of(subject)
        if capture and capture.active:
            capture.intrusions.append(Intrusion(call, verb, subject))


def _capture_of(event: Event) -> Capture | None:
    capture = event.signaller.capture if event.signaller else None
    return capture if capture and capture.active else None
