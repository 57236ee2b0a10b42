"""Sysman: finding the cards, and their free memory."""

import os
import sys
from pathlib import Path

import pytest

from callproof.api.kit import ze

FREE_MEMORY = Path(__file__).with_name("programs") / "free_memory.py"
MIB = 1 << 20


def managed_cards():
    ze.zesInit()
    (driver,) = ze.zesDriverGet()
    return driver, ze.zesDeviceGet(driver)


def used(card):
    """By each tile, in MiB."""
    states = map(ze.zesMemoryGetState, ze.zesDeviceEnumMemoryModules(card))
    return [(it["size"] - it["free"]) / MIB for it in states]


@pytest.mark.device(COUNT=2, TILES=2)
def test_free_memory_follows_the_allocations(gpu):
    _, cards = managed_cards()
    gpu.host_array(MIB)
    whole = gpu.device_array(MIB)
    assert [used(it) for it in cards] == [[2, 2], [0, 0]]
    gpu.handle = ze.zeDeviceGetSubDevices(gpu.devices[1])[1]
    gpu.shared_array(2 * MIB)
    gpu.release(whole)
    assert [used(it) for it in cards] == [[0, 0], [0, 8]]
    assert ze.zesDeviceProcessesGetState(cards[0]) == []
    (process,) = ze.zesDeviceProcessesGetState(cards[1])
    assert (process["processId"], process["memSize"]) == (os.getpid(), 8 * MIB)


@pytest.mark.device(COUNT=2, TILES=2, ZE_FLAT_DEVICE_HIERARCHY="FLAT", ZE_AFFINITY_MASK="3")
def test_it_sees_whole_cards_and_finds_a_tile_by_its_uuid(gpu):
    driver, cards = managed_cards()
    assert [ze.zesDeviceGetProperties(it)["numSubdevices"] for it in cards] == [2, 2]
    uuid = ze.zeDeviceGetProperties(gpu.handle)["uuid"]
    assert tuple(ze.zesDriverGetDeviceByUuidExp(driver, uuid)) == (cards[1], True, 1)
    assert ze.zesDeviceGetSubDevicePropertiesExp(cards[1])[1]["uuid"] == uuid
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zesDriverGetDeviceByUuidExp(driver, {})


def test_a_client_that_names_the_systems_loader_gets_the_chosen_one(recorded):
    """As pyzes does. Debian 12's has no zesInit, and most machines have none at all."""
    loader = "/usr/lib/x86_64-linux-gnu/libze_loader.so.1"
    program = f"import ctypes; print(ctypes.CDLL({loader!r}).zesInit(0))"
    recording = recorded([sys.executable, "-c", program])
    assert (recording.run.stdout, [it.name for it in recording.trace]) == ("0\n", ["zesInit"])


@pytest.mark.device(ZES_ENABLE_SYSMAN=1)
def test_a_core_handle_serves_under_the_variable(gpu):
    gpu.device_array(MIB)
    assert used(gpu.handle) == [4]


def test_a_core_handle_does_not_serve_without_it(gpu):
    with gpu.refuses("UNINITIALIZED"):
        ze.zesDeviceEnumMemoryModules(gpu.handle)


@pytest.mark.parametrize(
    ("runtime", "profile", "means"),
    [
        ("2026.0", "soft:bmg", {"zesInit", "zesMemoryGetState"}),
        ("2026.0", "soft:pvc", {"zesMemoryGetState"}),
        ("2026.2", "soft:pvc", set()),
    ],
    ids=["zesInit", "the variable", "the device's usable memory"],
)
def test_each_way_in_which_ur_asks(recorded, runtime, profile, means):
    env = {"ZE_FLAT_DEVICE_HIERARCHY": "FLAT"}
    recording = recorded(FREE_MEMORY, runtime=runtime, device=profile, env=env)
    run, called = recording.run, {it.name for it in recording.trace}
    assert called & {"zesInit", "zesMemoryGetState"} == means
    assert run.stdout.split() == ["8192", "7680", "8192"], run.stderr
