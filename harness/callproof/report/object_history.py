"""The calls that make up the life of an object or an allocation, in every layer."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from callproof.errors import CallproofError
from callproof.objects import Allocation, Allocations, Object, Objects
from callproof.objects.parts import leaves, occurrences
from callproof.report.naming import as_pointer
from callproof.trace import Address, Call, Handle, Ints, Trace, TracedFunction, joined

_CACHED_USES = 64


def life_of(trace: Trace, name: str) -> Callable[[range], Ints]:
    """Finds its calls among the ids of one block, in no particular order."""
    objects = Objects.of(trace)
    if found := objects.named(name):
        return _ObjectLife(trace, found[0]).among
    if memory := objects.allocation_named(name.partition("+")[0]):
        return _MemoryLife(trace, memory).among
    if name.startswith("ptr#"):
        raise CallproofError(
            f"{name} is memory that no traced call allocated, numbered for one listing only",
            "`--raw` shows its address, which `--where` can match.",
        )
    raise CallproofError(
        f"the trace has no object {name!r}",
        "Give a name as `callproof show` prints it, such as queue#1, event#7 or mem#3.",
    )


class _ObjectLife:
    def __init__(self, trace: Trace, one: Object) -> None:
        self._trace, self._objects, self._one = trace, Objects.of(trace), one
        self._uses = lru_cache(_CACHED_USES)(self._objects.uses)
        self._borrowed = joined(self._driver_events_uses())

    def among(self, ids: range) -> Ints:
        borrowed = self._borrowed[(self._borrowed >= ids.start) & (self._borrowed < ids.stop)]
        return np.concatenate([self._objects.uses(self._one, ids), borrowed])

    def _driver_events_uses(self) -> Iterator[Ints]:
        """A UR event stands for what its enqueue signals, until the adapter signals that again."""
        trace, event = self._trace, self._one
        for enqueue in event.returned_by if (event.api, event.kind) == ("ur", "event") else ():
            for ids in trace.batches(within=range(enqueue, trace.nested_end(enqueue))):
                for child in ids[trace.parent[ids] == enqueue].tolist():
                    if signalled := self._signalled(trace[child]):
                        yield from self._until_signalled_again(signalled, child)

    def _until_signalled_again(self, event: Object, after: int) -> Iterator[Ints]:
        for block in self._trace.blocks(range(after, len(self._trace))):
            uses = self._uses(event, block)
            uses = uses[uses > after]
            again = next((it for it in uses if self._signalled(self._trace[it]) is event), None)
            yield uses if again is None else uses[uses < again]
            if again is not None:
                return

    def _signalled(self, call: Call) -> Object | None:
        handle = call.args.get(call.function.uses.get("signals", ""))
        return self._objects.at(call.id, handle) if isinstance(handle, Handle) else None


class _MemoryLife:
    """Also the uses after it was freed, until UR or a driver allocates in its place."""

    def __init__(self, trace: Trace, memory: Allocation) -> None:
        self._trace, self._memory, self._allocations = trace, memory, Allocations.of(trace)
        self._stop = next(self._uses_of_successors(), len(trace))

    def among(self, ids: range) -> Ints:
        memory = self._memory
        calls = self._mentions(range(max(ids.start, memory.created), min(ids.stop, self._stop)))
        plain = self._plain_uses(calls)
        rest = calls[~np.isin(calls, plain)].tolist()
        return np.append(plain, np.array([it for it in rest if self._is_use(it)], np.int64))

    def _mentions(self, ids: range) -> Ints:
        trace, memory = self._trace, self._memory
        calls = trace.mentioning(memory.base, memory.end - memory.base, ids)
        own: Ints = calls[trace.process[calls] == trace.process[memory.created]]
        return own

    def _plain_uses(self, calls: Ints) -> Ints:
        """Those that need not be decoded: it is alive, and a parameter points into it."""
        memory = self._memory
        alive = calls[(calls >= memory.since) & (calls <= (memory.destroyed or len(self._trace)))]
        users, addresses = occurrences(self._trace, _addresses, alive)
        inside = (addresses >= memory.base) & (addresses <= memory.end - 1)
        if not inside.any():
            return users[inside]
        # Where its free is not in the trace, another allocation may have taken its place.
        space = self._allocations.space(memory.api)
        alone = space.within(users[inside].item(-1), memory.base, memory.end) == [memory]
        return users[inside & alone]

    def _is_use(self, call: int) -> bool:
        found = self._meant(call)
        return self._memory in found and not any(map(self._is_successor, found))

    def _uses_of_successors(self) -> Iterator[int]:
        trace, memory = self._trace, self._memory
        after = range(len(trace) if memory.destroyed is None else memory.destroyed, len(trace))
        for block in trace.blocks(after):
            for call in self._mentions(range(max(block.start, after.start), block.stop)).tolist():
                later = filter(self._is_successor, self._meant(call))
                if any(it.since <= call and it.api == memory.api for it in later):
                    yield call

    def _is_successor(self, other: Allocation) -> bool:
        return self._memory.freed_before(other.since)

    def _meant(self, call: int) -> set[Allocation]:
        """The allocations that the call's addresses in this one's place stand for."""
        return {
            found
            for it in leaves(self._trace[call])
            if (address := it if isinstance(it, Address) else as_pointer(it))
            and self._memory.base <= address < self._memory.end
            for space in (self._allocations.runtime, self._allocations.driver)
            if (found := space.at(call, int(address)))
        }


def _addresses(traced: TracedFunction) -> list[str]:
    return [it.name for it in traced.function.params if it.content == "address" and it.depth == 1]
