"""Marks the serial numbers 1 and 2 in two workers, started in the given way, and 0 itself."""

import ctypes
import multiprocessing
import sys

loader = ctypes.CDLL("libze_loader.so.1")


def mark(serial):
    loader.zeInit(0)
    loader.zeCommandListAppendMemoryFill(None, None, b"x", 1, serial, None, 0, None)


if __name__ == "__main__":
    mark(0)
    context = multiprocessing.get_context(sys.argv[1])
    workers = [context.Process(target=mark, args=(serial,)) for serial in (1, 2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))
