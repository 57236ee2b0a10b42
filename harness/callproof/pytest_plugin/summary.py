"""What a test tells about its traces, and what the whole run makes of that.

Everything travels on the test's report, so it reaches the controller from any xdist worker.
"""

import os
from collections.abc import Callable
from pathlib import Path

import pytest


class Notes:
    """The stacks that one test ran on, and the traces to keep if it fails."""

    def __init__(self) -> None:
        self.stacks: list[str] = []
        self.traces: list[Path] = []
        self.warnings: list[str] = []
        """About the expectations themselves, and of comparisons."""
        self.suppressed = 0
        self.keep: Callable[[Path], None] | None = None

    def add_to(self, report: pytest.TestReport, item: pytest.Item) -> None:
        vars(report).update(callproof_stacks=self.stacks, callproof_host=os.uname().nodename)
        if report.when == "call":
            vars(report).update(
                callproof_warnings=self.warnings, callproof_silenced=self.suppressed
            )
        if not (report.failed and self.keep):
            return
        host = f" on {os.uname().nodename}" if hasattr(item.config, "workerinput") else ""
        for path in self.traces:
            self.keep(path)
            item.user_properties.append(("callproof.trace", str(path)))
            line = f"trace kept{host}: {path}"
            # A section of the report's own would be hidden by --show-capture=no.
            if add_section := getattr(report.longrepr, "addsection", None):
                add_section("callproof", line)
            else:
                report.longrepr = f"{report.longrepr}\n{line}"


NOTES = pytest.StashKey[Notes]()


def fail_if_skipped(report: pytest.TestReport) -> None:
    if report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
        report.outcome = "failed"
        report.longrepr = f"{reason} (a failure under --callproof-fail-on-skip)"


class Summary:
    """Ends with the stacks and warnings, and fails a run whose callproof tests were all skipped."""

    def __init__(self) -> None:
        self._stacks: dict[str, set[str]] = {}
        """With the hosts that have each."""
        self._warnings: dict[str, None] = {}
        self._suppressed = 0
        self._skipped = self._checked = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        stacks = getattr(report, "callproof_stacks", None)
        if stacks is None:
            return
        for stack in stacks:
            self._stacks.setdefault(stack, set()).add(getattr(report, "callproof_host", "?"))
        self._warnings |= dict.fromkeys(getattr(report, "callproof_warnings", ()))
        self._suppressed += getattr(report, "callproof_silenced", 0)
        if report.skipped and not hasattr(report, "wasxfail"):
            self._skipped = True
        elif report.when == "call":
            self._checked = True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_worker = hasattr(session.config, "workerinput")
        if self._checked_nothing and not is_worker and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        is_local = all(hosts == {os.uname().nodename} for hosts in self._stacks.values())
        for stack, hosts in sorted(self._stacks.items()):
            where = "" if is_local else f"{', '.join(sorted(hosts))}: "
            terminalreporter.write_line(f"callproof ran on {where}{stack}")
        for warning in sorted(self._warnings):
            terminalreporter.write_line(warning, yellow=True)
        if self._suppressed:
            findings = "finding" if self._suppressed == 1 else "findings"
            terminalreporter.write_line(f"callproof: {self._suppressed:,} {findings} suppressed")
        if self._checked_nothing:
            message = "callproof: nothing was checked, as every test was skipped (-rs says why)"
            terminalreporter.write_line(message, red=True)

    @property
    def _checked_nothing(self) -> bool:
        return self._skipped and not self._checked
