"""A pytest plugin for the client's process: picks the sample, and notes each outcome at once.

The journal has a line of JSON, [test, outcome, reason],
whenever more is known. A test counts as `crashed` until it has ended.
"""

import json
import signal
from collections.abc import Generator
from pathlib import Path

import pytest

from client_suites.sample import Sample

ORDER, JOURNAL = "order.json", "journal.jsonl"
COLLECTED, FINISHED = "collected", "finished"
WHOLE_RUN = pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Journal(config.invocation_params.dir))


class Journal:
    def __init__(self, folder: Path) -> None:
        order = json.loads((folder / ORDER).read_text())
        self._sample, self._done = Sample(**order["sample"]), set(order["done"])
        self._timeout: int = order["timeout"]
        self._file = (folder / JOURNAL).open("a", buffering=1)
        self._outcome = ("passed", "")
        signal.alarm(self._timeout)

    def _note(self, test: str, outcome: str, reason: str = "") -> None:
        print(json.dumps([test, outcome, reason]), file=self._file)
        # Unhandled, the alarm ends even a process that hangs in C, or after Python has exited.
        signal.alarm(self._timeout)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        if isinstance(collector, pytest.Module):
            self._note(collector.nodeid, "crashed")
        report = yield
        if not report.passed:
            self._note(collector.nodeid, *_trouble(report))
        elif isinstance(collector, pytest.Module):
            self._note(collector.nodeid, COLLECTED)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [it for it in items if it.nodeid in self._sample and it.nodeid not in self._done]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._outcome = ("passed", "")
        self._note(nodeid, "crashed")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed and self._outcome[0] != "failed":
            self._outcome = _trouble(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._note(nodeid, *self._outcome)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if exitstatus in WHOLE_RUN:
            self._note("", FINISHED)


def _trouble(report: pytest.TestReport | pytest.CollectReport) -> tuple[str, str]:
    if isinstance(report.longrepr, tuple):
        return report.outcome, report.longrepr[2]
    crash = getattr(report.longrepr, "reprcrash", None)
    return report.outcome, crash.message[:300] if crash else report.longreprtext[-300:]
