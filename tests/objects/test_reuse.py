"""The language, the rules and `show` agree on what a handle or an address stands for."""

import re
from pathlib import Path

import numpy as np

from callproof.objects import Objects

PROGRAM = Path(__file__).parent / "programs/reuse.py"
RELEASED = """
expect:
  - name: the event that was created is released
    after: {call: urEventCreateExp, args: {phEvent: $e}}
    sequence: {call: urEventRelease, args: {hEvent: $e}}
rules: lifetimes
"""


def test_a_reusable_event_is_one_object(recorded, cli, tmp_path):
    trace = recorded([PROGRAM, "event"], adapter="level_zero_v2").trace
    (tmp_path / "released.yaml").write_text(RELEASED)
    result = cli("check", trace.path, tmp_path / "released.yaml")
    assert result.returncode == 0, result.stdout + result.stderr
    calls = trace.named("urEventCreateExp", "urEnqueueEventsWaitWithBarrierExt").tolist()
    [event] = {Objects.of(trace).at(id, trace[id].args["phEvent"]) for id in calls}
    assert event.returned_by == calls
    assert [event.destroyed] == trace.named("urEventRelease").tolist()


def test_an_event_that_an_enqueue_hands_out_again_has_another_reference(recorded):
    whole = recorded([PROGRAM, "event"], adapter="level_zero_v2").trace
    first, _ = whole.named("urEnqueueEventsWaitWithBarrierExt")
    [release] = whole.named("urEventRelease")
    trace = whole.altered([first, first, release, first, release, release, first])
    events = [Objects.of(trace).at(id, trace[0].args["phEvent"]) for id in (0, 1, 3, 6)]
    assert [(it.created, it.destroyed) for it in events] == [(0, 5)] * 3 + [(6, None)]


def test_the_life_of_an_allocation_ends_where_its_address_is_given_out_again(recorded, cli):
    env = {"UR_L0_DISABLE_USM_ALLOCATOR": "1"}
    trace = recorded([PROGRAM, "address"], adapter="level_zero_v1", env=env).trace
    assert len(np.unique(trace.values(trace.named("urUSMFree"), "pMem")[0])) == 1

    def marked(name):
        listing = cli("show", trace.path, "--object", name).stdout
        return re.findall(r"^\*.*? ((?:ur|ze)\w+)\(", listing, re.MULTILINE)

    assert marked("mem#1") == ["urUSMHostAlloc", "urUSMFree", "zeMemFree"]
    assert marked("mem#2") == ["zeMemAllocHost", "urUSMFree", "zeMemFree"]


def test_a_pool_takes_its_event_along(recorded):
    program = Path(__file__).parents[1] / "rules/programs/ze_objects.py"
    trace = recorded([program, "pool_before_its_event:faulty"]).trace
    [made], [gone] = trace.named("zeEventCreate"), trace.named("zeEventPoolDestroy")
    event = Objects.of(trace).created(made, trace[made].args["phEvent"])
    assert event.end == (gone, *event.parents)
    assert event.destroyed > gone
