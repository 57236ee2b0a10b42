"""Passes structs by value with fields left out."""

from callproof.api.kit import UrDevice, ur

device = UrDevice()
buffer = ur.urMemBufferCreate(device.context, "READ_WRITE", 64)
rows = {"width": 8, "height": 4, "depth": 1}
ur.urEnqueueMemBufferReadRect(
    device.queue(), buffer, True, {"x": 1}, {}, rows, 16, 0, 8, 0, bytearray(64)
)
