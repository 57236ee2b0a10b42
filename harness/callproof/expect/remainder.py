"""What is left of an entry without the assertions that are known to fail.

A stretch tells only its first violation, so the others show once that assertion is taken out.
"""

from collections.abc import Collection
from dataclasses import replace

from callproof.expect.assertions import Violation
from callproof.expect.model import Entry, patterns_in
from callproof.expect.program import variables_of
from callproof.pattern import Pattern
from callproof.pattern.syntax import variables_in

_VariableNames = frozenset[str]


def remainder(
    entry: Entry,
    known: Collection[Violation],
    bound: _VariableNames = frozenset(),
    lost: _VariableNames = frozenset(),
) -> Entry:
    """`bound` are the variables that have values. `lost` are those that a removed assertion bound:
    whatever uses one goes too, as it would match more than it was meant to.
    """
    keys = {violation.assertion for violation in known if violation.entry is entry}
    bound |= _scope_variables(entry)

    def keeps(key: str, binds: _VariableNames, *patterns: Pattern) -> bool:
        nonlocal bound, lost
        if key in keys or lost & binds.union(*(it.variables for it in patterns)):
            lost |= binds - bound
            return False
        bound |= binds
        return True

    sequence, count, every = entry.sequence, entry.count, entry.every
    if sequence and not keeps("sequence", variables_of(sequence.steps)):
        sequence = None
    if count and not keeps("count", frozenset(variables_in(count.value)), count.of):
        count = None
    if every and not keeps("every", frozenset(), every.of, every.must):
        every = None
    ratio = entry.ratio
    if ratio and not keeps("count", frozenset(), ratio.of, ratio.per):
        ratio = None
    entry = replace(
        entry, ratio=ratio, peak_memory=None if "peak_memory" in keys else entry.peak_memory
    )
    broken = {id(violation.forbidden) for violation in known}
    never = tuple(it for it in entry.never if id(it) not in broken and not lost & it.variables)
    nested = tuple(
        remainder(it, known, bound, lost) for it in entry.nested if not lost & _scope_variables(it)
    )
    return replace(entry, sequence=sequence, never=never, count=count, every=every, nested=nested)


def assertion_count(entry: Entry) -> int:
    return sum(
        len(it.never) + sum(map(bool, (it.sequence, it.count, it.ratio, it.every, it.peak_memory)))
        for it in entry.family()
    )


def _scope_variables(entry: Entry) -> _VariableNames:
    scope = entry.scope
    patterns = (*patterns_in(scope.given), *filter(None, (scope.opener, scope.closer)))
    return frozenset(name for pattern in patterns for name in pattern.variables)
