"""Of an output buffer, the trace has what the call wrote and nothing else."""

from pathlib import Path

import pytest

from callproof.trace import UNRECORDED

PROGRAM = Path(__file__).with_name("programs") / "used_buffers.py"


@pytest.fixture(scope="module")
def trace(recorded):
    done = recorded(PROGRAM, adapter="level_zero_v2")
    assert done.run.status == 0, done.run.stderr
    return done.trace


@pytest.fixture(scope="module")
def asked(trace):
    """The call in each region."""
    return {
        region.name: next(call for call in trace if region.start < call.start < region.end)
        for region in trace.regions
    }


def test_nothing_that_the_buffers_held_is_stored(asked):
    assert len(asked) == 15
    leaks = [label for label, call in asked.items() if b"hunt" in call.args.exit]
    assert leaks == []
    assert not any(b"er2!" in call.args.exit for call in asked.values())


def test_answers_of_a_known_shape_are_whole(asked):
    def answer(query):
        return asked[query].args["pPropValue" if query.startswith("UR") else "param_value"]

    properties = asked["DEVICE_PROPERTIES"].args["pDeviceProperties"]
    assert answer("UR_DEVICE_INFO_NAME") == properties["name"] == "callproof software device"
    assert answer("UR_DEVICE_INFO_VENDOR_ID") == properties["vendorId"]
    assert answer("CL_DEVICE_ADDRESS_BITS") == 64
    assert len(answer("UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES")) == 3
    assert len(answer("CL_DEVICE_MAX_WORK_ITEM_SIZES")) == 3


def test_an_array_ends_where_the_call_stopped_writing(trace, asked):
    compute = asked["DEVICE_COMPUTE_PROPERTIES"].args["pComputeProperties"]
    sizes = compute["subGroupSizes"][: compute["numSubGroupSizes"]]
    assert asked["UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL"].args["pPropValue"] == sizes
    (adapter,) = asked["adapters"].args["phAdapters"]
    assert trace.elements([asked["adapters"].id], "phAdapters")[1].tolist() == [adapter]
    assert asked["no room"].args["phDevices"] == []


def test_an_unchanged_buffer_is_an_answer_only_if_its_size_was_announced(asked):
    assert asked["the same adapters"].args["phAdapters"] is UNRECORDED
    first, again = (asked[it].args["pPropValue"] for it in ("announced", "announced again"))
    assert first == again == asked["UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL"].args["pPropValue"]
