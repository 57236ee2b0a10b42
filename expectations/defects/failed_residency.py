"""Asks for device memory, which the driver cannot make resident."""

from contextlib import suppress

from callproof.api.kit import CallFailed, UrDevice

with UrDevice() as device, suppress(CallFailed):
    device.release(device.device_array(1 << 20))
