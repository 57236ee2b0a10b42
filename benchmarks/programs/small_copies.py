"""Copies small dpnp arrays and reads them back, and prints the nanoseconds that one round took.

The software device makes such copies at once, so the host never waits and is the bottleneck.
"""

import sys
import time

import dpnp

count = int(sys.argv[1])
values = dpnp.arange(256, dtype="i4")
values.sycl_queue.wait()

total, start = 0, time.perf_counter_ns()
for index in range(count):
    total += int(values.copy()[index % 2])
print((time.perf_counter_ns() - start) / count)
assert total == count // 2
