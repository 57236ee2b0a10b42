"""Fills on one queue and copies on another. The examples in docs/language.md speak of it."""

import argparse

from callproof import region
from callproof.api.kit import UrDevice, ur, verify

parser = argparse.ArgumentParser()
parser.add_argument("--copies", type=int, default=3)
copies = parser.parse_args().copies

with UrDevice() as device:
    producer, consumer = device.queue(), device.queue()
    data, result = device.host_array(4), device.host_array(4)
    filled = device.fill(producer, data, 7, event=True)
    with region("copies"):
        for _ in range(copies):
            copied = device.copy(consumer, result, data, waits=[filled], event=True)
            ur.urEventWait([copied])
            device.release(copied)
    verify(result.read(), [7] * 4)
    ur.urQueueFinish(producer)
    ur.urQueueFinish(consumer)
    device.release(filled, producer, consumer, data, result)
print(f"copied {copies} times")
