"""Prints, as JSON, the properties of the first device that a profile sets."""

import json

from callproof.api.kit import ZeDevice, ze

with ZeDevice() as device:
    chain = [{"stype": "DEVICE_IP_VERSION_EXT"}, {"stype": "MUTABLE_COMMAND_LIST_EXP_PROPERTIES"}]
    properties = ze.zeDeviceGetProperties(device.handle, pDeviceProperties={"pNext": chain})
    ip, mutable = properties["pNext"]
    groups = ze.zeDeviceGetCommandQueueGroupProperties(device.handle)
    identity = {
        "device_id": properties["deviceId"],
        "integrated": "INTEGRATED" in str(properties["flags"]),
        "ip_version": ip["ipVersion"],
        "mutable_flags": str(mutable["mutableCommandFlags"]),
        "api_version": str(ze.zeDriverGetApiVersion(device.driver)),
        "driver_build": ze.zeDriverGetProperties(device.driver)["driverVersion"] & 0xFFFF,
        "queue_groups": [("COMPUTE" in str(it["flags"]), it["numQueues"]) for it in groups],
        "extensions": [it["name"] for it in ze.zeDriverGetExtensionProperties(device.driver)],
    }
    print(json.dumps(identity))
