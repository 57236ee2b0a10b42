"""Costs what its arguments say: `costs.py spin=1000000 hold=40`. Its calls stay much the same."""

import os
import sys

import callproof
from callproof.api.kit import UrDevice, ur

SOURCE = b"""kernel void light(global int *a) { a[2] += 1; }
kernel void heavy(volatile global int *a) { for (int i = 0; i < a[0]; ++i) a[1] += i; }"""
MEBIBYTE = 1 << 18

words = [*sys.argv[1:], *os.environ.get("COSTS", "").split()]
given = {name: int(value) for name, value in (it.split("=") for it in words)}
with UrDevice() as device:
    first, second, held = device.queue(), device.queue(), []
    for _ in range(40):
        held.append(device.device_array(MEBIBYTE))
        if len(held) >= given.get("hold", 1):
            device.release(held.pop())
    device.release(*held)

    data = device.shared_array(4).write([given.get("spin", 0), 0, 0, 0])
    filled = device.fill(first, data.part(3, 1), 1, event=True)
    ur.urQueueFinish(first)
    for _ in range(given.get("polls", 0)):
        ur.urEventGetInfo(filled, "COMMAND_EXECUTION_STATUS")
    events = []
    for _ in range(given.get("fills", 0)):
        events.append(device.fill(first, data.part(3, 1), 1, event=True))
        ur.urQueueFinish(first)
        device.release(*[] if "keep" in given else [events.pop()])
    device.release(filled, *events)

    if "spin" in given:
        program = ur.urProgramCreateWithBinary(device.context, [device.handle], [SOURCE])
        ur.urProgramBuildExp(program, [device.handle])
        light, heavy = (device.kernel(program, name) for name in ("light", "heavy"))
        for _ in range(5):
            with callproof.region("step"):
                device.launch(first, heavy, 1, data)
                device.launch(second, light, 1, data)
                ur.urQueueFinish(second)
                ur.urQueueFinish(first)
        device.release(light, heavy, program)
    device.release(first, second, data)
print("result", given.get("result", 42), "from process", os.getpid())
