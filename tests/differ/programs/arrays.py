"""dpnp in two threads that share its default queue."""

from concurrent.futures import ThreadPoolExecutor

import dpnp


def work(size):
    values = dpnp.arange(size, dtype="f4")
    for step in range(30):
        values = values * 1.0 + 1
        if step % 10 == 0:
            float(values.sum())
    return float(dpnp.sort(values[::-1])[0])


work(8)  # dpnp can deadlock if two threads are the first to use an operation
with ThreadPoolExecutor(2) as pool:
    assert list(pool.map(work, (1000, 1001))) == [30, 30]
