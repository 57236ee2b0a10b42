"""What went wrong in one run of a generated program."""

import re
from dataclasses import dataclass, field

from callproof import rules
from callproof.findings import Finding, Layer, Severity, Status
from callproof.recorder.series import Recorded
from callproof.trace import Trace

ENDINGS = ("hang", "crash", "wrong-data", "failed-call")
_HARMLESS = ("lifetimes.leak",)
"""Errors that bring no others about."""
_CONSEQUENCES = ("memory.race",)
"""Beside another error, that one says more."""
_OF_LONG_RUNS = ("lifetimes.growth",)
_FAILED_CALL = re.compile(r"CallFailed: (\w+ returned \w+)$")
_WRONG_DATA = "AssertionError: "
_ALL_ALIKE = re.compile(r"\[(-?\d+)(?:, \1)+\]")
_UNSUPPORTED = re.compile(r"UR_RESULT_ERROR_UNSUPPORTED_\w+$")


@dataclass(frozen=True)
class FailureKind:
    """Equal for two runs that fail alike."""

    name: str
    """A rule's id, or one of the `ENDINGS`."""
    subject: str
    severity: Severity
    message: str = field(compare=False)
    hung: bool = field(compare=False)

    def __str__(self) -> str:
        return f"{self.name} {self.subject}".strip()


@dataclass(frozen=True)
class Judgement:
    symptoms: tuple[FailureKind, ...] = ()
    doubt: str = ""
    """Why a run without symptoms shows nothing."""


def judge(run: Recorded) -> Judgement:
    """Of the errors that may have caused each other, only the first is a symptom."""
    trace, last_words = run.trace, run.last_words
    if (refusal := _FAILED_CALL.search(last_words)) and _UNSUPPORTED.search(last_words):
        return Judgement(doubt=refusal[1])
    if trace.info.status == 1 and not (refusal or last_words.startswith(_WRONG_DATA)):
        return Judgement(doubt=f"the program itself failed: {last_words}")
    verdicts = rules.check(trace)
    findings = [it for one in verdicts for it in one.findings if it.check not in _OF_LONG_RUNS]
    findings.sort(key=lambda it: (it.check in _CONSEQUENCES, it.calls[0]))
    errors = [it for it in findings if it.severity is Severity.ERROR]
    symptoms = [_of_rule(it, trace) for it in errors if it.check not in _HARMLESS][:1]
    if not symptoms and trace.info.status:
        symptoms = [_of_ending(trace, last_words)]
    if not symptoms:
        lesser = (it for it in findings if it in errors or it.layer is not Layer.PROGRAM)
        firsts = {it.check: it for it in reversed(list(lesser))}
        symptoms = [_of_rule(it, trace) for it in firsts.values()]
    doubts = (it.reason for it in verdicts if it.status is Status.UNDECIDED)
    return Judgement(tuple(symptoms), "" if symptoms else next(doubts, ""))


def _of_rule(finding: Finding, trace: Trace) -> FailureKind:
    """A leaked event and a leaked kernel are two defects. Any two commands may lack one order."""
    by_function = finding.check.startswith(("lifetimes.", "results."))
    subject = trace[finding.calls[0]].name if by_function else ""
    return FailureKind(
        finding.check, subject, finding.severity, finding.message, trace.info.timed_out
    )


def _of_ending(trace: Trace, last_words: str) -> FailureKind:
    info = trace.info
    inside = next((trace[it].name for it in trace.unfinished), "")
    where = f" in {inside}" if inside else ""
    if info.timed_out:
        name, subject, message = "hang", "", f"the program hung{where}"
    elif info.signal:
        name, subject, message = "crash", "", f"the program got {info.signal_name}{where}"
    elif last_words.startswith(_WRONG_DATA):
        name, subject, message = (
            "wrong-data",
            "",
            _ALL_ALIKE.sub(r"\1", last_words).partition(": ")[2],
        )
    else:
        refusal = _FAILED_CALL.search(last_words)
        name, subject = "failed-call", refusal[1] if refusal else f"exit {info.status}"
        message = subject
    return FailureKind(name, subject, Severity.ERROR, message, info.timed_out)
