"""Giving each parallel test worker a GPU of its own."""

from collections.abc import Sequence
from dataclasses import replace

from callproof.errors import CallproofError
from callproof.stack.machine import ZeDeviceInfo, level_zero_devices
from callproof.stack.resolution import Stack


def for_worker(stack: Stack, worker: int | None) -> Stack:
    """`stack` narrowed to one GPU, taken in turn by workers 0, 1, 2 and so on.

    It stays as it is unless the machine shows several devices and they are all of one model: a test
    must not pass or fail by the worker that it lands on.
    """
    environment = stack.environment
    # An index in the selector counts within the mask, so narrowing would change its meaning.
    selects = any(map(str.isdigit, environment.get("ONEAPI_DEVICE_SELECTOR", "")))
    if worker is None or stack.device != "system" or selects:
        return stack
    try:
        devices = [device for device in level_zero_devices(environment) if device.gpu]
    except CallproofError:
        return stack  # the workload will say what is wrong
    masks = device_masks(
        devices,
        environment.get("ZE_AFFINITY_MASK", ""),
        environment.get("ZE_FLAT_DEVICE_HIERARCHY", ""),
    )
    if len(masks) < 2:
        return stack
    return replace(
        stack, environment=environment | {"ZE_AFFINITY_MASK": masks[worker % len(masks)]}
    )


def device_masks(devices: Sequence[ZeDeviceInfo], inherited: str, hierarchy: str) -> list[str]:
    """A mask for each of `devices`, which Level Zero listed under that mask and hierarchy."""
    # Not by engines: the two tiles of one Ponte Vecchio have different numbers of them.
    if len({(device.name, device.device_id) for device in devices}) != 1:
        return []
    if not inherited:
        # A mask counts whatever is listed: cards in COMPOSITE, else tiles.
        return [str(index) for index in range(len(devices))]
    entries = list(dict.fromkeys(entry.strip() for entry in inherited.split(",")))
    if hierarchy == "COMPOSITE":
        # The tiles of one card, as in "0.0,0.1", make up one device.
        cards: dict[str, list[str]] = {}
        for entry in entries:
            cards.setdefault(entry.partition(".")[0], []).append(entry)
        entries = [",".join(tiles) for tiles in cards.values()]
    # With an entry that names nothing, there is no telling which of them are real.
    return entries if len(entries) == len(devices) else []
