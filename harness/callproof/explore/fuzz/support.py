"""Which features the stack offers, by its own answers."""

import json
from collections.abc import Mapping

from callproof.errors import CallproofError
from callproof.explore.fuzz.plan import FEATURES
from callproof.recorder.series import Recorded

_DEVICE_QUERIES = {
    "USM_HOST_SUPPORT": "host",
    "USM_DEVICE_SUPPORT": "device",
    "USM_SINGLE_SHARED_SUPPORT": "shared",
    "ASYNC_USM_ALLOCATIONS_SUPPORT_EXP": "pooled",
    "COMMAND_BUFFER_SUPPORT_EXP": "command-buffer",
    "ENQUEUE_HOST_TASK_SUPPORT_EXP": "host-task",
    "GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP": "capture",
    "LOW_POWER_EVENTS_SUPPORT_EXP": "low-power",
    "TIMESTAMP_RECORDING_SUPPORT_EXP": "timestamp",
}
_DEVICE_SETTINGS = {"eager": "SCHEDULE", "no-peer-access": "PEER_ACCESS"}

PROBE = f"""
import json
from callproof.api.kit import CallFailed, UrDevice, ur

def denies(query):
    try:
        return not device.info(query)
    except (CallFailed, ValueError):  # the adapter, or the release, does not know the query
        return True

with UrDevice() as device:
    device.release(device.queue())
    lacking = [it for query, it in {_DEVICE_QUERIES}.items() if denies(query)]
    lacking += ["fill-rows"] * (not ur.urContextGetInfo(device.context, "USM_FILL2D_SUPPORT"))
    is_alone = len(device.devices) < 2 and device.info("PARTITION_MAX_SUB_DEVICES") < 2
    print(json.dumps(lacking + ["second-device"] * is_alone))
"""


def offered(probe: Recorded, environment: Mapping[str, str]) -> frozenset[str]:
    """What the user has set of the software device is left alone."""
    if probe.trace.info.status:
        raise CallproofError(
            f"UR does not start: {probe.last_words or f'status {probe.trace.info.status}'}",
            "`callproof doctor` says what is missing.",
        )
    lacking = set(json.loads(next(it for it in probe.output.splitlines() if it[:1] == "[")))
    if "host" in lacking:
        raise CallproofError("the device has no host USM, which every generated program needs")
    is_soft = probe.trace.info.stack.device_used.startswith("soft")
    for feature, setting in _DEVICE_SETTINGS.items():
        if not is_soft or f"CALLPROOF_DEVICE_{setting}" in environment:
            lacking.add(feature)
    return FEATURES - lacking
