"""Finds the calls that create, retain, release or destroy, and what they do it to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callproof.api.semantics import Part
from callproof.trace import WORD, Bools, Call, Ints, Trace, TracedFunction, Value, Words, scramble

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
    if among is not None:
        return _occurrences(trace, _functions_by_param(trace, choose), among)
    return joined_batches(occurrence_batches(trace, choose))


def occurrence_batches(
    trace: Trace, choose: Choice, within: range | None = None
) -> Iterator[tuple[Ints, Words]]:
    """The same, a block at a time."""
    if functions := _functions_by_param(trace, choose):
        for ids in trace.batches(set().union(*functions.values()).__contains__, within=within):
            yield _occurrences(trace, functions, ids)


def _functions_by_param(trace: Trace, choose: Choice) -> dict[str, set[TracedFunction]]:
    functions = defaultdict(set)
    for traced in trace.functions:
        for name in choose(traced):
            functions[name].add(traced)
    return functions


def _occurrences(
    trace: Trace, functions: dict[str, set[TracedFunction]], among: Ints
) -> tuple[Ints, Words]:
    parts = []
    for name, having in functions.items():
        ids = trace.where(having.__contains__, among)
        rows, values = trace.elements(ids, name)
        parts.append((ids[rows[values != 0]], values[values != 0]))
    calls, values = joined_batches(parts)
    order = np.argsort(calls, kind="stable")
    return calls[order], values[order]


def joined_batches(batches: Iterable[tuple[Ints, Words]]) -> tuple[Ints, Words]:
    """Grown in place, since a list of the parts would take as much memory again."""
    all_calls, all_values = bytearray(), bytearray()
    for calls, values in batches:
        all_calls += calls.tobytes()
        all_values += values.tobytes()
    return np.frombuffer(all_calls, np.int64), np.frombuffer(all_values, np.uint64)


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


def distinct(values: Words) -> Words:
    """As `np.unique`, which takes several times the memory."""
    values = np.sort(values)
    return np.append(values[:1], values[1:][values[1:] != values[:-1]])


def by_function(trace: Trace, calls: Ints) -> Iterator[tuple[TracedFunction, Ints]]:
    """Each function among these calls, and the places in `calls` that have it."""
    functions = trace.function[calls]
    for index in np.flatnonzero(np.bincount(functions)).tolist():
        yield trace.functions[index], np.flatnonzero(functions == index)


def alike(*columns: NDArray[Any]) -> tuple[Ints, Ints]:
    """One row for each combination of values, and for every row which of those it is like."""
    digests = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        digests = scramble(digests + column.astype(np.int64))
    _, samples, which = np.unique(digests, return_index=True, return_inverse=True)
    return samples, which


def fields(trace: Trace, calls: Ints, part: Part, name: str) -> tuple[Words, Bools]:
    """A number in the struct that each call is given, and for which calls it is known."""
    found, known = np.zeros(len(calls), np.uint64), np.zeros(len(calls), bool)
    for traced, places in by_function(trace, calls):
        if not (param := traced.layout.members.get(traced.row.uses.get(part, ""))):
            continue
        types = traced.api.types
        for field in (it for it in types[param.base].fields if it.name == name):
            size = types[field.base].size
            for records in trace.records(calls[places], traced, param.name):
                structs, sizes = records.follow(records.number(param.offset, WORD))
                found[places[records.places]] = structs.number(field.offset, size)
                known[places[records.places]] = sizes >= field.offset + size
    return found * known, known
