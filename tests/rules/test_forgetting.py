"""A long run gives the verdicts of the whole model, in no more memory than a short one."""

import gc
import random

import numpy as np
import pytest

from callproof import order, rules
from callproof.api.semantics import Action, Aspect, CommandKind
from callproof.order import Order, Step, forgetting, listing, model, nearby

LAZY = {"CALLPROOF_DEVICE_SCHEDULE": "lazy"}


@pytest.mark.parametrize(
    ("adapter", "arguments"),
    [
        ("level_zero_v2", "5 300 out-of-order pooled prefetch rows host-wait"),
        ("level_zero_v1", "1 300 out-of-order kernel buffer"),
    ],
)
def test_random_programs_that_lack_some_waits(
    recorded, generated, without, forgetful, adapter, arguments
):
    trace = recorded(generated(arguments), adapter=adapter, env=LAZY).trace
    waits = trace.where(lambda it: it.api.name == "ze" and it.row.asks_for_completion).tolist()
    assert {status for status, _ in forgetful(trace, steps=40)} == {"passed"}
    faulty = without(trace, random.Random(1).sample(waits, len(waits) // 2))
    assert "failed" in {status for status, _ in forgetful(faulty, steps=40)}


@pytest.fixture(scope="module")
def long_runs(scenarios):
    return scenarios("long_runs.py", [*LONG_RUNS, "long_wait_lists"])


LONG_RUNS = [
    "one_list",
    "two_lists",
    "fresh_events",
    "resubmitted",
    "many_lists",
    "race_at_the_end",
]


@pytest.fixture
def often(monkeypatch):
    monkeypatch.setattr(model, "steps_per_pause", lambda _: 100)
    monkeypatch.setattr(forgetting, "_PAUSES_PER_FULL_COLLECTION", 4)


@pytest.mark.parametrize("name", LONG_RUNS)
@pytest.mark.usefixtures("often")
def test_a_host_that_never_waits_leaves_few_steps(long_runs, name):
    made, alive = 0, []
    gc.collect()
    before = sum(type(it) is Step for it in gc.get_objects())
    order = Order(long_runs[name], long_runs[name].process.item(0), ~Aspect.NONE)
    for _ in order.pauses():
        if (made := made + len(order.device.scheduler.prepared)) > 850 and not alive:
            gc.collect()
            alive.append(sum(type(it) is Step for it in gc.get_objects()) - before)
    assert 0 < alive[0] < 250


@pytest.mark.usefixtures("often")
def test_few_commands_with_long_wait_lists_bring_a_pause_too(long_runs):
    trace = long_runs["long_wait_lists"]
    order = Order(trace, trace.process.item(0), ~Aspect.NONE)
    batches = np.array_split(np.arange(len(trace)), len(trace))
    steps = [len(order.device.scheduler.prepared) for _ in order.pauses(batches=batches)]
    assert steps[0] < sum(steps) < 100


@pytest.mark.usefixtures("often")
def test_a_race_with_a_command_from_long_ago_is_found(long_runs):
    trace = long_runs["race_at_the_end"]
    [finding] = rules.check(trace, ["memory"])[0].findings
    fills = trace.named("zeCommandListAppendMemoryFill").tolist()
    assert (finding.check, finding.calls) == ("memory.race", [fills[-1], fills[0]])
    assert f"seen complete by #{trace.doing(Action.WAIT_TARGET)[0]}" in finding.evidence[1].note


@pytest.mark.usefixtures("often")
def test_why_tells_of_calls_far_apart(long_runs, monkeypatch):
    monkeypatch.setattr(nearby, "KEPT_CALLS", 5)
    trace = long_runs["two_lists"]
    first, *_, last = trace.where(lambda it: it.row.kind is CommandKind.TRANSFER).tolist()
    assert order.relation(trace, first, last).ordering == "before"
    assert "too far back" in repr(order.explain(trace, last - 500))
    trace = long_runs["race_at_the_end"]
    first, *_, last = trace.named("zeCommandListAppendMemoryFill").tolist()
    assert order.relation(trace, first, last).ordering == "unordered"


def test_a_picture_reads_only_the_calls_nearby(long_runs, monkeypatch):
    trace = long_runs["two_lists"]
    call = trace.named("zeCommandListAppendMemoryFill").item(500)
    whole = list(order.commands_around(trace, [call]))
    monkeypatch.setattr(listing, "NEAR", 5)
    near = list(order.commands_around(trace, [call]))
    assert [it.certain for it in (*whole, *near)] == [True, True, False, False]
    assert [(it.cmdlist, it.waits) for it in near] == [(it.cmdlist, it.waits) for it in whole]
