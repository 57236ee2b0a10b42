"""Passes the driver a function name, and marks a region, that are not plain text."""

from contextlib import suppress

import callproof
from callproof.api.kit import CallFailed, ZeDevice, ze

NAME = b"</script><img src=x onerror=document.title=1>\x1b[2J\n\xff\xe2\x80\xae"

with ZeDevice() as device, callproof.region("<b>\x1b]0;title\x07"), suppress(CallFailed):
    ze.zeDriverGetExtensionFunctionAddress(device.driver, NAME)
