"""Judges a run with an injected failure against the clean ones."""

import re
import signal
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from callproof import report
from callproof.differ.output import changed_lines
from callproof.explore.sweep.aftermath import Aftermath
from callproof.explore.sweep.causes import Checked, caused_by
from callproof.explore.sweep.sites import Site
from callproof.explore.sweep.trials import Trial, TrialOutcome
from callproof.recorder import Run
from callproof.regex import Regex
from callproof.report.style import shortened
from callproof.trace import Coverage, Trace

_NOT_BY_CHOICE = re.compile(
    r"(?:free|malloc|realloc|munmap_chunk|malloc_consolidate)\(\): |double free or corruption"
    r"|corrupted (?:double-linked list|size vs)|stack smashing|Fatal glibc error|pure virtual"
    r"|ERROR: \w+Sanitizer|instance of 'ur_result_t'"
)
"""The last words of an abort that the program did not choose."""
_MAX_LINES, _MAX_WIDTH = 3, 200
_RUNAWAY_CALLS = 200_000
"""A hung run with so many more calls than the clean one is in a loop, and not worth checking."""


@dataclass(frozen=True)
class Clean:
    """What the runs without a failure did."""

    outputs: Sequence[str]
    masks: Sequence[Regex]
    findings: frozenset[Hashable]
    refusals: frozenset[Hashable]
    adapter: str | None
    calls: int
    seconds: float


class TrialJudge:
    def __init__(self, clean: Clean, run: Run, trace: Trace) -> None:
        self._clean, self._run, self._trace = clean, run, trace
        self.aftermath = Aftermath(trace, clean.refusals)

    def trial(self, site: Site) -> Trial:
        reached = [Site.of(self._trace, it.id) for it in self.aftermath.firsts]
        if not reached:
            return Trial(site, TrialOutcome.NOT_REACHED, "this run made fewer such calls")
        trial = self._judged(site if site in reached else reached[0])
        if site in reached or trial.outcome.is_fault:
            return trial
        return Trial(site, TrialOutcome.NOT_REACHED, "this run made that call elsewhere")

    def _judged(self, site: Site) -> Trial:
        after, adapter = self.aftermath, self._trace.info.stack.adapter
        if self._run.timed_out:
            return self._cut_short(site, TrialOutcome.HUNG, "it hangs")
        if crash := self._crash():
            return self._cut_short(site, TrialOutcome.CRASHED, crash)
        if adapter and adapter != self._clean.adapter:
            return Trial(site, TrialOutcome.ABSORBED, f"it ran on the adapter {adapter} instead")
        errors = self._checked.errors
        # Later errors mostly follow from the first.
        breach = next(((it.check, self._trace[it.calls[0]].name) for it in errors), None)
        if wrong := self._wrong_output():
            message, symptom = f"{wrong[0]}; {after.telling}", (after.outer.name, breach)
            layer = errors[0].layer if errors else after.at_fault
            return Trial(
                site, TrialOutcome.WRONG_OUTPUT, message, wrong[1:], layer, errors, symptom
            )
        if errors:
            message = f"it breaks a rule; {after.telling}"
            return Trial(site, TrialOutcome.VIOLATED, message, (), errors[0].layer, errors, breach)
        if self._run.status:
            message = f"it gave up ({report.ending(self._trace)}); {after.telling}"
            losses = tuple(Coverage.of(self._trace).losses)
            return Trial(site, TrialOutcome.HANDLED, message, doubts=losses)
        outcome = TrialOutcome.HANDLED if after.told else TrialOutcome.ABSORBED
        return Trial(site, outcome, f"it went on; {after.telling}", doubts=self._checked.doubts)

    def _cut_short(self, site: Site, outcome: TrialOutcome, what: str) -> Trial:
        after = self.aftermath
        what += f" in {after.last_call.name}" if after.last_call else ""
        # Without a pid it is a guess from the kernel's log, and may be of a run beside this one.
        faults = (it.backtrace for it in self._trace.thread_dump.threads if it.fault and it.pid)
        place = next((it[0].without_folders() for it in faults if it), None)
        last_words = self._run.last_words if outcome is TrialOutcome.CRASHED else ""
        return Trial(
            site,
            outcome,
            what if after.ended_in_failing_call else f"{what}; {after.telling}",
            tuple(filter(None, (place and f"at {place}", _quoted(last_words)))),
            after.at_fault,
            self._checked.errors,
            (what, place or after.last_call is not None or after.outer.name),
        )

    def _crash(self) -> str | None:
        """A program may give up by `abort`, as an assertion or an uncaught exception does."""
        info, after = self._trace.info, self.aftermath
        if info.signal:
            chosen = info.signal == signal.SIGABRT and after.may_know and not after.last_call
            if chosen and not _NOT_BY_CHOICE.search(self._run.stderr):
                return None
            return f"it gets {info.signal_name}"
        if fault := next((it.fault for it in self._trace.thread_dump.threads if it.fault), None):
            return f"a process gets {fault.partition(' ')[0]}"
        died = after.last_call and (self._run.status or after.ended_in_failing_call)
        return "a process ends" if died else None

    def _wrong_output(self) -> tuple[str, ...]:
        """What is wrong, then details."""
        run, told = self._run, self.aftermath.told
        if run.status:
            what = f"it fails with status {run.status}", _quoted(run.last_words)
            return () if self.aftermath.may_know else tuple(filter(None, what))
        lines = changed_lines(self._clean.outputs, run.stdout, self._clean.masks).lines
        if told:  # it is free to say so, beside its result or in place of it
            admitted = any(str(told.result) in (it.after or "") for it in lines)
            lines = tuple(it for it in lines if it.before is not None and not admitted)
        shown = (
            f"{it.name}: {_quoted(it.after) or 'nothing'}, not {_quoted(it.before) or 'nothing'}"
            for it in lines[:_MAX_LINES]
        )
        return ("it prints something else, and exits with 0", *shown) if lines else ()

    @cached_property
    def _checked(self) -> Checked:
        if self._run.timed_out and len(self._trace) > self._clean.calls + _RUNAWAY_CALLS:
            return Checked()
        return caused_by(self.aftermath.firsts, self._trace, self._clean.findings)


def _quoted(line: str | None) -> str:
    return f"`{shortened(line.strip(), _MAX_WIDTH)}`" if line and line.strip() else ""
