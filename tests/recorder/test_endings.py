"""However a workload or its recorder ends, the trace has every call up to then."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from callproof.trace import Handle, Trace

CALLPROOF = [sys.executable, "-m", "callproof"]


def unfinished(trace):
    return [call for call in trace if call.result is None]


def is_running(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.parametrize(
    ("how", "status"), [("segv", 139), ("abort", 134), ("_exit", 7), ("kill", 137)]
)
def test_a_death_inside_a_call_loses_nothing(recorded, stress, marks, how, status):
    result = recorded([stress, "dies", 5000, how])
    trace = result.trace
    assert result.run.status == trace.info.status == status
    assert marks(trace, trace.thread[:]) == [list(range(5001))]
    [call] = unfinished(trace)
    assert call.name == "zeGraphDestroyExt"
    assert isinstance(call.args["hGraph"], Handle)
    assert trace[-1].parent == call.id, "the callback's call is nested in the one that made it"
    assert not trace.gaps


def test_a_timeout_names_the_wait_and_ends_even_detached_children(recorded, stress):
    script = f"setsid env -i sleep 600 & echo $!; (setsid sleep 600 & echo $!); {stress} hangs 3"
    result = recorded(["sh", "-c", script], timeout=2)
    assert (result.run.status, result.run.timed_out) == (124, True)
    [call] = unfinished(result.trace)
    assert (call.name, call.args["timeout"]) == ("zeEventHostSynchronize", 2**64 - 1)
    pids = result.run.stdout.split()
    assert len(pids) == 3
    deadline = time.monotonic() + 10
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, pids))


@pytest.fixture
def hanging(stress, record_command, tmp_path):
    """A recorder whose workload is stuck in a wait, and the path of its trace."""
    output = tmp_path / "hang.cptrace"
    command = [*CALLPROOF, *record_command(output), stress, "hangs", "100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as recorder:
        workload = int(recorder.stdout.readline())
        try:
            while not unfinished(Trace.open(output)):
                time.sleep(0.01)
            yield recorder, output
        finally:  # leaving the `with` waits for the recorder, and the recorder for its workload
            if is_running(workload):
                os.kill(workload, signal.SIGKILL)


def test_what_a_killed_recorder_had_opens_and_survives_the_next_recording(
    hanging, marks, cli, record_command
):
    recorder, output = hanging
    recorder.kill()
    recorder.wait()
    left = Trace.open(output)
    refused = cli(*record_command(output), "true")
    assert refused.returncode == 2
    assert f"kill {left[0].pid}" in refused.stderr

    os.kill(left[0].pid, signal.SIGKILL)
    assert "hang.cptrace.unfinished" in cli(*record_command(output), "true").stderr
    assert len(Trace.open(output)) == 0
    for trace in (left, Trace.open(f"{output}.unfinished")):
        assert marks(trace, trace.thread[:]) == [list(range(100))]
        assert [call.name for call in unfinished(trace)] == ["zeEventHostSynchronize"]
        assert "callproof was killed" in trace.gaps[0].reason


def test_two_recordings_do_not_share_a_name(hanging, cli, record_command):
    second = cli(*record_command(hanging[1]), "true")
    assert second.returncode == 2
    assert "%r" in second.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_the_workload_and_the_trace_is_written(hanging, number):
    recorder, output = hanging
    recorder.send_signal(number)
    assert recorder.wait() == 128 + number
    assert list(output.parent.iterdir()) == [output]
    assert Trace.open(output).info.status == 128 + number


def test_streams_and_status_pass_through(cli, record_command, tmp_path):
    script = "cat; echo complaint >&2; exit 42"
    result = cli(*record_command(tmp_path / "t"), "sh", "-c", script, input="hello")
    assert (result.stdout, result.stderr, result.returncode) == ("hello", "complaint\n", 42)


def test_a_process_that_outlives_the_workload_leaves_a_gap(recorded, stress, tmp_path):
    os.mkfifo(fifo := tmp_path / "started")
    result = recorded(["sh", "-c", f"{stress} hangs 1 > {fifo} & head -n 1 {fifo}"])
    os.kill(int(result.run.stdout), signal.SIGKILL)
    assert "outlived the workload" in result.trace.gaps[0].reason


def test_a_straggler_is_waited_for(recorded, stress, marks):
    trace = recorded(["sh", "-c", f"(sleep 0.1; {stress} marks 2) &"]).trace
    assert (marks(trace, trace.thread[:]), trace.warnings) == ([[0, 1]], [])


@pytest.mark.parametrize(
    ("name", "cause"), [("./absent", "No such file"), ("damaged", "Exec format error")]
)
def test_a_program_that_cannot_start_is_an_error_that_leaves_nothing(
    cli, record_command, tmp_path, name, cause
):
    (damaged := tmp_path / "damaged").touch(0o755)
    result = cli(*record_command(tmp_path / "t"), name, env={"PATH": f"/absent:{tmp_path}"})
    assert result.returncode == 2
    assert f"cannot start {name}: {cause}" in result.stderr
    assert list(tmp_path.iterdir()) == [damaged]


def test_the_recorder_stands_in_for_the_workloads_parent(cli, record_command, tmp_path):
    result = cli(*record_command(tmp_path / "t"), "sh", "-c", "kill $PPID; exec sleep 60")
    assert result.returncode == 128 + signal.SIGTERM


def test_a_killed_supervisor_is_no_finished_run(cli, record_command, tmp_path):
    result = cli(*record_command(tmp_path / "t"), "sh", "-c", "kill -9 $PPID")
    assert (result.returncode, "was killed" in result.stderr) == (2, True)
    assert Trace.open(tmp_path / "t").gaps


@pytest.mark.parametrize("env", [{}, {"OPENBLAS_NUM_THREADS": "7"}])
def test_the_recorders_own_settings_stay_out_of_the_workload(cli, record_command, tmp_path, env):
    result = cli(*record_command(tmp_path / "t"), "printenv", "OPENBLAS_NUM_THREADS", env=env)
    assert result.stdout.strip() == (os.environ | env).get("OPENBLAS_NUM_THREADS", "")
