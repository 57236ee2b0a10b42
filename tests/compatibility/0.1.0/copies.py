"""Fills an array and copies it. Level Zero alone, so that no update of UR changes the calls."""

import os
import sys

import callproof
from callproof.api.kit import ZeDevice, ze

with ZeDevice() as device:
    ze.zeDriverGetProperties(device.driver)
    ze.zeDriverGetExtensionProperties(device.driver)
    commands, (pool, [filled]) = device.immediate_list("IN_ORDER"), device.events(1)
    source, target = device.host_array(4), device.host_array(4)
    device.fill(commands, source, 7, signal=filled)
    with callproof.region("copies"):
        for _ in range(int(sys.argv[1])):
            device.copy(commands, target, source, waits=[filled])
    ze.zeCommandListHostSynchronize(commands, device.FOREVER)
    print(target.read())
    print(os.environ["GREETING"], file=sys.stderr)
    device.release(commands, filled, pool, source, target)
