"""Finishes an out-of-order queue twice, whatever the first try returns."""

from contextlib import suppress

from callproof.api.kit import CallFailed, UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE"), device.host_array(4)
    device.fill(queue, data, 1)
    with suppress(CallFailed):
        ur.urQueueFinish(queue)
    ur.urQueueFinish(queue)
    device.release(queue, data)
