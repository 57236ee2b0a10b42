"""Sends bytes through device and shared memory with dpctl."""

import dpctl
from dpctl.memory import MemoryUSMDevice, MemoryUSMShared

message = bytearray(range(256))
queue = dpctl.SyclQueue()
device, shared = (kind(len(message), queue=queue) for kind in (MemoryUSMDevice, MemoryUSMShared))
device.copy_from_host(message)
queue.memcpy(shared, device, len(message))
assert bytes(shared.copy_to_host()) == message
