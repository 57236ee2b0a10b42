from pathlib import Path

import numpy as np
import pytest

from callproof import rules

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def programs():
    return PROGRAMS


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
