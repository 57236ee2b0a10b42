"""Defects of Intel's adapters: in the releases that have them, or else in an altered trace."""

from dataclasses import replace

import numpy as np
import pytest

from callproof import rules

V1, V2 = "level_zero_v1", "level_zero_v2"


def names(trace, finding):
    return [trace[call].name for call in finding.calls]


@pytest.fixture(scope="module")
def v2(scenarios):
    cases = ["twelve_flushes", "barrier", "copy_after_kernel", "wait_for_open_batch"]
    cases += ["barrier_in_capture", "barrier_in_capture:faulty"]
    return scenarios("ur_faults.py", cases, adapter=V2)


def test_2026_0_closes_and_submits_a_batch_twice(scenario, v2, found):
    old = scenario("ur_faults.py", "twelve_flushes", runtime="2026.0", adapter=V2)
    assert set(found(old)) == {
        "command-lists.double-close",
        "command-lists.resubmitted-while-running",
    }
    assert found(v2["twelve_flushes"]) == {}


def test_2026_2_flushes_for_a_barrier_in_a_capture(v2, found):
    trace = v2["barrier_in_capture:faulty"]
    assert "urEnqueueEventsWaitWithBarrier" in names(trace, found(trace)["capture.flush"])
    assert found(v2["barrier_in_capture"]) == {}


@pytest.mark.parametrize("runtime", ["2026.2", pytest.param("2025.3", marks=pytest.mark.extended)])
def test_the_opencl_adapter_leaks_an_in_order_queue(scenarios, found, runtime):
    cases = ["last_command_with_event:faulty", "last_command_with_event"]
    faulty, clean = scenarios("ur_faults.py", cases, adapter="opencl", runtime=runtime).values()
    (verdict,) = rules.check(faulty, ["lifetimes.leak"])
    assert verdict.status == "failed"
    assert ["clCreateCommandQueueWithProperties", "urQueueRelease"] in [
        names(faulty, finding)[:2] for finding in verdict.findings
    ]
    assert found(clean) == {}


def test_2026_2_waits_for_a_batch_that_it_never_submits(scenario, v2, found):
    trace = scenario("ur_faults.py", "wait_for_open_batch:faulty", adapter=V2)
    events, waits = rules.check(trace, ["events", "waits"])
    assert [it.check for it in events.findings] == ["events.never-signalled"]
    assert {it.check for it in waits.findings} == {"waits.never-submitted"}
    assert found(v2["wait_for_open_batch"]) == {}


@pytest.mark.parametrize(
    ("case", "schedule", "rule"),
    [
        ("finish_after_last_event", "lazy", "waits.returned-early"),
        ("second_replay", "eager", "events.command-buffer-race"),
    ],
)
def test_defects_of_v1(scenarios, found, case, schedule, rule):
    env = {"CALLPROOF_DEVICE_SCHEDULE": schedule}
    traces = scenarios("ur_faults.py", [case, f"{case}:faulty"], adapter=V1, env=env)
    assert list(found(traces[f"{case}:faulty"])) == [rule]
    assert found(traces[case]) == {}


def test_only_v1_is_excused_for_a_stale_signal_in_a_command_buffer(scenario, found):
    env = {"CALLPROOF_DEVICE_SCHEDULE": "eager"}
    v1 = scenario("ur_faults.py", "second_replay:faulty", adapter=V1, env=env)
    v2 = v1.altered(range(len(v1)))
    v2.info = replace(v1.info, stack=replace(v1.info.stack, adapter=V2))
    assert list(found(v1)) == ["events.command-buffer-race"]
    assert set(found(v2)) == {"events.stale-signal", "events.not-host-visible"}


@pytest.mark.parametrize("adapter", [V1, V2, "opencl"])
def test_an_empty_queue_is_a_promise_of_completion(scenario, found, without, adapter):
    env = {"CALLPROOF_DEVICE_SCHEDULE": "lazy"}
    trace = scenario("ur_faults.py", "queue_found_empty", adapter=adapter, env=env)
    assert found(trace, ["waits"]) == {}
    asked = np.flatnonzero(np.isin(trace.parent, trace.named("urQueueGetInfo")))
    unasked = without(trace, asked)
    assert names(unasked, found(unasked)["waits.returned-early"])[0] == "urQueueGetInfo"


def test_the_immediate_append_path_of_v1_signals_before_its_last_list(scenario, found):
    def run(setting):
        env = {"UR_L0_CMD_BUFFER_USE_IMMEDIATE_APPEND_PATH": setting}
        return scenario("ur_faults.py", "replay_after_its_event", adapter=V1, env=env)

    trace = run("1")
    submissions = trace.named("zeCommandListImmediateAppendCommandListsExp").tolist()
    first_run = [
        trace[it] for it in submissions if trace[it].parent == trace[submissions[0]].parent
    ]
    *_, signalling, resetting = first_run
    awaited = trace[trace.named("zeEventHostSynchronize")[0]].args["hEvent"]
    assert signalling.args["hSignalEvent"] == awaited
    assert not resetting.args["hSignalEvent"]
    assert resetting.id in found(trace)["command-lists.resubmitted-while-running"].calls
    assert set(found(run("0"))) == {"events.command-buffer-race"}


@pytest.mark.extended
def test_2025_3_puts_every_wait_of_a_barrier_on_the_first_list(scenario, found):
    trace = scenario("ur_faults.py", "barrier", runtime="2025.3", adapter=V2)
    assert "a barrier" in found(trace)["waits.not-enforced"].message


def test_altered_barrier_with_every_wait_on_the_first_list(v2, found):
    trace = v2["barrier"]
    waits = trace.named("zeCommandListAppendWaitOnEvents").tolist()
    first = {"hCommandList": int(trace[waits[0]].args["hCommandList"])}
    altered = trace.altered(range(len(trace)), arguments=dict.fromkeys(waits, first))
    assert "a barrier" in found(altered)["waits.not-enforced"].message
    assert found(trace) == {}


def test_altered_capture_whose_command_goes_to_another_list(v2, found):
    trace = v2["barrier_in_capture"]
    (fill,) = trace.named("zeCommandListAppendMemoryFill").tolist()
    other = trace[trace.named("zeCommandListCreate")[0]].args["phCommandList"]
    altered = trace.altered(range(len(trace)), arguments={fill: {"hCommandList": int(other)}})
    assert found(altered)["capture.escaped-command"].calls[0] == fill


def test_altered_copy_that_comes_before_its_wait(scenario, found):
    trace = scenario("ur_faults.py", "copy_after_kernel", adapter=V2)
    (copy,) = trace.named("zeCommandListAppendMemoryCopy").tolist()
    unused = trace[trace.named("zexCounterBasedEventCreate2")[0]].args["phEvent"]
    altered = trace.altered(range(len(trace)), arguments={copy: {"phWaitEvents": [int(unused)]}})
    finding = found(altered)["waits.not-enforced"]
    assert names(altered, finding)[:2] == ["urEnqueueUSMMemcpy", "urEnqueueKernelLaunchWithArgsExp"]
    assert "its wait list" in finding.message


def test_altered_wait_that_does_not_wait(v2, found, without):
    trace = v2["copy_after_kernel"]
    altered = without(trace, trace.named("zeEventHostSynchronize"))
    assert names(altered, found(altered)["waits.returned-early"])[0] == "urEventWait"


def test_altered_flush_that_does_not_submit(v2, found, without):
    trace = v2["twelve_flushes"]
    altered = without(trace, trace.named("zeCommandListImmediateAppendCommandListsExp")[:1])
    assert names(altered, found(altered)["waits.never-submitted"])[0] == "urQueueFlush"


def test_altered_enqueue_without_work(v2, found, without):
    trace = v2["barrier"]
    altered = without(trace, trace.named("zeCommandListAppendMemoryCopy")[:1])
    assert names(altered, found(altered)["waits.never-submitted"]) == ["urEnqueueUSMMemcpy"]


def test_altered_release_that_forgets_a_list(v2, found, without):
    trace = v2["barrier"]
    altered = without(trace, trace.named("zeCommandListDestroy")[:1])
    assert names(altered, found(altered)["lifetimes.leak"])[0] == "zeCommandListCreateImmediate"


def test_altered_failure_that_is_swallowed(v2):
    trace = v2["barrier"]
    call = int(trace.named("zeCommandListDestroy")[0])
    (verdict,) = rules.check(
        trace.altered(range(len(trace)), statuses={call: 0x70000002}), ["results"]
    )
    assert verdict.status == "passed"
    assert [(it.check, it.calls[0]) for it in verdict.findings] == [("results.swallowed", call)]
    assert "ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY" in verdict.findings[0].message
