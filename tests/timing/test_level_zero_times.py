import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from callproof.trace import Trace

PROGRAM = Path(__file__).with_name("programs") / "level_zero.py"
RUNS = {
    "immediate": 3,
    "out_of_order": 2,
    "copy_engine": 1,
    "gated": 1,
    "against_events": 6,
    "replays_with_waits": 3 * 3 + 1,
    "replays_on_a_queue": 3 * 70,
    "replays_on_a_list": 3 * 3,
    "twice_in_one_call": 2 * 3,
    "graph": 3 * 3 + 1,
    "mutable": 2,
    "refused": 1,
    "race": 2,
}
SLACK = 200_000


@pytest.fixture
def record(recorded):
    def record(schedule="eager", cases=RUNS, device_times=True, status=0, **options):
        env = {"CALLPROOF_DEVICE_SCHEDULE": schedule}
        done = recorded([PROGRAM, *cases], env=env, device_times=device_times, **options)
        assert done.run.status == status, done.run.stderr
        return done

    return record


@pytest.fixture(params=["eager", "lazy", "random"])
def done(request, record):
    return record(request.param)


def test_each_run_of_each_command_has_a_time(done, runs_in):
    assert {case: len(runs_in(done.trace, case)) for case in RUNS} == RUNS
    assert (done.trace.device_times.duration > 0).all()


def test_the_runs_of_one_list_follow_each_other(done, runs_in):
    for case in "immediate", "replays_with_waits", "replays_on_a_queue", "replays_on_a_list":
        times = runs_in(done.trace, case)
        assert (np.diff(times.start) > -SLACK).all()
        assert len(set(times.start.tolist())) == len(times)


def test_a_run_names_its_append_and_its_submission(done, runs_in):
    def named(case):
        times = runs_in(done.trace, case)
        pairs = zip(times.call, times.submission, strict=True)
        return Counter(
            tuple(done.trace[it].name.split("Append")[-1] for it in pair) for pair in pairs
        )

    assert named("graph") == {
        ("MemoryFill", "GraphExt"): 3,
        ("LaunchKernel", "GraphExt"): 6,
        ("MemoryFill", "MemoryFill"): 1,
    }
    assert named("refused") == {("MemoryCopy", "MemoryCopy"): 1}
    assert len(set(runs_in(done.trace, "replays_on_a_queue").submission.tolist())) == 3


def test_waiting_for_an_event_is_not_running(done, runs_in):
    trace, times = done.trace, runs_in(done.trace, "gated")
    opened = next(it for it in trace.named("zeEventHostSignal") if it > times.call[0])
    assert times.start[0] > trace.start[opened] - 10_000 > trace.start[times.call[0]]


def test_a_time_covers_that_of_the_kernels_own_event(done, runs_in):
    own = list(map(int, done.run.stdout.split()))
    assert (runs_in(done.trace, "against_events").duration >= own).all()


def test_a_schedule_that_holds_work_back_adds_nothing_to_its_time(record, runs_in):
    trace = record("lazy").trace
    times = runs_in(trace, "immediate")
    wait = trace.named("zeCommandListHostSynchronize")[0]
    assert (times.start > trace.start[wait] - 10_000).all()
    times = runs_in(record("random").trace, "against_events")
    times = times[times.start.argsort()]
    assert (times.start[1:] > times.end[:-1] - 10_000).all()


@pytest.mark.parametrize("schedule", ["eager", "lazy"])
def test_calls_and_verdicts_are_those_of_a_plain_run(record, assert_alike, schedule):
    verdicts = assert_alike(record(schedule, device_times=False).trace, record(schedule).trace)
    assert "memory.race" in [rule for *_, findings in verdicts for rule, _ in findings]


def test_the_runs_of_many_threads_find_their_calls(record):
    trace = record(cases=["threads"]).trace
    times = trace.device_times
    assert sorted(times.call) == list(trace.named("zeCommandListAppendMemoryFill"))
    assert (times.end < trace.end[times.call] + SLACK).all()  # these run inside their appends


def test_a_killed_run_has_the_times_of_what_it_waited_for(record):
    assert len(record(cases=["killed"], status=137).trace.device_times) == 1


def test_what_a_filter_leaves_out_is_not_timed(record):
    cases, skip = ["replays_with_waits"], ["zeCommandListCreate,*Fill,*ExecuteCommandLists"]
    trace = record(cases=cases, skip=skip).trace
    assert Counter(trace[it].name[-6:] for it in trace.device_times.submission) == {
        "Kernel": 3,
        "ryCopy": 3,
    }


def test_a_part_of_a_trace_has_no_runs_of_other_calls(record):
    trace = record().trace
    assert not len(trace.altered(range(len(trace))).device_times)
    head = trace.head(1)
    assert (head.device_times.submission < len(head)).all()


def test_a_file_that_is_cut_off_in_its_times_keeps_its_calls(record, tmp_path):
    trace = record(no_backtraces=True).trace
    (tmp_path / "cut").write_bytes(trace.path.read_bytes()[:-1])
    cut = Trace.open(tmp_path / "cut")
    assert (len(cut), len(cut.gaps), len(cut.device_times)) == (len(trace), 1, 0)


def test_the_summary_lists_kernels_and_says_what_was_not_timed(record, cli):
    path = record().trace.path
    lines = cli("show", path, "--summary", "--json", "--region", "mutable").stdout.splitlines()
    rows = [it for it in map(json.loads, lines) if "runs" in it]
    assert {it["kernel"] or it["function"]: (it["runs"], it["untimed"]) for it in rows} == {
        "add": (0, 1),
        "multiply": (1, 0),
        "zeCommandListAppendMemoryFill": (1, 0),
    }
    assert rows == sorted(rows, key=lambda it: -it["device_ns"])
    text = cli("show", path, "--summary").stdout
    assert "recorded with --device-times" in text
    assert "add  1 command not timed" in text.partition("(device times)")[2]
    assert (
        "device"
        not in cli("show", record(device_times=False).trace.path, "--summary").stdout.split(
            "\n", 2
        )[2]
    )


def test_the_timeline_has_device_tracks_and_memory_counters(record, cli):
    trace = record().trace
    events = json.loads(cli("export", trace.path, "-o", "-").stdout)["traceEvents"]
    tracks = {it["tid"]: it["args"]["name"] for it in events if it["name"] == "thread_name"}
    runs = [it for it in events if it["ph"] == "X" and it["cat"] == "device"]
    assert len(runs) == sum(RUNS.values())
    assert {"add", "multiply", "zeCommandListAppendMemoryCopy"} < {it["name"] for it in runs}
    assert {tracks[it["tid"]].partition("#")[0] for it in runs} == {"list", "queue"}
    ends = {}
    for run in runs:
        assert "(device times" in tracks[run["tid"]]
        assert run["ts"] >= ends.get(run["tid"], 0) - 1e-6
        ends[run["tid"]] = run["ts"] + run["dur"]
    counters = [(it["name"], it["args"]["bytes"] >> 18) for it in events if it["ph"] == "C"]
    assert counters == [("shared memory from the driver", it) for it in (1, 2, 1, 0)]
