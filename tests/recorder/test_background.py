"""A spool is packed while its workload runs, and opens whenever and however that ends."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from callproof.errors import CallproofError
from callproof.recorder import background, record
from callproof.stack import Request, resolve
from callproof.trace import Trace
from callproof.trace.chunks import FULL_SIZE
from callproof.trace.spool import kept_whole

MARKS = 1_000_000
"""They take 120 MB of chunks."""
NO_CHUNKS = "while [ -n \"$(find t.spool -name '*.chunk')\" ]; do sleep 0.01; done"
SMALL = background.STEP_BYTES + background.SPARE_CHUNKS * FULL_SIZE + (8 << 20)


def size_of(folder):
    """By a program that does not mind if files vanish meanwhile."""
    return int(
        subprocess.run(["du", "-sb", folder], capture_output=True, check=False).stdout.split()[0]
    )


def wait_until_small(folder):
    deadline = time.monotonic() + 60
    while size_of(folder) > SMALL:
        assert time.monotonic() < deadline, "the spool stays large"
        time.sleep(0.02)


def serials(trace):
    return trace.values(trace.named("zeCommandListAppendMemoryFill"), "size")[0]


@pytest.fixture
def stack():
    return resolve(Request("2026.2", "soft"), os.environ, [])


@pytest.fixture
def paused(stress, record_command, tmp_path):
    """A recorder whose workload waits for a line, makes many calls, says its pid and hangs."""
    script = f"echo; read line; exec {stress} hangs {MARKS}"
    command = [sys.executable, "-m", "callproof", *record_command(tmp_path / "t"), "sh", "-c"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, script], **pipes, start_new_session=True) as recorder:
        recorder.stdout.readline()
        try:
            yield recorder
        finally:
            with suppress(ProcessLookupError):
                os.killpg(recorder.pid, signal.SIGKILL)


def resume(recorder):
    recorder.stdin.close()
    return int(recorder.stdout.readline())


def test_the_spool_stays_small_and_a_killed_recorder_loses_nothing(paused, tmp_path):
    resume(paused)
    wait_until_small(folder := tmp_path / "t.spool")
    assert np.array_equal(serials(Trace.open(tmp_path / "t")), range(MARKS))

    os.killpg(paused.pid, signal.SIGKILL)
    # As if the kill had come in the middle of a step.
    for name in ("blocks", "journal"):
        with next(folder.glob(f"*/{name}")).open("a") as file:
            file.write('{"threads": [')
    trace = Trace.open(tmp_path / "t")
    assert np.array_equal(serials(trace), range(MARKS))
    assert [trace[it].name for it in trace.unfinished] == ["zeEventHostSynchronize"]

    max(folder.glob("*/*.chunk"), key=lambda it: int(it.suffixes[0][1:])).unlink()
    with pytest.raises(CallproofError, match="were removed from it"):
        Trace.open(tmp_path / "t")


def test_a_later_process_records_into_packed_chunks(stress, stack, tmp_path, monkeypatch):
    monkeypatch.setattr(background, "STEP_BYTES", 1)
    spares = "find t.spool -name '*.spare' | wc -l"
    # Under a reader's lock, no more are made.
    script = f"""{stress} marks 50000; {NO_CHUNKS}; {spares}
        flock --shared t.spool/manifest.json sh -c "{stress} marks 70000; {spares}" """
    options = {"cwd": tmp_path, "capture": True, "timeout": 60}
    run = record(["sh", "-c", script], tmp_path / "t", stack=stack, **options)
    before, after = map(int, run.stdout.split())
    assert before > after == 0
    assert serials(Trace.open(tmp_path / "t")).tolist() == [*range(50_000), *range(70_000)]


def test_no_chunk_is_removed_under_a_reader(paused, tmp_path):
    with kept_whole(folder := tmp_path / "t.spool"):
        workload = resume(paused)
        while sum(it.read_text().count("\n") for it in folder.glob("*/journal")) < 2:
            time.sleep(0.02)
        assert size_of(folder) > 100 * MARKS
    wait_until_small(folder)
    os.kill(workload, signal.SIGKILL)
    paused.wait()
    assert np.array_equal(serials(Trace.open(tmp_path / "t")), range(MARKS))


def test_threads_and_processes_keep_their_order_over_many_steps(
    stress, stack, marks, tmp_path, monkeypatch
):
    monkeypatch.setattr(background, "STEP_BYTES", 1)
    monkeypatch.setattr(background, "_PAUSE_PER_LOOK", 0)
    packed = "until [ -s t.spool/*/journal ]; do sleep 0.01; done"
    script = f"{stress} threads_at_once 3000 & {stress} marks 50000; wait; {packed}; {stress} forks"
    record(["sh", "-c", script], tmp_path / "t", stack=stack, cwd=tmp_path, timeout=60)
    trace = Trace.open(tmp_path / "t")
    expected = [[0], [1, 2], *[list(range(3000))] * 64, list(range(50_000)), [3]]
    assert sorted(marks(trace, trace.thread[:])) == sorted(expected)
    assert (np.diff(trace.start[:]) >= 0).all()
    assert not trace.gaps


def test_a_held_poll_keeps_its_place_in_time(stress, compiled, stack, tmp_path, monkeypatch):
    monkeypatch.setattr(background, "STEP_BYTES", 1)
    polls = compiled(Path(__file__).parent / "programs/polls.c", "-lze_loader", "-pthread")
    # It is stopped inside a wait, and killed later. Then nothing keeps the spool from shrinking.
    script = f"""
        {polls} stops_waiting 5000 &
        until grep -q stopped /proc/$!/status; do sleep 0.01; done
        {stress} marks 50000; sleep 0.3; kill -9 $!
        {NO_CHUNKS}"""
    run = record(["sh", "-c", script], tmp_path / "t", stack=stack, cwd=tmp_path, timeout=60)
    trace = Trace.open(run.trace_path)
    assert not run.timed_out
    [call] = map(trace.__getitem__, trace.unfinished)
    assert (call.name, trace[call.id - 1].repeats > 0) == ("zeEventHostSynchronize", True)
    assert trace.process[: call.id].max() == call.process < trace[call.id + 1].process


def test_a_chunk_that_was_packed_before_it_was_closed_is_removed(
    stress, stack, tmp_path, monkeypatch
):
    monkeypatch.setattr(background, "STEP_BYTES", 1)
    script = f"""
        {stress} hangs 1 | (read pid; {stress} marks 5000
            until [ $(find t.spool -name '*.chunk' | wc -l) = 1 ]; do sleep 0.01; done; kill $pid)
        {NO_CHUNKS}"""
    run = record(["sh", "-c", script], tmp_path / "t", stack=stack, cwd=tmp_path, timeout=20)
    assert not run.timed_out


def test_max_size_is_of_the_spool_as_it_is_now(stress, stack, tmp_path, monkeypatch):
    monkeypatch.setattr(background, "STEP_BYTES", 1)
    script = f"for i in 1 2 3 4; do {stress} marks 40000; {NO_CHUNKS}; done"
    options = {"max_size": 15 << 20, "cwd": tmp_path, "timeout": 60}
    record(["sh", "-c", script], tmp_path / "t", stack=stack, **options)
    trace = Trace.open(tmp_path / "t")
    assert (len(serials(trace)), trace.gaps) == (160_000, [])


def test_the_spool_of_another_release_is_not_misread_or_emptied(stack, tmp_path):
    (tmp_path / "t.spool").mkdir()
    (manifest := tmp_path / "t.spool/manifest.json").write_text("{}")
    with pytest.raises(CallproofError, match="another release"):
        record(["true"], tmp_path / "t", stack=stack)
    assert manifest.exists()
