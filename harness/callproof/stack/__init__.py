"""What a workload runs on: a runtime release, a loader, a device and an adapter."""

from callproof.options import ADAPTERS, Request
from callproof.stack.auto import default_device, require_working_driver
from callproof.stack.cache import cache_folder, cached
from callproof.stack.discovery import own_runtime_folder
from callproof.stack.machine import intel_gpus, level_zero_devices
from callproof.stack.resolution import Stack, UnsupportedStack, resolve
from callproof.stack.runtimes import LOADER_VERSION, Runtimes
from callproof.stack.soft import opencl_implementations
from callproof.stack.workers import for_worker

__all__ = [
    "ADAPTERS",
    "LOADER_VERSION",
    "Request",
    "Runtimes",
    "Stack",
    "UnsupportedStack",
    "cache_folder",
    "cached",
    "default_device",
    "for_worker",
    "intel_gpus",
    "level_zero_devices",
    "opencl_implementations",
    "own_runtime_folder",
    "require_working_driver",
    "resolve",
]
