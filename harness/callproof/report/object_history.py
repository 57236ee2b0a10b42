"""The calls that make up the life of an object or an allocation, in every layer."""

from collections.abc import Iterator

import numpy as np

from callproof.errors import CallproofError
from callproof.objects import Allocation, Object, Objects
from callproof.report.naming import as_pointer
from callproof.trace import Address, Call, Handle, Ints, Trace, Value


def life_of(trace: Trace, name: str) -> Ints:
    """The ids of its calls, in no particular order."""
    objects = Objects.of(trace)
    if found := objects.named(name):
        return np.concatenate([objects.uses(found[0]), _driver_events_uses(trace, found[0])])
    if memory := objects.allocation_named(name.partition("+")[0]):
        return _memory_uses(trace, memory)
    if name.startswith("ptr#"):
        raise CallproofError(
            f"{name} is memory that no traced call allocated, numbered for one listing only",
            "`--raw` shows its address, which `--where` can match.",
        )
    raise CallproofError(
        f"the trace has no object {name!r}",
        "Give a name as `callproof show` prints it, such as queue#1, event#7 or mem#3.",
    )


def _driver_events_uses(trace: Trace, event: Object) -> Ints:
    """A UR event stands for what its enqueue signals, until the adapter signals that again."""
    objects, found = Objects.of(trace), [np.empty(0, np.int64)]
    if event.api != "ur" or event.kind != "event" or event.created is None:
        return found[0]
    for child in np.flatnonzero(trace.parent == event.created).tolist():
        if signalled := _signalled(objects, trace[child]):
            uses = objects.uses(signalled)
            uses = uses[uses > child]
            again = (use for use in uses if _signalled(objects, trace[use]) is signalled)
            found.append(uses[uses < next(again, len(trace))])
    return np.concatenate(found)


def _signalled(objects: Objects, call: Call) -> Object | None:
    handle = call.args.get(call.function.uses.get("signals", ""))
    return objects.at(call.id, handle) if isinstance(handle, Handle) else None


def _memory_uses(trace: Trace, memory: Allocation) -> Ints:
    """Also those after it was freed, until another allocation takes its whole place."""
    objects, size, uses = Objects.of(trace), max(memory.size, 1), []
    candidates = trace.mentioning(memory.base, size)
    for call in candidates[candidates >= memory.created].tolist():
        owners = {
            objects.allocation(call, address, memory.api)
            for address in _addresses(list(trace[call].args.values()))
            if 0 <= address - memory.base < size
        }
        if memory in owners:
            uses.append(call)
        elif any(it and it.since <= call and _replaces(it, memory) for it in owners):
            break
    return np.array(uses, np.int64)


def _replaces(later: Allocation, memory: Allocation) -> bool:
    covers = later.base <= memory.base and memory.base + memory.size <= later.base + later.size
    return covers and later.since > memory.since and later.process == memory.process


def _addresses(value: Value) -> Iterator[int]:
    if isinstance(value, Address):
        yield value
    elif isinstance(value, bytes) and (pointer := as_pointer(value)):
        yield pointer
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _addresses(item)
