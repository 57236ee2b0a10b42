"""The steps that most workloads share, on top of `callproof.api.bindings`.

Each method makes the calls that it is named for and no others: nothing is retained, released or
waited for behind the workload's back, since those are the calls that expectations count.
"""

from callproof.api.bindings import CallFailed, cl, ur, ze
from callproof.api.kit.level_zero import ZeDevice
from callproof.api.kit.unified_runtime import UrDevice
from callproof.api.kit.values import Array, Local, int32, verify

__all__ = [
    "Array",
    "CallFailed",
    "Local",
    "UrDevice",
    "ZeDevice",
    "cl",
    "int32",
    "ur",
    "verify",
    "ze",
]
