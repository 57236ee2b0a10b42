"""Makes 256 events, one at a time: each is waited for and released before the next."""

from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    queue, data = device.queue("SUBMISSION_IMMEDIATE"), device.host_array(256)
    for index in range(256):
        event = device.fill(queue, data.part(index, 1), index, event=True)
        ur.urEventWait([event])
        device.release(event)
    verify(data.read(), list(range(256)))
    device.release(queue, data)
