"""Runs one command buffer three times, and looks at the result after each."""

from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    queue, source, result = device.queue(), device.host_array(4), device.host_array(4)
    buffer = ur.urCommandBufferCreateExp(device.context, device.handle, {})
    ur.urCommandBufferAppendUSMMemcpyExp(buffer, result, source, source.size)
    ur.urCommandBufferFinalizeExp(buffer)

    for value in (1, 2, 3):
        source.write([value] * 4)
        ur.urEnqueueCommandBufferExp(queue, buffer)
        ur.urQueueFinish(queue)
        verify(result.read(), [value] * 4)

    device.release(buffer, queue, source, result)
