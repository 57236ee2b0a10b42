"""Fills memory once, and notes each start in the file that $LOG names.

$FLUSHES adds calls; "varying" makes their number depend on how often it has run.
"""

import os
from pathlib import Path

from callproof.api.kit import UrDevice, ur

starts = 0
if log := os.environ.get("LOG"):
    with Path(log).open("a+") as file:
        file.write(f"{os.environ.get('ZE_AFFINITY_MASK')} {Path.cwd()}\n")
        file.seek(0)
        starts = len(file.readlines())
flushes = os.environ.get("FLUSHES", "0")

with UrDevice() as device:
    queue, data = device.queue(), device.host_array(int(os.environ.get("SIZE", 4)))
    device.fill(queue, data, 42)
    for _ in range(starts if flushes == "varying" else int(flushes)):
        ur.urQueueFlush(queue)
    ur.urQueueFinish(queue)
    print("result", data.read()[0])
    device.release(data)
    if not os.environ.get("LEAK"):
        device.release(queue)
