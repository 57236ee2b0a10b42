"""Releases a batched queue, then waits for one of its events."""

from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    queue, data = device.queue("SUBMISSION_BATCHED"), device.host_array(16)
    filled = device.fill(queue, data, 1, event=True)
    device.release(queue)
    ur.urEventWait([filled])
    verify(data.read(), [1] * 16)
    device.release(filled, data)
