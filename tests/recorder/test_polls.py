"""A long run of identical polls is counted, and what is said of it is true or undecided."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest

from callproof.expect import check_entry, loads
from callproof.findings import Status
from callproof.recorder import record
from callproof.stack import Request, resolve
from callproof.trace import Trace, writing

PROGRAMS = Path(__file__).parent / "programs"
POLLS = 100_000
POLL = "{call: zeEventQueryStatus, result: ZE_RESULT_NOT_READY}"
PASSED, FAILED, UNDECIDED = Status.PASSED, Status.FAILED, Status.UNDECIDED


@pytest.fixture(scope="session")
def program(compiled):
    return compiled(PROGRAMS / "polls.c", "-lze_loader", "-pthread")


@pytest.fixture(scope="session")
def polls(recorded, compiled, program):
    def polls(case, number=POLLS):
        if case == "ur":
            return recorded(
                compiled(PROGRAMS / "ur_polls.c", "-lur_loader"), adapter="level_zero_v2"
            ).trace
        return recorded([program, case, number]).trace

    return polls


def tally(trace, name):
    """By result, how many calls were made and how many are stored."""
    made, stored = Counter(), Counter()
    for call in (trace[id] for id in trace.named(name)):
        made[call.result] += 1 + call.repeats
        stored[call.result] += 1
    return {str(it).removeprefix("ZE_RESULT_"): (made[it], stored[it]) for it in made}


def test_identical_polls_are_counted(polls):
    trace = polls("then_succeeds")
    found = tally(trace, "zeEventQueryStatus")
    assert found == {"NOT_READY": (POLLS, mock.ANY), "SUCCESS": (1, 1)}
    assert 1024 <= found["NOT_READY"][1] < 3000
    [run], [region] = trace.repeats.values(), trace.regions
    assert trace[run.call].end + run.times < run.until <= region.end < trace[run.call + 1].start
    assert trace.calls_made == len(trace) + run.times
    assert not len(trace.unfinished)


def test_polls_that_differ_are_all_stored(polls):
    assert tally(polls("alternates", 5000), "zeEventQueryStatus") == {"NOT_READY": (5000, 5000)}


def test_waits_are_counted_only_if_they_give_up(polls):
    found = tally(polls("waits", 5000), "zeEventHostSynchronize")
    assert found == {"NOT_READY": (5000, mock.ANY), "SUCCESS": (5000, 5000)}
    assert found["NOT_READY"][1] < 3000


def test_beside_other_threads_each_poll_that_succeeds_is_stored(polls):
    found = tally(polls("until_signalled", 5000), "zeEventQueryStatus")
    assert found == {"NOT_READY": (5000, mock.ANY), "SUCCESS": (5000, 5000)}


def test_the_calls_inside_a_poll_are_counted_with_it(polls):
    trace = polls("ur")
    [run] = trace.repeats.values()
    assert [trace[id].name for id in trace.round_of(run)] == [
        "urEventGetInfo",
        "zeEventQueryStatus",
    ]
    assert tally(trace, "urEventGetInfo")["UR_RESULT_SUCCESS"] == (3000, 3000 - run.times)
    assert trace.calls_made == len(trace) + 2 * run.times


def test_a_count_finds_its_call_among_tiny_blocks_of_two_threads(program, tmp_path):
    stack = resolve(Request("2026.2", "soft"), os.environ, [])
    with mock.patch.object(writing, "BLOCK_EVENTS", 61):
        record([str(program), "beside_another", "2000"], tmp_path / "t", stack=stack)
    trace = Trace.open(tmp_path / "t")
    assert trace.repeats
    assert tally(trace, "zeEventQueryStatus") == {"NOT_READY": (4000, mock.ANY)}


def test_a_spinning_hang_keeps_its_count_and_its_last_call(program, record_command, cli, tmp_path):
    output = tmp_path / "t"
    script = f"echo $$; exec {program} spins {POLLS}"
    command = [sys.executable, "-m", "callproof", *record_command(output), "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as recorder:
        workload = int(recorder.stdout.readline())
        try:
            recorder.stdout.readline()
            assert "which nothing signals" in cli("why", output).stdout
            stat = Path(f"/proc/{workload}/stat")
            for _ in range(1000):  # until it is caught inside a poll
                os.kill(workload, signal.SIGSTOP)
                while stat.read_text().split()[2] != "T":
                    pass
                if len((live := Trace.open(output)).unfinished):
                    break
                os.kill(workload, signal.SIGCONT)
                Trace.open(output)
        finally:
            os.kill(workload, signal.SIGKILL)
    trace = Trace.open(output)
    assert len(trace) < 3000 < POLLS < trace.calls_made == live.calls_made
    assert trace.unfinished.tolist() == [len(trace) - 1]
    assert "which nothing signals" in cli("why", output).stdout
    assert trace[-1].raw[0] == trace[-2].raw[0]
    assert trace[-1].start > trace.repeats[len(trace) - 2].until


def test_reports_have_the_true_number(polls, cli):
    trace = polls("then_succeeds")
    [run] = trace.repeats.values()
    listing = cli("show", trace.path).stdout
    assert f"{trace.calls_made:,} calls on 1 thread" in listing
    assert f"{run.times:,} more like call {run.call}, counted and not stored" in listing
    assert "... 9,998 more zeEventQ" in cli("show", polls("until_signalled", 5000).path).stdout
    summary = cli("show", "--summary", trace.path).stdout.splitlines()
    assert [it.split()[0] for it in summary if "zeEventQueryStatus" in it] == [f"{POLLS + 1:,}"]
    calls = map(json.loads, cli("show", "--json", trace.path).stdout.splitlines())
    assert sum(1 + it.get("repeats", 0) for it in calls) == trace.calls_made


def count(number, of=POLL):
    return f"count: {{of: {of}, is: {number}}}"


ANY_POLL = "{call: zeEventQueryStatus, result: any}"
ENTRIES = [
    ("then_succeeds", count(POLLS), PASSED),
    ("then_succeeds", count(POLLS - 1), FAILED),
    ("then_succeeds", count("{max: 5000}"), FAILED),
    ("then_succeeds", f"region: waiting, {count(POLLS)}", PASSED),
    ("then_succeeds", f"before: zeEventHostSignal, {count(POLLS)}", PASSED),
    ("then_succeeds", f"after: zeEventHostSignal, {count(1, ANY_POLL)}", PASSED),
    ("then_succeeds", f"after: zeEventHostSignal, never: {POLL}", PASSED),
    ("then_succeeds", f"sequence: [{POLL}, zeEventHostSignal]", PASSED),
    ("then_succeeds", f"sequence: [zeEventHostSignal, {POLL}]", FAILED),
    ("then_succeeds", f"after: {POLL}, sequence: [zeEventHostSignal]", PASSED),
    ("then_succeeds", f"after: {POLL}, {count('{max: 5000}')}", UNDECIDED),
    ("then_succeeds", f"sequence: [{{repeat: 5000, steps: [{POLL}]}}]", UNDECIDED),
    ("then_succeeds", f"sequence: [{POLL}], exact: true", UNDECIDED),
    ("then_succeeds", "sequence: [zeEventHostSignal], exact: true", PASSED),
    ("beside_another", count(2 * POLLS), PASSED),
    ("beside_another", f"after: zeEventHostSignal, never: {POLL}", UNDECIDED),
    ("beside_another", f"before: zeEventHostSignal, {count(2 * POLLS)}", UNDECIDED),
    ("beside_another", f"before: zeEventHostSignal, never: {POLL}", FAILED),
    ("beside_another", f"region: signalled, never: {POLL}", UNDECIDED),
    ("beside_another", f"before: {POLL}, never: zeEventHostSignal", UNDECIDED),
    ("beside_another", f"sequence: [zeEventHostSignal, {POLL}]", UNDECIDED),
    ("beside_another", f"sequence: [zeEventHostSignal, {{never: {POLL}}}]", UNDECIDED),
    ("beside_another", f"sequence: [{POLL}, zeEventHostSignal]", PASSED),
    ("beside_another", f"before: zeEventDestroy, {count(2 * POLLS)}", PASSED),
    ("beside_another", "after: zeEventHostSignal, never: zeEventCreate", PASSED),
    ("ur", count(3000, "{call: zeEventQueryStatus, inside: urEventGetInfo}"), PASSED),
    ("ur", f"inside: urEventGetInfo, {count(1, 'zeEventQueryStatus')}", PASSED),
]


@pytest.mark.parametrize(("case", "text", "status"), ENTRIES)
def test_an_entry_gets_the_true_number_or_is_undecided(polls, case, text, status):
    [entry] = loads(f"expect:\n  - {{name: it, {text}}}").entries
    verdict = check_entry(entry, polls(case))
    assert verdict.status == status
    assert ("counted and not stored" in verdict.reason) == (status == UNDECIDED)


def test_one_long_run_among_many_stretches_is_not_overlooked(polls):
    text = f"between: [zeEventHostReset, zeEventHostSignal], {count('{max: 5000}')}"
    [entry] = loads(f"expect:\n  - {{name: it, {text}}}").entries
    [finding] = check_entry(entry, polls("slow_once")).findings
    assert finding.message.startswith(f"{POLLS} calls match")
