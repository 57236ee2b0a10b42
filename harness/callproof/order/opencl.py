"""What each OpenCL call does to the order of the device's work."""

from callproof.api.semantics import Action, CommandKind
from callproof.order.driver import DeviceWork, DriverInterpreter
from callproof.order.entities import CommandList, Event, Stream
from callproof.order.interpreter import integer
from callproof.order.vector_clock import herald
from callproof.trace import Trace

_QUEUE_PROPERTIES = 0x1093
_OUT_OF_ORDER = 1 << 0


class ClInterpreter(DriverInterpreter):
    api = "cl"

    def __init__(self, trace: Trace, device: DeviceWork) -> None:
        super().__init__(trace, device)
        self.handlers = {
            Action.CREATE_QUEUE: (self._create_queue, "creates"),
            Action.CREATE_EVENT: (self._create_user_event, "creates"),
            Action.COMMAND: (self._enqueue, "target waits[] signals blocking"),
            Action.HOST_SIGNAL: (self._set_user_event, "event"),
            Action.SET_CALLBACK: (self._set_callback, "event"),
            Action.WAIT_EVENTS: (self.host_wait, "waits[]"),
            Action.WAIT_TARGET: (self._finish, "target"),
            Action.POLL: (self._query, "event query"),
            Action.READ_TIMESTAMPS: (self._query, "event query"),
        }

    def _create_queue(self, call: int, handle: int) -> None:
        if not self.succeeded(call):
            return
        flags = self.argument(call, "descriptor")
        if isinstance(flags, list):
            flags = dict(zip(flags[::2], flags[1::2], strict=False)).get(_QUEUE_PROPERTIES)
        in_order = not integer(flags) & _OUT_OF_ORDER
        queue = CommandList(handle, call, in_order, Stream(in_order, overtakes=True))
        queue.copy_only = False
        self.on_return(call, self.add_cmdlist, queue)

    def _create_user_event(self, call: int, handle: int) -> None:
        if self.succeeded(call):
            self.on_return(call, self.add_event, Event(handle, call, latching=True))

    def _set_user_event(self, call: int, handle: int) -> None:
        if not self.failed[call]:
            self.host_change(call, self.event(call, handle), None)

    def _set_callback(self, call: int, handle: int) -> None:
        if signaller := self.event(call, handle).signaller:
            herald(signaller.latest, self.now)

    def _query(self, call: int, handle: int, query: int) -> None:
        if self.asks(call, query):
            signaller, watched = self.event(call, handle).signaller, call in self.device.watched
            if signaller and signaller.latest.done <= self.now and not watched:
                return
            if self.finds_complete(call):
                self.host_wait(call, (handle,))
            elif watched:
                step = self.operation(call, CommandKind.HOST, None, (handle,)).latest
                self.scheduler.submit(step, call, self.now)

    def _finish(self, call: int, handle: int) -> None:
        if stream := self.cmdlist(call, handle).stream:
            self.drain(call, stream)

    def _enqueue(
        self, call: int, queue: int, waits: tuple[int, ...], event: int, blocking: int
    ) -> None:
        if self.failed[call]:
            return
        cmdlist = self.cmdlist(call, queue)
        operation = self.command(call, cmdlist, waits)
        if event:
            operation.signal = Event(event, call, signaller=operation)
            self.on_return(call, self.add_event, operation.signal)
        if cmdlist.stream:
            self.issue(operation.latest, cmdlist.stream, call)
        if blocking:
            self.host_wait(call, (), (operation.latest,))
