"""Cards of several tiles, under each hierarchy and affinity mask."""

import json
from pathlib import Path

import pytest

from callproof.api.kit import ze

LIST_TILES = Path(__file__).with_name("programs") / "list_tiles.py"

# With two cards of two tiles: each listed device as (its place, its root's, its sub-devices').
ARRANGEMENTS = [
    ("COMPOSITE", "", [("0", None, ["0.0", "0.1"]), ("1", None, ["1.0", "1.1"])]),
    ("COMPOSITE", "1,0.1,0.2", [("0.1", None, []), ("1", None, ["1.0", "1.1"])]),
    ("FLAT", "", [(it, None, []) for it in ("0.0", "0.1", "1.0", "1.1")]),
    ("FLAT", "3, 0,1.0,9", [("0.0", None, []), ("1.1", None, [])]),
    ("COMBINED", "1,2,3", [("0.1", "0", []), ("1.0", "1", []), ("1.1", "1", [])]),
]


@pytest.mark.parametrize(("hierarchy", "mask", "expected"), ARRANGEMENTS)
def test_what_is_listed(run_python, hierarchy, mask, expected):
    variables = {"ZE_FLAT_DEVICE_HIERARCHY": hierarchy, "ZE_AFFINITY_MASK": mask}
    run = run_python(LIST_TILES, profile="soft:pvc", COUNT=2, **variables)
    assert list(map(tuple, json.loads(run.stdout))) == expected, run.stderr


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"profile": "soft:pvc"}, [["0", None, []]]),
        ({"profile": "soft:bmg", "ZE_FLAT_DEVICE_HIERARCHY": "COMBINED"}, [["0", None, []]]),
        ({"TILES": 2, "HIERARCHY": "flat"}, [["0.0", None, []], ["0.1", None, []]]),
    ],
)
def test_the_profile_decides_the_rest(run_python, settings, expected):
    assert json.loads(run_python(LIST_TILES, **settings).stdout) == expected


@pytest.mark.device(TILES=2)
def test_a_card_is_the_sum_of_its_tiles(gpu):
    def amounts(device):
        (memory,) = ze.zeDeviceGetMemoryProperties(device)
        return ze.zeDeviceGetProperties(device)["numSlices"], memory["totalSize"] >> 30

    tiles = ze.zeDeviceGetSubDevices(gpu.handle)
    assert [amounts(it) for it in (gpu.handle, *tiles)] == [(2, 16), (1, 8), (1, 8)]
    described = [ze.zeDeviceGetProperties(it) for it in (gpu.handle, *tiles)]
    assert ["SUBDEVICE" in str(it["flags"]) for it in described] == [False, True, True]
    assert [it["subdeviceId"] for it in described[1:]] == [0, 1]


@pytest.mark.device(COUNT=2, TILES=2, PEER_ACCESS=0, ZE_FLAT_DEVICE_HIERARCHY="FLAT")
def test_tiles_of_one_card_are_always_peers(gpu):
    answers = [bool(ze.zeDeviceCanAccessPeer(gpu.devices[0], it)) for it in gpu.devices]
    assert answers == [True, True, False, False]


@pytest.mark.device(TILES=2, SCHEDULE="lazy")
def test_a_tile_runs_on_the_memory_of_its_card_and_waits_only_for_itself(gpu):
    card, (first, second) = gpu.handle, ze.zeDeviceGetSubDevices(gpu.handle)
    on_card, out = gpu.device_array(1), gpu.array(0)
    gpu.handle = second
    commands = gpu.in_order()
    gpu.fill(commands, on_card, 7)
    gpu.copy(commands, out, on_card)
    for other in (first, card):
        ze.zeDeviceSynchronize(other)
        assert out.read() == [0]
    ze.zeDeviceSynchronize(second)
    assert out.read() == [7]
