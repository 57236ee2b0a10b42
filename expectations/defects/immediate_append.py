"""Runs a command buffer twice, and waits for its event each time."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, source, target = device.queue(), device.device_array(16), device.device_array(16)
    commands = ur.urCommandBufferCreateExp(device.context, device.handle, {})
    ur.urCommandBufferAppendUSMMemcpyExp(commands, target, source, source.size, pSyncPoint=True)
    ur.urCommandBufferFinalizeExp(commands)
    for _ in range(2):
        done = ur.urEnqueueCommandBufferExp(queue, commands, phEvent=True)
        ur.urEventWait([done])
        device.release(done)
    ur.urQueueFinish(queue)
    device.release(commands, source, target, queue)
