"""A vectorized filter: narrows a pattern down on the trace's columns, before calls are decoded.

Calls are grouped into equivalence classes (such as all sizes above a `min`), and the
ordinary matcher tests one of each.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callproof.api.model import Member, Type
from callproof.pattern import catalog
from callproof.pattern.matching.calls import CallMatcher
from callproof.pattern.matching.comparing import turning_points
from callproof.pattern.syntax import (
    Expected,
    Field,
    Items,
    Pattern,
    ResultClass,
    Variable,
    variables_in,
)
from callproof.trace import Bools, Coverage, Ints, TracedFunction

THREAD = "thread"
NUMBER = "number"

_NATIVE_HANDLE = "ur_native_handle_t"
_MAX_CLASSES = 256
_SCALARS = ("int", "handle", "enum", "flags", "bool", "void", "callback")


@dataclass
class Column:
    """What one variable would be bound to, for each candidate."""

    domain: str
    """`NUMBER`, `THREAD`, or the type of a handle."""
    values: NDArray[np.uint64]


@dataclass
class Candidates:
    """Every call that matches is among `ids`."""

    ids: Ints
    exact: bool = True
    """Whether all whose `columns` equal the bound variables match, without decoding."""
    columns: dict[str, Column] = field(default_factory=dict)

    def keep(self, mask: Bools) -> None:
        if not mask.all():
            self.ids = self.ids[mask]
            for column in self.columns.values():
                column.values = column.values[mask]

    def bind(self, name: str, column: Column) -> None:
        self.exact &= name not in self.columns
        self.columns.setdefault(name, column)


def find_candidates(
    calls: CallMatcher, pattern: Pattern, within: range | None = None
) -> Candidates:
    named = {calls.trace.functions[index] for index in calls.signatures(pattern)}
    batches = calls.trace.batches(named.__contains__, within=within)
    return _merge([narrow(calls, pattern, ids) for ids in batches])


def narrow(calls: CallMatcher, pattern: Pattern, ids: Ints) -> Candidates:
    """The candidates among these calls."""
    trace, signatures = calls.trace, calls.signatures(pattern)
    functions = trace.function[ids]
    present = np.flatnonzero(np.bincount(functions)).tolist()
    parts = []
    for index in filter(signatures.__contains__, present):
        part = Candidates(ids if len(present) == 1 else ids[functions == index])
        _narrow_by_result(calls, pattern, part)
        for argument, name in zip(pattern.args, signatures[index], strict=True):
            _narrow_by_argument(calls, trace.functions[index], argument, name, part)
        parts.append(part)
    found = _merge(parts)
    if isinstance(pattern.thread, Variable):
        found.bind(pattern.thread.name, Column(THREAD, trace.thread[found.ids].astype(np.uint64)))
    elif pattern.thread is not None:
        found.exact = False
    if pattern.inside:
        _narrow_by_ancestor(calls, pattern.inside, found)
    return found


def _merge(parts: list[Candidates]) -> Candidates:
    if len(parts := [part for part in parts if len(part.ids)]) <= 1:
        return parts[0] if parts else Candidates(np.empty(0, np.int64))
    ids = np.concatenate([part.ids for part in parts])
    order = slice(None) if (ids[1:] > ids[:-1]).all() else ids.argsort(kind="stable")
    merged = Candidates(ids[order], all(part.exact for part in parts))
    for name in {name for part in parts for name in part.columns}:
        columns = [part.columns[name] for part in parts if name in part.columns]
        if len(columns) == len(parts) and len({column.domain for column in columns}) == 1:
            values = np.concatenate([column.values for column in columns])
            merged.columns[name] = Column(columns[0].domain, values[order])
        else:
            merged.exact = False
    return merged


def _narrow_by_result(calls: CallMatcher, pattern: Pattern, found: Candidates) -> None:
    trace, result = calls.trace, pattern.result
    if result is ResultClass.ANY:
        return
    finished, failed = trace.finished[found.ids], trace.failed[found.ids]
    lost = ~finished & np.isin(trace.process[found.ids], list(calls.torn)) if calls.torn else False
    if isinstance(result, ResultClass):
        outcomes = {ResultClass.SUCCESS: finished & ~failed, ResultClass.ERROR: finished & failed}
        found.keep(outcomes.get(result, ~finished) | lost)
        found.exact &= not np.any(lost)
    elif variables_in(result) or np.any(lost):
        found.exact = False
    else:

        def test(call: int, lenient: bool) -> object:
            comparison = calls.comparison(call, lenient)
            return calls.match_result(result, calls.call(call), comparison, [{}])

        found.keep(finished)
        _keep_classes(found, trace.status[found.ids], test)


def _narrow_by_argument(
    calls: CallMatcher, traced: TracedFunction, argument: Field, name: str | None, found: Candidates
) -> None:
    member = catalog.parameter(traced.function, argument.name) if traced.known else None
    type_ = traced.api.types.get(member.base) if member else None
    overridden = any(name in values for values in calls.overrides.values())
    if overridden or not (member and type_ and name and _is_plain(member, type_)):
        found.exact = False
        return
    trace, value = calls.trace, argument.value
    if member.direction == "out" and (failed := trace.failed[found.ids]).any():
        found.keep(~failed | trace.values(found.ids, name)[1])
    if member.length is not None and member.content == "data":
        _narrow_by_elements(calls, member, type_, value, found)
        return
    values, known = trace.values(found.ids, name)
    # For a pointer to a number, 0 is ambiguous: a zero, or a null pointer.
    points = type_.kind in ("handle", "void", "callback") or member.content == "address"
    clear = known & (values != 0) if member.depth and not points else known
    if isinstance(value, Variable) and clear.all() and (domain := _domain(calls, member, type_)):
        found.bind(value.name, Column(domain, values))
        found.keep(values != 0 if points else known)
    elif variables_in(value):
        found.exact = False
    else:
        ordered = points or (type_.kind == "int" and not type_.signed)
        classes = _ranks(values, value) if ordered else values
        if not clear.all():
            classes = np.unique(classes, return_inverse=True)[1]
            classes[~clear] = -1 - np.flatnonzero(~clear)

        def test(call: int, lenient: bool) -> object:
            actual = calls.argument(calls.call(call), name)
            return calls.comparison(call, lenient).match(value, actual, {})

        _keep_classes(found, classes, test)


def _narrow_by_elements(
    calls: CallMatcher, member: Member, type_: Type, value: Expected, found: Candidates
) -> None:
    """For `[$a, $b]`, the usual pattern for a wait list."""
    items = value.items if isinstance(value, Items) and value.ordered else ()
    names = [item.name for item in items if isinstance(item, Variable)]
    if not names or len(names) < len(items) or type_.kind != "handle" or member.depth != 1:
        found.exact = False
        return
    rows, values = calls.trace.elements(found.ids, member.name)
    lengths = np.bincount(rows, minlength=len(found.ids))
    if not calls.trace.values(found.ids, member.name)[1].all() or not _domain(calls, member, type_):
        found.exact = False
        return
    table = values[lengths[rows] == len(names)].reshape(-1, len(names))
    found.keep(lengths == len(names))
    for position, name in enumerate(names):
        found.bind(name, Column(type_.name, table[:, position]))
    found.keep((table != 0).all(axis=1))


def _narrow_by_ancestor(calls: CallMatcher, inside: Pattern, found: Candidates) -> None:
    keep = np.zeros(len(found.ids), bool)
    rows, ancestors = np.arange(len(found.ids)), found.ids
    while len(rows := rows[(ancestors := calls.trace.parent[ancestors]) >= 0]):
        ancestors = ancestors[ancestors >= 0]
        outer = narrow(calls, inside, np.unique(ancestors, return_index=True)[0])
        keep[rows] |= np.isin(ancestors, outer.ids)
        found.exact &= outer.exact and not inside.variables
    found.keep(keep)


def _keep_classes(
    found: Candidates, classes: NDArray[Any], test: Callable[[int, bool], object]
) -> None:
    if not len(classes):
        return
    # Consecutive calls mostly share a class, so sort only the changes.
    changes = np.flatnonzero(np.append(True, classes[1:] != classes[:-1]))
    distinct, first = np.unique(classes[changes], return_index=True)
    if len(distinct) > _MAX_CLASSES:
        found.exact = False
        return
    samples = found.ids[changes[first]].tolist()
    sure, possible = ([bool(test(call, lenient)) for call in samples] for lenient in (False, True))
    found.exact &= sure == possible
    found.keep(np.array(possible)[distinct.searchsorted(classes)])


def _ranks(values: NDArray[np.uint64], value: Expected) -> NDArray[Any]:
    points = {1, *(point for point in turning_points(value, {}) if 0 <= point < 2**64)}
    return np.array(sorted(points), np.uint64).searchsorted(values, "right")


def _is_plain(member: Member, type_: Type) -> bool:
    """Whether the trace has the parameter as numbers."""
    return member.content == "address" or (member.content == "data" and type_.kind in _SCALARS)


def _domain(calls: CallMatcher, member: Member, type_: Type) -> str | None:
    if member.content == "address" or type_.kind in ("void", "callback"):
        return NUMBER
    if type_.kind == "handle":
        reborn = Coverage.of(calls.trace).hides(type_.name, "creates", "also_creates")
        return None if reborn or type_.name == _NATIVE_HANDLE else type_.name
    return NUMBER if type_.kind == "int" and not type_.signed else None
