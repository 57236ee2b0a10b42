"""Asks about every device of laptop_loader.c, then uses those that are named: `Arc`, `Arc.tile`."""

import sys

from callproof.api.kit import ze

devices = {}
for driver in ze.zeDriverGet():
    ze.zeDriverGetProperties(driver)
    ze.zeDriverGetExtensionProperties(driver)
    (device,) = ze.zeDeviceGet(driver)
    name = ze.zeDeviceGetProperties(device)["name"]
    devices |= {name: device, f"{name}.tile": ze.zeDeviceGetSubDevices(device)[0]}
for name in sys.argv[1:]:
    ze.zeCommandListCreateImmediate(None, devices[name], {})
