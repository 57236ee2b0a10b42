"""What each OpenCL call does to the order of the device's work."""

from callproof.api.semantics import Action, CommandKind, Semantics, Trait
from callproof.order.driver import DeviceWork, DriverInterpreter
from callproof.order.entities import CommandList, Event, Stream
from callproof.order.interpreter import Handler, Now, asks, integer, number
from callproof.order.vector_clock import herald
from callproof.trace import UNRECORDED, Call, Trace

_QUEUE_PROPERTIES = 0x1093
_OUT_OF_ORDER = 1 << 0


def queue_flags(creation: Call) -> int | None:
    """From the call that created a queue of OpenCL or UR. None if that does not say."""
    uses = creation.function.uses
    flags = creation.args.get(uses["descriptor"]) if "descriptor" in uses else UNRECORDED
    if isinstance(flags, list):
        flags = dict(zip(flags[::2], flags[1::2], strict=False)).get(_QUEUE_PROPERTIES)
    return None if flags is UNRECORDED else number(flags, "flags") or integer(flags)


class ClInterpreter(DriverInterpreter):
    api = "cl"

    def __init__(self, trace: Trace, now: Now, device: DeviceWork) -> None:
        super().__init__(trace, now, device)
        self.handlers = {
            Action.CREATE_QUEUE: (self._create_queue, "creates"),
            Action.CREATE_EVENT: (self._create_user_event, "creates"),
            Action.COMMAND: (self._enqueue, "target waits[] signals blocking"),
            Action.HOST_SIGNAL: (self._set_user_event, "event"),
            Action.SET_CALLBACK: (self._set_callback, "event"),
            Action.WAIT_EVENTS: (self._wait_for_events, "waits[]"),
            Action.FLUSH: (self._flush, "target"),
            Action.WAIT_TARGET: (self._finish, "target"),
            Action.POLL: (self._query, "event"),
            Action.READ_TIMESTAMPS: (self._query, "event"),
        }

    def handler(self, api: str, row: Semantics) -> Handler | None:
        return (self._flush, "releases") if row.has(Trait.FLUSHES) else super().handler(api, row)

    def forget(self, now: int, keeping: bool) -> int:
        self.device.flushes.forget(set(self.cmdlists.values()))
        return super().forget(now, keeping)

    def _flush(self, call: int, handle: int) -> None:
        if queue := self.cmdlists.get(handle):
            self.device.flushes.flush(queue, call)

    def _wait_for_events(self, call: int, handles: tuple[int, ...]) -> None:
        for event in filter(None, map(self.events.get, handles)):
            if event.signaller and event.signaller.cmdlist:
                self.device.flushes.flush(event.signaller.cmdlist, call)
        self.host_wait(call, handles)

    def _create_queue(self, call: int, handle: int) -> None:
        if not self.now.succeeded:
            return
        in_order = not (queue_flags(self.trace[call]) or 0) & _OUT_OF_ORDER
        queue = CommandList(handle, call, in_order, Stream(in_order, overtakes=True))
        queue.copy_only = False
        self.now.on_return(self.add_cmdlist, queue)

    def _create_user_event(self, call: int, handle: int) -> None:
        if self.now.succeeded:
            self.now.on_return(self.add_event, Event(handle, call, latching=True))

    def _set_user_event(self, call: int, handle: int) -> None:
        if not self.now.failed:
            self.host_change(call, self.event(call, handle), None)

    def _set_callback(self, call: int, handle: int) -> None:
        if signaller := self.event(call, handle).signaller:
            herald(signaller.latest, self.now.time)

    def _query(self, call: int, handle: int) -> None:
        signaller, watched = self.event(call, handle).signaller, call in self.now.watched
        if signaller and signaller.latest.done <= self.now.time and not watched:
            return
        if signaller:
            self.device.flushes.need(signaller, call)
        if self.finds_complete(call):
            self.host_wait(call, (handle,))
        elif asks(self.trace[call]):
            step = self.operation(call, CommandKind.HOST, None, (handle,)).latest
            self.scheduler.submit(step, call, self.now.time)

    def _finish(self, call: int, handle: int) -> None:
        self._flush(call, handle)
        if stream := self.cmdlist(call, handle).stream:
            self.drain(call, stream)

    def _enqueue(
        self, call: int, queue: int, waits: tuple[int, ...], event: int, blocking: int
    ) -> None:
        if self.now.failed:
            return
        cmdlist = self.cmdlist(call, queue)
        operation = self.command(call, cmdlist, waits)
        for other in operation.bound:
            if other and other.cmdlist is not cmdlist:
                self.device.flushes.need(other, call)
        if event:
            operation.signal = Event(event, call, signaller=operation)
            self.now.on_return(self.add_event, operation.signal)
        if cmdlist.stream:
            self.issue(operation.latest, cmdlist.stream, call)
        if blocking:
            self._flush(call, queue)
            self.host_wait(call, (), (operation.latest,))
