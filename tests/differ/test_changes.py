"""What counts as a difference, and what does not, on Intel's real adapters."""

import json
from pathlib import Path

import pytest

from callproof.differ import Options, compare, waits
from callproof.findings import Status

PLAIN = "fill:4 fill:8 wait"
EXACT = Options(exact=True)


def summary(difference):
    return [(change.heading, *map(str, change.edits)) for change in difference.changes]


def assert_same(a, b, options=Options()):  # noqa: B008
    difference = compare(a, b, options)
    assert (summary(difference), difference.status) == ([], Status.PASSED)


def test_a_changed_argument_is_shown_in_both_layers_and_repeats_are_grouped(steps):
    [change] = compare(steps("fill:4 " * 5 + "fill:1"), steps("fill:8 " * 5 + "fill:1")).changes
    assert change.heading == "in 5 of 6 urEnqueueUSMFill"
    assert [(edit.function, *map(str, edit.values)) for edit in change.edits] == [
        ("urEnqueueUSMFill", "size: 16 -> 32"),
        ("zeCommandListAppendMemoryFill", "size: 16 -> 32"),
    ]


def test_an_added_call_is_named_by_its_id(steps):
    after = steps("fill:4 flush fill:8 wait")
    [change] = compare(steps(PLAIN), after).changes
    assert str(change.edits[0]) == "+ urQueueFlush"
    assert (change.before, after[change.after].name) == (None, "urQueueFlush")


def test_order_within_a_thread_counts(steps):
    assert compare(steps(PLAIN), steps("fill:8 fill:4 wait")).status == Status.FAILED


def test_addresses_and_poll_counts_never_count(steps):
    assert_same(steps(PLAIN), steps(f"{PLAIN} poll:7"), EXACT)


def test_a_wait_on_complete_work_counts_only_if_exact(steps):
    once, twice = steps(PLAIN), steps(f"{PLAIN} wait")
    assert_same(once, twice)
    assert str(compare(once, twice, EXACT).changes[0].edits[0]) == "+ urEventWait"


@pytest.fixture(params=["modelled", "as a long trace"])
def either_way(request, monkeypatch):
    if request.param != "modelled":
        monkeypatch.setattr(waits, "_LONG_TRACE", 0)


def test_a_lost_host_wait_counts(steps, either_way):
    assert summary(compare(steps(PLAIN), steps("fill:4 fill:8"))) == [
        ("in 1 of 1 urEventWait", "- urEventWait", "- zeEventHostSynchronize")
    ]


def test_a_lost_dependency_counts_unless_its_work_was_complete(steps, either_way):
    [change] = compare(steps("fill:4 copy:after"), steps("fill:4 copy")).changes
    assert str(change.edits[-1].values[0]) == "numWaitEvents: 1 -> 0"
    assert_same(steps("fill:4 wait copy:after"), steps("fill:4 wait copy"))


def test_a_lost_release_counts(steps):
    [change] = compare(steps(PLAIN), steps(f"{PLAIN} forget")).changes
    assert (change.heading, str(change.edits[0])) == (
        "in 1 of 2 urEventRelease",
        "- urEventRelease",
    )


def test_cache_traffic_counts_only_if_exact(steps):
    cached, uncached = (
        steps(f"{PLAIN} / {PLAIN}", "level_zero_v1", {"UR_L0_DISABLE_EVENTS_CACHING": value})
        for value in "01"
    )
    assert_same(cached, uncached)
    assert "+ zeEventCreate" in str(summary(compare(cached, uncached, EXACT)))


def test_a_copy_on_another_engine_counts_although_lists_are_cached(steps):
    with_engine, without = (
        steps("copy", "level_zero_v1", {"UR_L0_USE_COPY_ENGINE": value}) for value in "10"
    )
    difference = compare(with_engine, without)
    [edit] = difference.changes[0].edits
    assert edit.function == "zeCommandListAppendMemoryCopy"
    assert str(edit.values[0]).endswith("a copy engine -> immediate list on a compute engine")
    assert "UR_L0_USE_COPY_ENGINE: 1 -> 0" in map(str, difference.versions)


@pytest.mark.parametrize("schedule", ["eager", "lazy"])
def test_another_batch_size_counts_although_timing_can_end_a_batch(steps, schedule):
    env = {"UR_L0_USE_IMMEDIATE_COMMANDLISTS": "0", "CALLPROOF_DEVICE_SCHEDULE": schedule}
    small, large = (
        steps(
            "fill:4 " * 12,
            "level_zero_v1",
            env | {"UR_L0_BATCH_SIZE": n, "UR_L0_COPY_BATCH_SIZE": n},
        )
        for n in "24"
    )
    assert "- zeCommandQueueExecuteCommandLists" in summary(compare(small, large))[0]


def test_which_thread_came_first_or_took_a_task_does_not_count(steps):
    first = steps("fill:1 fill:2 fill:3 / fill:4 copy")
    assert_same(first, steps("fill:4 copy / fill:1 fill:2 fill:3"))
    assert_same(first, steps("fill:1 fill:3 / fill:2 fill:4 copy"))
    assert compare(first, steps("fill:4 copy / fill:3 fill:2 fill:1")).status == Status.FAILED


def test_a_run_that_ended_otherwise_differs(steps):
    [edit] = compare(steps(PLAIN), steps(f"{PLAIN} exit:3")).changes[0].edits
    assert str(edit.values[0]) == "status: 0 -> 3"


def test_what_varies_between_repeats_is_noise_and_the_rest_is_not(steps):
    first, repeats = steps(PLAIN), [steps("fill:4 flush fill:8 wait")]
    noisy = compare(first, steps("flush fill:4 fill:8 flush wait"), repeats=repeats)
    assert (noisy.status, len(noisy.noise)) == (Status.PASSED, 1)
    assert compare(first, steps("fill:4 fill:8"), repeats=repeats).status == Status.FAILED


def test_a_filtered_trace_is_undecided_until_the_filter_is_acknowledged(steps):
    whole, filtered = steps(PLAIN), steps(PLAIN, only=("ur",))
    difference = compare(whole, filtered)
    assert (difference.changes, difference.status) == ((), Status.UNDECIDED)
    assert_same(whole, filtered, Options(apis=("ur",)))


def test_a_cut_off_trace_is_undecided_yet_its_changes_count(steps):
    many = "fill:4 " * 4000
    cut = steps(many, max_size=1 << 20)
    assert cut.gaps
    difference = compare(steps(many), cut)
    assert (summary(difference), difference.status) == ([], Status.UNDECIDED)
    assert compare(steps("fill:8 " * 5 + "fill:1"), cut).status == Status.FAILED


def test_traces_without_calls_prove_nothing(recorded):
    empty = recorded(["true"]).trace
    assert compare(empty, empty).status == Status.UNDECIDED


@pytest.mark.parametrize(
    ("options", "status", "text"),
    [
        ([], 1, "+ urQueueFlush"),
        (["--ignore", "urQueue{Flush"], 2, "urQueue"),
        (["--ignore", "urQueueFl*"], 0, "no difference"),
        (["--api", "ze,cl"], 0, "no difference"),
        (["--api", "cuda"], 2, "no API 'cuda'"),
    ],
)
def test_command_line(steps, cli, options, status, text):
    result = cli("diff", steps(PLAIN).path, steps("fill:4 flush fill:8 wait").path, *options)
    assert result.returncode == status
    assert text in result.stdout + result.stderr
    assert "Traceback" not in result.stderr


def test_json(steps, cli):
    result = json.loads(
        cli("diff", steps(PLAIN).path, steps("fill:4 fill:8").path, "--json").stdout
    )
    assert result["passed"] is False
    assert result["changes"][0]["edits"][0]["function"] == "urEventWait"


def test_which_inputs_are_linked_counts_but_not_their_order(recorded):
    def linked(*names):
        return recorded([Path(__file__).parent / "programs/link.py", *names]).trace

    assert_same(linked("importer", "exporter"), linked("exporter", "importer"))
    assert compare(
        linked("importer", "exporter"), linked("arithmetic", "exporter"), Options()
    ).changes
