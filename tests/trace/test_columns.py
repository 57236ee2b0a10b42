"""The columns and the `Call` objects are two ways to read the same words, and must agree."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof.trace import Absent, Enumerator, Flags, Trace


@pytest.fixture(scope="module")
def trace():
    return Trace.open(Path(__file__).parent / "formats/1.cptrace")


def numbers(value):
    if value is None:
        return []
    if isinstance(value, list):
        return [(numbers(item) or [0])[0] for item in value]
    if isinstance(value, bytes):
        return [int.from_bytes(value, "little")]
    return [value.value if isinstance(value, Enumerator | Flags) else int(value)]


def test_every_argument_that_a_column_knows_equals_the_decoded_one(trace):
    ids, compared = np.arange(len(trace)), 0
    for param in {name for it in trace.functions for name in it.layout.members}:
        rows, elements = trace.elements(ids, param)
        for id in np.flatnonzero(trace.values(ids, param)[1]):
            value = trace[id].args[param]
            assert not isinstance(value, Absent)
            if trace[id].traced.layout.members[param].content != "info":
                assert (elements[rows == id].tolist() or [0]) == (numbers(value) or [0]), param
                compared += 1
    assert compared > 2 * len(trace)


def assert_well_nested(trace):
    assert (np.diff(trace.start) > 0).all()
    running = []
    for call in trace:
        while running and running[-1].end < call.start:
            running.pop()
        assert call.parent == (running[-1].id if running else None)
        assert not running or call.start < call.end < running[-1].end
        assert trace.depth[call.id] == len(running)
        running.append(call)


def test_a_recorded_trace_is_well_nested(trace):
    assert_well_nested(trace)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.data())
def test_an_altered_trace_is_well_nested(trace, data):
    ids = list(range(len(trace) - 40, len(trace)))
    for _ in range(data.draw(st.integers(1, 3))):
        first, count, to = (data.draw(st.integers(0, limit)) for limit in (len(ids), 4, len(ids)))
        block, change = (
            ids[first : first + count],
            data.draw(st.sampled_from(["drop", "move", "repeat"])),
        )
        if change != "repeat":
            del ids[first : first + count]
        if change != "drop":
            ids[to:to] = block
    altered = trace.altered(ids)
    assert [call.name for call in altered] == [trace[id].name for id in ids]
    assert_well_nested(altered)


def test_altered_arguments_leave_the_original_and_its_repeats_alone(trace):
    launch = int(trace.named("urEnqueueKernelLaunchWithArgsExp")[0])
    altered = trace.altered(
        [launch, launch], arguments={1: {"phEvent": 64, "workDim": 2}}, statuses={0: 4}
    )
    assert (altered[1].args["phEvent"], altered[1].args["workDim"]) == (64, 2)
    assert altered[0].args["workDim"] == trace[launch].args["workDim"] == 1
    assert altered.failed[:].tolist() == [True, False]
