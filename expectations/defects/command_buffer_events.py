"""Builds and releases sixty command buffers, one after another."""

from callproof.api.kit import UrDevice, int32, ur

with UrDevice() as device:
    data = device.device_array(16)
    for _ in range(60):
        commands = ur.urCommandBufferCreateExp(device.context, device.handle, {})
        ur.urCommandBufferAppendUSMFillExp(commands, data, int32(1), size=64, pSyncPoint=True)
        ur.urCommandBufferFinalizeExp(commands)
        device.release(commands)
    device.release(data)
