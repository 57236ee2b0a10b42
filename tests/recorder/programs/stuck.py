"""A worker waits for a lock that the main thread holds while it waits for the worker."""

import threading

lock = threading.Lock()


def work():
    lock.acquire()  # takes


with lock:
    worker = threading.Thread(target=work)
    worker.start()
    print("ready", flush=True)
    worker.join()  # joins
