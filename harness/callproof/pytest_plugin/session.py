"""What the callproof tests of one pytest process share."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

import pytest

from callproof import report
from callproof.findings import COMPARISON_WARNINGS, Finding, Severity, Verdict
from callproof.options import (
    CompareOptions,
    RecordOptions,
    Request,
    SuiteOptions,
    flags,
    options_of,
)
from callproof.pytest_plugin.hosts import TURN
from callproof.pytest_plugin.summary import NOTES, Notes
from callproof.report.text.backtrace import sites_in_words
from callproof.suite import Job, Outcome, TraceFolder
from callproof.suite.runner import Runner
from callproof.trace import StackInfo

_MAX_FINDING_PROPERTIES = 50


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.outcome = cache(self._run)  # a workload runs for the first test that asks
        from_controller = getattr(config, "workerinput", {})
        self._worker_id: str = from_controller.get("workerid", "")
        self.worker: int | None = from_controller.get(TURN)
        """Under xdist, this process's number on its host."""
        self.faulty_files: list[Path] = []
        given = {name: self._setting(name) for name in flags("run")}
        self.requests = Request.each(given)
        self.recording = RecordOptions().updated(given)
        self.options = SuiteOptions().updated(given)
        self.comparing = CompareOptions().updated(given)
        named = config.getoption("callproof_expect") or config.getini("callproof_expect")
        self.expectations = [config.invocation_params.dir / it for it in named]
        """The files that every test is checked against."""

    @classmethod
    def of(cls, config: pytest.Config) -> "Session":
        if _SESSION not in config.stash:
            config.stash[_SESSION] = cls(config)
        return config.stash[_SESSION]

    @cached_property
    def traces(self) -> TraceFolder:
        keep = self.options.keep
        folder = TraceFolder(keep / self._worker_id if keep else None)
        self._config.add_cleanup(folder.close)
        return folder

    @cached_property
    def _runner(self) -> Runner:
        runner = Runner(self.traces, self.options, self.recording, self.worker, self.comparing)
        self._config.add_cleanup(runner.close)
        return runner

    def _run(self, job: Job) -> Outcome:
        return self._runner.run(job)

    def note_run(self, item: pytest.Item, trace: Path, stack: StackInfo) -> None:
        notes = item.stash.setdefault(NOTES, Notes())
        notes.keep = self.traces.keep
        notes.traces.append(trace)
        notes.stacks.append(report.printable(str(stack)))
        for part, label in {**stack.labels, "host": os.uname().nodename}.items():
            if (fact := (f"callproof.{part}", report.printable(label))) not in item.user_properties:
                item.user_properties.append(fact)

    def _setting(self, name: str) -> object:
        """The flag, else the ini option, which a switch lacks."""
        key, parse = f"callproof_{name}", options_of("run")[name].metadata["parse"]
        value = self._config.getoption(key) or (None if parse is bool else self._config.getini(key))
        if value and parse is Path:  # a test may have changed the working folder
            return self._config.invocation_params.dir / value
        return value or None


_SESSION = pytest.StashKey[Session]()


def note_warnings(item: pytest.Item, findings: Sequence[Finding]) -> None:
    """Those of a comparison, for the summary: a test that passes shows nothing itself."""
    item.stash.setdefault(NOTES, Notes()).warnings += (
        report.printable(f"{item.nodeid}: warning: {it.check}: {it.message}")
        for it in findings
        if it.check in COMPARISON_WARNINGS and it.severity is Severity.WARNING
    )


def note_findings(item: pytest.Item, verdicts: Sequence[Verdict]) -> None:
    """As properties, which is how they get into JUnit XML, and for the summary."""
    findings = [finding for verdict in verdicts for finding in verdict.findings]
    notes = item.stash.setdefault(NOTES, Notes())
    notes.warnings += (
        report.printable(f"{it.source}: warning: {it.message}")
        for it in findings
        if it.is_about_the_file
    )
    note_warnings(item, findings)
    if suppressed := sum(verdict.suppressed for verdict in verdicts):
        notes.suppressed += suppressed
        item.user_properties.append(("callproof.suppressed", suppressed))
    item.user_properties += finding_properties(findings)


def finding_properties(findings: Sequence[Finding]) -> Iterator[tuple[str, object]]:
    for finding in findings[:_MAX_FINDING_PROPERTIES]:
        calls = f" (calls {', '.join(map(str, finding.calls))})" if finding.calls else ""
        text = f"{finding.severity}: {finding.check}: {finding.message}{calls}"
        text += f"; {report.at_fault(finding)}" if finding.layer else ""
        text += "".join(f"; {it}" for it in sites_in_words(finding))
        yield "callproof.finding", report.printable(text)
