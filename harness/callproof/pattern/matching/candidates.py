"""A vectorized filter: narrows a pattern down on the trace's columns, before calls are decoded.

Calls are grouped into equivalence classes (such as all sizes above a `min`), and the
ordinary matcher tests one of each.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callproof.api.model import Member
from callproof.objects.kernels import Kernels
from callproof.pattern.catalog import CALLER, DURATION, KERNEL_NAME
from callproof.pattern.matching.calls import CallMatcher
from callproof.pattern.matching.classes import Classes, TooVaried, certain_variables
from callproof.pattern.matching.comparing import ValueMatcher
from callproof.pattern.matching.durations import limits_in
from callproof.pattern.syntax import Expected, Pattern, ResultClass, Variable, variables_in
from callproof.trace import Bools, Coverage, Ints, TracedFunction

THREAD = "thread"
NUMBER = "number"

_NATIVE_HANDLE = "ur_native_handle_t"
_MAX_CLASSES = 256


@dataclass
class VariableColumn:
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
    columns: dict[str, VariableColumn] = field(default_factory=dict)

    def keep(self, mask: Bools) -> None:
        if not mask.all():
            self.ids = self.ids[mask]
            for column in self.columns.values():
                column.values = column.values[mask]

    def bind(self, name: str, column: VariableColumn) -> None:
        self.exact &= name not in self.columns
        self.columns.setdefault(name, column)


def find_candidates(
    calls: CallMatcher, pattern: Pattern, within: range | None = None, process: int | None = None
) -> Candidates:
    named = {calls.trace.functions[index] for index in calls.signatures(pattern)}
    batches = calls.trace.batches(named.__contains__, within=within, process=process)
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
            _narrow_by_argument(calls, trace.functions[index], name, argument.value, part)
        parts.append(part)
    found = _merge(parts)
    if isinstance(pattern.thread, Variable):
        found.bind(
            pattern.thread.name, VariableColumn(THREAD, trace.thread[found.ids].astype(np.uint64))
        )
    elif pattern.thread is not None:
        found.exact = False
    if pattern.inside:
        _narrow_by_ancestor(calls, pattern.inside, found)
    if pattern.outside:
        _narrow_to_outside(calls, pattern.outside, found)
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
            merged.columns[name] = VariableColumn(columns[0].domain, values[order])
        else:
            merged.exact = False
    return merged


def _narrow_by_result(calls: CallMatcher, pattern: Pattern, found: Candidates) -> None:
    trace, result = calls.trace, pattern.result
    if result is ResultClass.ANY:
        return
    finished, failed = trace.finished[found.ids], trace.failed[found.ids]
    lost = _lost_returns(calls, found.ids) if calls.torn else False
    if result is ResultClass.INJECTED:
        found.keep((trace.status[found.ids] != 0) | lost)
        found.exact = False
    elif isinstance(result, ResultClass):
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
        found.keep(_test_classes(calls, found, trace.status[found.ids], test)[0])


def _narrow_by_argument(
    calls: CallMatcher, traced: TracedFunction, name: str | None, value: Expected, found: Candidates
) -> None:
    variables, certain = variables_in(value), set(certain_variables(value))
    overridden = any(name in values for values in calls.overrides.values())
    # A variable that occurs twice compares two values, which the classes do not. Several that
    # range over lists have too many bindings to try while they are unbound.
    entangled = len(set(variables)) < len(variables) or len(variables) > len(certain) + 1
    if name == DURATION.name and not overridden:
        _narrow_by_duration(calls, value, found)
        return
    if name == KERNEL_NAME.name and not (overridden or variables):
        _narrow_by_kernel(calls, value, found)
        return
    if name == CALLER.name and not overridden:
        _narrow_by_caller(calls, value, found)
        return
    if name is None or name not in traced.layout.members or overridden or entangled:
        found.exact = False
        return
    try:
        classes = _classify(calls, traced, name, value, found.ids)
    except TooVaried:
        found.exact = False
        return

    def test(call: int, lenient: bool) -> object:
        # What a variable is bound to does not matter yet, and finding a handle's object is slow.
        comparison = replace(calls.comparison(call, lenient), freeze=lambda _: None)
        return comparison.match(value, calls.argument(calls.call(call), name, value), {})

    possible, decided = _test_classes(calls, found, classes.numbers, test)
    for variable in variables:
        leaf = classes.leaves.get(variable) if decided and variable in certain else None
        if (
            leaf
            and leaf.reached[possible].all()
            and (domain := _domain(calls, traced, leaf.member))
        ):
            found.bind(variable, VariableColumn(domain, leaf.values))
        else:
            found.exact = False
    found.keep(possible)


def _narrow_by_duration(calls: CallMatcher, value: Expected, found: Candidates) -> None:
    trace, limits = calls.trace, np.array(limits_in(value))
    taken = trace.end[found.ids] - trace.start[found.ids]
    classes = limits.searchsorted(taken) + limits.searchsorted(taken, "right")

    def test(call: int, lenient: bool) -> object:
        duration = calls.argument(calls.call(call), DURATION.name, value)
        return calls.comparison(call, lenient).match(value, duration, {})

    classes[~trace.finished[found.ids]] = -1
    found.keep(_test_classes(calls, found, classes, test)[0])


def _narrow_by_kernel(calls: CallMatcher, value: Expected, found: Candidates) -> None:
    names, numbers = Kernels.of(calls.trace).among(found.ids)
    comparison = ValueMatcher(lenient=False, budget=calls.budget)
    matching = [bool(comparison.match(value, name, {})) for name in names]
    found.exact &= bool((numbers >= 0).all())
    found.keep(np.array([*matching, True])[numbers])  # the last is for those without a name


def _narrow_by_caller(calls: CallMatcher, value: Expected, found: Candidates) -> None:
    samples, classes = calls.trace.backtrace_classes(found.ids)
    names = [calls.argument(calls.call(it), CALLER.name, value) for it in samples.tolist()]
    possible, sure = (
        [bool(ValueMatcher(lenient, calls.budget).match(value, it, {})) for it in names]
        for lenient in (True, False)
    )
    found.exact &= possible == sure
    found.keep(np.array(possible, bool)[classes])


def _classify(
    calls: CallMatcher, traced: TracedFunction, name: str, value: Expected, ids: Ints
) -> Classes:
    trace, members = calls.trace, traced.layout.members
    classes, groups = Classes(traced.api, len(ids)), list(trace.records(ids, traced, name))
    group_numbers = np.zeros(len(ids), np.int64)
    for number, records in enumerate(groups[1:], 1):
        group_numbers[records.places] = number
    classes.split(slice(None), group_numbers)
    if calls.torn:
        classes.split(slice(None), _lost_returns(calls, ids))
    for records in groups:
        classes.member(records, members[name], list(members.values()), [value])
    return classes


def _lost_returns(calls: CallMatcher, ids: Ints) -> Bools:
    return ~calls.trace.finished[ids] & np.isin(calls.trace.process[ids], list(calls.torn))


def _narrow_by_ancestor(calls: CallMatcher, inside: Pattern, found: Candidates) -> None:
    enclosed, exact = _enclosed(calls, inside, found.ids)
    found.exact &= exact
    found.keep(enclosed)


def _narrow_to_outside(calls: CallMatcher, outside: Pattern, found: Candidates) -> None:
    enclosed, exact = _enclosed(calls, outside, found.ids)
    found.exact &= exact and not (calls.trace.gaps or calls.blind_spot(outside))
    if exact:
        found.keep(~enclosed)


def _enclosed(calls: CallMatcher, inside: Pattern, ids: Ints) -> tuple[Bools, bool]:
    """Which calls may be inside one that matches, and whether those surely are."""
    enclosed, exact = np.zeros(len(ids), bool), True
    rows, ancestors = np.arange(len(ids)), ids
    while len(rows := rows[(ancestors := calls.trace.parent[ancestors]) >= 0]):
        ancestors = ancestors[ancestors >= 0]
        outer = narrow(calls, inside, np.unique(ancestors, return_index=True)[0])
        enclosed[rows] |= np.isin(ancestors, outer.ids)
        exact &= outer.exact and not inside.variables
    return enclosed, exact


def _test_classes(
    calls: CallMatcher,
    found: Candidates,
    classes: NDArray[Any],
    test: Callable[[int, bool], object],
) -> tuple[Bools, bool]:
    """Which candidates may match, going by one of each class, and whether those surely do."""
    # Consecutive calls mostly share a class, so sort only the changes.
    changes = np.flatnonzero(np.diff(classes, prepend=classes[:1] - 1))
    distinct, first = np.unique(classes[changes], return_index=True)
    if len(distinct) > _MAX_CLASSES:
        found.exact = False
        return np.ones(len(classes), bool), False
    possible, decided, before = [], True, (calls.unknowns, calls.last_unknown)
    for call in found.ids[changes[first]].tolist():
        calls.unknowns = 0
        possible.append(bool(test(call, True)))
        decided &= not (possible[-1] and calls.unknowns) or bool(test(call, False))
    calls.unknowns, calls.last_unknown = before  # a sample may lie outside of every stretch
    found.exact &= decided
    runs = np.array(possible, bool)[distinct.searchsorted(classes[changes])]
    return runs.repeat(np.diff(changes, append=len(classes))), decided


def _domain(calls: CallMatcher, traced: TracedFunction, member: Member) -> str | None:
    type_ = traced.api.types[member.base]
    if member.depth or type_.kind == "callback":
        return NUMBER
    if type_.kind == "handle":
        reborn = Coverage.of(calls.trace).hides(type_.name, "creates", "also_creates")
        return None if reborn or type_.name == _NATIVE_HANDLE else type_.name
    return NUMBER if type_.kind == "int" and not type_.signed else None
