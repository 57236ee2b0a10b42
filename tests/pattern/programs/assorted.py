"""Calls with every kind of value, one that fails, and an argument that cannot be recorded."""

import contextlib
import struct

from callproof.api.kit import CallFailed, UrDevice, ur, ze

with UrDevice() as device:
    queue = device.queue("PROFILING_ENABLE", "OUT_OF_ORDER_EXEC_MODE_ENABLE")
    data = device.host_array(4)
    first = device.fill(queue, data, -2, event=True)
    second = ur.urEnqueueUSMFill(queue, data, struct.pack("f", 0.1), 8, phEvent=True)
    ur.urEventWait([second, first])
    device.info("NAME")
    context = ur.urContextGetNativeHandle(device.context)
    ze.zeContextGetStatus(context)
    native_device = ur.urDeviceGetNativeHandle(device.handle)
    with contextlib.suppress(CallFailed):
        module = {"format": "IL_SPIRV", "pInputModule": b"not SPIR-V", "pBuildFlags": "-O2 no"}
        ze.zeModuleCreate(context, native_device, module)
    # The driver refuses the null list before it would read the pattern, which is nowhere.
    with contextlib.suppress(CallFailed):
        ze.zeCommandListAppendMemoryFill(0, data, pattern=8, pattern_size=4, size=16)
    device.release(first, second, queue, data)
