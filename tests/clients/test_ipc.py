"""Two processes share memory and events: MPI ranks through Level Zero, and others through UR."""

import subprocess
import sys
from pathlib import Path

import pytest

from callproof import rules

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="module")
def job(compiled, needs):
    mpirun = needs("mpich")
    source = PROGRAMS / "mpi_ipc.c"
    return [mpirun, "-n", "2"], compiled(source, "-lze_loader", "-l:libmpich.so.12")


def findings(trace):
    verdicts = rules.check(trace)
    assert [it.reason for it in verdicts if it.status == "undecided"] == []
    return {(it.check, it.severity) for verdict in verdicts for it in verdict.findings}


@pytest.mark.parametrize("setting", ["SCHEDULE=eager", "SCHEDULE=random", "STRICT_MEMORY=1"])
def test_the_result_is_right_and_no_rule_objects(job, recorded, setting):
    (mpirun, program), (name, value) = job, setting.split("=")
    recording = recorded([*mpirun, program], env={f"CALLPROOF_DEVICE_{name}": value})
    assert (recording.run.status, recording.run.stdout, recording.run.stderr) == (0, "42\n", "")
    assert findings(recording.trace) == set()


def test_a_handle_of_memory_that_the_other_rank_has_freed(job, recorded):
    mpirun, program = job
    assert ("lifetimes.stale-ipc-handle", "error") in findings(
        recorded([*mpirun, program, "frees"]).trace
    )


def test_a_trace_for_each_rank(job, cli, tmp_path):
    mpirun, program = job
    record = [sys.executable, "-m", "callproof", "record", "--runtime=2026.2", "--device=soft"]
    subprocess.run([*mpirun, *record, "-o", tmp_path / "%r.cptrace", program], check=True)
    result = cli("check", tmp_path, "--rules", "all")
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("adapter", "what"), [("level_zero_v1", "memory"), ("level_zero_v2", "all")]
)
def test_through_the_adapters(recorded, adapter, what):
    lazy = {"CALLPROOF_DEVICE_SCHEDULE": "lazy"}
    recording = recorded([PROGRAMS / "ur_ipc.py", what], adapter=adapter, env=lazy)
    assert recording.run.status == 0, recording.run.stderr
    assert findings(recording.trace) == set()
