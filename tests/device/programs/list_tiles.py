"""Prints each listed device, its root and its sub-devices as CARD or CARD.TILE, by UUID."""

import json

from callproof.api.kit import ZeDevice, ze


def place(device):
    card, tile = bytes(ze.zeDeviceGetProperties(device)["uuid"]["id"]).removeprefix(b"callproof")[
        :2
    ]
    return f"{card}.{tile - 1}" if tile else str(card)


def family(device):
    root = ze.zeDeviceGetRootDevice(device)
    parts = ze.zeDeviceGetSubDevices(device)
    return place(device), place(root) if root else None, [place(it) for it in parts]


print(json.dumps([family(it) for it in ZeDevice().devices]))
