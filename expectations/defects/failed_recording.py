"""Adds a copy to a command buffer, again if the first try fails, and finalizes the buffer."""

from callproof.api.kit import CallFailed, UrDevice, ur

with UrDevice() as device:
    source, result = device.host_array(4), device.host_array(4)
    buffer = ur.urCommandBufferCreateExp(device.context, device.handle, {})
    try:
        ur.urCommandBufferAppendUSMMemcpyExp(buffer, result, source, source.size)
    except CallFailed:
        ur.urCommandBufferAppendUSMMemcpyExp(buffer, result, source, source.size)
    ur.urCommandBufferFinalizeExp(buffer)
    device.release(buffer, source, result)
