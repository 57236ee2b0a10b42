"""Three threads, all alive at once, share one queue."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from callproof.api.kit import UrDevice, ur, verify


def work(index):
    all_started.wait()
    for value in range(3):
        device.fill(queue, data.part(3 * index + value, 1), value)


with UrDevice() as device:
    queue = device.queue("SUBMISSION_IMMEDIATE", "OUT_OF_ORDER_EXEC_MODE_ENABLE")
    data = device.host_array(9)
    all_started = Barrier(3)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, range(3)))
    ur.urQueueFinish(queue)
    verify(data.read(), [0, 1, 2] * 3)
    device.release(queue, data)
