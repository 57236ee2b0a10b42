"""Does what its arguments say, on two queues: `fill:4 wait`. A `/` starts another thread."""

import os
import sys
import threading

from callproof.api.kit import UrDevice, ur


def work(device, steps):
    first, second = device.queue(), device.queue()
    data, other, events = device.host_array(64), device.host_array(64), []
    for step in steps:
        match step.split(":"):
            case ["fill", size]:
                events.append(device.fill(first, data.part(0, int(size)), 7, event=True))
            case ["copy", *when]:
                device.copy(second, other, data, waits=events[-1:] if when else [])
            case ["wait"]:
                ur.urEventWait(events[-1:])
            case ["poll", times]:
                for _ in range(int(times)):
                    ur.urEventGetInfo(events[-1], "COMMAND_EXECUTION_STATUS")
            case ["flush"]:
                ur.urQueueFlush(first)
            case ["forget"]:
                events.pop()
            case ["exit", status]:
                os._exit(int(status))
            case _:
                raise ValueError(step)
    for queue in (first, second):
        ur.urQueueFinish(queue)
    device.release(*events, first, second, data, other)


with UrDevice() as device:
    for steps in " ".join(sys.argv[1:]).split("/"):
        # One after the other, so that the order of the threads is the order given.
        thread = threading.Thread(target=work, args=(device, steps.split()))
        thread.start()
        thread.join()
