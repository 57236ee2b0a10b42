"""Explanations of waits, the relation of two calls, and the list of commands."""

import subprocess
import sys
import time

import pytest

from callproof import order
from callproof.errors import CallproofError
from callproof.trace import Trace

V2 = "level_zero_v2"


def first_causes(explanation):
    """The explanation, its first cause, that one's first cause, and so on."""
    return [explanation, *(first_causes(explanation.causes[0]) if explanation.causes else ())]


def unfinished(trace):
    return [call.id for call in trace if call.end is None]


@pytest.fixture(scope="module")
def ze(scenarios):
    cases = ["cycle_of_two_lists:faulty", "signal_in_unsubmitted_list:faulty"]
    cases += ["second_run_without_reset", "second_signal", "one_of_two_signals"]
    return scenarios("ze_order.py", [*cases, "signal_after_the_close"])


def test_a_killed_hang_is_followed_from_ur_to_the_unsubmitted_work(scenario):
    trace = scenario("ur_faults.py", "wait_for_open_batch:faulty", adapter=V2)
    chain = first_causes(order.explain(trace, unfinished(trace)[0]))
    assert [trace[link.call].name for link in chain] == [
        "urQueueFinish",
        "zeCommandListHostSynchronize",
        "zeCommandListAppendMemoryFill",
        "zeCommandListAppendMemoryFill",
    ]
    assert "still open and was never submitted" in chain[-1].text


def test_a_live_hang_is_followed_along_a_long_chain_in_a_few_lines(programs, tmp_path):
    path = tmp_path / "live.cptrace"
    record = [
        sys.executable,
        "-m",
        "callproof",
        "record",
        "--runtime",
        "2026.2",
        "--device",
        "soft",
    ]
    workload = [sys.executable, programs / "ze_order.py", "host_stuck_behind_a_chain"]
    with subprocess.Popen([*record, "-o", path, "--timeout", "60", "--", *workload]) as recorder:
        try:
            trace = _once_it_hangs(path)
        finally:
            recorder.terminate()
    chain = first_causes(order.explain(trace, unfinished(trace)[0]))
    assert len(chain) < 15
    assert trace[chain[-1].call].name == "zeEventCreate"
    assert chain[-1].text == "creates event#1, which nothing signals"


def _once_it_hangs(path):
    for _ in range(120):
        time.sleep(0.5)
        try:
            trace = Trace.open(path)
        except CallproofError:
            continue
        if len(trace.named("zeEventHostSynchronize")):
            return trace
    pytest.fail("the workload never began to wait")


def test_a_cycle_is_named(ze):
    trace = ze["cycle_of_two_lists:faulty"]
    chain = first_causes(order.explain(trace, int(trace.named("zeCommandListAppendMemoryFill")[0])))
    assert chain[-1].call == chain[1].call
    assert "closes a cycle" in chain[-1].text


def test_only_the_missing_signal_is_blamed(ze):
    trace = ze["one_of_two_signals"]
    (fill,) = order.explain(trace, int(trace.named("zeCommandListAppendMemoryFill")[0])).causes
    assert [cause.text for cause in fill.causes] == ["creates event#1, which nothing signals"]


def test_a_wait_that_timed_out_is_explained(ze):
    trace = ze["signal_in_unsubmitted_list:faulty"]
    wait, fill = first_causes(order.explain(trace, int(trace.named("zeEventHostSynchronize")[0])))
    assert wait.text == "returned ZE_RESULT_NOT_READY; it waits for event#1"
    assert "closed but never submitted" in fill.text


def test_a_signal_that_was_appended_after_the_close_never_comes(ze):
    trace = ze["signal_after_the_close"]
    wait, signal = first_causes(order.explain(trace, int(trace.named("zeEventHostSynchronize")[0])))
    assert "NOT_READY" in wait.text
    assert "after its close, so it never runs" in signal.text


def test_two_enqueues_are_ordered_by_an_event_or_not_at_all(scenarios):
    ordered, racing = scenarios(
        "ur_faults.py", ["two_queues", "two_queues:faulty"], adapter=V2
    ).values()
    fill, copy = ordered.named("urEnqueueUSMFill", "urEnqueueUSMMemcpy").tolist()
    relation = order.relation(ordered, fill, copy)
    assert relation.ordering == "before"
    assert "waits for event#" in relation.chain[-1].text
    assert order.relation(ordered, copy, fill).ordering == "after"
    assert order.relation(ordered, fill, relation.chain[0].call).ordering == "nested"

    fill, copy = racing.named("urEnqueueUSMFill", "urEnqueueUSMMemcpy").tolist()
    own_finish, other_finish = racing.named("urQueueFinish").tolist()
    assert order.relation(racing, fill, copy).ordering == "unordered"
    assert order.relation(racing, copy, own_finish).ordering == "unordered"
    assert order.relation(racing, copy, other_finish).ordering == "before"
    assert order.relation(racing, 0, copy).ordering == "before"


def test_two_commands_are_ordered_through_the_host(ze):
    trace = ze["second_signal"]
    relation = order.relation(trace, *trace.named("zeCommandListAppendMemoryFill").tolist())
    assert relation.ordering == "before"
    assert trace[relation.chain[1].call].name == "zeEventHostSynchronize"


def test_each_run_of_a_list_gives_its_commands_again(ze):
    trace = ze["second_run_without_reset"]
    fill, copy = trace.named("zeCommandListAppendMemoryFill", "zeCommandListAppendMemoryCopy")
    copies = [command for command in order.commands(trace) if command.call == copy]
    assert [it.submitted for it in copies] == trace.named(
        "zeCommandQueueExecuteCommandLists"
    ).tolist()
    assert [it.completed for it in copies] == trace.named("zeCommandQueueSynchronize")[:2].tolist()
    assert {(it.cmdlist, it.waits) for it in copies} == {("list#1", (order.Wait("event#1", fill),))}
    assert {command.call for command in order.commands_around(trace, [copy])} == {fill, copy}
