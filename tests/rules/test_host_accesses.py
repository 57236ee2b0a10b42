"""Strict memory stops the host's faulty loads and stores, and no others."""

import ctypes
import os
import signal
import struct

import numpy as np
import pytest

from callproof import rules

pytestmark = pytest.mark.xdist_group("host_accesses")

STRICT = {"CALLPROOF_DEVICE_STRICT_MEMORY": "1"}
RACE, COPY = "memory.host-race", "zeCommandListAppendMemoryCopy"
# For each case: its rule, the function that is blamed, and the start of the message.
FAULTS = {
    "result_of_a_kernel": (RACE, "LaunchKernel", "reads byte 1036 of mem#"),
    "input_of_a_kernel": (RACE, "LaunchKernel", "writes byte 0 of mem#"),
    "result_of_a_copy": (RACE, COPY, "reads byte 12 of mem#"),
    "result_of_a_submitted_list": (RACE, "MemoryFill", "reads byte 0 of mem#"),
    "result_behind_another_list": (RACE, "MemoryFill", "reads byte 0 of mem#"),
    "result_in_ordinary_memory": (RACE, COPY, "reads ordinary memory"),
    "result_beside_a_string": (RACE, COPY, "touches ordinary memory"),
    "result_is_copied_on": (RACE, COPY, "touches ordinary memory"),
    "source_in_usm": (RACE, COPY, "writes byte 0 of mem#"),
    "source_is_freed": (RACE, COPY, "changes or frees ordinary memory"),
    "source_is_unmapped": (RACE, COPY, "frees ordinary memory"),
    "source_behind_a_gate": (RACE, COPY, "writes byte 0 of mem#"),
    "device_memory": ("memory.device-only", "zeMemAllocDevice", "reads byte 4 of mem#"),
}
CLEAN = [
    *FAULTS,
    "source_behind_a_host_function",
    "source_that_a_command_writes",
    "handler_of_the_program",
]


def has_watchpoints():
    perf_event_open, breakpoint_type, size, read_or_write = 298, 5, 128, 3
    user_only_with_sigtrap = 1 << 5 | 1 << 6 | 1 << 36 | 1 << 37
    fields = breakpoint_type, size, 1, user_only_with_sigtrap, read_or_write, 4096, 8
    event = struct.pack("II8xQ16xQ4xIQQ", *fields).ljust(size, b"\0")
    descriptor = ctypes.CDLL(None).syscall(perf_event_open, event, 0, -1, -1, 0)
    return descriptor >= 0 and not os.close(descriptor)


@pytest.fixture(scope="module")
def faulty(recorded, programs):
    """By case, its exit code and its part of the trace."""
    whole = recorded([programs / "host_accesses.py", "faulty", *FAULTS, "null_pointer"], env=STRICT)
    pids = np.array([process.pid for process in whole.trace.processes])[whole.trace.process]
    return {
        name: (int(code), whole.trace, np.flatnonzero(pids == int(pid)))
        for name, pid, code in map(str.split, whole.run.stdout.splitlines())
    }


@pytest.fixture(scope="module")
def findings(faulty):
    [verdict] = rules.check(faulty["null_pointer"][1], ["memory"])
    return verdict.findings


@pytest.mark.parametrize("name", FAULTS)
def test_the_process_is_stopped_and_the_finding_names_the_command(faulty, findings, name):
    if FAULTS[name][2].startswith("touches") and not has_watchpoints():
        pytest.skip("this system does not allow hardware watchpoints")
    (rule, function, text), (code, trace, calls) = FAULTS[name], faulty[name]
    [finding] = [it for it in findings if it.calls[0] in calls]
    assert (code, finding.check, finding.severity) == (-signal.SIGABRT, rule, "error")
    assert function in trace[finding.calls[0]].name
    assert finding.message.startswith(f"the host {text}")


def test_any_other_fault_still_ends_the_process(faulty):
    assert faulty["null_pointer"][0] == -signal.SIGSEGV


def test_the_clean_twins_run_to_their_end(recorded, programs, found):
    clean = recorded([programs / "host_accesses.py", "clean", *CLEAN], env=STRICT)
    assert clean.run.status == 0
    assert clean.run.stderr == "" or not has_watchpoints()
    assert found(clean.trace) == {}


def test_the_flag_fails_a_run_at_the_line_of_the_access(cli, compiled, programs):
    source = programs / "reads_early.c"
    program = compiled(source, "-g", "-lze_loader")
    run = ["run", "--runtime", "2026.2", "--device", "soft", "--rules", "memory"]
    result = cli(*run, "--strict-memory", "--", program)
    line = next(n for n, it in enumerate(source.read_text().splitlines(), 1) if "the access" in it)
    assert result.returncode == 1
    assert RACE in result.stderr
    assert f"reads_early.c:{line}" in result.stderr
    assert cli(*run, "--strict-memory", "--", program, "waits").returncode == 0


def test_without_its_calls_a_stop_is_no_pass(recorded, compiled, programs):
    program = compiled(programs / "reads_early.c", "-g", "-lze_loader")
    trace = recorded([program], env=STRICT, only=("zeDriverGet",)).trace
    assert rules.check(trace, [RACE])[0].status != "passed"


@pytest.mark.parametrize("other", [("--device", "system"), ("--adapter", "opencl")])
def test_the_flag_needs_the_software_device(cli, tmp_path, other):
    options = ["--runtime", "2026.2", "--device", "soft", *other, "-o", tmp_path / "t.cptrace"]
    result = cli("record", "--strict-memory", *options, "--", "true")
    assert result.returncode == 2
    assert "strict memory" in result.stderr
