import json
import re

import pytest

CHAIN = ["zeCommandListAppendMemoryCopy", "zeCommandListAppendMemoryFill"]


def calls(explanation):
    return re.findall(r"#\d+ (\w+)\(", explanation)


def test_a_hang_is_followed_back_to_the_list_that_was_never_submitted(callproof, hang):
    explanation = callproof("why", hang)
    assert calls(explanation) == ["zeEventHostSynchronize", *CHAIN]
    assert re.search(r"list#1.* never submitted", explanation.splitlines()[-1])
    assert "simulated" in explanation


def test_an_id_may_be_pasted_as_it_is_printed(callproof, hang):
    explanation = callproof("why", hang)
    assert callproof("why", hang, re.search(r"^#\d+", explanation, re.MULTILINE)[0]) == explanation


def test_while_the_workload_still_hangs(callproof, hanging):
    with hanging() as path:
        assert not path.exists()
        explanation = callproof("why", path)
    assert "still running" in explanation
    assert "HAS NOT RETURNED" in explanation
    assert calls(explanation) == ["zeEventHostSynchronize", *CHAIN]
    assert "never submitted" in explanation


def test_a_thread_that_spins_is_explained_by_its_last_poll(callproof, hanging):
    with hanging("spin") as path:
        pass
    assert "still polling: call " in callproof("show", path)
    assert calls(callproof("why", path)) == ["zeEventQueryStatus", *CHAIN]


def test_a_run_that_ended_has_nothing_to_explain(callproof, two_queues, program):
    assert "Every call returned." in callproof("why", two_queues)
    assert "recorded call" in callproof("why", program("threads.py", only=("ur",)), status=2)


@pytest.mark.parametrize("adapter", ["level_zero_v1", "level_zero_v2"])
def test_a_lost_device_comes_with_the_kernels_in_flight(callproof, program, adapter, tmp_path):
    trace = program("lost_device.py", adapter)
    explanation = callproof("why", trace)
    assert re.search(r"^#\d+ ze\w+\(.*DEVICE_LOST .*urQueueFinish", explanation, re.M)
    assert 'kernels in flight: "queued", "greedy"\n' in explanation
    callproof("check", trace, "--rules", "results", "--html", tmp_path / "r.html", status=1)
    assert 'kernels in flight: "queued", "greedy"' in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("pause", [1, 1 << 14])
def test_launches_are_counted_although_the_model_forgets(callproof, program, monkeypatch, pause):
    monkeypatch.setattr("callproof.order.model.steps_per_pause", lambda _: pause)
    (fatal,) = json.loads(callproof("why", program("lost_device.py"), "--json"))["fatal"]
    assert fatal["result"] == "ZE_RESULT_ERROR_DEVICE_LOST"
    launches = {it["kernel"]: it["launches"] for it in fatal["in_flight"]}
    assert launches == {"queued": 3, "greedy": 1}


def test_a_wait_that_returned(callproof, two_queues):
    explanation = callproof("why", two_queues, two_queues.named("urEventWait")[0])
    assert calls(explanation)[0] == "urEventWait"
    assert set(CHAIN) <= set(calls(explanation))


def test_two_calls_and_what_orders_them(callproof, two_queues):
    fill, copy = (two_queues.named(it)[0] for it in ("urEnqueueUSMFill", "urEnqueueUSMMemcpy"))
    assert re.search(
        r"^before: (?s:.*)waits for event#", callproof("why", two_queues, fill, copy), re.M
    )
    assert "\nafter: " in callproof("why", two_queues, copy, fill)


@pytest.mark.parametrize("ids", [["99999"], ["-1"], ["0", "99999"]])
def test_a_call_that_the_trace_lacks(callproof, two_queues, ids):
    assert f"has no call {ids[-1]}" in callproof("why", two_queues, *ids, status=2)
