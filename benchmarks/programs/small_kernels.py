"""Launches small dpnp kernels, and prints the nanoseconds that one took."""

import sys
import time

import dpnp

count = int(sys.argv[1])
values = dpnp.zeros(256, dtype="i4")
ones = dpnp.ones_like(values)
dpnp.add(values, ones, out=values)  # compiles the kernel
values.sycl_queue.wait()

start = time.perf_counter_ns()
for _ in range(count):
    dpnp.add(values, ones, out=values)
values.sycl_queue.wait()
print((time.perf_counter_ns() - start) / count)
assert int(values[0]) == count + 1
