import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from callproof import rules
from callproof.api.semantics import Action
from callproof.explore.fuzz.plan import plan_with
from callproof.explore.fuzz.program import kernel_files, written
from callproof.order import addresses, driver, forgetting, memory_tracker, model
from callproof.rules import hazards, waits

PROGRAMS = Path(__file__).parent / "programs"
SAFE_FEATURES = (
    *("copy", "device", "half", "profiling", "event", "wait-list", "blocking", "read-back"),
    *("barrier", "flush", "finish", "poll", "release-event", "release-memory"),
)


@pytest.fixture(scope="session")
def programs():
    return PROGRAMS


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """A long, correct program. It has the features that meet no known defect, and those named."""
    folder = tmp_path_factory.mktemp("generated")
    for path in kernel_files():
        shutil.copy(path, folder)

    def generate(arguments):
        seed, length, *features = arguments.split()
        chance, path = random.Random(int(seed)), folder / f"{arguments.replace(' ', '_')}.py"
        plans = (plan_with({*SAFE_FEATURES, *features}, int(length), chance) for _ in range(200))
        programs = (written(it) for it in plans if any(move.queue == 2 for move in it.moves))
        program = next(it for it in programs if it.features >= {"device", *features})
        path.write_text(program.source)
        return path

    return generate


@pytest.fixture(scope="session")
def scenario(recorded):
    """The trace of one scenario, however it ends."""
    return lambda name, case, **options: recorded([PROGRAMS / name, case], **options).trace


@pytest.fixture(scope="session")
def scenarios(recorded):
    """Records scenarios of one program in one run, and gives the trace of each by its name."""

    def record(name, cases, **options):
        whole = recorded([PROGRAMS / name, *cases], timeout=120, **options)
        trace, run = whole.trace, whole.run
        assert run.status == 0, run.stderr
        pids = np.array([process.pid for process in trace.processes])[trace.process]
        lines = dict(line.split() for line in run.stdout.splitlines())
        return {case: trace.altered(np.flatnonzero(pids == int(lines[case]))) for case in cases}

    return record


@pytest.fixture(scope="session")
def found():
    """The findings of all rules by id, once it is sure that none is undecided."""

    def check(trace, families=rules.FAMILIES):
        verdicts = rules.check(trace, families)
        assert [v.reason for v in verdicts if v.status == "undecided"] == []
        findings = [finding for verdict in verdicts for finding in verdict.findings]
        return {finding.check: finding for finding in reversed(findings)}

    return check


@pytest.fixture(scope="session")
def without():
    """An altered trace, which lacks some calls."""
    return lambda trace, calls: trace.altered(np.setdiff1d(np.arange(len(trace)), calls))


@pytest.fixture
def forgetful(monkeypatch):
    """The rules find the same with a pause every few steps as with no pause and no shortcut."""

    def first_calls(trace, findings):
        """Which of several pending commands a finding names may differ, and so how they fold."""
        latest_first = sorted(findings, key=lambda it: -it.calls[0])
        return {(it.check, trace[it.calls[0]].name): it.calls[0] for it in latest_first}

    def blamed(trace):
        return [(it.status, first_calls(trace, it.findings)) for it in rules.check(trace)]

    def check(trace, steps=0):
        with monkeypatch.context() as patch:
            patch.setattr(driver.DriverInterpreter, "_running", lambda *_: None)
            patch.setattr(addresses.Addresses, "place", lambda *_: None)
            patch.setattr(memory_tracker.MemoryTracker, "_outlasting", lambda _, steps: steps)
            patch.setattr(hazards.Concurrency, "contested", lambda _, steps, now: steps)
            patch.setattr(waits, "_is_plainly_kept", lambda _: False)
            whole, pauses = blamed(trace), []
        assert blamed(trace) == whole
        with monkeypatch.context() as patch:
            patch.setattr(model, "steps_per_pause", lambda _: pauses.append(steps) or steps)
            patch.setattr(forgetting, "_PAUSES_PER_FULL_COLLECTION", 1 << 30)
            assert blamed(trace) == whole
        assert len(pauses) > 2 or not len(trace.doing(Action.COMMAND))
        return whole

    return check
