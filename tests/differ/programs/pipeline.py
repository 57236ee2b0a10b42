"""Kernels and copies that depend on each other across two queues, with polls and late waits.

pipeline.py KERNELS [THREADS [QUEUE_FLAG...]]
"""

import sys
import threading
import time

from callproof.api.kit import UrDevice, ur, verify

kernels, threads, flags = sys.argv[1], int([*sys.argv[2:], 1][0]), sys.argv[3:]
ROUNDS = 12


def work(device, program, size):
    first, second = device.queue(*flags), device.queue(*flags)
    add = device.kernel(program, "add")
    source, result = device.shared_array(size), device.host_array(size)
    for number in range(ROUNDS):
        filled = device.fill(first, source, number, event=True)
        added = device.launch(second, add, size, source, 1, waits=[filled], event=True)
        if number % 3 == 0:
            time.sleep(0.002)
            ur.urEventGetInfo(added, "COMMAND_EXECUTION_STATUS")
        copied = device.copy(first, result, source, waits=[filled, added], event=True)
        if number % 4 == 0:
            ur.urQueueFlush(second)
            ur.urQueueFlush(first)
            while "COMPLETE" not in ur.urEventGetInfo(copied, "COMMAND_EXECUTION_STATUS"):
                time.sleep(0.0005)
        elif number % 4 == 1:
            ur.urQueueFinish(first)
        if "COMPLETE" not in ur.urEventGetInfo(copied, "COMMAND_EXECUTION_STATUS"):
            ur.urEventWait([copied])
        verify(result.read(), [number + 1] * size)
        device.release(filled, added, copied)
    device.release(add, first, second, source, result)


with UrDevice() as device:
    program = device.build(kernels)
    failures = []
    threading.excepthook = failures.append
    workers = [
        threading.Thread(target=work, args=(device, program, 8 << n)) for n in range(threads)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    verify(failures, [])
    device.release(program)
