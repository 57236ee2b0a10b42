"""Enqueues a command buffer behind a barrier, on an out-of-order queue."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue = device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE")
    source, target = device.device_array(16), device.device_array(16)
    commands = ur.urCommandBufferCreateExp(device.context, device.handle, {})
    ur.urCommandBufferAppendUSMMemcpyExp(commands, target, source, source.size, pSyncPoint=True)
    ur.urCommandBufferFinalizeExp(commands)
    device.copy(queue, source, host := device.host_array(16))
    ur.urEnqueueEventsWaitWithBarrier(queue)
    ur.urEnqueueCommandBufferExp(queue, commands)
    ur.urQueueFinish(queue)
    device.release(commands, source, target, host, queue)
