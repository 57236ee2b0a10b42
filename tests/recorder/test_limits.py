"""What cannot be recorded is marked, and the workload runs on."""

import os
import shlex
import subprocess
import sys

import pytest

from callproof.trace import UNRECORDED, Coverage, Trace


def assert_cut_short(trace, marks, reason):
    [serials] = marks(trace, trace.thread[:])
    assert 0 < len(serials) < 100_000
    assert serials == list(range(len(serials)))
    [gap] = trace.gaps
    assert reason in gap.reason
    assert trace.info.status == 0


def test_max_size(cli, stress, record_command, marks, tmp_path):
    result = cli(*record_command(tmp_path / "t", "--max-size", "200K"), stress, "marks", 100_000)
    assert "incomplete: the recording reached --max-size" in result.stderr
    assert_cut_short(Trace.open(tmp_path / "t"), marks, "--max-size")
    assert (tmp_path / "t").stat().st_size < 200 << 10


def test_a_file_size_limit(recorded, stress, marks):
    trace = recorded(["sh", "-c", f"ulimit -f 1000; {stress} marks 100000"]).trace
    assert_cut_short(trace, marks, "File too large")


@pytest.mark.parametrize(
    ("options", "then", "reason"),
    [
        # The workload itself takes whatever room the spool has left.
        (["--max-size", "1G"], "cat /dev/zero > disk/ballast; true", "the disk was full"),
        ([], "head -c 3000000 /dev/zero > disk/results", "room kept for the workload"),
    ],
    ids=["when allowed", "not by default"],
)
def test_a_full_disk(stress, record_command, marks, tmp_path, options, then, reason):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this kernel gives no mount namespace for a small disk")
    (tmp_path / "disk").mkdir()
    recorder = shlex.join([sys.executable, "-m", "callproof", *record_command("disk/t", *options)])
    workload = f"{stress} marks 100000; {then}"
    script = f"mount -t tmpfs -o size=7m none disk && {recorder} sh -c '{workload}' && cp disk/t ."
    subprocess.run([*unshare, "sh", "-c", script], cwd=tmp_path, check=True)
    assert_cut_short(Trace.open(tmp_path / "t"), marks, reason)


def test_a_time_limit_may_be_as_good_as_none(recorded):
    assert recorded(["sleep", "0.05"], timeout=1e12).run.status == 0


def test_wild_pointers_are_unrecorded(recorded, stress):
    result = recorded([stress, "wild_pointers"])
    assert result.run.status == 0
    trace = result.trace
    sound, *waits = (trace[id].args for id in trace.named("zeCommandListAppendWaitOnEvents"))
    assert sound["phEvents"] == [0x7878787878787878]
    assert [args["phEvents"] for args in waits] == [UNRECORDED] * 6
    *wild, loop = (trace[id].args["desc"] for id in trace.named("zeKernelCreate"))
    assert [(it["pNext"], it["pKernelName"]) for it in wild] == [(UNRECORDED, UNRECORDED)] * 5
    assert loop["pNext"] == [{"stype": "0x7ffffff0"}]


def test_the_kernel_is_asked_again_only_about_memory_that_may_vanish(recorded, stress):
    result = recorded([stress, "lasting_memory"])
    assert result.run.status == 0
    trace = result.trace
    waits = [trace[id].args["phEvents"] for id in trace.named("zeCommandListAppendWaitOnEvents")]
    assert waits[:2] == [[1], UNRECORDED], "a heap that was unmapped"
    assert waits[2] != waits[3] == UNRECORDED, "a library that was closed"
    assert waits[4:] == [[2], [3], [4], [2], [3], UNRECORDED]


@pytest.mark.parametrize(
    ("filters", "recorded_names"),
    [
        ({"only": ["zeDriver*", "zeInit"]}, {"zeInit", "zeDriverGet"}),
        ({"only": ["ze"], "skip": ["zeC*", "zeD*"]}, {"zeInit"}),
        ({"only": ["cl"]}, set()),
    ],
)
def test_filters_are_noted(recorded, stress, filters, recorded_names):
    trace = recorded([stress, "marks", 1], **filters).trace
    assert {call.name for call in trace} == recorded_names
    assert "left out of the trace" in Coverage.of(trace).why_hidden("ze", "zeContextCreate")
    assert not any(Coverage.of(trace).why_hidden("ze", name) for name in recorded_names)


def test_a_misspelt_filter_is_refused(cli, record_command, tmp_path):
    result = cli(*record_command(tmp_path / "t", "--skip", "zeEventQeuryStatus"), "true")
    assert result.returncode == 2
    assert "Did you mean zeEventQueryStatus?" in result.stderr


def test_only_variables_that_steer_the_stack_are_kept(recorded, stress):
    env = {"API_TOKEN": "hunter2", "UR_L0_USE_COPY_ENGINE": "0"}
    info = recorded([stress, "marks", 1], env=env).trace.info
    assert info.environment["UR_L0_USE_COPY_ENGINE"] == "0"
    assert "hunter2" not in repr(info)
    assert info.host == os.uname().nodename
