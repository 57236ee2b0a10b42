"""An event is used only for what the flags of its pool, its queue or itself allow."""

from collections.abc import Iterator

import numpy as np

from callproof.api.semantics import Action, Aspect, CommandKind
from callproof.findings import Severity
from callproof.objects import Object, Objects
from callproof.objects.event_flags import EventFlags, Lack
from callproof.objects.parts import by_function, fields
from callproof.order import Order, owners, queue_flags
from callproof.rules.rule import Breach, Rule
from callproof.trace import Bools, Call, Handle, Ints, TracedFunction

NOT_HOST_VISIBLE = Rule(
    "events.not-host-visible",
    Severity.ERROR,
    "the host waits for, polls or signals an event that was made without HOST_VISIBLE",
    Aspect.LIFETIMES,
    Aspect.ZE_ORDER,
)
NO_TIMESTAMPS = Rule(
    "events.no-timestamps",
    Severity.ERROR,
    "timestamps are asked of a Level Zero event that was made without a timestamp flag",
    Aspect.LIFETIMES,
    Aspect.CALLS,
)
NO_PROFILING = Rule(
    "events.no-profiling",
    Severity.WARNING,
    "UR or OpenCL refuses profiling info for a queue without profiling, or for a user event",
    Aspect.LIFETIMES,
    Aspect.CALLS,
)
NOT_SHAREABLE = Rule(
    "events.not-shareable",
    Severity.ERROR,
    "an IPC handle is asked of an event or a pool that was made without the IPC flag",
    Aspect.LIFETIMES,
    Aspect.CALLS,
)
BAD_INDEX = Rule(
    "events.bad-index",
    Severity.ERROR,
    "an event's index is not below the count of its pool",
    Aspect.LIFETIMES,
)
WRONG_LIST_TYPE = Rule(
    "events.wrong-list-type",
    Severity.ERROR,
    "a counter-based event is to be signalled by a type of list that its flags leave out",
    Aspect.LIFETIMES,
    Aspect.ZE_ORDER,
)
RULES = (NOT_HOST_VISIBLE, NO_TIMESTAMPS, NO_PROFILING, NOT_SHAREABLE, BAD_INDEX, WRONG_LIST_TYPE)

_BREACHES = {
    Lack.HOST: (NOT_HOST_VISIBLE, "the HOST_VISIBLE flag"),
    Lack.TIMESTAMPS: (NO_TIMESTAMPS, "KERNEL_TIMESTAMP or another timestamp flag"),
    Lack.IPC: (NOT_SHAREABLE, "the IPC flag"),
}
_LIST_TYPES = {
    Action.CREATE_IMMEDIATE_LIST: (Lack.IMMEDIATE, "the IMMEDIATE flag"),
    Action.CREATE_LIST: (Lack.REGULAR, "the NON_IMMEDIATE flag"),
}
_ON_THE_HOST = (Action.WAIT_EVENTS, Action.POLL, Action.HOST_SIGNAL)
_PROFILING = 1 << 1
"""Among the flags of a queue, in UR and in OpenCL."""


class FlagCheck:
    def __init__(self, order: Order) -> None:
        self._order, self._trace = order, order.trace
        self._flags = EventFlags.of(order.trace)
        self._lacking = 0
        """What any event so far lacks. Adapters poll a lot, but only what the host may see."""

    def misuses(self) -> Iterator[Breach]:
        trace, calls = self._trace, self._order.calls
        made = trace.where(_makes_events, calls)
        lacks = self._flags.of_creations(made)
        lacks[self._made_by_v1(made)] &= ~np.uint8(Lack.HOST)
        self._lacking |= int(np.bitwise_or.reduce(lacks))
        yield from self._bad_indices(made)
        if self._lacking & (Lack.IMMEDIATE | Lack.REGULAR):
            yield from self._refused_signals(trace.where(_signals, calls[trace.failed[calls]]))
        calls = trace.where(self._is_suspect, calls)
        for traced, places in by_function(trace, calls):
            if traced.api.name == "ze":
                yield from self._beyond_the_flags(traced, calls[places])
            else:
                yield from self._refused(calls[places])

    def _made_by_v1(self, calls: Ints) -> Bools:
        """That adapter has the host use its device-only events, which Intel's driver allows."""
        inside = owners(self._trace, calls) >= 0
        return inside & (inside.any() and self._trace.info.stack.adapter == "level_zero_v1")

    def _is_suspect(self, traced: TracedFunction) -> bool:
        need, _ = _need(traced)
        return bool(need & self._lacking if traced.api.name == "ze" else need & ~Lack.HOST)

    def _beyond_the_flags(self, traced: TracedFunction, calls: Ints) -> Iterator[Breach]:
        trace, (need, name) = self._trace, _need(traced)
        rule, flag = _BREACHES[need]
        for call, one, pool in self._lacking_in(calls, traced, name, need):
            if need is not Lack.HOST or not self._made_by_v1(np.array([pool.created])).item():
                yield _without(rule, trace[call], one, pool, flag)

    def _lacking_in(
        self, calls: Ints, traced: TracedFunction, name: str, need: Lack
    ) -> Iterator[tuple[int, Object, Object]]:
        """Each call whose parameter lacks what it needs, with the object and what has its flags."""
        handle_type = traced.layout.members[name].base
        rows, handles = self._trace.elements(calls, name)
        lacks = self._flags.at(calls[rows], handle_type, handles)
        for row in np.flatnonzero(lacks & need).tolist():
            call = calls.item(rows[row])
            one = Objects.of(self._trace).at(call, Handle(handles[row], handle_type))
            yield call, one, next((it for it in one.parents if it.kind == "event_pool"), one)

    def _refused_signals(self, calls: Ints) -> Iterator[Breach]:
        """A list that a graph makes for itself is exempt, so only a refusal proves the fault."""
        trace = self._trace
        for call in map(trace.__getitem__, calls):
            uses = call.function.uses
            target = call.args[uses["target"]]
            made = isinstance(target, Handle) and Objects.of(trace).at(call.id, target).created
            if made and (list_type := _LIST_TYPES.get(trace.row(made).action)):
                need, flag = list_type
                found = self._lacking_in(np.array([call.id]), call.traced, uses["signals"], need)
                yield from (_without(WRONG_LIST_TYPE, call, *it[1:], flag) for it in found)

    def _refused(self, calls: Ints) -> Iterator[Breach]:
        """UR and OpenCL promise to refuse these, so a correct program may ask to find out."""
        trace, objects = self._trace, Objects.of(self._trace)
        for call in map(trace.__getitem__, calls[trace.failed[calls]]):
            need, name = _need(call.traced)
            handle, owner = call.args[name], self._order.owner(call.id)
            if not isinstance(handle, Handle) or (owner >= 0 and _need(trace[owner].traced)[0]):
                continue
            event = objects.at(call.id, handle)
            if event.created is None or (event.destroyed or call.id) < call.id:
                continue
            if need is Lack.TIMESTAMPS:
                yield from self._unprofiled(call, event, trace[event.created])
            elif not _may_be_shared(trace[event.created]):
                yield _without(NOT_SHAREABLE, call, event, event, "the IPC flag").as_warning()

    def _unprofiled(self, call: Call, event: Object, maker: Call) -> Iterator[Breach]:
        trace, row = self._trace, maker.traced.row
        handle = maker.args.get(row.uses.get("target", ""))
        if row.action is Action.CREATE_EVENT and maker.api == "cl":
            yield NO_PROFILING.broken(
                f"{call.name} is given {event.name}, a user event, which has no timestamps",
                (call.id, "is refused"),
                (maker.id, "created it"),
            )
        elif isinstance(handle, Handle) and row.kind is not CommandKind.TIMESTAMP:
            queue = Objects.of(trace).at(maker.id, handle)
            flags = None if queue.created is None else queue_flags(trace[queue.created])
            if flags is not None and not flags & _PROFILING:
                yield _without(NO_PROFILING, call, event, queue, "PROFILING_ENABLE")

    def _bad_indices(self, made: Ints) -> Iterator[Breach]:
        trace = self._trace
        for traced, places in by_function(trace, made):
            if traced.row.action is not Action.CREATE_EVENT:
                continue
            calls, uses = made[places], traced.row.uses
            pools = Objects.of(trace).by_type[traced.layout.members[uses["source"]].base]
            numbers = pools.generations.find(calls, trace.values(calls, uses["source"])[0])
            calls, numbers = calls[numbers >= 0], numbers[numbers >= 0]
            indices, _ = fields(trace, calls, "descriptor", "index")
            counts, known = fields(trace, pools.generations.created[numbers], "descriptor", "count")
            for row in np.flatnonzero(known & (indices >= counts)).tolist():
                pool = pools.made(numbers.item(row))
                yield BAD_INDEX.broken(
                    f"{traced.name} is given the index {indices[row]}, but the count of"
                    f" {pool.name} is {counts[row]}",
                    (calls.item(row), "asks for that index"),
                    (pool.created, f"created {pool.name}"),
                )


def _makes_events(traced: TracedFunction) -> bool:
    making = (Action.CREATE_EVENT_POOL, Action.CREATE_EVENT, Action.CREATE_COUNTER_EVENT)
    return traced.known and traced.api.name == "ze" and traced.row.action in making


def _signals(traced: TracedFunction) -> bool:
    return traced.api.name == "ze" and {"target", "signals"} <= traced.row.uses.keys()


def _need(traced: TracedFunction) -> tuple[Lack, str]:
    """What the function needs of the events, or of the pool, in one parameter."""
    row = traced.row
    need, name = Lack(0), row.uses.get("event", "")
    if "exports" in row.uses:
        need, name = Lack.IPC, row.uses["exports"]
    elif row.action is Action.READ_TIMESTAMPS or "reads_events" in row.uses:
        need, name = Lack.TIMESTAMPS, row.uses.get("reads_events", name)
    elif row.action in _ON_THE_HOST:
        need = Lack.HOST
    member = traced.layout.members.get(name)
    is_event = member and traced.api.types[member.base].object in ("event", "event_pool")
    return (need if is_event else Lack(0)), name


def _may_be_shared(maker: Call) -> bool:
    """Of an event of UR's. An enqueue's own has no flags, and a native one's are not known."""
    desc = maker.args.get(maker.function.uses.get("descriptor", ""))
    if isinstance(desc, dict):
        return "_IPC" in str(desc.get("flags"))
    return maker.traced.row.action is not Action.COMMAND


def _without(rule: Rule, call: Call, one: Object, maker: Object, flag: str) -> Breach:
    whose = "which" if maker is one else f"whose {maker.name}"
    return rule.broken(
        f"{call.name} is given {one.name}, {whose} was made without {flag}",
        (call.id, "is refused" if call.failed else "needs the flag"),
        (maker.created, f"created {maker.name}"),
    )
