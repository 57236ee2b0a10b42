"""What each OpenCL call does to the order of the device's work."""

import re
from functools import partial

from callproof.api.model import RETURNED, Function
from callproof.order.driver import DriverInterpreter
from callproof.order.entities import CommandKind, CommandList, Event, Stream
from callproof.order.interpreter import Handler, number
from callproof.order.vector_clock import herald

_KINDS = {
    "NativeKernel": CommandKind.HOST_FUNCTION,
    "NDRange|Task|CommandBuffer": CommandKind.KERNEL,
    "Barrier": CommandKind.BARRIER,
    "WaitForEvents": CommandKind.WAIT,
    "Marker": CommandKind.SIGNAL,
    "Read|Write|Copy|Fill|Mem(cpy|set)|Map|Unmap": CommandKind.TRANSFER,
}
_QUEUE_PROPERTIES = 0x1093
_OUT_OF_ORDER = 1 << 0
_EXECUTION_STATUS = 0x11D3
_COMPLETE = 0


class ClInterpreter(DriverInterpreter):
    def handler(self, function: Function) -> Handler | None:
        name = function.name
        if name.startswith("clCreateCommandQueue"):
            return self._create_queue, [RETURNED]
        if not name.startswith("clEnqueue"):
            handlers: dict[str, Handler] = {
                "clCreateUserEvent": (self._create_user_event, [RETURNED]),
                "clSetUserEventStatus": (self._set_user_event, ["event"]),
                "clSetEventCallback": (self._set_callback, ["event"]),
                "clGetEventInfo": (self._query, ["event", "param_name"]),
                "clWaitForEvents": (self.host_wait, ["event_list[]"]),
                "clFinish": (self._finish, ["command_queue"]),
            }
            return handlers.get(name)
        kind = next((k for words, k in _KINDS.items() if re.search(words, name)), CommandKind.OTHER)
        params = [param.name for param in function.params]
        queue = "command_queue" if "command_queue" in params else "queues"
        waits = "event_list[]" if kind is CommandKind.WAIT else "event_wait_list[]"
        blocking = next((param for param in params if param.startswith("blocking")), None)
        return partial(self._enqueue, kind), [queue, waits, "event", blocking]

    def _create_queue(self, call: int, handle: int) -> None:
        if not self.succeeded(call):
            return
        args = self.trace[call].args
        properties = args["properties"]
        if isinstance(properties, list):
            pairs = dict(zip(properties[::2], properties[1::2], strict=False))
            flags = number({"flags": pairs.get(_QUEUE_PROPERTIES)}, "flags")
        else:
            flags = number({"flags": properties}, "flags")
        in_order = not flags & _OUT_OF_ORDER
        cmdlist = CommandList(
            handle, call, in_order, Stream(in_order, overtakes=True), copy_only=False
        )
        self.on_return(call, self.add_cmdlist, cmdlist)

    def _create_user_event(self, call: int, handle: int) -> None:
        if self.succeeded(call):
            self.on_return(call, self.add_event, Event(handle, call, latching=True))

    def _set_user_event(self, call: int, handle: int) -> None:
        if not self.failed[call]:
            self.host_change(call, self.event(call, handle), None)

    def _set_callback(self, call: int, handle: int) -> None:
        if signaller := self.event(call, handle).signaller:
            herald(signaller.latest, self.now)

    def _query(self, call: int, handle: int, question: int) -> None:
        if question == _EXECUTION_STATUS and self.succeeded(call):
            signaller, watched = self.event(call, handle).signaller, call in self.device.watched
            if signaller and signaller.latest.done <= self.now and not watched:
                return
            answer = {"status": self.trace[call].args["param_value"]}
            if number(answer, "status", default=1) == _COMPLETE:
                self.host_wait(call, (handle,))
            elif watched:
                self.scheduler.submit(
                    self.operation(call, CommandKind.HOST, None, (handle,)).latest, call, self.now
                )

    def _finish(self, call: int, handle: int) -> None:
        if stream := self.cmdlist(call, handle).stream:
            self.drain(call, stream)

    def _enqueue(
        self,
        kind: CommandKind,
        call: int,
        queue: int,
        waits: tuple[int, ...],
        event: int,
        blocking: int,
    ) -> None:
        if self.failed[call]:
            return
        if not queue:
            self.doubt(call, "it runs a command buffer on a queue that it does not name")
        cmdlist = self.cmdlist(call, queue)
        operation = self.operation(call, kind, cmdlist, waits)
        operation.joins = kind in (CommandKind.BARRIER, CommandKind.SIGNAL) and not waits
        operation.blocks = kind in (CommandKind.BARRIER, CommandKind.WAIT)
        if event:
            operation.signal = Event(event, call, signaller=operation)
            self.on_return(call, self.add_event, operation.signal)
        if cmdlist.stream:
            self.issue(operation.latest, cmdlist.stream, call)
        if blocking:
            self.host_wait(call, (), (operation.latest,))
