"""Waits for a marker without a wait list, behind six fills on an out-of-order queue."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE"), device.host_array(6)
    for index in range(6):
        device.fill(queue, data.part(index, 1), 1)
    marker = ur.urEnqueueEventsWait(queue, phEvent=True)
    ur.urEventWait([marker])
    ur.urQueueFinish(queue)
    device.release(marker, queue, data)
