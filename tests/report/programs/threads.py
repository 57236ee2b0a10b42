"""Two threads run the same loop, taking turns."""

from threading import Barrier, Thread

from callproof.api.kit import UrDevice, ur


def work(device, turn):
    queue, data = device.queue(), device.shared_array(4)
    for value in range(30):
        turn.wait()
        device.fill(queue, data, value)
        ur.urQueueFinish(queue)
    device.release(data, queue)


with UrDevice() as device:
    turn = Barrier(2)
    threads = [Thread(target=work, args=(device, turn)) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
