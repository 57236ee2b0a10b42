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
from callproof.findings import COMPARISON_WARNINGS, Finding, Source, Status, Verdict
from callproof.options import listed
from callproof.suite.conditions import covers, obstacle
from callproof.suite.known_failures import applying, excuse
from callproof.suite.outcome import Outcome
from callproof.suite.promotion import promoted
from callproof.suite.sites import with_backtraces
from callproof.trace import Coverage, StackInfo, Trace

COMPLETE = "complete trace"
_SHARED_KEYS = ("suppress", "errors")
"""Those of the files apply to the rules that are chosen besides, too."""


def rule_names() -> Iterator[str]:
    from callproof.rules import RULES

    yield from (*_families(), *RULES)


def _families() -> tuple[str, ...]:
    from callproof.rules import FAMILIES

    return FAMILIES


def choose_rules(names: str | Iterable[str], others: Sequence[str] = ()) -> tuple[RuleChoice, ...]:
    """The rules that the command line or Python names."""
    chosen = listed(names)
    for name in chosen:
        if name not in (known := ("all", *rule_names(), *others)):
            hint = "".join(f"Did you mean {n}? " for n in get_close_matches(name, known, n=1))
            raise CallproofError(
                f"there is no rule {name!r}", f"{hint}Choose `all` or {', '.join(_families())}."
            )
    return tuple(RuleChoice(name, Source("rules", 1)) for name in chosen)


def choose_errors(names: str | Iterable[str]) -> tuple[str, ...]:
    """The warnings that the command line or Python wants to fail."""
    return tuple(choice.name for choice in choose_rules(names, COMPARISON_WARNINGS))


def comparison_errors(names: str | Iterable[str]) -> tuple[str, ...]:
    """As `choose_errors`, where no rule is checked."""
    for name in (chosen := listed(names)):
        if name not in ("all", *COMPARISON_WARNINGS):
            raise CallproofError(
                f"a comparison has no warning {name!r}",
                f"Choose `all` or {', '.join(COMPARISON_WARNINGS)}.",
            )
    return tuple(chosen)


def check_stored(
    trace: Trace,
    path: Path,
    files: Sequence[ExpectationFile],
    choices: Sequence[RuleChoice],
    errors: Sequence[str] = (),
    mutate: bool = False,
) -> list[Outcome]:
    """An outcome for each file, and one for the rules that were chosen besides."""
    stack = trace.info.stack
    if choices:
        suppress, named = (sum((getattr(it, key) for it in files), ()) for key in _SHARED_KEYS)
        files = [*files, ExpectationFile(path, (), (), tuple(choices), suppress, named)]
    require_rules_for(errors, [choice for file in files for choice in file.rules])
    outcomes = []
    for file in files:
        fatal = (*errors, *file.errors)
        own = check_entries(file.entries, trace, stack, fatal, mutate)
        own += check_rules(file.rules, file.suppress, trace, stack, fatal)
        outcomes.append(Outcome(file.path, "", path, tuple(with_backtraces(own, trace)), stack))
    told = [it.reason for o in outcomes for it in o.verdicts if it.status == Status.UNDECIDED]
    last = outcomes.pop()
    verdicts = (*last.verdicts, *check_complete(trace, told))
    warnings, dump = Coverage.of(trace).warnings, trace.thread_dump
    return [*outcomes, replace(last, verdicts=verdicts, warnings=warnings, dump=dump)]


def require_rules_for(errors: Sequence[str], choices: Sequence[RuleChoice]) -> None:
    for name in set(errors) - {"all"}:
        if name in COMPARISON_WARNINGS:
            raise CallproofError(
                f"{name} is a warning of a comparison, and a check compares nothing",
                "Give it to `callproof diff` or `callproof run --against`.",
            )
        if not any(covers(it, name) or covers(name, it) for it in rule_checks(choices)):
            raise CallproofError(
                f"{name} is to be an error, but is not among the rules that are checked",
                "Name it, or `all`, as a rule too.",
            )


def check_complete(trace: Trace, told: Sequence[str] = ()) -> list[Verdict]:
    """An undecided verdict if calls were lost, unless the reasons `told` already say how."""
    losses = [it for it in Coverage.of(trace).losses if not any(it in text for text in told)]
    return [Verdict(COMPLETE, Status.UNDECIDED, reason="\n".join(losses))] if losses else []


def check_entries(
    entries: Sequence[Entry],
    trace: Trace,
    stack: StackInfo,
    errors: Sequence[str],
    mutate: bool = False,
) -> list[Verdict]:
    """With `mutate`, an entry that holds passes only if some change to the trace breaks it."""
    return [promoted(_check_entry(entry, trace, stack, mutate), errors) for entry in entries]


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
    errors: Sequence[str],
) -> list[Verdict]:
    if not choices:
        return []
    from callproof import rules

    def suppressed(finding: Finding) -> bool:
        return any(_silences(suppression, finding, trace) for suppression in suppressions)

    def recheck(name: str, expected: Callable[[Finding], bool]) -> Verdict:
        def excused(finding: Finding) -> bool:
            [judged] = promoted(Verdict(name, Status.PASSED, (finding,)), errors).findings
            return suppressed(finding) or expected(judged)

        [rest] = rules.check(trace, [name], excused)
        return replace(promoted(rest, errors), suppressed=verdicts[name].suppressed)

    names = rule_checks(choices)
    found = rules.check(trace, names, suppressed if suppressions else None)
    verdicts = {verdict.name: promoted(verdict, errors) for verdict in found}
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
