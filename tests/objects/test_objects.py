from pathlib import Path

import numpy as np
import pytest

from callproof.objects import Allocations, Objects
from callproof.trace import Handle, Trace


@pytest.fixture
def trace():
    return Trace.open(Path(__file__).parents[1] / "trace/formats/1.cptrace")


def handles(trace):
    return [(call.id, it) for call in trace for it in call.args.values() if isinstance(it, Handle)]


def test_an_address_that_is_created_again_is_another_object(trace):
    objects = Objects.of(trace)
    launches, releases = (
        trace.named("urEnqueueKernelLaunchWithArgsExp"),
        trace.named("urEventRelease"),
    )
    first, second = (objects.at(id, trace[id].args["phEvent"]) for id in launches)
    assert first.handle == second.handle
    assert first.name != second.name
    for event, launch, release in zip((first, second), launches, releases, strict=True):
        assert (event.created, event.destroyed) == (launch, release)
        assert objects.uses(event).tolist() == [launch, release]


def test_only_the_last_release_destroys(trace):
    release = int(trace.named("urEventRelease")[0])
    repeated = trace.altered([*range(release + 1), release])
    event = Objects.of(repeated).at(release + 1, repeated[release + 1].args["hEvent"])
    assert event.destroyed == release
    assert Objects.of(trace).named("queue#1")[0].destroyed is None


def test_names_are_unique_and_lead_back_to_their_objects(trace):
    objects = Objects.of(trace)
    found = {objects.at(id, handle) for id, handle in handles(trace)}
    assert {it.api for it in found} == {"ur", "ze"}
    assert all(objects.named(it.name) == [it] for it in found)
    assert objects.named("event#99999") == objects.named("event") == objects.named("x#1") == []


def test_names_do_not_depend_on_the_order_of_asking(trace):
    forwards, backwards = Objects(trace), Objects(trace)
    names = [backwards.at(id, handle).name for id, handle in reversed(handles(trace))]
    assert [forwards.at(id, handle).name for id, handle in handles(trace)] == names[::-1]


def test_identify_agrees_with_at(trace):
    objects = Objects.of(trace)
    for id, handle in handles(trace):
        assert objects.identify([id, id], handle.type, [handle, 0]).tolist() == [
            objects.at(id, handle).index,
            -1,
        ]


def test_each_process_has_its_own_objects(recorded, stress):
    trace = recorded(["sh", "-c", f"setarch -R {stress} marks; setarch -R {stress} marks"]).trace
    first, second = (
        Objects.of(trace).at(id, trace[id].args["hDriver"]) for id in trace.named("zeContextCreate")
    )
    assert first.handle == second.handle
    assert (first.name, second.name) == ("driver#1", "driver#2")


def test_an_address_lies_in_the_allocation_of_its_time(recorded, stress):
    trace = recorded([stress, "recycles"]).trace
    driver, fills = (
        Allocations.of(trace).driver,
        trace.named("zeCommandListAppendMemoryFill").tolist(),
    )
    [address] = np.unique(trace.values(fills, "ptr")[0]).tolist()
    found = [driver.at(id, address) for id in fills]
    assert [it.name for it in found] == ["mem#1", "mem#2", "mem#3"]
    assert [it.destroyed for it in found] == trace.named("zeMemFree").tolist()
    assert driver.at(fills[0], address + 192) is None
    assert driver.at(0, address) is None
