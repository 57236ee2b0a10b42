"""What the callproof tests of one pytest process share."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import pytest

from callproof import report
from callproof.findings import Verdict
from callproof.pytest_plugin.summary import NOTES, Notes
from callproof.stack import Request
from callproof.suite import Job, Outcome, Runner, TraceFolder

_MAX_FINDING_PROPERTIES = 50


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._outcomes: dict[Job, Outcome] = {}
        self._worker_id: str = getattr(config, "workerinput", {}).get("workerid", "")
        self.faulty_files: list[Path] = []
        device = self._setting("device") or "auto"
        adapter, opencl_device = self._setting("adapter"), self._setting("opencl_device")
        runtimes = config.getoption("callproof_runtime") or config.getini("callproof_runtime")
        self.requests = [
            Request(runtime, device, adapter, opencl_device)
            for runtime in dict.fromkeys(runtimes or [None])
        ]

    @classmethod
    def of(cls, config: pytest.Config) -> "Session":
        if _SESSION not in config.stash:
            config.stash[_SESSION] = cls(config)
        return config.stash[_SESSION]

    @property
    def worker(self) -> int | None:
        """This process's number under xdist. `--tx ...//id=NAME` may have given it another name."""
        digits = "".join(filter(str.isdecimal, self._worker_id))
        return int(digits) if digits else None

    @property
    def ur_header(self) -> Path | None:
        chosen = self._setting("ur_header")
        return self._config.invocation_params.dir / chosen if chosen else None

    @cached_property
    def traces(self) -> TraceFolder:
        chosen = self._setting("keep")
        start = self._config.invocation_params.dir
        folder = TraceFolder(start / chosen / self._worker_id if chosen else None)
        self._config.add_cleanup(folder.close)
        return folder

    def outcome(self, job: Job) -> Outcome:
        """The workload runs for the first test that asks."""
        if job not in self._outcomes:
            option = self._config.getoption
            runner = Runner(
                self.traces,
                option("callproof_update_baselines"),
                option("callproof_mutate"),
                self.worker,
                self.ur_header,
            )
            self._outcomes[job] = runner.run(job)
        return self._outcomes[job]

    def note_run(self, item: pytest.Item, trace: Path, stack: Mapping[str, str]) -> None:
        notes = item.stash.setdefault(NOTES, Notes())
        notes.keep = self.traces.keep
        notes.traces.append(trace)
        notes.stacks.append(report.printable(", ".join(f"{k} {v}" for k, v in stack.items())))
        for part, version in stack.items():
            if (
                fact := (f"callproof.{part}", report.printable(version))
            ) not in item.user_properties:
                item.user_properties.append(fact)

    def _setting(self, name: str) -> str | None:
        name = f"callproof_{name}"
        return self._config.getoption(name) or self._config.getini(name) or None


_SESSION = pytest.StashKey[Session]()


def note_findings(item: pytest.Item, verdicts: Iterable[Verdict]) -> None:
    """As properties, which is how they get into JUnit XML."""
    findings = [finding for verdict in verdicts for finding in verdict.findings]
    for finding in findings[:_MAX_FINDING_PROPERTIES]:
        calls = f" (calls {', '.join(map(str, finding.calls))})" if finding.calls else ""
        text = f"{finding.severity}: {finding.check}: {finding.message}{calls}"
        item.user_properties.append(("callproof.finding", report.printable(text)))
