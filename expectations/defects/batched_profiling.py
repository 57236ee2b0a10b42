"""Asks for the end time of a fill on a batched queue with profiling."""

from callproof.api.kit import UrDevice, ur

with UrDevice() as device:
    queue, data = device.queue("SUBMISSION_BATCHED", "PROFILING_ENABLE"), device.host_array(16)
    filled = device.fill(queue, data, 1, event=True)
    ur.urEventWait([filled])
    ur.urEventGetProfilingInfo(filled, "COMMAND_END")
    device.release(filled, data, queue)
