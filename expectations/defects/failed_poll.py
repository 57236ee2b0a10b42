"""Asks once whether a fill is complete, and accepts an error."""

from contextlib import suppress

from callproof.api.kit import CallFailed, UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue(), device.host_array(4)
    filled = device.fill(queue, data, 1, event=True)
    with suppress(CallFailed):
        ur.urEventGetInfo(filled, "COMMAND_EXECUTION_STATUS")
    ur.urQueueFinish(queue)
    device.release(filled, queue, data)
