"""One workload on two stacks."""

from pathlib import Path

import pytest

from callproof.differ import compare
from callproof.findings import Status

EXPECTATIONS = Path(__file__).parents[2] / "expectations"
PIPELINE = [Path(__file__).parent / "programs/pipeline.py", EXPECTATIONS / "kernels/arithmetic.spv"]
extended = pytest.mark.extended


def assert_same_on_every_schedule(recorded, command, adapter):
    eager, *others = (
        recorded(command, adapter=adapter, env={"CALLPROOF_DEVICE_SCHEDULE": name}, timeout=60)
        for name in ("eager", "lazy", "random")
    )
    assert [it.run.status for it in (eager, *others)] == [0, 0, 0]
    for other in others:
        difference = compare(eager.trace, other.trace)
        assert (difference.changes, difference.status) == ((), Status.PASSED)


@pytest.mark.parametrize("adapter", ["level_zero_v1", "level_zero_v2"])
@pytest.mark.parametrize(
    "flags",
    [
        [],
        pytest.param(["OUT_OF_ORDER_EXEC_MODE_ENABLE"], marks=extended),
        pytest.param(["SUBMISSION_BATCHED"], marks=extended),
    ],
)
def test_the_schedule_makes_no_difference_to_a_threaded_workload(recorded, adapter, flags):
    assert_same_on_every_schedule(recorded, [*PIPELINE, 3, *flags], adapter)


@extended
@pytest.mark.parametrize("adapter", ["level_zero_v1", "level_zero_v2"])
def test_the_schedule_makes_no_difference_to_dpnp(recorded, dpnp_python, adapter):
    command = [dpnp_python, PIPELINE[0].with_name("arrays.py")]
    assert_same_on_every_schedule(recorded, command, adapter)


def test_threads_may_take_turns_on_one_queue_in_any_order(recorded):
    assert_same_on_every_schedule(recorded, PIPELINE[0].with_name("one_queue.py"), "level_zero_v1")


@pytest.mark.parametrize("fixed", ["2026.2", pytest.param("2026.1", marks=extended)])
def test_the_double_submission_of_2026_0_comes_first(recorded, fixed):
    before, after = (
        recorded(EXPECTATIONS / "batching/twelve_flushes.py", runtime=it, adapter="level_zero_v2")
        for it in ("2026.0", fixed)
    )
    difference = compare(before.trace, after.trace)
    top = difference.changes[0]
    assert (top.heading, *map(str, top.edits)) == (
        "in 1 of 12 urQueueFlush",
        "- zeCommandListClose",
        "- zeCommandListImmediateAppendCommandListsExp",
    )
    assert [value.name for value in difference.versions] == ["runtime"]


def test_two_profiles_list_their_extensions_and_answers_apart(steps):
    old, new = (steps("copy", "level_zero_v1", device=f"soft:{it}") for it in ("legacy", "bmg"))
    difference = compare(old, new)
    assert "ZE_experimental_record_replay_graph: (absent) -> 1.0" in map(str, difference.extensions)
    assert "zeDeviceGetProperties deviceId" in [value.name for value in difference.answers]
    assert 0 < len(difference.changes) < 15
