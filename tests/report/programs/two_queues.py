"""A copy waits for a fill on another queue; then a loop, a region and a call that fails."""

from contextlib import suppress

import callproof
from callproof.api.kit import CallFailed, UrDevice, ur

with UrDevice() as device:
    producer, consumer = device.queue(), device.queue()
    source, target = device.shared_array(64), device.shared_array(64)
    filled = device.fill(producer, source, 7, event=True)
    copied = device.copy(
        consumer, target.part(16, 8), source.part(0, 8), waits=[filled], event=True
    )
    ur.urEventWait([copied])
    assert device.read(consumer, target.part(16, 8)) == [7] * 8

    with callproof.region("loop"):
        for value in range(200):
            device.fill(producer, source, value)
            ur.urQueueFinish(producer)

    with suppress(CallFailed):
        device.device_array(1 << 58)
    device.release(filled, copied, source, target, producer, consumer)
