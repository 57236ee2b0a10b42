"""Checking every trace of a folder, and folding what they have in common."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from callproof import suite
from callproof.expect import ExpectationFile, RuleChoice
from callproof.findings import Finding, Status, Verdict
from callproof.ranks.survey import Survey, at_most, grouped, without_numbers
from callproof.report.run_header import stack_json
from callproof.report.text.verdicts import STATUS_STYLES, status_word
from callproof.suite import Outcome

_COMPLETE = "complete folder"
_REPEATS = re.compile(r" \(and [0-9]+ more like it[^)]*\)")
_IDENTITY = re.compile(r"#[0-9]+(?:\+[0-9]+)?|\bcall [0-9]+|\b0x[0-9a-f]+")
"""Which call or object a message is about, as against how many or how large."""


class FolderCheck:
    """`outcomes` are as for one trace, but each verdict and finding has its `share`."""

    def __init__(
        self,
        folder: Path,
        files: Sequence[ExpectationFile],
        choices: Sequence[RuleChoice],
        errors: Sequence[str],
    ) -> None:
        self._survey = survey = Survey(
            folder,
            lambda trace: suite.check_stored(trace, folder, files, choices, errors),
            "checking",
        )
        usual, *unusual = survey.stacks.items() or [(None, None)]
        outcomes = [
            Outcome(each[0].path, "", None, tuple(self._verdicts(each)), usual[0])
            for each in zip(*survey.answers.values(), strict=True)
        ]
        if not outcomes or outcomes[-1].path != folder:
            outcomes.append(Outcome(folder, "", None, (), usual[0]))
        last = outcomes.pop()
        verdicts = last.verdicts
        if faults := survey.faults:
            verdicts += (Verdict(_COMPLETE, Status.UNDECIDED, reason="\n".join(faults)),)
        warnings = [*survey.warnings, *(f"{share}: ran on {stack}" for stack, share in unusual)]
        last = replace(last, verdicts=verdicts, warnings=warnings)
        self.outcomes = [*outcomes, last] if verdicts or warnings else outcomes

    def as_json(self) -> dict[str, object]:
        """What `--json` says of the folder, besides checks and findings."""
        survey = self._survey
        return {
            "stacks": [stack_json(stack) for stack in survey.stacks],
            "traces": [
                {
                    "path": str(path),
                    "rank": survey.ranks.get(path),
                    "host": it.run and it.run.host,
                    "status": it.run and it.run.status,
                    "error": it.fault or None,
                }
                for path, it in survey.readings.items()
            ],
        }

    def _verdicts(self, outcomes: Sequence[Outcome]) -> Iterator[Verdict]:
        """From what each trace gave for one file. Only some may have a check: "complete trace"."""
        checks = grouped(
            (key, (path, verdict))
            for path, outcome in zip(self._survey.answers, outcomes, strict=True)
            for key, verdict in _keyed(outcome.verdicts)
        )
        return (self._verdict(dict(each)) for each in checks.values())

    def _verdict(self, verdicts: dict[Path, Verdict]) -> Verdict:
        by_status = grouped((verdict.status, path) for path, verdict in verdicts.items())
        worst = next(status for status in STATUS_STYLES if status in by_status)
        share = self._survey.share(by_status[worst])
        reasons = []
        for status in filter(by_status.__contains__, STATUS_STYLES):
            said = [(verdicts[it].reason, it) for it in by_status[status] if verdicts[it].reason]
            if status == worst or status != Status.PASSED:
                reasons += [
                    text if those == share else f"{status_word(status)} {those}: {text}"
                    for text, those in self._survey.folded(said)
                ]
        found = [
            (path, finding)
            for path, verdict in verdicts.items()
            if verdict.status == worst or verdict.status != Status.KNOWN_FAILURE
            for finding in verdict.findings
        ]
        stretches = [it for path in share.traces if (it := verdicts[path].stretches) is not None]
        return replace(
            verdicts[share.traces[0]],
            findings=self._findings(found),
            reason="\n".join(at_most(reasons)),
            stretches=sum(stretches) if stretches else None,
            suppressed=sum(verdict.suppressed for verdict in verdicts.values()),
            share=share,
        )

    def _findings(self, found: Sequence[tuple[Path, Finding]]) -> tuple[Finding, ...]:
        """The first of each kind stands for the rest. The rarest come first."""
        kinds = grouped((_kind(finding), (path, finding)) for path, finding in found).values()
        folded = [
            replace(alike[0][1], share=self._survey.share(path for path, _ in alike))
            for kind in kinds
            for alike in _usual_and_odd(kind)
        ]
        return tuple(sorted(folded, key=lambda it: len(it.share.traces) if it.share else 0))


def _keyed(verdicts: Sequence[Verdict]) -> Iterator[tuple[Hashable, Verdict]]:
    """Two entries may have one name."""
    seen: Counter[str] = Counter()
    for verdict in verdicts:
        seen[verdict.name] += 1
        yield (verdict.name, seen[verdict.name]), verdict


def _kind(finding: Finding) -> Hashable:
    message = without_numbers(_gist(finding))
    site = next((it and it.place for it in finding.sites), None)
    return (
        finding.check,
        finding.severity,
        finding.layer,
        finding.key,
        finding.source,
        message,
        site,
    )


def _gist(finding: Finding) -> str:
    return _IDENTITY.sub("", _REPEATS.sub("", finding.message))


def _usual_and_odd(kind: list[tuple[Path, Finding]]) -> list[list[tuple[Path, Finding]]]:
    """Where most traces agree on the figures, as in "5 calls match", the others stand apart."""
    gists = grouped((path, _gist(finding)) for path, finding in kind)
    [(usual, count)] = Counter(map(frozenset, gists.values())).most_common(1)
    if 2 * count <= len(gists):
        return [kind]
    return list(grouped((set(gists[it[0]]) == usual, it) for it in kind).values())
