"""Fills host memory, and writes that to a buffer with a blocking call on the same queue."""

from callproof.api.kit import UrDevice, int32, ur, verify

SIZE = 32 << 20
"""Filling so much holds the queue up, even if its thread takes the core from this one."""

with UrDevice() as device:
    queue, data, result = device.queue(), device.host_array(16), device.host_array(16)
    buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", SIZE)
    for value in range(1, 50):  # the fill may win the race
        ur.urEnqueueMemBufferFill(queue, buffer, int32(0), 0, SIZE)
        device.fill(queue, data, value)
        ur.urEnqueueMemBufferWrite(queue, buffer, True, 0, 64, data)
        ur.urEnqueueMemBufferRead(queue, buffer, True, 0, 64, result)
        verify(result.read(), [value] * 16)
    device.release(buffer, data, result, queue)
