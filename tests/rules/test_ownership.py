"""What the scenarios of test_faults.py leave out: forks, doubtful cases, and many devices."""

from dataclasses import replace

import pytest

from callproof import rules

V1, V2 = "level_zero_v1", "level_zero_v2"
TWO_DEVICES = {"CALLPROOF_DEVICE_COUNT": "2"}
FORKED, UNFLUSHED = "ownership.forked-runtime", "waits.never-submitted"


def told(trace, *names):
    verdicts = rules.check(trace, names or ["ownership"])
    return [(it.check, it.severity) for verdict in verdicts for it in verdict.findings]


@pytest.mark.parametrize(
    ("program", "adapter", "case", "expected"),
    [
        ("ur_owners.py", V2, "forked_child", []),
        ("ur_owners.py", V2, "forked_child:faulty", [(FORKED, "error")]),
        ("ur_owners.py", V2, "forked_child_that_releases", [(FORKED, "warning")]),
        ("ze_owners.py", None, "forked_child", []),
        ("ze_owners.py", None, "forked_child:faulty", [(FORKED, "error")]),
        ("cl_owners.py", "opencl", "forked_child", [(FORKED, "warning")]),
        ("cl_owners.py", "opencl", "forked_child:faulty", [(FORKED, "error")]),
    ],
)
def test_a_forked_child(scenario, program, adapter, case, expected):
    assert told(scenario(program, case, adapter=adapter, timeout=30)) == expected


def test_a_forked_child_is_shown_where_its_object_was_made(scenario):
    trace = scenario("ur_owners.py", "forked_child:faulty", adapter=V2, timeout=30)
    [finding] = rules.check(trace, [FORKED])[0].findings
    used, made = (trace[it] for it in finding.calls)
    assert (used.name, made.name) == ("urEnqueueUSMFill", "urQueueCreate")
    assert used.pid != made.pid
    # The software device is one driver of both APIs.
    assert [it.inherited for it in trace.processes] == [(), ("ur", "ze", "cl")]


def test_an_older_trace_does_not_say_who_was_forked(scenario):
    whole = scenario("ze_owners.py", "forked_child:faulty", adapter=None, timeout=30)
    trace = whole.altered(range(len(whole)))
    trace.processes = [replace(it, inherited=None) for it in whole.processes]
    assert "which processes were forked" in rules.check(trace, ["ownership"])[0].reason


def test_a_peer_that_answered_yes_and_a_thread_that_only_helps(scenarios):
    cases = ["peer_asked_for", "thread_that_only_sets", "thread_that_only_sets:faulty"]
    asked, handed_over, replaced = scenarios("ze_owners.py", cases, env=TWO_DEVICES).values()
    assert told(asked) == told(handed_over) == []
    assert told(replaced) == [("ownership.shared-kernel", "warning")]


def test_memory_that_is_never_freed_has_a_context_too(scenario):
    found = told(scenario("ze_owners.py", "memory_that_is_never_freed"))
    assert found == [("ownership.foreign-context", "error")] * 2


def test_tiles_of_one_card(scenarios):
    cases, env = (
        ["tiles_of_one_card", "tiles_of_one_card:faulty"],
        {"CreateMultipleSubDevices": "2"},
    )
    clean, faulty = scenarios("ze_owners.py", cases, device="intel-sim", env=env).values()
    assert (told(clean), told(faulty)) == ([], [("ownership.foreign-device", "warning")])


def test_a_fault_of_a_ur_call_is_told_once_and_names_both_contexts(scenario):
    trace = scenario("ur_owners.py", "copy_to_another_context:faulty", adapter=V1)
    [finding] = rules.check(trace, ["ownership"])[0].findings
    assert (finding.layer, finding.message.count("context#")) == ("program", 2)
    assert trace[finding.calls[1]].name == "urUSMHostAlloc"


def test_a_single_poll_is_only_a_warning(scenario):
    trace = scenario("cl_owners.py", "single_poll", adapter="opencl")
    assert told(trace, "waits") == [(UNFLUSHED, "warning")]


@pytest.mark.parametrize(("twin", "expected"), [("clean", []), ("faulty", [(UNFLUSHED, "error")])])
def test_a_run_that_is_killed_while_it_polls(scenario, twin, expected):
    trace = scenario("cl_owners.py", f"killed_while_it_polls:{twin}", adapter="opencl")
    assert told(trace, "waits") == expected


def test_a_hidden_release_may_have_flushed(scenario):
    options = {"adapter": "opencl", "skip": ["clRe*CommandQueue"]}
    [verdict] = rules.check(scenario("cl_owners.py", "flush_before_the_work", **options), ["waits"])
    assert (verdict.status, verdict.findings) == ("undecided", ())


@pytest.mark.parametrize(
    ("adapter", "features"), [(V2, "buffer rows"), (V1, "rows"), ("opencl", "")]
)
def test_several_devices_in_one_context(recorded, generated, adapter, features):
    command = generated(f"1 250 second-device kernel {features}")
    recording = recorded(command, adapter=adapter, env=TWO_DEVICES, timeout=60)
    assert recording.run.status == 0, recording.run.stderr
    assert told(recording.trace, "ownership", "events") == []
