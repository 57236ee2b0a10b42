"""Checking one trace against entries and rules.

The rules are slow to import, so a check that names none does without them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from callproof import expect, pattern
from callproof.errors import CallproofError
from callproof.expect import Entry, ExpectationFile, RuleChoice, Suppression
from callproof.findings import Finding, Source, Status, Verdict
from callproof.options import listed
from callproof.suite.conditions import covers, obstacle
from callproof.suite.known_failures import applying, excuse
from callproof.suite.outcome import Outcome
from callproof.trace import Coverage, StackInfo, Trace

COMPLETE = "complete trace"


def rule_names() -> Iterator[str]:
    from callproof.rules import RULES

    yield from (*_families(), *RULES)


def _families() -> tuple[str, ...]:
    from callproof.rules import FAMILIES

    return FAMILIES


def choose_rules(names: str | Iterable[str]) -> tuple[RuleChoice, ...]:
    """The rules that the command line or Python names."""
    chosen = listed(names)
    for name in chosen:
        if name not in (known := ("all", *rule_names())):
            hint = "".join(f"Did you mean {n}? " for n in get_close_matches(name, known, n=1))
            raise CallproofError(
                f"there is no rule {name!r}", f"{hint}Choose `all` or {', '.join(_families())}."
            )
    return tuple(RuleChoice(name, Source("rules", 1)) for name in chosen)


def check_stored(
    trace: Trace, path: Path, files: Sequence[ExpectationFile], choices: Sequence[RuleChoice]
) -> list[Outcome]:
    """An outcome for each file, and one for the rules that were chosen besides."""
    stack = trace.info.stack
    checked = [
        (file.path, check_entries(file.entries, trace, stack), file.rules, file.suppress)
        for file in files
    ]
    if choices:
        checked.append((path, [], tuple(choices), sum((file.suppress for file in files), ())))
    outcomes = [
        Outcome(origin, "", path, (*verdicts, *check_rules(chosen, suppress, trace, stack)), stack)
        for origin, verdicts, chosen, suppress in checked
    ]
    told = [it.reason for o in outcomes for it in o.verdicts if it.status == Status.UNDECIDED]
    last = outcomes.pop()
    verdicts = (*last.verdicts, *check_complete(trace, told))
    return [*outcomes, replace(last, verdicts=verdicts, warnings=Coverage.of(trace).warnings)]


def check_complete(trace: Trace, told: Sequence[str] = ()) -> list[Verdict]:
    """An undecided verdict if calls were lost, unless the reasons `told` already say how."""
    losses = [it for it in Coverage.of(trace).losses if not any(it in text for text in told)]
    return [Verdict(COMPLETE, Status.UNDECIDED, reason="\n".join(losses))] if losses else []


def check_entries(
    entries: Sequence[Entry], trace: Trace, stack: StackInfo, mutate: bool = False
) -> list[Verdict]:
    """With `mutate`, an entry that holds passes only if some change to the trace breaks it."""
    return [_check_entry(entry, trace, stack, mutate) for entry in entries]


def _check_entry(entry: Entry, trace: Trace, stack: StackInfo, mutate: bool) -> Verdict:
    if blocked := obstacle(entry.requires, stack):
        return Verdict(entry.name, blocked.status, (), blocked.reason, source=entry.source)
    [verdict] = excuse(
        [expect.check_entry(entry, trace)],
        applying(entry.known_failures, stack),
        trace,
        lambda _, expected: expect.check_entry(entry, trace, expected),
    )
    return expect.mutate(entry, trace) if mutate and verdict.status == Status.PASSED else verdict


def rule_checks(choices: Sequence[RuleChoice]) -> list[str]:
    """The names of the verdicts that `check_rules` gives, in its order."""
    named = (_families() if it.name == "all" else (it.name,) for it in choices)
    return list(dict.fromkeys(name for names in named for name in names))


def check_rules(
    choices: Sequence[RuleChoice],
    suppressions: Sequence[Suppression],
    trace: Trace,
    stack: StackInfo,
) -> list[Verdict]:
    if not choices:
        return []
    from callproof import rules

    def suppressed(finding: Finding) -> bool:
        return any(_silences(suppression, finding, trace) for suppression in suppressions)

    def recheck(name: str, expected: Callable[[Finding], bool]) -> Verdict:
        [rest] = rules.check(trace, [name], lambda it: suppressed(it) or expected(it))
        return replace(rest, suppressed=verdicts[name].suppressed)

    names = rule_checks(choices)
    found = rules.check(trace, names, suppressed if suppressions else None)
    verdicts = {verdict.name: verdict for verdict in found}
    for choice in choices:
        group = [verdicts[name] for name in rule_checks([choice])]
        marks = applying(choice.known_failures, stack)
        verdicts |= {verdict.name: verdict for verdict in excuse(group, marks, trace, recheck)}
    return [_with_warnings(verdicts[name], suppressions) for name in names]


def _with_warnings(verdict: Verdict, suppressions: Sequence[Suppression]) -> Verdict:
    name = verdict.name
    its_own = (it for it in suppressions if covers(it.rule, name) or covers(name, it.rule))
    return replace(verdict, findings=sum((it.warnings for it in its_own), verdict.findings))


def _silences(suppression: Suppression, finding: Finding, trace: Trace) -> bool:
    if not covers(suppression.rule, finding.check):
        return False
    chosen = suppression.pattern
    return chosen is None or any(pattern.matches(trace, chosen, call) for call in finding.calls)
