"""Threads, processes and launchers."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from callproof.trace import Coverage, Trace

WORKERS = Path(__file__).parent / "programs/workers.py"
KIT = "from callproof.api.kit import UrDevice"


def test_64_threads_at_once(recorded, stress, marks):
    trace = recorded([stress, "threads_at_once", 2000]).trace
    assert marks(trace, trace.thread[:]) == [list(range(2000))] * 64
    assert not len(trace.unfinished)
    assert (np.diff(trace.start) >= 0).all()
    assert (trace.parent[trace.named("zeCommandListAppendMemoryFill")] == -1).all()


def test_10000_short_lived_threads_leave_no_mappings_behind(recorded, stress, marks):
    result = recorded([stress, "short_lived_threads", 2])
    assert marks(result.trace, result.trace.thread) == [[0, 1]] * 10000
    assert int(result.run.stdout) < 500


def test_fork_inside_a_call_and_exec_each_start_a_process_image(recorded, stress, marks):
    trace = recorded([stress, "forks"]).trace
    assert marks(trace, trace.process) == [[1, 2], [3], [0]]
    parent, child, replaced = (process.pid for process in trace.processes)
    assert parent != child == replaced
    assert not len(trace.unfinished)
    assert not trace.warnings


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(recorded, marks, method):
    result = recorded([WORKERS, method])
    assert result.run.status == 0
    assert sorted(marks(result.trace, result.trace.process)) == [[0], [1], [2]]
    assert not result.trace.gaps


def test_a_shell_wrapper_that_changes_folder(recorded, stress, marks):
    trace = recorded(["sh", "-c", f"cd / && {stress} marks 1 && exec {stress} marks 2"]).trace
    assert marks(trace, trace.process) == [[0], [0, 1]]


def test_calls_after_main(recorded, stress, marks):
    trace = recorded([stress, "after_main"]).trace
    assert marks(trace, trace.thread[:]) == [[1, 2]]


@pytest.mark.parametrize(("case", "first"), [("closes_descriptors", [0]), ("on_a_coroutine", [])])
def test_a_workload_may_manage_its_own_descriptors_and_stacks(recorded, stress, marks, case, first):
    trace = recorded([stress, case, 3000]).trace
    assert marks(trace, trace.thread[:]) == [first + list(range(3000))]
    assert trace[-1].args["pattern"] == b"x"


def test_mpirun_inside_the_recorder(recorded, stress, marks, needs):
    trace = recorded([needs("mpich"), "-n", "2", stress, "marks", 2]).trace
    assert marks(trace, trace.process) == [[0, 1], [0, 1]]


def test_mpirun_around_the_recorder(stress, record_command, marks, needs, tmp_path):
    recorder = [sys.executable, "-m", "callproof", *record_command("%h-%r-%p.cptrace")]
    subprocess.run(
        [needs("mpich"), "-n", "2", *recorder, stress, "marks", "2"], cwd=tmp_path, check=True
    )
    paths = sorted(tmp_path.iterdir())
    assert [path.name.split("-")[-2] for path in paths] == ["0", "1"]
    for path in paths:
        trace = Trace.open(path)
        assert path.name.startswith(f"{trace.info.host}-{trace.info.rank.number}-")
        assert trace.info.rank.size == 2
        assert marks(trace, trace.process) == [[0, 1]]


def test_a_static_program_is_never_taken_for_one_without_calls(recorded, compiled, tmp_path):
    (source := tmp_path / "static.c").write_text("int main(void) {}")
    result = recorded([compiled(source, "-static")])
    assert "never loaded" in result.trace.gaps[0].reason
    assert result.run.warnings == tuple(result.trace.warnings)


@pytest.mark.parametrize("adapter", ["level_zero_v2", "opencl"])
@pytest.mark.parametrize("cause", ["UR_ENABLE_LAYERS=", "XPTI_FRAMEWORK_DISPATCHER="])
def test_ur_that_reports_nothing_is_marked_unrecorded(recorded, cause, adapter):
    script = f"{KIT}; UrDevice()"
    silenced = recorded(["env", cause, sys.executable, "-c", script], adapter=adapter).trace
    assert "reported no calls" in Coverage.of(silenced).why_hidden("ur", "urQueueFlush")
    assert not recorded([sys.executable, "-c", script], adapter=adapter).trace.warnings


def test_the_stack_may_first_be_loaded_on_another_thread(recorded):
    script = (
        f"{KIT}; import threading; (it := threading.Thread(target=UrDevice)).start(); it.join()"
    )
    result = recorded([sys.executable, "-c", script])
    assert result.run.status == 0
    call = result.trace.named("zeInit")[0]
    assert result.trace[call].tid != result.trace[call].pid


def test_the_environment_is_the_one_that_the_stack_saw(recorded):
    script = f"import os; os.environ['SYCL_UR_USE_LEVEL_ZERO_V2'] = '0'; {KIT}; UrDevice()"
    command = ["env", "UR_L0_BATCH_SIZE=3", sys.executable, "-c", script]
    info = recorded(command, adapter="level_zero_v2").trace.info
    assert info.stack.adapter == "level_zero_v1"
    assert info.environment["UR_L0_BATCH_SIZE"] == "3"


@pytest.mark.parametrize("runtime", ["2026.0", "2026.2"])
def test_ur_that_is_linked_but_never_used_is_not_missed(recorded, compiled, runtime):
    flags = ["-Wl,--no-as-needed", "-lur_loader", "-lze_loader"]
    program = compiled(WORKERS.with_name("scoped.cpp"), *flags, runtime=runtime)
    trace = recorded([program], runtime=runtime).trace
    assert any("libur_loader" in it for it in trace.processes[0].libraries)
    assert trace.warnings == []
