"""Releases a queue before a command buffer that has run on it."""

from callproof.api.kit import UrDevice, int32, ur

with UrDevice() as device:
    queue, data = device.queue(), device.device_array(4)
    commands = ur.urCommandBufferCreateExp(device.context, device.handle, {"isInOrder": True})
    ur.urCommandBufferAppendUSMFillExp(commands, data, int32(1), size=data.size)
    ur.urCommandBufferFinalizeExp(commands)
    ur.urEnqueueCommandBufferExp(queue, commands)
    ur.urQueueFinish(queue)
    device.release(queue, commands, data)
