"""Waits for one fill after another on a queue with profiling, and releases each event."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue("PROFILING_ENABLE"), device.device_array(16)
    for turn in range(60):
        filled = device.fill(queue, data, turn, event=True)
        ur.urEventWait([filled])
        device.release(filled)
    device.release(data, queue)
