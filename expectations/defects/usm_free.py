"""Frees memory under a pending fill. UR says that `urUSMFree` waits for such commands."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue(), device.host_array(4)
    device.fill(queue, data, 1)
    device.release(data)
    ur.urQueueFinish(queue)
    device.release(queue)
