"""Narrows the stack that a workload loaded down to the part that its calls used."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from callproof.trace.metadata import DeviceInfo, DriverInfo, RunInfo, StackInfo, StackPart, filtered


class _Serves(NamedTuple):
    api: str
    kind: str | None = None
    platform: str = ""
    """A regular expression for the name of its OpenCL platform."""


_SOFTWARE_DEVICE = "callproof software device"
_INTEL_GRAPHICS = r"Intel\(R\) OpenCL.* Graphics"
_DRIVERS = {  # by how the file's name begins
    "libcallproof_device": _Serves("ze", "GPU"),
    "libze_intel_gpu": _Serves("ze", "GPU", _INTEL_GRAPHICS),  # OpenCL too, from 26.31
    "libze_intel_npu": _Serves("ze", "NPU"),
    "libze_intel_vpu": _Serves("ze", "NPU"),
    "libigdrcl": _Serves("cl", "GPU", _INTEL_GRAPHICS),
    "libintelocl_emu": _Serves("cl", "accelerator", r"Intel\(R\) FPGA Emulation"),
    "libintelocl": _Serves("cl", "CPU", r"Intel\(R\) OpenCL$"),
    "libnvidia-opencl": _Serves("cl", "GPU", "NVIDIA"),
    "libamdocl": _Serves("cl", None, "AMD"),
    "libpocl": _Serves("cl", None, "Portable Computing Language"),
    "libRusticlOpenCL": _Serves("cl", None, "rusticl"),
    "libMesaOpenCL": _Serves("cl", "GPU", "Clover"),
}


def used_stack(run: RunInfo, reported: DriverInfo) -> StackInfo:
    """`driver` is None unless one library alone can have served all the devices."""
    loaded = run.stack
    hides_level_zero = loaded.loader and filtered(run.only, run.skip, "ze", "zeCommandQueueCreate")
    if hides_level_zero and reported.under_ur != {"cl"}:
        return replace(loaded, reported=reported)

    drivers = [_driver_of(device, loaded) for device in reported.devices]
    devices = tuple(map(_with_kind, reported.devices, drivers))
    stack = replace(loaded, reported=replace(reported, devices=devices))
    if devices:
        stack = replace(stack, driver=drivers[0] if len(set(drivers)) == 1 else None)
    if _SOFTWARE_DEVICE in (reported.device_name or ""):  # whatever its file is called
        stack = replace(stack, simulated=True)
    if reported.under_ur == {"cl"}:
        stack = replace(stack, adapter="opencl")

    apis = {device.api for device in devices} or {"cl" if stack.adapter == "opencl" else "ze"}
    if apis == {"cl"}:
        # The software device is not behind OpenCL; Intel's GPU driver in simulation may be.
        dry = loaded.executes is False and stack.reported.kinds != ["CPU"]
        stack = replace(stack, loader=None, simulated=dry, executes=not dry)
    return stack


def _driver_of(device: DeviceInfo, loaded: StackInfo) -> StackPart | None:
    candidates: Sequence[StackPart] = loaded.loaded_drivers.get(device.api, ())
    if not loaded.loaded_drivers and loaded.driver:  # an older trace
        known = _known(loaded.driver)
        candidates = [loaded.driver] if not known or known.api == device.api else []
    candidates = [it for it in candidates if _may_serve(it, device)]
    if len(candidates) > 1:
        candidates = [it for it in candidates if _is_named_by(it, device)]
    return candidates[0] if len(candidates) == 1 else None


def _may_serve(driver: StackPart, device: DeviceInfo) -> bool:
    known = _known(driver) or _Serves(device.api)
    other_kind = device.kind and known.kind not in (None, device.kind)
    other_platform = device.platform and not re.match(known.platform, device.platform)
    return not other_kind and not other_platform


def _is_named_by(driver: StackPart, device: DeviceInfo) -> bool:
    """Intel's drivers for old and new GPUs are installed side by side, and differ in version."""
    same_version = driver.version is not None and driver.version == device.driver_version
    return same_version or bool(device.platform and _known(driver))


def _with_kind(device: DeviceInfo, driver: StackPart | None) -> DeviceInfo:
    known = _known(driver) if driver else None
    return replace(device, kind=device.kind or known.kind) if known else device


def _known(driver: StackPart) -> _Serves | None:
    name = PurePath(driver.path).name
    return next((it for prefix, it in _DRIVERS.items() if name.startswith(prefix)), None)
