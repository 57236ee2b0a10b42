"""Shows that an entry can fail, by changing a trace that it passes on until it does."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from callproof.expect.checking import Judge
from callproof.expect.model import Entry, Next, forbidden_in, patterns_in, steps_in
from callproof.expect.mutants import Mutant, Mutator
from callproof.expect.scopes import Stretch
from callproof.findings import Finding, Severity, Source, Status, Verdict
from callproof.pattern.matching.bindings import Env
from callproof.pattern.matching.budget import OutOfBudget
from callproof.pattern.matching.comparing import turning_points
from callproof.pattern.matching.matcher import Matcher
from callproof.trace import Trace

_MAX_STRETCHES = 50
_MAX_MUTANTS = 80
_MAX_COPIES = 10_000


def mutate(entry: Entry, trace: Trace) -> Verdict:
    """Passed if each of the entry's assertions is broken by some change, failed if one never is.

    A change that only leaves a scope empty or unclosed breaks no assertion.
    """
    held: dict[Entry, list[tuple[Stretch, Env]]] = defaultdict(list)

    def observe(member: Entry, stretch: Stretch, env: Env) -> None:
        if len(held[member]) < _MAX_STRETCHES:
            held[member].append((stretch, env))

    if entry.undefined or Judge(entry, Matcher(trace), observe).verdict().status != Status.PASSED:
        reason = "it does not pass on the trace as recorded"
        return Verdict(entry.name, Status.SKIPPED, reason=reason, source=entry.source)
    killers, survivors = [], []
    for member in entry.family():
        for assertion, source in _assertions(member):
            mutants = _mutants(trace, member, assertion, held[member])
            tried = []
            for mutant in islice(mutants, _MAX_MUTANTS):
                tried.append(mutant.description)
                if _breaks(entry, member, assertion, mutant):
                    killers.append(mutant.description)
                    break
            else:
                survivors.append(_survivor(entry, assertion, source, tried, bool(held[member])))
    if survivors:
        findings = (*survivors, *entry.warnings)
        return Verdict(entry.name, Status.FAILED, findings, source=entry.source)
    reason = f"broken by {'; by '.join(killers)}"
    return Verdict(entry.name, Status.PASSED, entry.warnings, reason, source=entry.source)


def _assertions(entry: Entry) -> Iterator[tuple[str, Source | None]]:
    never = entry.never[0] if entry.never else None
    parts = {
        "sequence": entry.sequence,
        "never": never,
        "count": entry.count or entry.ratio,
        "every": entry.every,
        "peak_memory": entry.peak_memory,
    }
    return ((assertion, part.source) for assertion, part in parts.items() if part)


def _breaks(entry: Entry, member: Entry, assertion: str, mutant: Mutant) -> bool:
    judge = Judge(entry, Matcher(mutant.trace, mutant.overrides))
    judge.examine()
    return any((v.entry, v.assertion) == (member, assertion) for v in judge.tally.violations)


def _survivor(
    entry: Entry, assertion: str, source: Source | None, tried: list[str], ran: bool
) -> Finding:
    if not ran:
        detail = "its scope matches nowhere in this trace"
    elif tried:
        detail = f"tried {len(tried)}, such as {'; '.join(list(dict.fromkeys(tried))[:3])}"
    else:
        detail = "no call matches its patterns, and none could be inserted"
    message = f"no change to the trace breaks this `{assertion}`"
    return Finding(entry.name, Severity.ERROR, message, source=source, details=(detail,))


def _mutants(
    trace: Trace, entry: Entry, assertion: str, held: list[tuple[Stretch, Env]]
) -> Iterator[Mutant]:
    for stretch, env in held:
        try:
            yield from _changes(Mutator(trace, stretch, env), entry, assertion, env)
        except OutOfBudget:
            return


def _changes(mutator: Mutator, entry: Entry, assertion: str, env: Env) -> Iterator[Mutant]:
    if assertion == "sequence" and entry.sequence:
        steps = entry.sequence.steps
        forbidden = forbidden_in(steps)
        wanted = [pattern for pattern in patterns_in(steps) if pattern not in forbidden]
        for step in steps_in(steps):
            yield from mutator.intrusions(step) if isinstance(step, Next) else ()
        for pattern in reversed(wanted):
            yield from mutator.moves(pattern)
            yield from mutator.alterations(pattern, pattern)
            yield from mutator.drops(pattern)
            yield from mutator.repeats(pattern)
        # With alternatives, no one step is needed.
        yield from mutator.drops(*wanted)
        for pattern in forbidden:
            yield from mutator.plants(pattern)
    elif assertion == "never":
        for pattern in entry.never:
            yield from mutator.plants(pattern)
    elif assertion == "count" and entry.count:
        many = min(turning_points(entry.count.value, env)[-1], _MAX_COPIES)
        yield from mutator.repeats(entry.count.of)
        yield from mutator.drops(entry.count.of)
        for copies in dict.fromkeys((1, max(many, 1))):
            yield from mutator.plants(entry.count.of, copies)
    elif assertion == "count" and entry.ratio:
        ratio, high = entry.ratio, entry.ratio.bounds.high
        yield from mutator.drops(ratio.per)
        yield from mutator.drops(ratio.of)
        yield from mutator.repeats(ratio.of)
        yield from mutator.plants(ratio.of if high < math.inf else ratio.per)
    elif assertion == "peak_memory" and entry.peak_memory:
        yield from mutator.resizes(entry.peak_memory)
    elif entry.every:
        yield from mutator.alterations(entry.every.of, entry.every.must)
        yield from mutator.moves(entry.every.of)
        if outside := entry.every.must.outside:
            yield from mutator.plants(replace(entry.every.of, inside=outside))
        yield from mutator.plants(entry.every.of)
