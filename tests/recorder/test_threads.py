"""Hangs and crashes outside the traced calls lead to a line of the program."""

import ctypes
import json
import os
import re
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from callproof.recorder.threads.core_pattern import core_pattern
from callproof.recorder.threads.kernel_log import crashed_threads
from callproof.recorder.threads.stacks import resolved
from callproof.symbols import user_frame
from callproof.trace import Trace
from callproof.trace.thread_dump import ThreadDump
from callproof.trace.whereabouts import whereabouts

CPP, PYTHON = (Path(__file__).parent / f"programs/stuck.{it}" for it in ("cpp", "py"))
PR_CAPBSET_DROP, CAP_SYS_PTRACE = 24, 19


@pytest.fixture(scope="module")
def stuck(compiled):
    return compiled(CPP, "-g", "-O1", "-pthread", "-lze_loader")


@pytest.fixture(scope="module")
def hang(recorded, stuck):
    return recorded(["sh", "-c", f"{stuck} hang; true"], timeout=2).trace


@pytest.fixture
def live(record_command, tmp_path):
    """A recorder, once its workload has printed a line, and the path of its trace."""

    @contextmanager
    def live(*command):
        path = tmp_path / "live.cptrace"
        words = [sys.executable, "-m", "callproof", *record_command(path), *command]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(words, **pipes) as recorder:
            try:
                assert recorder.stdout.readline() == b"ready\n"
                yield recorder, path
            finally:
                recorder.terminate()

    return live


def place(comment, source=CPP):
    lines = source.read_text().splitlines()
    (number,) = [at for at, it in enumerate(lines, 1) if re.search(f"(//|#) {comment}$", it)]
    return f"{source.name}:{number}"


def own_places(backtrace):
    return [Path(it.place).name for it in backtrace if Path(it.file).stem == "stuck"]


def test_a_timeout_stores_where_each_thread_is(hang):
    threads = [own_places(it.backtrace) for it in hang.thread_dump.threads if it.name == "stuck"]
    expected = [["joins"], ["takes"], ["takes"], ["spins"], ["handles", "raises"]]
    assert sorted(filter(None, threads)) == sorted([place(it) for it in each] for each in expected)
    assert not hang.thread_dump.notes


def test_why_shows_like_threads_once_and_the_programs_first(hang, cli):
    text = cli("why", hang.path).stdout
    assert "Every call returned" not in text
    assert re.search(r"^threads \d+, \d+ \(stuck\) are in std::mutex::lock", text, re.M)
    assert text.count("held.lock(); // takes") == 1
    assert "(sh)" not in text.partition(place("joins"))[0]
    assert "start_thread" not in text
    assert "pthread_mutex_lock" in cli("why", hang.path, "--backtraces").stdout


def test_json_and_html_have_the_threads(hang, cli, tmp_path):
    why = json.loads(cli("why", hang.path, "--json").stdout)
    report = tmp_path / "report.html"
    check = cli("check", hang.path, "--rules", "results", "--json", "--html", report)
    assert json.loads(check.stdout)["dumps"][0]["threads"] == why["threads"]
    frames = [it for thread in why["threads"] for it in thread["backtrace"] if it["file"]]
    assert place("spins") in {f"{Path(it['file']).name}:{it['line']}" for it in frames}
    assert place("takes") in report.read_text()


def test_run_names_the_line(stuck, cli, tmp_path):
    file = tmp_path / "hang.expect.yaml"
    file.write_text(f"workload: {{run: [{stuck}, hang], timeout: 2}}\nrules: results\n")
    done = cli("run", "--runtime", "2026.2", "--device", "soft", file, cwd=tmp_path)
    assert f"{place('takes')} in take" in done.stdout


def test_record_names_the_line_and_anonymous_leaves_out_folders(
    stuck, cli, record_command, tmp_path
):
    path = tmp_path / "t.cptrace"
    done = cli(*record_command(path, "--timeout", "2", "--anonymous"), stuck, "hang")
    assert f" at {place('takes')} in take" in done.stderr
    frames = [it for thread in Trace.open(path).thread_dump.threads for it in thread.backtrace]
    assert not any("/" in it.file + it.module for it in frames)


def test_pythons_frames_while_it_still_hangs(live, cli):
    with live(sys.executable, PYTHON) as (_, path):
        done = cli("why", path)
    assert done.returncode == 0, done.stderr
    assert f"{place('takes', PYTHON)} in work" in done.stdout
    assert f"{place('joins', PYTHON)} in <module>" in done.stdout


def test_a_wait_that_a_stop_would_end_goes_on(live, stuck, cli):
    with live(stuck, "await") as (recorder, path):
        for _ in range(2):
            text = cli("why", path).stdout
            assert place("awaits") in text
            assert place("outer") in text
        recorder.stdin.close()
        assert recorder.wait() == 0
    assert Trace.open(path).thread_dump == ThreadDump()


def test_why_looks_itself_if_the_recorder_was_killed(live, stuck, cli):
    with live(stuck, "await") as (recorder, path):
        recorder.kill()
        recorder.wait()
        text = cli("why", path).stdout
    assert place("awaits") in text or "ptrace_scope" in text or "CAP_SYS_PTRACE" in text


def test_a_system_that_forbids_it_is_named_with_the_remedy(stuck, cli, record_command, tmp_path):
    def without_capability():
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE, 0, 0, 0)

    path = tmp_path / "t.cptrace"
    command = [*record_command(path, "--timeout", "2"), stuck, "private"]
    done = cli(*command, preexec_fn=without_capability)
    assert done.returncode == 124
    for text in (done.stderr, cli("why", path).stdout):
        assert re.search("does not let callproof read .*(CAP_SYS_PTRACE|ptrace_scope)", text)
        assert "zeInit" in text


def crashed(recorded, folder, command, cores):
    """The shell lets the limit differ from that of the tests."""
    script = f'ulimit -c {cores}; exec "$@"'
    return recorded(["sh", "-c", script, "sh", *command], cwd=folder).trace


def with_core(recorded, folder, command):
    allowed = resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY
    if not (allowed and re.fullmatch(r"[\w.%-]+", core_pattern())):
        pytest.skip("this system writes no core file into a program's folder")
    trace = crashed(recorded, folder, command, "unlimited")
    (core,) = folder.iterdir()
    core.unlink()
    return trace


@pytest.mark.parametrize(
    ("how", "fault", "line"),
    [
        ("fault", "SIGSEGV at address 0x8", "faults"),
        ("null", "SIGSEGV at address 0x0", "jumps"),
        ("reraise", "SIGSEGV", "faults"),
        ("abort", "SIGABRT", "aborts"),
    ],
)
def test_a_core_file_gives_the_backtrace(recorded, stuck, tmp_path, how, fault, line):
    trace = with_core(recorded, tmp_path, [stuck, how])
    first, *others = trace.thread_dump.threads
    assert (first.fault, own_places(first.backtrace)[0]) == (fault, place(line))
    assert not any(it.fault for it in others)
    assert not any("last called" in it for it in whereabouts(trace))


def test_a_core_of_python_gives_the_scripts_line(recorded, tmp_path):
    trace = with_core(recorded, tmp_path, [sys.executable, "-c", "import os\nos.abort()"])
    assert whereabouts(trace)[0].endswith("at <string>:2 in <module>")


def test_without_a_core_the_kernels_log_gives_the_line(recorded, stuck, tmp_path):
    try:
        os.close(os.open("/dev/kmsg", os.O_RDONLY))
    except OSError:
        pytest.skip("this user may not read the kernel's log")
    trace = crashed(recorded, tmp_path, [stuck, "fault"], 0)
    if not trace.thread_dump.threads:
        pytest.skip("the kernel logs only so many faults")
    first = whereabouts(trace)[0]
    assert re.search(rf"got SIGSEGV at address 0x8, at \S*{place('faults')} in fault", first)


def test_else_each_threads_last_call_stands_in(recorded, stuck, tmp_path, cli):
    text = cli("why", crashed(recorded, tmp_path, [stuck, "abort"], 0).path).stdout
    assert "SIGABRT" in text
    assert re.search(rf"zeDriverGet(?s:.*)the last call of thread(?s:.*){place('calls')}", text)
    assert "need a core file" in text


def test_the_log_of_an_older_kernel_and_of_other_programs(stuck):
    symbols = subprocess.check_output(["nm", stuck], text=True)
    address = int(re.search(r"(\w+) t _ZL5faultv", symbols)[1], 16)
    headers = subprocess.check_output(["readelf", "-lW", stuck], text=True)
    start = int(re.search(r"LOAD +\w+ +(\w+) .* R E ", headers)[1], 16) & ~0xFFF

    def line(name, tid, more=0):
        where = f"ip {0x550000 + address + more:016x} sp 00007ffc error 6"
        return f"6,1,2,-;{name}[{tid}]: segfault at 8 {where} in {name}[{0x550000 + start:x}+2000]"

    def found(*lines, ending=signal.SIGSEGV):
        return resolved(crashed_threads(lines, {70}, [str(stuck)], ending)).threads

    (thread,) = found(line("other", 75), line("stuck", 71))
    assert (thread.tid, user_frame(thread.backtrace).function) == (71, "fault")
    assert not found(line("stuck", 71), ending=signal.SIGABRT)
    assert not found(line("stuck", 71), line("stuck", 81, more=4))
    assert [it.tid for it in found(line("stuck", 70), line("stuck", 81, more=4))] == [70]
    trap = "6,1,2,-;traps: stuck[70] trap invalid opcode ip:551000 sp:7ffc error:0"
    assert found(trap)[0].fault == "SIGILL"


@pytest.mark.parametrize(
    "data", [b"", b"[]", b'{"threads": [[1]], "notes": []}', b'{"threads": [[1,1,"",[[]],""]]}']
)
def test_a_damaged_dump_is_none(data):
    assert ThreadDump.decode(data) is None
