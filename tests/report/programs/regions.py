"""A region around each round of a loop, and one that begins in the middle of some polls."""

import callproof
from callproof.api.kit import ZeDevice, ze

with ZeDevice() as device:
    pool, (event,) = device.events(1)
    for _ in range(10):
        with callproof.region("round"):
            ze.zeEventHostReset(event)
    for _ in range(10):
        ze.zeEventQueryStatus(event)
    with callproof.region("late"):
        for _ in range(10):
            ze.zeEventQueryStatus(event)
    device.release(event, pool)
