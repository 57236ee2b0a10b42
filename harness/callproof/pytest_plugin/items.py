"""An expectation file as pytest items: one for each check and variant."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from callproof import report, suite
from callproof.errors import CallproofError
from callproof.findings import Status
from callproof.pytest_plugin.session import Session, note_findings
from callproof.pytest_plugin.summary import NOTES, Notes
from callproof.suite import TROUBLE, Job
from callproof.trace import Trace


class ExpectationCollector(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        session = Session.of(self.config)
        try:
            jobs = suite.plan(suite.load_file(self.path), session.requests)
        except CallproofError as error:
            session.faulty_files.append(self.path)
            raise self.CollectError(report.printable(str(error))) from error
        names: Counter[str] = Counter()
        for job in jobs:
            for index, check in enumerate(job.checks):
                name = report.printable(f"{check}[{job.label}]" if job.label else check)
                names[name] += 1
                unique = name if names[name] == 1 else f"{name} ({names[name]})"
                item = CheckItem.from_parent(self, name=unique, job=job, index=index)
                if self.config.pluginmanager.hasplugin("xdist"):
                    # Every worker must arrive at the same name, wherever its checkout is.
                    item.add_marker(
                        pytest.mark.xdist_group(suite.slugify(f"{self.nodeid}-{job.label}"))
                    )
                yield item


class CheckItem(pytest.Item):
    def __init__(self, *, job: Job, index: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._job, self._index = job, index
        self.stash[NOTES] = Notes()

    def runtest(self) -> None:
        session = Session.of(self.config)
        # pytest stops at a collection error, but xdist's workers carry on.
        if session.faulty_files and not self.config.getoption("continue_on_collection_errors"):
            raise CallproofError(f"not run, because {session.faulty_files[0]} has mistakes")
        outcome = session.outcome(self._job)
        if outcome.trace_path and outcome.stack:
            session.note_run(self, outcome.trace_path, outcome.stack)
        first_check = len(outcome.verdicts) - len(self._job.checks)
        of_run, checks = outcome.verdicts[:first_check], outcome.verdicts[first_check:]
        own = checks[self._index]
        # A fault of the run fails a skipped check only if no other check would show it.
        is_spared = own.status == Status.SKIPPED and any(it.status != own.status for it in checks)
        verdicts = [own] if is_spared else [*of_run, own]
        note_findings(self, verdicts)

        if troubles := [verdict for verdict in verdicts if verdict.status in TROUBLE]:
            trace = Trace.open(outcome.trace_path) if outcome.trace_path else None
            whole = session.options.backtraces
            raise _CheckFailed(
                "\n\n".join(report.render_verdict(v, trace, backtraces=whole) for v in troubles)
            )
        if own.status == Status.SKIPPED:
            # Otherwise pytest would give this line of the plugin as the place of the skip.
            raise pytest.skip.Exception(report.printable(own.reason), _use_item_location=True)
        if own.status == Status.KNOWN_FAILURE:
            pytest.xfail(report.printable(own.reason))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, _CheckFailed | CallproofError):
            return report.printable(str(excinfo.value))
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        entries = self._job.variant.entries
        source = (entries[self._index] if self._index < len(entries) else self._job.workload).source
        return self.path, source.line - 1, self.name


class _CheckFailed(Exception):
    """A check failed or is undecided. The message is the whole account."""
