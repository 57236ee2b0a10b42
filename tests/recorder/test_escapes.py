"""Each descendant of the command is traced, or leaves a gap."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import callproof
from callproof import rules
from callproof.findings import Status
from callproof.trace import Coverage, Trace

STARTS = Path(__file__).parent / "programs/starts.c"
DEVICE = 'LD_LIBRARY_PATH="$LD_LIBRARY_PATH" ZE_ENABLE_ALT_DRIVERS="$ZE_ENABLE_ALT_DRIVERS"'
ORDINARY = """
import ctypes.util, os, subprocess
assert ctypes.util.find_library("m")
subprocess.run("ldd /bin/sh; cc -x c -c /dev/null -o /dev/null", shell=True, check=True)
subprocess.run(["sh", "-c", "true | cat"], env={"PATH": os.defpath}, check=True)
for _ in range(50):
    with subprocess.Popen(["sleep", "60"]) as child:
        child.kill()
"""


def reasons(trace):
    return [gap.reason for gap in trace.gaps]


def test_children_that_lose_their_environment_are_traced(recorded, compiled, stress, marks):
    ways = ["execvp", "fexecve", "posix_spawn", "system", "popen"]
    starters = [
        *(f"{compiled(STARTS)} {way} {DEVICE}" for way in ways),
        f"env -i {DEVICE}",
        "env -u LD_AUDIT",
        "env -u CALLPROOF_SPOOL",
        "env LD_AUDIT=",
    ]
    result = recorded(["sh", "-ec", "; ".join(f"{it} {stress} marks 2" for it in starters)])
    assert (result.run.status, result.run.stderr, result.trace.warnings) == (0, "", [])
    assert marks(result.trace, result.trace.process) == [[0, 1]] * len(starters)


def test_a_child_sees_the_environment_that_it_was_given(recorded):
    result = recorded(["env", "-i", "A=1", "LD_AUDIT=", shutil.which("env"), shutil.which("env")])
    assert result.run.stdout == "A=1\nLD_AUDIT=\n"


def test_regions_are_marked_in_a_cleared_environment(recorded, stress):
    python = shlex.join([sys.executable, "-c", "import callproof\nwith callproof.region('py'): 0"])
    trace = recorded(["sh", "-c", f"env -i {DEVICE} {stress} forks_idly; env -i {python}"]).trace
    assert [it.name for it in trace.regions] == ["idle", "py"]


def test_ur_in_a_cleared_environment_is_not_taken_for_unused(recorded):
    python = f"{sys.executable} -c 'from callproof.api.kit import UrDevice; UrDevice()'"
    prefix = 'CALLPROOF_RUNTIME_PREFIX="$CALLPROOF_RUNTIME_PREFIX"'
    trace = recorded(["sh", "-c", f"env -i {DEVICE} {prefix} {python}"]).trace
    assert len(trace.named("zeDeviceGet"))
    assert Coverage.of(trace).why_hidden("ur", "urContextCreate")


def test_ordinary_programs_leave_no_gap(recorded):
    result = recorded([sys.executable, "-c", ORDINARY])
    assert (result.run.status, result.trace.warnings) == (0, [])


def test_a_static_child_leaves_a_gap(recorded, compiled, stress):
    static = compiled(STARTS, "-static")
    trace = recorded(["sh", "-c", f"{static} execvp /bin/true; {stress} marks 1"]).trace
    [reason] = reasons(trace)
    assert "never loaded into starts" in reason
    assert Status.PASSED not in {it.status for it in rules.check(trace)}


def test_a_static_command_leaves_a_gap_though_a_child_is_traced(recorded, compiled, tmp_path):
    (source := tmp_path / "wrapper.c").write_text(
        'int system(const char *); int main(void) { return system("true"); }'
    )
    [reason] = reasons(recorded([compiled(source, "-static")]).trace)
    assert "never loaded into the command" in reason


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_another_user_leaves_a_gap(recorded):
    script = "import subprocess; subprocess.run('true', user=65534, check=True)"
    result = recorded([sys.executable, "-c", script])
    assert result.run.status == 0
    assert "never loaded into true" in reasons(result.trace)[0]


def test_a_nested_recording_leaves_a_gap(recorded, record_command, stress, marks, tmp_path):
    inner = [sys.executable, "-m", "callproof", *record_command(tmp_path / "t"), stress, "marks", 2]
    assert reasons(recorded(inner).trace) == [
        "stress ran under another recording, which has its calls"
    ]
    trace = Trace.open(tmp_path / "t")
    assert (marks(trace, trace.process), trace.warnings) == ([[0, 1]], [])


def test_survivors_are_known_without_their_help(recorded, stress):
    """All at once, and beside a recording that has none."""
    commands = [
        ["sh", "-c", "setsid env -i sleep 600 & echo $!"],
        [stress, "retitles"],
        ["sleep", "0.5"],
    ]
    with ThreadPoolExecutor() as pool:
        *left, clean = pool.map(recorded, commands)
    pids = [int(it.run.stdout) for it in left]
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    assert [reasons(it.trace) for it in left] == [
        [f"process {it} outlived the workload"] for it in pids
    ]
    assert clean.trace.warnings == []


def test_a_survivor_stays_out_of_the_next_recording(cli, record_command, stress, marks, tmp_path):
    """It calls on, and starts a program, while the next run of that name waits."""
    for name in ("go", "done"):
        os.mkfifo(tmp_path / name)
    survivor = f"({stress} resumes 300 < go; {stress} marks 3; echo > done) > /dev/null 2>&1 &"
    first = cli(*record_command("t"), "sh", "-c", f"exec 3<> go; {survivor}", cwd=tmp_path)
    assert "outlived" in first.stderr
    cli(*record_command("t"), "sh", "-c", f"{stress} marks 2; echo > go; cat done", cwd=tmp_path)
    trace = Trace.open(tmp_path / "t")
    assert (marks(trace, trace.thread), trace.warnings) == ([[0, 1]], [])


@pytest.fixture
def on_host():
    unshare = ["unshare", "--map-root-user", "--uts"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this kernel gives no namespace for another host name")
    return lambda name, script: shlex.join([*unshare, "sh", "-c", f"hostname {name}; {script}"])


def test_each_host_has_a_trace(cli, record_command, on_host, stress, marks, tmp_path):
    ranks = [
        f"{stress} marks 1",
        on_host("n1", f"{stress} marks 2 & {stress} marks 2; wait"),
        on_host("n2", f"{stress} marks 3"),
        on_host("idle", "/bin/true"),
    ]
    script = " & ".join([*ranks, "wait"])
    result = cli(*record_command("app.cptrace"), "sh", "-c", script, cwd=tmp_path)
    assert "the calls on n1 are in app.n1.cptrace" in result.stderr
    traces = {it.name: Trace.open(it) for it in tmp_path.iterdir()}
    assert {name: (it.info.host, marks(it, it.process)) for name, it in traces.items()} == {
        "app.cptrace": (os.uname().nodename, [[0]]),
        "app.n1.cptrace": ("n1", [[0, 1], [0, 1]]),
        "app.n2.cptrace": ("n2", [[0, 1, 2]]),
    }
    assert not any(it.gaps for it in traces.values())
    assert "other hosts" in traces["app.cptrace"].warnings[0]

    assert callproof.check(tmp_path, {"never": "zeEventCreate"})
    (tmp_path / "app.n1.cptrace").unlink()
    assert "covers 3 hosts" in repr(callproof.check(tmp_path, {"never": "zeEventCreate"}))


def test_other_hosts_are_a_gap_where_only_one_trace_is_checked(recorded, on_host, stress):
    [reason] = reasons(recorded(["sh", "-c", on_host("n1", f"{stress} marks 1")]).trace)
    assert "other hosts" in reason


def test_a_forked_child_that_only_marks_a_region_hides_nothing(recorded, stress):
    trace = recorded([stress, "forks_idly"]).trace
    assert [it.name for it in trace.regions] == ["idle"]
    assert (len(trace.processes), trace.warnings) == (2, [])
