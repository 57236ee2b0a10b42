"""Holds 3 MiB of device memory for a while, and makes one wait that takes a fifth of a second."""

from callproof import region
from callproof.api.kit import ZeDevice, ze

MIB = (1 << 20) // 4

with ZeDevice() as device:
    commands, kept = device.immediate_list(), device.device_array(MIB)
    pool, [event] = device.events(1)
    with region("large"):
        device.release(device.device_array(2 * MIB), device.host_array(MIB))
    with region("fills"):
        for _ in range(4):
            device.fill(commands, kept, 1)
            ze.zeCommandListAppendBarrier(commands)
        ze.zeCommandListHostSynchronize(commands, device.FOREVER)
    ze.zeEventHostSynchronize(event, 200_000_000)
    ze.zeEventHostSignal(event)
    ze.zeEventHostSynchronize(event, 0)
    device.release(commands, kept, event, pool)
