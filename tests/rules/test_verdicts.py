"""What the rules say when the trace cannot tell, and how findings are folded and suppressed."""

import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from callproof import order, rules
from callproof.errors import CallproofError


def statuses(trace):
    return {verdict.name: verdict.status for verdict in rules.check(trace)}


def verdict(trace, name, suppressed=None):
    return rules.check(trace, [name], suppressed)[0]


def test_a_filter_that_hides_waits_gives_neither_a_pass_nor_a_false_alarm(scenario):
    trace = scenario("ze_order.py", "resubmit", skip=["zeFenceHostSynchronize"])
    lists = verdict(trace, "command-lists")
    assert (lists.status, lists.findings) == ("undecided", ())
    assert "zeFenceHostSynchronize" in lists.reason


def test_a_filter_does_not_hide_a_fault_that_is_still_certain(scenario):
    trace = scenario("ze_order.py", "submit_open:faulty", skip=["zeEventQueryStatus"])
    assert statuses(trace)["command-lists"] == "failed"
    assert statuses(trace)["events"] == "undecided"


def test_a_race_is_found_from_the_driver_calls_alone(scenario):
    trace = scenario("ur_faults.py", "two_queues:faulty", adapter="level_zero_v2", only=["ze"])
    assert (statuses(trace)["memory"], statuses(trace)["waits"]) == ("failed", "undecided")


def test_a_filter_on_mere_uses_hides_no_other_use_after_release(scenario):
    options = {"skip": ["zeKernel*Size"]}
    assert (
        statuses(scenario("ze_objects.py", "use_destroyed_event:faulty", **options))["lifetimes"]
        == "failed"
    )
    assert (
        statuses(scenario("ze_objects.py", "use_destroyed_event", **options))["lifetimes"]
        == "undecided"
    )


def test_scrambled_traces_get_verdicts_and_explanations(scenario):
    whole = scenario("ur_faults.py", "barrier_in_capture:faulty", adapter="level_zero_v2")
    chance, seen = random.Random(1), set()
    for turn in range(500):
        if turn >= 25 and len(seen) == 3:
            break
        ids = [call for call in range(len(whole)) if chance.random() > 0.05]
        for _ in range(15):
            ids.insert(chance.randrange(len(ids)), chance.choice(ids))
        trace = whole.altered(ids)
        seen |= set(statuses(trace).values())
        a, b = chance.sample(range(len(trace)), 2)
        assert order.explain(trace, a).call == a
        assert order.relation(trace, a, b).text
    assert seen == {"passed", "failed", "undecided"}


def test_a_gap_leaves_everything_undecided(recorded, generated):
    command = generated("1 1500 out-of-order")
    trace = recorded(command, adapter="level_zero_v2", max_size=1 << 20).trace
    assert trace.gaps
    assert set(statuses(trace).values()) == {"undecided"}


def test_an_unknown_function_leaves_everything_undecided(recorded, compiled):
    sources = Path(__file__).parents[1] / "tracer/programs"
    shared = ("-shared", "-fPIC", "-Wl,-soname,libze_loader.so.1")
    loader = str(compiled(sources / "future_loader.c", *shared))
    trace = recorded(
        compiled(sources / "future_client.c", loader), env={"LD_PRELOAD": loader}
    ).trace
    assert set(statuses(trace).values()) == {"undecided"}
    assert "NotYetInvented" in verdict(trace, "events").reason


def test_a_function_that_is_not_modelled_leaves_its_rules_undecided(scenario):
    whole = scenario("cl_faults.py", "order_switched_off", adapter="opencl")
    (call,) = whole.named("clSetCommandQueueProperty").tolist()
    accepted, refused = (whole.altered(range(len(whole)), statuses={call: it}) for it in (0, -59))
    assert set(statuses(refused).values()) == {"passed"}
    decided = {name for name, status in statuses(accepted).items() if status != "undecided"}
    assert decided == {"capture", "results"}
    assert "does not know what clSetCommandQueueProperty does" in verdict(accepted, "memory").reason


def test_a_hidden_buffer_is_no_pass_for_a_read_past_its_end(scenario):
    options = {"adapter": "opencl", "skip": ["clCreateBuffer"]}
    trace = scenario("cl_faults.py", "read_past_a_buffer:faulty", **options)
    assert statuses(trace)["memory"] == "undecided"


def test_an_image_of_an_unknown_format_is_no_pass(scenario, without):
    whole = scenario("cl_faults.py", "image_past_a_buffer", adapter="opencl")
    memory = verdict(without(whole, whole.named("clCreateImage")), "memory")
    assert memory.status == "undecided"
    assert "how many bytes" in memory.reason


def test_an_empty_trace_passes_nothing(recorded):
    assert set(statuses(recorded(["true"]).trace).values()) == {"undecided"}


def test_a_crash_leaves_pending_work_and_leaks_undecided(scenario):
    trace = scenario("ze_order.py", "crash_with_a_wait_pending")
    for family in ("events", "lifetimes"):
        assert verdict(trace, family).status == "undecided"
        assert "did not reach its end" in verdict(trace, family).reason
    assert verdict(trace, "command-lists").status == "passed"


def test_a_run_that_is_killed_while_it_polls_was_hanging(scenario):
    trace = scenario("ze_order.py", "host_spinning_for_ever")
    (finding,) = verdict(trace, "events").findings
    assert (finding.check, finding.calls[0]) == ("events.never-signalled", len(trace) - 1)


def test_each_poll_of_a_spinning_loop_counts_but_no_earlier_one(scenario):
    trace = scenario("ze_order.py", "host_spinning_on_two")
    (finding,) = verdict(trace, "events").findings
    assert finding.message == "event#2 is waited for, but nothing signals it"


def test_an_accepted_submission_between_unknown_groups_is_undecided(scenario):
    groups = {"CALLPROOF_DEVICE_QUEUE_GROUPS": "compute:1,compute:1"}
    for case, status in (
        ("submit_to_other_group", "undecided"),
        ("submit_to_known_copy_group", "passed"),
    ):
        trace = scenario("ze_order.py", f"{case}:faulty", env=groups)
        assert verdict(trace, "command-lists").status == status


def test_a_shared_event_may_be_signalled_elsewhere_and_may_order_anything(scenario):
    trace = scenario("ze_order.py", "shared_event", device="intel-sim")
    assert trace.info.status == 0
    assert verdict(trace, "events").status == "passed"
    assert verdict(trace, "memory").status == "undecided"
    assert "outside the trace" in verdict(trace, "memory").reason


def test_a_host_function_may_have_told_the_host(scenario):
    memory = verdict(scenario("ze_objects.py", "free_after_callback"), "memory")
    assert memory.status == "undecided"
    assert "callback" in memory.reason


def test_a_pass_says_how_many_launches_could_not_be_read(scenario):
    case = "ur_faults.py", "copy_after_kernel"
    assert verdict(scenario(*case, adapter="level_zero_v2"), "memory").reason == ""
    memory = verdict(scenario(*case, adapter="level_zero_v2", no_code=True), "memory")
    assert (memory.status, memory.reason) == ("passed", "1 of 1 launch could not be read")


def test_repeats_are_folded_after_suppression(scenario, without):
    trace = scenario("ur_faults.py", "twelve_flushes", adapter="level_zero_v2")
    trace = without(trace, trace.named("zeCommandListClose")[:5])
    rule, asked = "command-lists.submit-open", []
    (finding,) = verdict(trace, rule, asked.append).findings
    assert finding.message.endswith("(and 4 more like it)")
    assert len(asked) == 5
    (last,) = verdict(trace, rule, lambda it: it in asked[:4]).findings
    assert last == replace(asked[4], layer="adapter")
    assert verdict(trace, rule, lambda it: True).status == "passed"
    assert verdict(trace, "command-lists.double-close").status == "passed"


def test_an_unknown_rule_is_refused(recorded):
    with pytest.raises(CallproofError, match="no rule 'event'"):
        rules.check(recorded(["true"]).trace, ["event"])


def test_each_rule_is_documented_and_has_a_test():
    here = Path(__file__).parent
    page = (here.parents[1] / "docs/rules.md").read_text()
    documented = dict(re.findall(r"^\| `([\w-]+\.[\w-]+)` \| (error|warning) \|", page, re.M))
    assert documented == {rule.id: rule.severity for rule in rules.RULES.values()}
    tests = "".join(path.read_text() for path in here.glob("test_*.py"))
    assert [rule for rule in rules.RULES if f'"{rule}"' not in tests] == []
