"""Runs a kernel on an immediate list, and a host function after it."""

import sys
from pathlib import Path

from callproof.api.kit import ZeDevice, ze

with ZeDevice() as device:
    commands = device.immediate_list("IN_ORDER")
    module = device.build(Path(sys.argv[1], "arithmetic.spv"))
    assert sorted(ze.zeModuleGetKernelNames(module)) == ["add", "multiply"]
    add = device.kernel(module, "add")
    assert ze.zeKernelGetName(add) == "add"
    data = device.shared_array(4).write(range(4))
    done = device.counter_event()
    device.launch(commands, add, 4, data, 10, group=2, signal=done)
    ze.zeEventHostSynchronize(done, device.FOREVER)
    print(data.read())
    device.release(done, data, add, module, commands)
