"""Spreading parallel workers over GPUs."""

import os
from dataclasses import replace

import pytest

from callproof.stack import Request, for_worker, level_zero_devices, resolve
from callproof.stack.machine import ZeDeviceInfo
from callproof.stack.workers import device_masks

GPU = ZeDeviceInfo("GPU", True, 0x8086, 0xBD5, compute_engines=1, copy_engines=9)


@pytest.mark.parametrize(
    ("listed", "inherited", "hierarchy", "masks"),
    [
        (3, "", "", ["0", "1", "2"]),
        (2, "4,6", "FLAT", ["4", "6"]),
        (2, "4,5", "COMBINED", ["4", "5"]),
        (2, "1,3", "COMPOSITE", ["1", "3"]),
        (2, "0.1,2.1", "COMPOSITE", ["0.1", "2.1"]),
        (2, "0.0,1.0,0.1,1.1", "COMPOSITE", ["0.0,0.1", "1.0,1.1"]),
        (2, "0,1,99", "FLAT", []),
    ],
)
def test_masks_stay_within_the_inherited_one(listed, inherited, hierarchy, masks):
    assert device_masks([GPU] * listed, inherited, hierarchy) == masks


def test_the_tiles_of_a_card_are_alike_despite_their_engines():
    assert device_masks([GPU, replace(GPU, copy_engines=6)], "", "FLAT") == ["0", "1"]


def test_unlike_devices_are_not_shared_out():
    assert device_masks([GPU, replace(GPU, device_id=0x7D40)], "", "") == []


@pytest.fixture
def four_gpus():
    """The software device as a machine's own driver."""
    environ = resolve(Request("2026.2", "soft")).environment | {"CALLPROOF_DEVICE_COUNT": "4"}
    return lambda **extra: resolve(Request(device="system"), environ | extra)


def test_workers_take_turns_within_the_jobs_share(four_gpus):
    stack = four_gpus(ZE_AFFINITY_MASK="1,3")
    workers = [for_worker(stack, index).environment for index in range(3)]
    assert [worker["ZE_AFFINITY_MASK"] for worker in workers] == ["1", "3", "1"]
    assert len(level_zero_devices(workers[1])) == 1


def test_a_device_chosen_by_index_is_left_alone(four_gpus):
    stack = four_gpus(ONEAPI_DEVICE_SELECTOR="level_zero:2")
    assert for_worker(stack, 1) == stack


@pytest.mark.extended
@pytest.mark.parametrize(
    ("hierarchy", "inherited", "shares"),
    [
        ("FLAT", "", 4),
        ("FLAT", "1,2", 2),
        ("COMBINED", "", 4),
        ("COMPOSITE", "", 2),
        ("COMPOSITE", "0.1,1.0", 2),
    ],
)
def test_intels_driver_shows_one_device_under_each_mask(hierarchy, inherited, shares, driver_26_27):
    two_cards_of_two_tiles = {"CreateMultipleRootDevices": "2", "CreateMultipleSubDevices": "2"}
    environ = os.environ | two_cards_of_two_tiles | {"ZE_FLAT_DEVICE_HIERARCHY": hierarchy}
    stack = resolve(Request("2026.2", driver_26_27), environ)

    def listed(mask):
        masked = stack.environment | ({"ZE_AFFINITY_MASK": mask} if mask else {})
        return level_zero_devices(masked, stack.launcher)

    masks = device_masks(listed(inherited), inherited, hierarchy)
    assert [len(listed(mask)) for mask in masks] == [1] * shares


def test_an_npu_does_not_keep_the_gpus_from_being_shared_out(four_gpus, monkeypatch):
    npu = replace(GPU, name="NPU", gpu=False, device_id=0x7D1D)
    monkeypatch.setattr("callproof.stack.workers.level_zero_devices", lambda _: [npu, GPU, GPU])
    assert for_worker(four_gpus(), 3).environment["ZE_AFFINITY_MASK"] == "1"
