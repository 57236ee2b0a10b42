"""Which results differ between schedules, and not just from one run to the next."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from callproof.differ.difference import Altered
from callproof.differ.output import changed_lines, spelled_changes
from callproof.findings import Finding, Severity, Status, Verdict
from callproof.regex import Regex
from callproof.suite.plan import SCHEDULES
from callproof.trace import Trace

NOTHING_SCHEDULED = Verdict(
    SCHEDULES, Status.SKIPPED, reason="the workload gave the software device no work"
)
_CONFIRMATIONS = 4
"""How often both schedules run again before a difference counts. A hang is repeated only once."""
_SLOWDOWN, _LEAST_LIMIT_S = 20, 60.0
_MASK_HINT = "If that is a time, leave it out with `callproof run --mask REGEX`."


class Observation(NamedTuple):
    status: int | None
    """None if the workload did not end in time."""
    stdout: str

    @property
    def ending(self) -> str:
        return "does not end in time" if self.status is None else f"exits with {self.status}"


class Agreement(NamedTuple):
    verdict: Verdict
    culprit: str | None = None
    """The first schedule that is blamed."""


def time_limit(first_run_s: float) -> float:
    """For the later runs of a workload that has no limit of its own."""
    return max(_SLOWDOWN * first_run_s, _LEAST_LIMIT_S)


def may_depend_on_schedule(trace: Trace) -> bool:
    unrecorded = trace.info.only or trace.info.skip or trace.gaps
    return bool(unrecorded) or any(
        it.api.name == "ze" and it.row.schedules for it in trace.functions
    )


def compare(
    results: Mapping[str, Observation],
    run_again: Callable[[str], Observation],
    masks: Sequence[Regex] = (),
    expected_status: int = 0,
) -> Agreement:
    """`results` has one run of each schedule. More are made only where those differ."""
    runs = _Observations({name: [it] for name, it in results.items()}, run_again, masks)

    def unfitness(schedule: str) -> tuple[bool, bool]:
        return results[schedule].status != expected_status, results[schedule].status is None

    for reference in sorted(results, key=unfitness):
        deviations = runs.deviations_from(reference)
        if runs.is_steady(reference):
            return _conclusion(runs, reference, deviations)
    return _conclusion(runs, next(iter(results)), [])


@dataclass
class _Deviation:
    schedules: list[str]
    """The first was run again. The others gave the same result once."""
    lines: Sequence[Altered]
    """Empty if the exit status differs."""
    repeats: bool = True
    """Otherwise these lines differ among the schedule's own runs too."""


@dataclass
class _Observations:
    results: dict[str, list[Observation]]
    run_again: Callable[[str], Observation]
    masks: Sequence[Regex]

    def is_steady(self, schedule: str) -> bool:
        return len({it.status for it in self.results[schedule]}) == 1

    def deviations_from(self, reference: str) -> list[_Deviation]:
        found: list[_Deviation] = []
        for schedule in self.results:
            if schedule == reference or not self._differs(reference, schedule):
                continue
            if like := next(
                (d for d in found if not self._differs(d.schedules[0], schedule)), None
            ):
                like.schedules.append(schedule)
            elif self._differs_each_time(reference, schedule):
                found.append(self._deviation(reference, schedule))
        # Later runs of the reference may have shown more of it to vary.
        return [it for it in found if self._differs(reference, it.schedules[0])]

    def varying_lines(self, schedule: str) -> int:
        printed = [it.stdout for it in self.results[schedule]]
        return changed_lines(printed, printed[0], self.masks).varying

    def _differs(self, reference: str, schedule: str) -> bool:
        """Whether each run of `schedule` is unlike what the runs of `reference` have in common."""
        if not (self.is_steady(reference) and self.is_steady(schedule)):
            return False
        ours, theirs = self.results[reference][0], self.results[schedule][0]
        if ours.status != theirs.status or ours.status is None:
            return ours.status != theirs.status
        return all(self._changes(reference, it) for it in self.results[schedule])

    def _differs_each_time(self, reference: str, schedule: str) -> bool:
        """The two take turns, so that whatever drifts, as a clock does, shows in both."""
        hangs = self.results[schedule][0].status is None
        for _ in range(1 if hangs else _CONFIRMATIONS):
            for turn in reference, schedule:
                self.results[turn].append(self.run_again(turn))
                if not self._differs(reference, schedule):
                    return False
        return True

    def _deviation(self, reference: str, schedule: str) -> _Deviation:
        ours, theirs = self.results[reference][0], self.results[schedule][0]
        if ours.status != theirs.status:
            return _Deviation([schedule], ())
        lines, back = self._changes(reference, theirs), self._changes(schedule, ours)
        steady = {text for it in back for text in (it.before, it.after)} - {None}
        repeated = [it for it in lines if it.before in steady or it.after in steady]
        return _Deviation([schedule], repeated or lines, bool(repeated))

    def _changes(self, schedule: str, other: Observation) -> Sequence[Altered]:
        printed = [it.stdout for it in self.results[schedule]]
        return changed_lines(printed, other.stdout, self.masks).lines


def _conclusion(runs: _Observations, reference: str, deviations: Sequence[_Deviation]) -> Agreement:
    findings = tuple(_finding(runs, reference, it) for it in deviations)
    if culprit := next((it.schedules[0] for it in deviations if it.repeats), None):
        return Agreement(Verdict(SCHEDULES, Status.FAILED, findings), culprit)
    if unsteady := next((it for it in runs.results if not runs.is_steady(it)), None):
        endings = " or ".join(dict.fromkeys(it.ending for it in runs.results[unsteady]))
        reason = f"from one run to the next under {unsteady} alone, the workload {endings}"
        return Agreement(Verdict(SCHEDULES, Status.UNDECIDED, findings, reason))
    if runs.results[reference][0].status is None:
        reason = "the workload does not end in time under any schedule"
        return Agreement(Verdict(SCHEDULES, Status.UNDECIDED, reason=reason))
    reason = f"ran under {', '.join(runs.results)}"
    if varying := runs.varying_lines(reference):
        reason += f"; lines of output that vary by themselves, and count only in part: {varying:,}"
    return Agreement(Verdict(SCHEDULES, Status.PASSED, findings, reason))


def _finding(runs: _Observations, reference: str, deviation: _Deviation) -> Finding:
    schedule, *alike = deviation.schedules
    ours, theirs = runs.results[reference][0], runs.results[schedule][0]
    if not deviation.lines:
        message = (
            f"under {schedule} the workload {theirs.ending}; under {reference} it {ours.ending}"
        )
    elif deviation.repeats:
        message = f"the output under {schedule} is not that under {reference}"
    else:
        message = f"output that is steady under {reference} varies from run to run under {schedule}"
    details = [
        *spelled_changes(deviation.lines),
        *[_MASK_HINT] * bool(deviation.lines),
        *[f"The same under {', '.join(alike)}."] * bool(alike),
        f"Repeat it with `--schedule {schedule}`.",
    ]
    severity = Severity.ERROR if deviation.repeats else Severity.WARNING
    return Finding(SCHEDULES, severity, message, details=tuple(details))
