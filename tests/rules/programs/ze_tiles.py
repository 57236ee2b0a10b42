"""Level Zero programs for two cards of two tiles, listed as tiles that lead to their cards."""

from scenarios import main
from ze_owners import Rig

from callproof.api.kit import ze


def event_of_a_card(rig, faulty):
    """Only the first tile is asked for its card, which the second shares."""
    event = rig.pooled("HOST_VISIBLE", devices=[ze.zeDeviceGetRootDevice(rig.handle)])
    rig.handle = rig.devices[2 if faulty else 1]
    if faulty:
        ze.zeDeviceGetRootDevice(rig.handle)
    rig.fill(rig.immediate(), rig.array(), 1, signal=event)


def memory_of_another_tile(rig, faulty):
    other = rig.devices[2 if faulty else 1]
    for tile in rig.devices:
        ze.zeDeviceGetRootDevice(tile)
    ze.zeDeviceCanAccessPeer(rig.handle, rig.devices[2])
    rig.fill(rig.immediate(), rig.keep(rig.memory_of(rig.context, other)), 1)


def wait_for_another_tile(rig, faulty):
    rig.fill(rig.immediate(), data := rig.array(), 1)
    ze.zeDeviceSynchronize(rig.devices[faulty])
    rig.drop(data)


if __name__ == "__main__":
    main(globals(), Rig)
