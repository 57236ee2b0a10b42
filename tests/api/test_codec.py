import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof import api
from callproof.api import codec

SMALL = codec.encode(codec.subset(api.load("ze"), ["zeDeviceGet", "zeKernelGetName"]))


@pytest.mark.parametrize("model", api.every_api(), ids=lambda it: f"{it.name}-{it.release}")
def test_round_trip(model):
    assert codec.decode(json.loads(json.dumps(codec.encode(model)))) == model


@pytest.mark.parametrize("name", ["ur", "ze", "cl"])
def test_a_subset_is_a_whole_model(name):
    model = api.load(name)
    for function in list(model.functions)[::13]:
        part = codec.subset(model, [function])
        assert codec.decode(codec.encode(part)) == part


def test_a_subset_holds_what_is_reached_and_no_more():
    ur = api.load("ur")
    assert set(codec.subset(ur, ["urQueueFinish"]).types) == {"ur_result_t", "ur_queue_handle_t"}
    assert "ur_queue_flags_t" in codec.subset(ur, ["urQueueGetInfo"]).types
    assert "ur_queue_index_properties_t" in codec.subset(ur, ["urQueueCreate"]).chained.values()


def struct(*fields):
    return {"kind": "struct", "size": 8, "fields": list(fields)}


@pytest.mark.parametrize(
    "type_",
    [
        struct(["bad", "itself"]),
        struct(["absent_t", "field"]),
        struct(["uint32_t", "field", {"offset": 6}]),
        struct(["char*", "field", {"length": "absent"}]),
        struct(["char*", "field", {"content": "novel"}]),
        {"kind": "int", "size": 3},
        {"kind": "enum", "size": 4, "answers": {"1": "absent_t[]"}},
    ],
)
def test_an_inconsistent_type_is_refused(type_):
    with pytest.raises(ValueError, match="malformed"):
        codec.decode({**SMALL, "types": {**SMALL["types"], "bad": type_}})


def test_keys_of_later_releases_are_ignored():
    later = struct(["uint32_t", "field", {"novel": 1}]) | {"novel": 1}
    assert codec.decode({**SMALL, "novel": 1, "types": {**SMALL["types"], "later": later}})


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.data(), st.sampled_from([None, -1, 2**70, 1.5, True, "", "x", [], [[]], {}, {"a": 1}]))
def test_damage_gives_a_model_or_a_value_error(data, junk):
    document = parent = copy.deepcopy(SMALL)
    while True:
        key = data.draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
        if not (
            isinstance(parent[key], dict | list) and parent[key] and data.draw(st.integers(0, 5))
        ):
            break
        parent = parent[key]
    parent[key] = junk
    try:
        model = codec.decode(document)
    except ValueError:
        return
    assert codec.decode(codec.encode(model)) == model
