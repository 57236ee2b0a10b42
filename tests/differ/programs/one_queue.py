"""Four threads that each fill and read their own memory through one in-order queue."""

from concurrent.futures import ThreadPoolExecutor

from callproof.api.kit import UrDevice, ur, verify


def work(size):
    source, result = device.device_array(size), device.host_array(size)
    for number in range(20):
        filled = device.fill(queue, source, number, event=True)
        copied = device.copy(queue, result, source, waits=[filled], event=True)
        ur.urEventWait([copied])
        verify(result.read(), [number] * size)
        device.release(filled, copied)
    device.release(source, result)


with UrDevice() as device:
    queue = device.queue()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8, 14)))
    ur.urQueueFinish(queue)
    device.release(queue)
