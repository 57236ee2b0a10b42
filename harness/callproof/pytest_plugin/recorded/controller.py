"""Starts recorded workers, and once they have ended, fails the tests that their traces accuse."""

import copy
import fcntl
import pickle
import shlex
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from _pytest.junitxml import xml_key

from callproof import report, suite
from callproof.errors import CallproofError
from callproof.findings import Finding, Severity
from callproof.pytest_plugin.recorded import launcher
from callproof.pytest_plugin.recorded.launcher import Charge, Orders, WorkerResult
from callproof.pytest_plugin.recorded.worker import marked_name
from callproof.pytest_plugin.session import Session, finding_properties
from callproof.recorder import inherited
from callproof.report.style import counted
from callproof.stack import for_worker, resolve
from callproof.suite.checking import require_rules_for

_WHOLE_RUN = "callproof::whole run"
"""Stands for a test, where a failure belongs to none."""
_WARNINGS_SHOWN = 5


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._gateways: list[Any] = []
        self._reports: list[pytest.TestReport | pytest.CollectReport] = []
        self._results: list[WorkerResult] = []
        self._warnings: dict[str, list[str]] = defaultdict(list)
        """By rule."""
        option = config.option
        if not config.pluginmanager.hasplugin("xdist") or option.usepdb:
            raise pytest.UsageError(
                "callproof records tests in pytest-xdist's workers: "
                "leave out --pdb and `-p no:xdist`"
            )
        if option.dist == "no" or not option.tx:
            option.dist, option.tx, option.numprocesses = "load", ["popen"], 1

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        if any(not it.popen or it.via or it.python for it in specs):
            raise pytest.UsageError("callproof records only the workers of -n, not those of --tx")
        self._folder = Path(tempfile.mkdtemp(prefix="callproof-"))
        self._config.add_cleanup(lambda: shutil.rmtree(self._folder, ignore_errors=True))
        try:
            orders = _orders(Session.of(self._config))
        except CallproofError as error:
            raise pytest.UsageError(report.printable(str(error))) from None
        for number, spec in enumerate(specs):
            own = replace(orders, stack=for_worker(orders.stack, number if specs[1:] else None))
            spec.python = shlex.join(launcher.command_for(own, self._folder / f"{number}.orders"))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        self._gateways.append(gateway)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._reports.append(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        # JUnit's plugin cannot take a result back, so it gets the reports only when they are final.
        plugins, junit = self._config.pluginmanager, self._config.stash.get(xml_key, None)
        if junit:
            plugins.unregister(junit)
        self._reports.clear()
        try:
            try:
                finished = yield
            except KeyboardInterrupt as stop:
                if type(stop) is not KeyboardInterrupt:  # xdist's own, after -x
                    self._judge()
                raise
            self._judge()
            return finished
        finally:
            if junit:
                plugins.register(junit)
                for it in self._reports:
                    if isinstance(it, pytest.TestReport):
                        junit.pytest_runtest_logreport(it)
                    else:
                        junit.pytest_collectreport(it)

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        write = terminalreporter.write_line
        for stack in sorted({it.stack for it in self._results} - {""}):
            write(report.printable(f"callproof recorded the tests on {stack}"))
        for rule, lines in self._warnings.items():
            shown = lines if self._config.option.verbose > 0 else lines[:_WARNINGS_SHOWN]
            for line in shown:
                write(report.printable(line), yellow=True)
            if more := len(lines) - len(shown):
                write(f"... and {more:,} more of {rule}, which -v lists", yellow=True)
        if suppressed := sum(it.suppressed for it in self._results):
            write(f"callproof: {counted(suppressed, 'finding')} suppressed in the tests")

    def _judge(self) -> None:
        for gateway in self._gateways:
            gateway.exit()
        self._results = list(self._collect())
        phases: dict[str, list[pytest.TestReport]] = defaultdict(list)
        for it in self._reports:
            if isinstance(it, pytest.TestReport):
                phases[marked_name(it.nodeid)].append(it)
        by_test = defaultdict(list)
        for charge in self._charges(ran_any=bool(phases)):
            by_test[charge.test if charge.test in phases else ""].append(charge)
        amended: dict[int, pytest.TestReport] = {}
        for test, charges in by_test.items():
            amended |= self._amend(phases.get(test, []), charges)
        # Logging a report has added it to the end.
        late = {id(it) for it in amended.values()}
        self._reports = [amended.get(id(it), it) for it in self._reports if id(it) not in late]

    def _collect(self) -> Iterator[WorkerResult]:
        paths = sorted(self._folder.glob(f"*{launcher.RESULT_SUFFIX}"))
        for path in paths:
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH)
                data = file.read()
            lost = "the recording of a worker ended early, so its tests were not checked"
            yield pickle.loads(data) if data else WorkerResult([Charge("", (), lost)])

    def _charges(self, ran_any: bool) -> list[Charge]:
        charges = [charge for result in self._results for charge in result.charges]
        active = sum(bool(it.stack) for it in self._results)
        if ran_any and not (active or charges):
            return [Charge("", (), "the tests made no oneAPI calls, so nothing was checked")]
        unmatched = Counter(it.unmatched for it in charges)
        return [it for it in charges if not it.unmatched or unmatched[it.unmatched] >= active]

    def _amend(
        self, phases: list[pytest.TestReport], charges: list[Charge]
    ) -> dict[int, pytest.TestReport]:
        """Returns the report that replaces one of a test's, by the identity of that."""
        findings = [finding for charge in charges for finding in charge.findings]
        for finding in (it for it in findings if it.severity is Severity.WARNING):
            self._warnings[finding.check].append(_warning(phases, finding))
        for phase in phases[-1:]:
            phase.user_properties += finding_properties(findings)
        failures = [it.failure for it in charges if it.failure]
        if not failures:
            return {}
        errors = (f"{it.check}: {it.message}" for it in findings if it.severity is Severity.ERROR)
        text = report.printable("\n\n".join(filter(None, [next(errors, ""), *failures])))
        if not phases:
            self._fail_whole_run(text)
            return {}
        if failed := next((it for it in phases if it.failed), None):
            if add_section := getattr(failed.longrepr, "addsection", None):
                add_section("callproof", text)
            else:
                failed.longrepr = f"{failed.longrepr}\n\n{text}"
            return {}
        old = next((it for it in phases if it.when == "call"), phases[0])
        new = copy.copy(old)
        new.outcome, new.when, new.longrepr = "failed", "call", text
        vars(new).pop("wasxfail", None)
        self._retract(old)
        self._config.hook.pytest_runtest_logreport(report=new)
        return {id(old): new}

    def _fail_whole_run(self, text: str) -> None:
        place = ("callproof", None, "callproof: whole run")
        for when, outcome in (("call", "failed"), ("teardown", "passed")):
            longrepr = text if outcome == "failed" else None
            made = pytest.TestReport(_WHOLE_RUN, place, {}, outcome, longrepr, when)  # type: ignore[arg-type]
            self._config.hook.pytest_runtest_logreport(report=made)

    def _retract(self, old: pytest.TestReport) -> None:
        """So that the last line counts each test once."""
        if terminal := self._config.pluginmanager.get_plugin("terminalreporter"):
            category, *_ = self._config.hook.pytest_report_teststatus(
                report=old, config=self._config
            )
            terminal.stats[category].remove(old)
            if not terminal.stats[category]:
                del terminal.stats[category]


def _orders(session: Session) -> Orders:
    """Whatever is wrong with the options is told before any test runs."""
    request, *others = session.requests
    if others:
        raise CallproofError(
            "the tests of a suite are recorded on one runtime", "Give --callproof-runtime once."
        )
    files, options = suite.load_files(session.expectations), session.options
    rules = [*suite.choose_rules(options.rules), *(it for file in files for it in file.rules)]
    require_rules_for(suite.choose_errors(options.error), rules)
    stack = resolve(request, inherited.environment(), [sys.executable])
    return Orders(request, stack, session.recording, options, session.expectations)


def _warning(phases: Sequence[pytest.TestReport], finding: Finding) -> str:
    site = next(filter(None, finding.sites), None)
    whose = phases[0].nodeid if phases else finding.source or "in no one test"
    return f"{whose}: warning: {finding.check}: {finding.message}" + (
        f", at {site.without_folders()}" if site else ""
    )
