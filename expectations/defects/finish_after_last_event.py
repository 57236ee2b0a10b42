"""Waits for the last command of an out-of-order queue, and then for the whole queue."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, host = device.queue("OUT_OF_ORDER_EXEC_MODE_ENABLE"), device.host_array(16)
    first, second = device.device_array(16), device.device_array(16)
    copied = device.copy(queue, first, host, event=True)
    filled = device.fill(queue, second, 1, event=True)
    ur.urEventWait([filled])
    ur.urQueueFinish(queue)
    ur.urEventWait([copied])
    device.release(copied, filled, first, second, host, queue)
