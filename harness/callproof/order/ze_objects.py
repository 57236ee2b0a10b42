"""Level Zero's lists, queues, events and fences: what their descriptors make of them."""

from dataclasses import replace

from callproof.objects import Objects
from callproof.order.driver import DeviceWork, DriverInterpreter
from callproof.order.entities import CommandList, Event, Stream
from callproof.order.interpreter import chained, number
from callproof.trace import NEVER, Trace

_LIST_IN_ORDER = 1 << 3
_QUEUE_IN_ORDER = 1 << 1
_QUEUE_MODE_SYNCHRONOUS = 1
_GROUP_COMPUTE = 1 << 0
_POOL_IPC = 1 << 1
_FENCE_SIGNALED = 1 << 0
_COUNTER_GRAPH_EXTERNAL = 1 << 6


def destruction(trace: Trace, event: Event) -> int:
    """The call that destroys a Level Zero event or fence, or its pool; else NEVER."""
    made = Objects.of(trace).created(event.seen, event.handle)
    if not made or made.api != "ze":
        return NEVER
    pools = (it for it in made.parents if it.kind == "event_pool")
    return min(it.destroyed or NEVER for it in (made, *pools))


class ZeObjects(DriverInterpreter):
    def __init__(self, trace: Trace, device: DeviceWork) -> None:
        super().__init__(trace, device)
        self._pools: dict[int, Event] = {}
        """For each pool, the model of its events."""
        self._slots: dict[tuple[Event, int], Event] = {}
        self._copy_only: dict[tuple[int, int], bool] = {}
        self.root_devices: set[int] = set()

    def list_devices(self, call: int, devices: tuple[int, ...]) -> None:
        self.root_devices.update(devices)

    def queue_groups(self, call: int, device: int) -> None:
        groups = self.argument(call, "result")
        for ordinal, group in enumerate(groups if isinstance(groups, list) else ()):
            self._copy_only[device, ordinal] = not number(group, "flags") & _GROUP_COMPUTE

    def place_cmdlists(self) -> None:
        """Queue groups never change, so an answer counts whenever it was asked for."""
        for cmdlist in self.device.cmdlists:
            if cmdlist.device is not None and cmdlist.ordinal is not None:
                # Intel's drivers all put the compute group first.
                unasked = False if cmdlist.ordinal == 0 else None
                cmdlist.copy_only = self._copy_only.get((cmdlist.device, cmdlist.ordinal), unasked)

    def create_regular_list(self, call: int, device: int, handle: int) -> None:
        desc = self.argument(call, "descriptor")
        in_order = bool(number(desc, "flags") & _LIST_IN_ORDER)
        cmdlist = CommandList(handle, call, in_order)
        cmdlist.ordinal = number(desc, "commandQueueGroupOrdinal")
        self._create_cmdlist(call, cmdlist, device)

    def create_engine(self, is_queue: bool, call: int, device: int, handle: int) -> None:
        """A queue or an immediate list."""
        desc = self.argument(call, "descriptor")
        in_order = is_queue or bool(number(desc, "flags") & _QUEUE_IN_ORDER)
        cmdlist = CommandList(handle, call, in_order, Stream(in_order))
        cmdlist.ordinal, cmdlist.is_queue = number(desc, "ordinal"), is_queue
        cmdlist.synchronous = number(desc, "mode") == _QUEUE_MODE_SYNCHRONOUS
        self._create_cmdlist(call, cmdlist, device)

    def _create_cmdlist(self, call: int, cmdlist: CommandList, device: int) -> None:
        if self.succeeded(call):
            cmdlist.device = device
            self.on_return(call, self.add_cmdlist, cmdlist)

    def clone_list(self, call: int, source: int, handle: int) -> None:
        if self.succeeded(call):
            original = self.cmdlist(call, source)
            clone = replace(original, handle=handle, seen=call, last_run=(), log=[])
            clone.recorded = list(original.recorded)
            self.on_return(call, self.add_cmdlist, clone)

    def create_pool(self, call: int, handle: int) -> None:
        if self.succeeded(call):
            desc = self.argument(call, "descriptor")
            model = Event(handle, call, latching=not chained(desc, "COUNTER_BASED"))
            model.foreign = desc is None or bool(number(desc, "flags") & _POOL_IPC)
            self.on_return(call, self._pools.__setitem__, handle, model)

    def create_event(self, call: int, pool: int, handle: int) -> None:
        if self.succeeded(call):
            model = self._pools.get(pool) or Event(0, call, foreign=True)
            event = Event(handle, call, model.latching, model.foreign)
            if event.latching:
                slot = (model, number(self.argument(call, "descriptor"), "index"))
                if (tenant := self._slots.get(slot)) and destruction(self.trace, tenant) > call:
                    event.twin = tenant
                self._slots[slot] = event
            self.on_return(call, self.add_event, event)

    def create_counter_event(self, call: int, counter: int, handle: int) -> None:
        if self.succeeded(call):
            desc, imported = (
                self.argument(call, "descriptor"),
                "descriptor" not in self.row(call).uses,
            )
            own_counter = bool(counter or chained(desc, "EXTERNAL", "AGGREGATE"))
            event = Event(handle, call, foreign=own_counter or imported)
            event.graph_external = bool(number(desc, "flags") & _COUNTER_GRAPH_EXTERNAL)
            self.on_return(call, self.add_event, event)

    def create_fence(self, call: int, queue: int, handle: int) -> None:
        if self.succeeded(call):
            fence = Event(handle, call, latching=True, queue=self.cmdlists.get(queue))
            self.on_return(call, self.add_event, fence)
            if number(self.argument(call, "descriptor"), "flags") & _FENCE_SIGNALED:
                self.on_return(call, self.host_change, call, fence, None)

    def translate(self, call: int, handle: int, translated: int) -> None:
        """The loader may wrap handles; functions served by name then take the driver's own."""
        if self.succeeded(call):
            if handle in self.cmdlists:
                self.cmdlists[translated] = self.cmdlists[handle]
            elif handle in self.events:
                self.events[translated] = self.events[handle]
