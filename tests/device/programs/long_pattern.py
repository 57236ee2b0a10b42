"""Fills memory through UR with patterns of up to 4 KiB."""

import struct

from callproof.api.kit import UrDevice, ur

device = UrDevice()
queue, data = device.queue(), device.shared_array(2048)
for words in 32, 64, 1024:
    ur.urEnqueueUSMFill(queue, data, struct.pack(f"{words}i", *range(words)), data.size)
    ur.urQueueFinish(queue)
    assert data.read() == [*range(words)] * (2048 // words), words
