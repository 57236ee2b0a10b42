"""Level Zero's lists, queues, events and fences: what their descriptors make of them."""

from dataclasses import replace

from callproof.api.semantics import Action
from callproof.objects import Objects
from callproof.order.driver import DeviceWork, DriverInterpreter
from callproof.order.entities import CommandList, Event, Stream
from callproof.order.interpreter import Now, chained, integer, number
from callproof.trace import NEVER, Trace

_LIST_IN_ORDER = 1 << 3
_QUEUE_IN_ORDER = 1 << 1
_QUEUE_MODE_SYNCHRONOUS = 1
_GROUP_COMPUTE = 1 << 0
_POOL_IPC = 1 << 1
_POOL_TIMESTAMPS = 1 << 2 | 1 << 3
_FENCE_SIGNALED = 1 << 0
_COUNTER_GRAPH_EXTERNAL = 1 << 6


def destruction(trace: Trace, event: Event) -> int:
    """The call that destroys a Level Zero event or fence, or its pool; else NEVER."""
    if event.destroyed is None:
        made = Objects.of(trace).created(event.seen, event.handle)
        pools = (it for it in made.parents if it.kind == "event_pool") if made else ()
        ends = (it.destroyed or NEVER for it in (made, *pools) if it and it.api == "ze")
        event.destroyed = min(ends, default=NEVER)
    return event.destroyed


def _copy_only_groups(trace: Trace) -> dict[tuple[int, int, int], bool]:
    """By process, device and ordinal. They never change, so an answer counts whenever it came."""
    found = {}
    for call in map(trace.__getitem__, trace.doing(Action.DESCRIBE_ENGINES)):
        device, groups = (call.args.get(call.function.uses[it]) for it in ("device", "result"))
        for ordinal, group in enumerate(groups if isinstance(groups, list) else ()):
            found[call.process, integer(device), ordinal] = (
                not number(group, "flags") & _GROUP_COMPUTE
            )
    return found


class ZeObjects(DriverInterpreter):
    def __init__(self, trace: Trace, now: Now, device: DeviceWork) -> None:
        super().__init__(trace, now, device)
        self._pools: dict[int, tuple[Event, dict[int, Event]]] = {}
        """For each pool, the model of its events, and the last event in each slot."""

    def create_regular_list(
        self, call: int, device: int, handle: int, flags: int, ordinal: int
    ) -> None:
        cmdlist = CommandList(handle, call, bool(flags & _LIST_IN_ORDER), ordinal=ordinal)
        self._create_cmdlist(call, cmdlist, device)

    def create_engine(
        self,
        is_queue: bool,
        call: int,
        device: int,
        handle: int,
        flags: int,
        ordinal: int,
        mode: int,
    ) -> None:
        """A queue or an immediate list."""
        in_order = is_queue or bool(flags & _QUEUE_IN_ORDER)
        cmdlist = CommandList(handle, call, in_order, Stream(in_order), is_queue, ordinal=ordinal)
        cmdlist.synchronous = mode == _QUEUE_MODE_SYNCHRONOUS
        self._create_cmdlist(call, cmdlist, device)

    def _create_cmdlist(self, call: int, cmdlist: CommandList, device: int) -> None:
        if self.now.succeeded:
            # Intel's drivers all put the compute group first.
            group = self.trace.process.item(call), device, cmdlist.ordinal or 0
            unasked = None if cmdlist.ordinal else False
            cmdlist.copy_only = self.trace.derived(_copy_only_groups).get(group, unasked)
            cmdlist.device = device
            self.now.on_return(self.add_cmdlist, cmdlist)

    def clone_list(self, call: int, source: int, handle: int) -> None:
        if self.now.succeeded:
            original = self.cmdlist(call, source)
            clone = replace(original, handle=handle, seen=call, last_run=(), label="")
            clone.reopened = clone.updated = None
            clone.recorded = list(original.recorded)
            self.now.on_return(self.add_cmdlist, clone)

    def create_pool(self, call: int, handle: int) -> None:
        if self.now.succeeded:
            desc = self.argument(call, "descriptor")
            model = Event(handle, call, latching=not chained(desc, "COUNTER_BASED"))
            model.foreign = desc is None or bool(number(desc, "flags") & _POOL_IPC)
            model.stalls = desc is None or bool(number(desc, "flags") & _POOL_TIMESTAMPS)
            self.now.on_return(self._pools.__setitem__, handle, (model, {}))

    def create_event(self, call: int, pool: int, handle: int, slot: int, scope: int) -> None:
        if self.now.succeeded:
            model, slots = self._pools.get(pool) or (Event(0, call, foreign=True), {})
            event = Event(handle, call, model.latching, model.foreign)
            if event.latching:
                event.stalls = model.stalls or bool(scope)
                if (tenant := slots.get(slot)) and destruction(self.trace, tenant) > call:
                    self.device.twins.append((event, tenant))
                slots[slot] = event
            self.now.on_return(self.add_event, event)

    def create_counter_event(self, call: int, counter: int, handle: int) -> None:
        if self.now.succeeded:
            desc, imported = (
                self.argument(call, "descriptor"),
                "descriptor" not in self.now.row.uses,
            )
            own_counter = bool(counter or chained(desc, "EXTERNAL", "AGGREGATE"))
            event = Event(handle, call, foreign=own_counter or imported)
            event.graph_external = bool(number(desc, "flags") & _COUNTER_GRAPH_EXTERNAL)
            self.now.on_return(self.add_event, event)

    def create_fence(self, call: int, queue: int, handle: int, flags: int) -> None:
        if self.now.succeeded:
            fence = Event(handle, call, latching=True, queue=self.cmdlists.get(queue))
            self.now.on_return(self.add_event, fence)
            if flags & _FENCE_SIGNALED:
                self.now.on_return(self.host_change, call, fence, None)

    def translate(self, call: int, handle: int, translated: int) -> None:
        """The loader may wrap handles; functions served by name then take the driver's own."""
        if self.now.succeeded:
            if handle in self.cmdlists:
                self.cmdlists[translated] = self.cmdlists[handle]
            elif handle in self.events:
                self.events[translated] = self.events[handle]
