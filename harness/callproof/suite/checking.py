"""Checking one trace against entries and rules."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

from callproof import expect, pattern, rules
from callproof.errors import CallproofError
from callproof.expect import Entry, ExpectationFile, RuleChoice, Suppression
from callproof.findings import Finding, Source, Status, Verdict
from callproof.options import listed
from callproof.suite.conditions import covers, excuse, obstacle
from callproof.suite.outcome import Outcome
from callproof.trace import StackInfo, Trace


def rule_names() -> tuple[str, ...]:
    return (*rules.FAMILIES, *rules.RULES)


def choose_rules(names: str | Iterable[str]) -> tuple[RuleChoice, ...]:
    """The rules that the command line or Python names."""
    chosen, known = listed(names), ("all", *rule_names())
    for name in chosen:
        if name not in known:
            hint = "".join(f"Did you mean {n}? " for n in get_close_matches(name, known, n=1))
            raise CallproofError(
                f"there is no rule {name!r}", f"{hint}Choose `all` or {', '.join(rules.FAMILIES)}."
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
    return [
        Outcome(origin, "", path, (*verdicts, *check_rules(chosen, suppress, trace, stack)), stack)
        for origin, verdicts, chosen, suppress in checked
    ]


def check_entries(
    entries: Sequence[Entry], trace: Trace, stack: StackInfo, mutate: bool = False
) -> list[Verdict]:
    """With `mutate`, an entry that holds passes only if some change to the trace breaks it."""
    verdicts = []
    for entry in entries:
        if blocked := obstacle(entry.requires, stack):
            verdict = Verdict(entry.name, blocked.status, (), blocked.reason, source=entry.source)
        else:
            [verdict] = excuse([expect.check_entry(entry, trace)], entry.known_failures, stack)
        if mutate and verdict.status == Status.PASSED:
            verdict = expect.mutate(entry, trace)
        verdicts.append(verdict)
    return verdicts


def rule_checks(choices: Sequence[RuleChoice]) -> list[str]:
    """The names of the verdicts that `check_rules` gives, in its order."""
    named = (rules.FAMILIES if it.name == "all" else (it.name,) for it in choices)
    return list(dict.fromkeys(name for names in named for name in names))


def check_rules(
    choices: Sequence[RuleChoice],
    suppressions: Sequence[Suppression],
    trace: Trace,
    stack: StackInfo,
) -> list[Verdict]:
    if not choices:
        return []

    def suppressed(finding: Finding) -> bool:
        return any(_silences(suppression, finding, trace) for suppression in suppressions)

    names = rule_checks(choices)
    found = rules.check(trace, names, suppressed if suppressions else None)
    verdicts = {verdict.name: verdict for verdict in found}
    for choice in choices:
        group = [verdicts[name] for name in rule_checks([choice])]
        verdicts |= {v.name: v for v in excuse(group, choice.known_failures, stack)}
    return [verdicts[name] for name in names]


def _silences(suppression: Suppression, finding: Finding, trace: Trace) -> bool:
    if not covers(suppression.rule, finding.check):
        return False
    chosen = suppression.pattern
    return chosen is None or any(pattern.matches(trace, chosen, call) for call in finding.calls)
