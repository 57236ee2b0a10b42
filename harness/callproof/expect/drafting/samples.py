"""Picks the calls that a draft learns from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from callproof.api import Function
from callproof.api.semantics import Action, Trait
from callproof.pattern import catalog
from callproof.trace import NEVER, Call, Ints, Trace, TracedFunction, joined

T = TypeVar("T")

EVERYWHERE = ("adapter", "platform", "driver", "device", "context")
"""Every program makes these, and mostly one of each, so they tell little about it."""

_MAX_SAMPLES = 40
"""Of each kind, in each trace. The checker points out those that behave otherwise."""
_MAX_LOOKED_AT = 2000
_BY_CHANCE = Trait.CACHED | Trait.DEFERRED | Trait.ENDS_BATCH


@dataclass(frozen=True)
class Sample:
    """Calls in order, of which the entry is to say what all samples have in common."""

    trace: Trace
    calls: Sequence[Call]


@dataclass(frozen=True)
class ChosenCalls:
    """The calls of one trace that the user asked about. Only outermost calls are chosen."""

    trace: Trace
    functions: Sequence[str]
    region: str | None

    @cached_property
    def calls(self) -> Ints:
        trace = self.trace
        ids = joined(it[trace.depth[it] == 0] for it in trace.batches(self._is_wanted))
        ids = ids[trace.finished[ids] & ~trace.failed[ids]]
        return ids if self.region is None else np.unique(joined(self._by_stretch(ids)))

    def of_function(self, name: str, blocking: bool | None) -> Ints:
        ids = self.trace.where(lambda it: it.name == name, self.calls)
        if blocking is None or not len(ids):
            return ids
        values, _ = self.trace.values(ids, self.trace.row(ids.item(0)).uses["blocking"])
        picked: Ints = ids[(values != 0) == blocking]
        return picked

    def outlines(self) -> Iterator[Sample]:
        """For each region or process, its busiest thread's calls, with one round of each loop."""
        trace, chosen = self.trace, self.calls
        if not self.functions:
            chosen = trace.where(lambda it: it.row.schedules, chosen)
        for ids in spread(list(self._by_stretch(chosen))):
            calls = [trace[it] for it in ids[:_MAX_LOOKED_AT]]
            busiest = [thread for thread, _ in Counter(it.thread for it in calls).most_common(1)]
            firsts: dict[object, Call] = {}
            for call in (it for it in calls if it.thread in busiest):
                firsts.setdefault((call.name, call.backtrace), call)
            outline = []
            for call in firsts.values():
                nested = made_by(trace, call.id).calls[1:]
                outline += [call, *(it for it in nested if it.function.semantics.schedules)]
            yield Sample(trace, outline)

    def _is_wanted(self, traced: TracedFunction) -> bool:
        if self.functions:
            return traced.known and catalog.is_named(traced.function, self.functions)
        row = traced.row
        made = traced.known and traced.layout.members.get(row.uses.get("creates", ""))
        sets_up = made and traced.api.types[made.base].object in EVERYWHERE
        works = made or row.action is not Action.NONE or {"allocates", "builds"} & row.uses.keys()
        return bool(traced.known and works and not sets_up and not _only_asks(traced.function))

    def _by_stretch(self, ids: Ints) -> Iterator[Ints]:
        trace = self.trace
        if self.region is None:
            processes = trace.process[ids]
            yield from (ids[processes == it] for it in np.unique(processes))
        for region in (it for it in trace.regions if it.name == self.region):
            edges = map(trace.start.searchsorted, (region.start, min(region.end, NEVER - 1)))
            own = ids[slice(*ids.searchsorted(list(edges)))]
            yield own[trace.process[own] == trace.threads[region.thread].process]


def made_by(trace: Trace, call: int) -> Sample:
    """A call, and those inside it that do not depend on timing or on what a cache holds."""
    outer = trace[call]
    ids = np.arange(call + 1, trace.nested_end(call))[:_MAX_LOOKED_AT]
    # For a call that makes or ends an object, filling or emptying the cache is the whole point.
    by_chance = _BY_CHANCE if outer.function.semantics.schedules else Trait.NONE
    inner = (trace[it] for it in ids[(trace.thread[ids] == outer.thread) & ~trace.failed[ids]])
    steady = (it for it in inner if it.known and not it.function.semantics.has(by_chance))
    return Sample(trace, [outer, *(it for it in steady if not _only_asks(it.function))])


def spread(items: Sequence[T]) -> Sequence[T]:
    return items[:: 1 + len(items) // _MAX_SAMPLES]


def _only_asks(function: Function) -> bool:
    return function.semantics.has(Trait.QUERY) or catalog.is_named(function, ("+queries", "+polls"))
