"""Builds a program for one tile, in a context of that tile, and runs it there."""

import sys
from pathlib import Path

from callproof.api.kit import UrDevice, ur

KERNELS = Path(__file__).parents[1] / "kernels/arithmetic.spv"
BY_TILE = {"type": "BY_AFFINITY_DOMAIN", "value": {"affinity_domain": "NUMA"}}

with UrDevice() as device:
    if device.info("PARTITION_MAX_SUB_DEVICES") < 2:
        sys.exit(77)
    tile = ur.urDevicePartition(device.handle, {"pProperties": [BY_TILE]})[0]
    ur.release(device.context)
    device.handle, device.context = tile, ur.urContextCreate([tile])
    queue, data, program = device.queue(), device.shared_array(1), device.build(KERNELS)
    kernel = device.kernel(program, "add")
    device.launch(queue, kernel, 1, data, 1)
    ur.urQueueFinish(queue)
    device.release(kernel, program, data, queue)
