"""Finds the calls that create, retain, release or destroy, and what they do it to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from callproof.api.semantics import Part
from callproof.trace import Call, Ints, Trace, TracedFunction, Value, Words

Choice = Callable[[TracedFunction], Iterable[str]]
"""Picks the parameters of a function that are of interest."""


def playing(*parts: Part, of_type: str | None = None) -> Choice:
    def choose(traced: TracedFunction) -> Iterable[str]:
        names = filter(None, map(traced.function.uses.get, parts))
        return [it for it in names if of_type in (None, traced.layout.members[it].base)]

    return choose


def having_type(name: str) -> Choice:
    return lambda traced: [it.name for it in traced.layout.members.values() if it.base == name]


def occurrences(trace: Trace, choose: Choice, among: Ints | None = None) -> tuple[Ints, Words]:
    """Each non-null value of the chosen parameters, with its call, in order of entry."""
    functions = defaultdict(set)
    for traced in trace.functions:
        for name in choose(traced):
            functions[name].add(traced)
    all_calls, all_values = [np.empty(0, np.int64)], [np.empty(0, np.uint64)]
    for name, having in functions.items():
        wanted = having.__contains__
        for ids in trace.batches(wanted) if among is None else [trace.where(wanted, among)]:
            rows, values = trace.elements(ids, name)
            all_calls.append(ids[rows[values != 0]])
            all_values.append(values[values != 0])
    calls = np.concatenate(all_calls)
    order = np.argsort(calls, kind="stable")
    return calls[order], np.concatenate(all_values)[order]


def leaves(call: Call) -> Iterator[Value]:
    """The values among its arguments, at any depth."""
    values = list(call.args.values())
    for value in values:
        if isinstance(value, list | dict):
            values += value.values() if isinstance(value, dict) else value
        else:
            yield value


def first_after(trace: Trace, calls: Ints) -> Ints:
    """The id of the first call to begin after each of these has returned."""
    return trace.start.searchsorted(trace.end[calls])
