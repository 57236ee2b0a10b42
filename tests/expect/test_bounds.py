"""Bounds on a call's duration, on peak memory, and on one count by another."""

# ruff: noqa: E501

from dataclasses import replace
from pathlib import Path

import pytest

from callproof.errors import CallproofError
from callproof.expect import check_entry, loads, mutate
from callproof.findings import Status
from callproof.trace import Gap, PollRun

WAIT, FILL, FINISH = (
    "zeEventHostSynchronize",
    "zeCommandListAppendMemoryFill",
    "zeCommandListHostSynchronize",
)

# In each text, <a|b> holds with a and fails with b.
TWINS = [
    f"{{never: {{call: {WAIT}, duration: {{min: <1000s|150ms>}}}}}}",
    f"{{every: {{of: {WAIT}, is: {{duration: {{max: <1e3 s|0.1s>}}}}}}}}",
    f"{{count: {{of: {{call: {WAIT}, duration: {{min: 199000us}}}}, is: <1|0>}}}}",
    f"{{<after|before>: {{call: {WAIT}, duration: {{min: 199ms}}}}, sequence: zeEventHostSignal}}",
    "{peak_memory: {is: {max: <4MiB|4194303>}}}",
    "{peak_memory: {of: <device|[device, host]>, is: 3 MB}}",
    "{peak_memory: {of: <shared|host>, is: {max: 0}}}",
    "{peak_memory: {of: device, is: {min: <3M|3.5M>}}}",
    "{region: <fills|large>, peak_memory: {is: {max: 1024k}}}",
    "{region: fills, peak_memory: {is: {max: <1MiB|1000KiB>}}}",
    f"{{count: {{of: {FILL}, per: {FINISH}, is: <4|3>}}}}",
    f"{{count: {{of: {FINISH}, per: {FILL}, is: {{min: 0.2, max: <0.25|0.24>}}}}}}",
    f"{{region: <large|fills>, count: {{of: {FILL}, per: {WAIT}, is: {{max: 9}}}}}}",
    f"{{region: fills, count: {{of: {FILL}, per: <{WAIT}|zeFenceReset>, is: {{min: 1}}}}}}",
    f"{{sequence: {{call: {FINISH}, args: {{list: $l}}}}, count: {{of: {{call: +ze-append, args: {{list: $l}}}}, per: {FILL}, is: <2|1>}}}}",
]


@pytest.fixture(scope="module")
def costs(recorded):
    return recorded(Path(__file__).parent / "programs/costs.py").trace


def twins(text):
    before, choice, after = text.replace(">", "<").split("<")
    return [before + option + after for option in choice.split("|")]


def copy_of(trace, **changes):
    copy = trace.altered(range(len(trace)))
    vars(copy).update(changes)
    return copy


@pytest.mark.parametrize("twin", TWINS)
def test_twins(check, costs, twin):
    assert [check(it, costs).status for it in twins(twin)] == [Status.PASSED, Status.FAILED]


@pytest.mark.parametrize("twin", [TWINS[n] for n in (0, 1, 4, 7, 9, 10, 11)])
def test_a_change_to_the_trace_breaks_it(entry, costs, twin):
    assert mutate(entry(twins(twin)[0]), costs).status == Status.PASSED


@pytest.mark.parametrize(
    ("twin", "blamed", "text"),
    [
        (1, WAIT, "ms, expected {max: 0.1s}"),
        (
            5,
            "zeMemAllocHost",
            "device and host memory peaks at 4 MiB (4,194,304 bytes), expected 3 MB",
        ),
        (
            10,
            FILL,
            f"4 calls match {FILL} and 1 call matches {FINISH}, which is 4 for each; expected 3",
        ),
    ],
)
def test_a_finding_gives_the_figure(check, costs, twin, blamed, text):
    [finding] = check(twins(TWINS[twin])[1], costs).findings
    assert costs[finding.calls[0]].name == blamed
    assert text in " ".join([finding.message, *finding.details])


def test_the_levels_differ_by_the_pool(check):
    assert check("{peak_memory: {of: host, level: ur, is: 32}}").status == Status.PASSED
    assert check("{peak_memory: {of: host, is: 32}}").status == Status.FAILED


def test_many_stretches_are_each_measured(check, costs):
    text = "{after: '*', %s}"
    long = costs.altered([*[0] * 40, *range(len(costs))])
    assert check(text % "peak_memory: {is: {max: 3MiB}}", long).status == Status.FAILED
    assert (
        check(text % f"count: {{of: {FILL}, per: {FINISH}, is: {{max: 3}}}}", long).status
        == Status.FAILED
    )


@pytest.mark.parametrize(
    ("skipped", "text"),
    [
        ("zeMemFree", "{peak_memory: {is: {max: 1MiB}}}"),
        ("zeMemAllocShared", "{peak_memory: {is: {max: 1GiB}}}"),
        (FINISH, f"{{count: {{of: {FILL}, per: {FINISH}, is: {{max: 1}}}}}}"),
        (FILL, f"{{count: {{of: {FILL}, per: {FINISH}, is: {{min: 1}}}}}}"),
    ],
)
def test_a_filter_leaves_it_undecided(check, costs, skipped, text):
    trace = costs.altered([it.id for it in costs if it.name != skipped])
    trace.info = replace(costs.info, skip=(skipped,))
    verdict = check(text, trace)
    assert (verdict.status, skipped in verdict.reason) == (Status.UNDECIDED, True)


def test_a_level_without_calls_is_undecided(check, costs):
    verdict = check("{peak_memory: {level: ur, is: {max: 1}}}", costs)
    assert (verdict.status, verdict.reason) == (Status.UNDECIDED, "the trace has no calls of UR")


def test_only_a_peak_before_a_gap_is_certain(check, costs):
    torn = copy_of(costs, gaps=[Gap(None, costs[costs.named("zeMemAllocHost")[0]].start, "torn")])
    limits = {"2MiB": Status.FAILED, "3MiB": Status.UNDECIDED, "1GiB": Status.UNDECIDED}
    assert {
        it: check(f"{{peak_memory: {{is: {{max: {it}}}}}}}", torn).status for it in limits
    } == limits
    assert check(twins(TWINS[10])[1], torn).status == Status.UNDECIDED


def test_counted_polls_have_a_number_but_no_durations(check, costs):
    poll = costs[costs.named(WAIT)[1]]
    trace = copy_of(costs, repeats={poll.id: PollRun(poll.id, 6, poll.start + 2 * 10**12, 1)})
    assert check(f"{{count: {{of: {WAIT}, per: {FILL}, is: 2}}}}", trace).status == Status.PASSED
    limits = {"150ms": Status.FAILED, "1000s": Status.UNDECIDED, "3000s": Status.PASSED}
    text = "{never: {call: %s, duration: {min: %s}}}"
    assert {it: check(text % (WAIT, it), trace).status for it in limits} == limits


def test_a_call_that_never_returned_has_no_duration(recorded, check):
    hung = recorded(Path(__file__).parents[1] / "report/programs/hang.py", timeout=2).trace
    assert check("{never: {call: '*', duration: {min: 1000s}}}", hung).status == Status.UNDECIDED


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("never: {call: zeInit, duration: 2ms}", "`duration` takes bounds"),
        ("never: {call: zeInit, duration: {min: 2}}", "`2` has no unit"),
        ("never: {call: zeInit, duration: {min: 2MiB}}", "`2MiB` is not a time"),
        ("never: {call: zeInit, duration: {min: -1s}}", "out of the range of a time"),
        ("never: {call: zeInit, duration: {min: 1e30s}}", "out of the range of a time"),
        ("never: {call: zeInit, duration: {min: 1s, max: 5ms}}", "`min` is above `max`"),
        ("never: {call: zeInit, duration: {mni: 1s}}", "`min`"),
        ("never: {call: zeInit, duration: {min: $t}}", "does not define $t"),
        (
            "every: {of: {call: zeInit, duration: {max: 1ms}}, is: {duration: {max: 1s}}}",
            "no call could break",
        ),
        ("peak_memory: {max: 1MiB}", "takes its bounds under `is`"),
        ("peak_memory: {of: device}", "needs `is`"),
        ("peak_memory: {of: devcie, is: 0}", "`device`"),
        ("peak_memory: {level: sycl, is: 0}", "unknown level"),
        ("peak_memory: {is: {max: '1,5G'}}", "`1,5G` is not a size"),
        ("peak_memory: {is: {max: 010}}", "leading zero"),
        ("peak_memory: {is: {min: 0}}", "always at least 0"),
        ("count: {of: zeInit, per: thread, is: 1}", "beside `count`"),
        ("count: {of: zeInit, per: zeMemFree, is: {not: 1}}", "unknown key `not` of a ratio"),
        ("count: {of: zeInit, per: zeMemFree, is: 10%}", "`10%` is not a ratio"),
        ("count: {of: zeInit, per: 'ze*', is: {max: 1}}", "cannot fail"),
    ],
)
def test_a_mistake_is_refused(text, problem):
    with pytest.raises(CallproofError) as refusal:
        loads(f"expect:\n- {text}")
    assert problem in str(refusal.value)


def test_a_known_failure_leaves_the_other_assertions_in_force(entry, costs):
    both = entry(f"{{count: {{of: {FILL}, per: {FINISH}, is: 3}}, peak_memory: {{is: 1}}}}")
    verdict = check_entry(both, costs, lambda finding: finding.key == "count")
    assert [it.key for it in verdict.findings] == ["peak_memory"]
