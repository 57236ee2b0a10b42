"""Order that Intel's driver does not give: what rests on it gets a warning."""

import pytest

from callproof import rules

SIGNAL, SUBMISSION = "zeCommandListAppendSignalEvent", "zeCommandQueueExecuteCommandLists"
# For each scenario: the rule that it may break, and the call that only seems to prevent that.
CASES = {
    "signal_without_scope": ("memory.race", SIGNAL),
    "signal_without_timestamps": ("memory.race", SIGNAL),
    "signal_out_of_order": ("memory.race", SIGNAL),
    "signal_without_barrier": ("memory.race", SIGNAL),
    "recorded_signal_for_the_host": ("memory.freed-in-use", SIGNAL),
    "reset_after_a_command": ("events.reset-while-pending", "zeCommandListAppendEventReset"),
    "one_submission": ("memory.race", SUBMISSION),
    "no_closing_barrier": ("memory.race", SUBMISSION),
    "no_opening_barrier": ("memory.race", SUBMISSION),
    "last_of_an_in_order_list": ("memory.race", SUBMISSION),
}


@pytest.fixture(scope="module")
def traces(scenarios):
    return scenarios("ze_assumed.py", [*CASES, *(f"{it}:faulty" for it in CASES)])


@pytest.mark.parametrize("case", CASES)
def test_what_rests_on_it_is_a_warning(traces, found, forgetful, case):
    rule, function = CASES[case]
    trace = traces[f"{case}:faulty"]
    [(check, finding)] = found(trace).items()
    assert (check, finding.severity, finding.layer) == (rule, "warning", "program")
    [cause] = trace.named(function).tolist()
    assert cause in finding.calls
    assert f": #{cause} " in finding.message
    forgetful(trace)


@pytest.mark.parametrize("case", CASES)
def test_the_clean_twin_gives_nothing(traces, found, case):
    assert found(traces[case]) == {}


def test_a_fault_that_needs_no_assumption_stays_one_error(traces):
    whole = traces["signal_without_scope:faulty"]
    [copy] = whole.named("zeCommandListAppendMemoryCopy").tolist()
    trace = whole.altered(range(len(whole)), arguments={copy: {"phWaitEvents": [0]}})
    assert [it.severity for it in rules.check(trace, ["memory"])[0].findings] == ["error"]


def test_a_wait_for_a_device_covers_its_own_engines(scenarios):
    expected = {
        "own_tile": [],
        "own_card": ["warning"],
        "next_tile": ["error"],
        "other_card": ["error"],
        "tile_of_other_card": ["error"],
    }
    env = {"CALLPROOF_DEVICE_COUNT": "2", "CALLPROOF_DEVICE_TILES": "2"}
    for case, trace in scenarios("ze_assumed.py", expected, env=env).items():
        [verdict] = rules.check(trace, ["memory.freed-in-use"])
        assert [it.severity for it in verdict.findings] == expected[case], case
