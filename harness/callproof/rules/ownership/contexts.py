"""The objects that one call is given have one context, and were made for its device."""

from collections.abc import Iterator

import numpy as np

from callproof.api.model import Member
from callproof.api.semantics import Action, Aspect, CommandKind, Trait
from callproof.findings import Severity
from callproof.objects import Device, Devices, Home, Homes, Lifetimes, Object, Objects
from callproof.objects.event_flags import EventFlags, Lack
from callproof.objects.parts import alike, by_function, occurrences, playing
from callproof.order import Order
from callproof.rules.rule import Breach, Note, Rule
from callproof.trace import Handle, Ints, Trace, TracedFunction

FOREIGN_CONTEXT = Rule(
    "ownership.foreign-context",
    Severity.ERROR,
    "a call is given an object or memory of another context",
    Aspect.LIFETIMES,
    Aspect.CALLS | Aspect.DEVICE_ORDER | Aspect.ACCESSES,
)
FOREIGN_DEVICE = Rule(
    "ownership.foreign-device",
    Severity.ERROR,
    "an object or a context is used with a device that it was not made for",
    Aspect.LIFETIMES,
    Aspect.CALLS,
)

_MADE_FOR_A_DEVICE = {
    "ze": {"list", "event", "module", "kernel", "image", "sampler"},
    "ur": {"command_buffer"},
}
"""All else serves its whole context."""
_MAPPED_TO_PEERS = {"image", "sampler"}
"""UR makes these for a context's first device, and relies on Intel's driver for the others."""
_PASSED_BY_VALUE = {"buffer", "image", "sampler"}


class Variety:
    """Most programs have one context and one device, and then nothing can be foreign."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._homes = trace, Homes.of(trace)
        self._first: dict[str, int] = {}
        self._several = False

    def has_several(self, calls: Ints) -> bool:
        """So far, with these calls."""
        trace = self._trace
        calls = calls[:0] if self._several else trace.where(self._named, calls)
        for traced, places in by_function(trace, calls):
            for param in self._named(traced):
                rows, handles = trace.elements(calls[places], param.name)
                named = handles.view(np.int64)
                if param is self._homes.parameters[traced].context:
                    named = Objects.of(trace).identify(calls[places[rows]], param.base, handles)
                if len(named := named[handles != 0]):
                    first = self._first.setdefault(param.base, named.item(0))
                    self._several |= bool((named != first).any())
        return self._several

    def _named(self, traced: TracedFunction) -> list[Member]:
        given = self._homes.parameters[traced]
        named = filter(None, (given.context, *given.devices))
        return list(named) if is_binding(traced) else []


def is_binding(traced: TracedFunction) -> bool:
    """Whether what it is given must belong together. A query may be how a caller finds out."""
    row = traced.row
    waits_for_any = traced.api.name == "ur" and row.action is Action.WAIT_EVENTS
    return not (row.has(Trait.QUERY | Trait.BOOKKEEPING) or waits_for_any)


def foreign_objects(order: Order) -> Iterator[Breach]:
    trace, homes = order.trace, Homes.of(order.trace)

    def has_two(traced: TracedFunction) -> bool:
        given = homes.parameters[traced]
        count = sum(1 + it.depth for it in given.objects) + len(given.devices) + bool(given.context)
        return is_binding(traced) and (count > 1 or traced.row.action is Action.SET_ARGUMENT)

    wanted = trace.where(has_two, order.calls)
    for traced, places in by_function(trace, wanted):
        calls = wanted[places]
        own = homes.of_calls(calls)
        if homes.parameters[traced].devices:
            yield from _devices_outside_the_context(order, calls, own)
        for lifetimes, rows, numbers in _objects_given(trace, traced, calls):
            yield from _HomeCheck(order, traced, lifetimes).faults(calls[rows], own[rows], numbers)
        if traced.row.kind is CommandKind.KERNEL and traced.api.name != "ze":
            yield from _unbuilt_kernels(order, calls[trace.failed[calls]])


def in_another_context(
    order: Order, call: int, name: str, created: int | None, own: Object, other: Object
) -> Breach:
    """`name`, which belongs to `other`, is given to a call that acts in `own`."""
    return FOREIGN_CONTEXT.broken(
        f"{order.function(call).name} {_acting(order, call)} {own.name} is given {name}, which"
        f" belongs to {other.name}",
        (call, f"uses {name}"),
        (created, f"made it in {other.name}"),
        *_origin(order, call),
    )


def _acting(order: Order, call: int) -> str:
    first = _first_object(order, call)
    return f"on {first.name} of" if first else "in"


def _origin(order: Order, call: int) -> list[Note]:
    first = _first_object(order, call)
    return [(first.created, f"created {first.name}")] if first else []


def _first_object(order: Order, call: int) -> Object | None:
    """The one that gives a call its home, unless that names a context itself."""
    trace = order.trace
    given = Homes.of(trace).parameters[trace[call].traced]
    if given.context or not given.objects:
        return None
    first = given.objects[0]
    return Objects.of(trace).at(call, Handle(trace.values([call], first.name)[0][0], first.base))


def _objects_given(
    trace: Trace, traced: TracedFunction, calls: Ints
) -> Iterator[tuple[Lifetimes, Ints, Ints]]:
    """For each parameter: its type, places in `calls`, and the number of the object given there."""
    objects, given = Objects.of(trace), Homes.of(trace).parameters[traced]
    params = [(it.name, objects.by_type[it.base]) for it in given.objects]
    if given.objects and not (given.context or given.devices or given.objects[0].depth):
        del params[0]  # the home of the call is this one's
    if traced.row.action is Action.SET_ARGUMENT and traced.api.name != "ur":
        kinds = (it for it in objects.counted if it.kind in _PASSED_BY_VALUE)
        value = next((it.name for it in traced.function.params if it.content == "bytes"), "")
        params += [(value, it) for it in kinds if it.api == traced.api.name]
    for name, lifetimes in params:
        if len(lifetimes.generations.created):
            rows, handles = trace.elements(calls, name)
            numbers = lifetimes.generations.find(calls[rows], handles)
            yield lifetimes, rows[numbers >= 0], numbers[numbers >= 0]


class _HomeCheck:
    """Of the objects in one parameter with the homes of their calls."""

    def __init__(self, order: Order, traced: TracedFunction, lifetimes: Lifetimes) -> None:
        self._order, self._lifetimes = order, lifetimes
        self._homes, self._devices = Homes.of(order.trace), Devices.of(order.trace)
        uses = traced.row.uses
        self._runs = "target" in uses
        has_device = self._runs or "kernel" in uses or self._homes.parameters[traced].devices
        self._binds = has_device and lifetimes.kind in _MADE_FOR_A_DEVICE.get(lifetimes.api, ())

    def faults(self, calls: Ints, own: Ints, numbers: Ints) -> Iterator[Breach]:
        homes, lifetimes = self._homes, self._lifetimes
        theirs = homes.of_objects(lifetimes, numbers)
        differ = np.flatnonzero(theirs != own)
        samples, which = alike(own[differ], theirs[differ])
        for number, row in enumerate(differ[samples].tolist()):
            home, other = homes[own[row]], homes[theirs[row]]
            foreign = home.context and other.context and home.context is not other.context
            if not (foreign or (self._binds and _left_out(self._devices, home, other))):
                continue
            rows = differ[which == number]
            rows = rows[lifetimes.ended[numbers[rows]] >= calls[rows]]
            if lifetimes.kind == "event" and not foreign:
                lacks = EventFlags.of(self._order.trace).lacks(lifetimes)
                rows = rows[lacks[numbers[rows]] & Lack.ROAMING != 0]
            for call, one in zip(calls[rows].tolist(), numbers[rows].tolist(), strict=True):
                yield from self._fault(call, lifetimes.made(one), home, other)

    def _fault(self, call: int, one: Object, home: Home, other: Home) -> Iterator[Breach]:
        order, devices = self._order, self._devices
        if home.context and other.context and home.context is not other.context:
            yield in_another_context(
                order, call, one.name, one.created, home.context, other.context
            )
            return
        if one.kind in _MAPPED_TO_PEERS and order.owner(call) >= 0:
            return
        device = _left_out(devices, home, other)[0]
        certain = devices.on_other_cards(device, other.devices)
        # Intel's driver lets the tiles of a card share these, and its adapters rely on that.
        if certain or (self._runs and one.api == "ze" and order.owner(call) < 0):
            maker = next((it for it in one.parents if it.kind in ("event_pool", "module")), one)
            made_for = _names(devices, call, other.devices)
            yield (FOREIGN_DEVICE.broken if certain else FOREIGN_DEVICE.perhaps_broken)(
                f"{order.function(call).name} on {devices.name(call, device)} is given {one.name},"
                f" which is only for {made_for}",
                (call, f"uses {one.name}"),
                (maker.created, f"made {maker.name} for {made_for}"),
                *_origin(order, call),
            )


def _left_out(devices: Devices, home: Home, other: Home) -> list[Device]:
    """The devices of `home` that are none of `other`'s, nor a part of one."""
    allowed = set(other.devices)
    return [it for it in home.devices if allowed and allowed.isdisjoint(devices.lineage(it))]


def _names(devices: Devices, call: int, named: tuple[Device, ...]) -> str:
    return " and ".join(devices.name(call, it) for it in named)


def _devices_outside_the_context(order: Order, calls: Ints, own: Ints) -> Iterator[Breach]:
    homes, devices = Homes.of(order.trace), Devices.of(order.trace)
    for number in np.flatnonzero(np.bincount(own)).tolist():
        context, named = homes[number]
        if not context or context.created is None:
            continue
        members = homes.of_call(context.created).devices
        outsiders = [it for it in named if members and devices.on_other_cards(it, members)]
        for call in calls[own == number].tolist() if outsiders else ():
            yield FOREIGN_DEVICE.broken(
                f"{order.function(call).name} is given {devices.name(call, outsiders[0])}, which"
                f" is not in {context.name}",
                (call, "names the device"),
                (context.created, f"made {context.name} for {_names(devices, call, members)}"),
            )


def _unbuilt_kernels(order: Order, refused: Ints) -> Iterator[Breach]:
    """A program of UR or OpenCL is for the devices that it was built for, whatever its context."""
    trace, objects = order.trace, Objects.of(order.trace)
    homes, devices = Homes.of(trace), Devices.of(trace)
    for call in refused.tolist():
        program = _program_of(trace, call)
        if not program or program.created is None:
            continue
        calls, handles = occurrences(trace, playing("builds", of_type=program.type))
        calls = calls[objects.identify(calls, program.type, handles) == program.index]
        builds = calls[(calls < call) & ~trace.failed[calls]].tolist() or [program.created]
        targets = [homes.of_call(it).devices for it in builds]
        built_for = tuple(dict.fromkeys(it for each in targets for it in each))
        for device in homes.of_call(call).devices if all(targets) else ():
            if devices.on_other_cards(device, built_for):
                yield FOREIGN_DEVICE.broken(
                    f"{order.function(call).name} on {devices.name(call, device)} is given a"
                    f" kernel of {program.name}, which is only for"
                    f" {_names(devices, call, built_for)}",
                    (call, "is refused"),
                    (builds[-1], f"built {program.name}"),
                )


def _program_of(trace: Trace, launch: int) -> Object | None:
    objects, call = Objects.of(trace), trace[launch]
    handle = call.args.get(call.function.uses["kernel"])
    created = objects.at(launch, handle).created if isinstance(handle, Handle) else None
    given = () if created is None else trace[created].inputs.values()
    sources = (objects.at(created or 0, it) for it in given if isinstance(it, Handle))
    return next((it for it in sources if it.kind == "program"), None)
