"""Runs one command on each of three queues, waits for it, and releases everything."""

from callproof import region
from callproof.api.kit import UrDevice, ur, verify

CASES = {
    "in-order, no event": ([], False),
    "out-of-order, with an event": (["OUT_OF_ORDER_EXEC_MODE_ENABLE"], True),
    "in-order, with an event": ([], True),
}

with UrDevice() as device:
    data = device.host_array(4)
    for value, (name, (flags, with_event)) in enumerate(CASES.items(), 1):
        with region(name):
            queue = device.queue(*flags)
            event = device.fill(queue, data, value, event=with_event)
            ur.urQueueFinish(queue)
            if event:
                device.release(event)
            device.release(queue)
        verify(data.read(), [value] * 4)
    device.release(data)
