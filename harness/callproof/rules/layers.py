"""Which layer is at fault for a finding.

As a rule it is the one that made the blamed call: the adapter if that ran inside a UR call, and
the program otherwise. `_EXCEPTIONS` has the faults that an adapter may only be passing on, and
those where a UR call is blamed for the adapter's doing. A rule that knows better says so.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from callproof.api.semantics import Action, CommandKind, Trait
from callproof.findings import Finding, Layer
from callproof.objects import Allocations, Objects
from callproof.objects.parts import leaves
from callproof.order import Order, Step, UrOperation, precedes
from callproof.rules.rule import Breach
from callproof.trace import Address, Call, Handle

_HOST_MEMORY = object()


def layer_of(order: Order, breach: Breach) -> Layer:
    """Ask in the pause that found the breach, while UR's dependencies are still linked."""
    if breach.finding.layer:
        return breach.finding.layer
    family = breach.rule.id.partition(".")[0]
    return _EXCEPTIONS.get(breach.rule.id, _EXCEPTIONS.get(family, _caller))(order, breach)


def passed_on(order: Order, findings: Iterable[Finding]) -> list[Finding]:
    """Where a UR call breaks a rule, the driver calls inside it that do so too only follow."""
    findings = list(findings)
    layers = {(it.check, it.calls[0]): it.layer for it in findings}
    return [
        replace(it, layer=layers.get((it.check, order.owner(it.calls[0])), it.layer))
        for it in findings
    ]


def _caller(order: Order, breach: Breach) -> Layer:
    """A program that also calls the driver itself answers for what the two do together."""
    calls = breach.finding.calls
    own = (it for it in calls if order.trace[it].api != "ur" and order.owner(it) < 0)
    return Layer.PROGRAM if order.owner(calls[0]) < 0 or any(True for _ in own) else Layer.ADAPTER


def _asked(order: Order, call: int) -> Call:
    """The UR call that a call is, or is part of; else the call itself."""
    owner = -1 if order.trace[call].api == "ur" else order.owner(call)
    return order.trace[call if owner < 0 else owner]


def _holder_of_handles(order: Order) -> Layer:
    """A SYCL program never sees UR's handles, nor orders the commands on its buffers."""
    libraries = order.trace.processes[order.process].libraries
    return Layer.SYCL if any("/libsycl" in it for it in libraries) else Layer.PROGRAM


def _mishandled(order: Order, breach: Breach) -> Layer:
    call = order.trace[breach.finding.calls[0]]
    if call.api == "ur" and "frees" not in call.function.uses:
        return _holder_of_handles(order)
    return _caller(order, breach)


def _outlived_context(order: Order, breach: Breach) -> Layer:
    layer = _caller(order, breach)
    return _holder_of_handles(order) if layer is Layer.ADAPTER else layer


def _swallowed(order: Order, breach: Breach) -> Layer:
    return Layer.ADAPTER if order.trace[breach.finding.calls[1]].api == "ur" else Layer.DRIVER


def _during_capture(order: Order, breach: Breach) -> Layer:
    """The program's, if it asked UR for just that: a wait, a poll, or the capture's end."""
    call = breach.finding.calls[0]
    done, asked = order.row(call), _asked(order, call)
    row = asked.function.semantics
    waits = row.blocks_host or asked.args.get(row.uses.get("blocking", ""))
    same = (
        (done.blocks_host and waits)
        or (done.action is Action.POLL and row.action in (Action.POLL, Action.POLL_TARGET))
        or (done.action is row.action is not Action.COMMAND)
        or ("destroys" in done.uses and "releases" in row.uses)
    )
    return Layer.PROGRAM if same else Layer.ADAPTER


def _misplaced(order: Order, breach: Breach) -> Layer:
    """The program answers for what its kernels touch, and for the addresses that it gave UR."""
    call = order.trace[breach.finding.calls[0]]
    asked = _asked(order, call.id)
    operands = asked.function.semantics.operands
    if call.function.semantics.kind is CommandKind.KERNEL:
        return _caller(order, breach) if operands else Layer.PROGRAM
    between_buffers = len(operands) > 1 and all(it.buffer for it in operands)
    given = _addresses(call) <= _addresses(asked) and (operands or _addresses(call))
    return Layer.PROGRAM if given or between_buffers else _caller(order, breach)


def _addresses(call: Call) -> set[Address]:
    return {it for it in call.args.values() if isinstance(it, Address) and it}


def _freed_in_use(order: Order, breach: Breach) -> Layer:
    free = _asked(order, breach.finding.calls[0])
    row, uses = free.function.semantics, breach.fates.values()
    if row.has(Trait.MUST_WAIT):
        earlier = all(it.enqueue is not None and it.enqueue < free.id for it in uses)
        return Layer.ADAPTER if earlier else Layer.PROGRAM
    if free.api == "ur" and {"frees", "unmaps"} & row.uses.keys():
        return Layer.ADAPTER if any(_promised(order, it, free.id) for it in uses) else Layer.PROGRAM
    return _caller(order, breach)


def _race(order: Order, breach: Breach) -> Layer:
    """The adapter's if UR had promised an order, or if the memory is the adapter's own."""
    steps = list(breach.fates.values())
    enqueues = [it.enqueue for it in steps if it.enqueue is not None]
    if len(enqueues) != 2:
        return Layer.PROGRAM if len(steps) > 1 else _caller(order, breach)
    first, second = sorted(steps, key=lambda it: it.enqueue or 0)
    if first.enqueue == second.enqueue:
        replayed = order.row(enqueues[0]).kind is CommandKind.BATCH
        return Layer.PROGRAM if replayed else Layer.ADAPTER
    if _promised(order, first, max(enqueues)):
        return Layer.ADAPTER
    ours, theirs = (_memory_named(order, it) for it in enqueues)
    if shared := ours & theirs:
        buffers_only = all(getattr(it, "kind", "") == "buffer" for it in shared)
        return _holder_of_handles(order) if buffers_only else Layer.PROGRAM
    copies = all(order.row(it).kind is CommandKind.TRANSFER for it in enqueues)
    return Layer.ADAPTER if copies and ours and theirs else Layer.PROGRAM


def _memory_named(order: Order, enqueue: int) -> set[object]:
    """The whole buffers and the allocations among a UR call's arguments."""
    call, found = order.trace[enqueue], set[object]()
    for value in leaves(call):
        if isinstance(value, Handle) and value:
            one = Objects.of(order.trace).at(enqueue, value)
            found |= {it for it in (one, *one.parents) if it.kind == "buffer"}
        elif isinstance(value, Address) and value and call.function.semantics.operands:
            found.add(Allocations.of(order.trace).meant(call, value) or _HOST_MEMORY)
    return found


def _promised(order: Order, step: Step, call: int) -> bool:
    """Whether UR owes a call that the step comes first: by its needs, or by an earlier wait."""
    start, runtime = order.start(call), order.runtime
    known = (*runtime.settled, *runtime.unsettled)
    leads = (it for it in known if it.call == call or (it.blocks and it.end <= start))
    stack, seen = list(leads), set[UrOperation]()
    while stack:
        if (ur_op := stack.pop()) not in seen and ur_op.call >= (step.enqueue or 0):
            seen.add(ur_op)
            ahead = (it for it in ur_op.stands_for or () if ur_op.call != call)
            if ur_op.call == step.enqueue or any(it is step or precedes(step, it) for it in ahead):
                return True
            stack += ur_op.needs
    return False


def _always(layer: Layer) -> Callable[[Order, Breach], Layer]:
    return lambda order, breach: layer


_EXCEPTIONS: Mapping[str, Callable[[Order, Breach], Layer]] = {
    "waits.not-enforced": _always(Layer.ADAPTER),
    "waits.returned-early": _always(Layer.ADAPTER),
    "waits.never-submitted": _always(Layer.ADAPTER),
    "capture": _during_capture,
    "capture.empty": _always(Layer.PROGRAM),
    "lifetimes.double-release": _mishandled,
    "lifetimes.use-after-release": _mishandled,
    "lifetimes.outlived-context": _outlived_context,
    "memory": _misplaced,
    "memory.freed-in-use": _freed_in_use,
    "memory.race": _race,
    "results.swallowed": _swallowed,
    "results.device-lost": _always(Layer.DRIVER),
}
"""By a rule's id, or else by its family."""
