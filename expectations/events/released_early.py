"""Releases events as soon as they are made, and their queue with or without waiting for it."""

from itertools import product

from callproof.api.kit import UrDevice, ur, verify

with UrDevice() as device:
    data = device.host_array(100)
    for flags, wait in product([[], ["OUT_OF_ORDER_EXEC_MODE_ENABLE"]], [True, False]):
        queue = device.queue(*flags)
        data.write([-1] * 100)
        for index in range(100):
            device.release(device.fill(queue, data.part(index, 1), index, event=True))
        if wait:
            ur.urQueueFinish(queue)
        device.release(queue)
        verify(data.read(), list(range(100)))
    device.release(data)
