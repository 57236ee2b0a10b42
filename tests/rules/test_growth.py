"""What piles up during a run, and what is left at its end."""

import pytest

from callproof import rules
from callproof.objects import spelled_bytes

V1, V2 = "level_zero_v1", "level_zero_v2"
GROWING = {
    "temporaries": "allocations keep growing, from 20 to 60 and from 80 KiB to 240 KiB",
    "events": "UR's live events keep growing",
    "kernels": "UR's live kernels keep growing",
    "modules": "UR's live programs keep growing",
    "command_buffers": "UR's live command buffers keep growing",
}
STEADY = [
    *GROWING,
    "profiled",
    "one_long_recording",
    "temporaries_in_flight",
    "warm_up",
    "setting_up",
    "bounded_cache",
    "epochs",
    "history",
]


def growth(trace):
    return rules.check(trace, ["lifetimes.growth"])[0].findings


@pytest.fixture(scope="module")
def traces(scenarios):
    cases = [*STEADY, *(f"{it}:faulty" for it in GROWING), "leak_beside_a_table"]
    return scenarios("ur_growth.py", cases, adapter=V2)


@pytest.mark.parametrize("case", GROWING)
def test_growth_is_found_although_all_is_released(traces, found, case):
    trace = traces[f"{case}:faulty"]
    assert list(found(trace, ["lifetimes"])) == ["lifetimes.growth"]
    [finding] = growth(trace)
    assert GROWING[case] in finding.message
    assert (finding.severity, finding.layer) == ("warning", "program")


@pytest.mark.parametrize("case", STEADY)
def test_what_only_looks_like_growth(traces, case):
    assert growth(traces[case]) == ()


@pytest.mark.parametrize("case", ["command_buffers", "profiled"])
def test_v1_keeps_events_that_it_never_uses_again(scenario, case):
    [finding] = growth(scenario("ur_growth.py", case, adapter=V1))
    assert "the driver's live events keep growing" in finding.message
    assert finding.layer == "adapter"


def test_v1_needs_the_events_of_a_command_buffer_that_is_kept(scenario):
    assert growth(scenario("ur_growth.py", "one_long_recording", adapter=V1)) == ()


def test_leaks_come_largest_first_and_name_the_size_that_takes_most(traces):
    trace = traces["leak_beside_a_table"]
    device, host, *rest = rules.check(trace, ["lifetimes"])[0].findings
    assert device.calls == trace.named("urUSMDeviceAlloc")[1:5].tolist()
    assert " of 256 KiB, made by urUSMDeviceAlloc, " in device.message
    assert device.message.endswith("(and 11 more like it, 3 MiB in all)")
    assert [it.partition(",")[0] for it in device.details] == [
        "2.5 MiB in 10 of 256 KiB each",
        "512 KiB in 1 of 512 KiB each",
        "64 bytes in 1 of 64 bytes each",
    ]
    assert " of 4 KiB, made by urUSMHostAlloc, " in host.message
    slabs = [it for it in rest if "zeMemAllocDevice" in it.message]
    assert [it.layer for it in slabs] == ["program"]


def test_bytes_are_spelled_in_the_largest_unit():
    amounts = 0, 1, 1023, 1024, 5 << 19, 1 << 50
    words = "0 bytes", "1 byte", "1023 bytes", "1 KiB", "2.5 MiB", "1024 TiB"
    assert tuple(map(spelled_bytes, amounts)) == words
