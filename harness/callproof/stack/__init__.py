"""What a workload runs on: a runtime release, a loader, a device and an adapter."""

from callproof.stack.auto import require_working_driver, wants_system
from callproof.stack.cache import cache_folder, cached
from callproof.stack.description import STEERING_PREFIXES, describe, steering
from callproof.stack.discovery import own_runtime_folder
from callproof.stack.machine import Device, intel_gpus, level_zero_devices
from callproof.stack.profiles import profile_names
from callproof.stack.request import ADAPTERS, Request, Stack, UnsupportedStack
from callproof.stack.resolution import resolve
from callproof.stack.runtimes import LOADER_VERSION, Runtimes
from callproof.stack.soft import opencl_implementations
from callproof.stack.workers import for_worker

__all__ = [
    "ADAPTERS",
    "LOADER_VERSION",
    "STEERING_PREFIXES",
    "Device",
    "Request",
    "Runtimes",
    "Stack",
    "UnsupportedStack",
    "cache_folder",
    "cached",
    "describe",
    "for_worker",
    "intel_gpus",
    "level_zero_devices",
    "opencl_implementations",
    "own_runtime_folder",
    "profile_names",
    "require_working_driver",
    "resolve",
    "steering",
    "wants_system",
]
