"""The calls that make up the life of an object or an allocation, in every layer."""

import numpy as np

from callproof.errors import CallproofError
from callproof.objects import Allocation, Allocations, Object, Objects
from callproof.objects.parts import leaves
from callproof.report.naming import as_pointer
from callproof.trace import Address, Call, Handle, Ints, Trace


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
    if event.api != "ur" or event.kind != "event":
        return found[0]
    inside = ((it, call) for it in event.returned_by for call in range(it, trace.nested_end(it)))
    for child in (call for parent, call in inside if trace.parent[call] == parent):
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
    """Also those after it was freed, until UR or a driver allocates in its place."""
    allocations, uses = Allocations.of(trace), []
    candidates = trace.mentioning(memory.base, memory.end - memory.base)
    own = trace.process[candidates] == trace.process[memory.created]
    for call in candidates[own & (candidates >= memory.created)].tolist():
        found = {
            space.at(call, int(address))
            for it in leaves(trace[call])
            if (address := it if isinstance(it, Address) else as_pointer(it))
            and memory.base <= address < memory.end
            for space in (allocations.runtime, allocations.driver)
        }
        later = [it for it in found if it and memory.freed_before(it.since)]
        if memory in found and not later:
            uses.append(call)
        elif any(it.since <= call and it.api == memory.api for it in later):
            break
    return np.array(uses, np.int64)
