"""`--device auto`: the machine's GPU if it has one. A broken driver never causes a fallback."""

import os
from collections.abc import Mapping, Sequence

from callproof.errors import CallproofError
from callproof.stack import intel_sim
from callproof.stack.machine import INTEL, Gpu, intel_gpus, level_zero_devices

_INSTEAD = "To run without it, say --device soft."


def default_device(environ: Mapping[str, str]) -> str:
    return "system" if _names_a_driver(environ) or intel_gpus(environ) else "soft"


def require_working_driver(environment: Mapping[str, str]) -> None:
    """Raise unless Level Zero opens the machine's Intel GPU, or the driver that is named."""
    named = _names_a_driver(environment)
    try:
        devices = level_zero_devices(environment)
    except CallproofError as error:
        failure = error.cause
    else:
        if any(named or (device.gpu and device.vendor_id == INTEL) for device in devices):
            return
        failure = "it lists no such device"
    if named:
        raise CallproofError(
            f"Level Zero cannot use the driver that the environment names: {failure}",
            f"Correct or unset ZE_ENABLE_ALT_DRIVERS and NEOReadDebugKeys. {_INSTEAD}",
        )
    if not (gpus := intel_gpus(environment)):
        raise CallproofError(
            "this machine has no Intel GPU",
            "Use --device soft. Plain OpenCL programs can still be recorded on the system.",
        )
    gpu = _most_usable(gpus)
    raise CallproofError(
        f"Level Zero cannot open {gpu}: {failure}",
        f"{_obstacle(gpu) or _remedy(gpu, failure, environment)} {_INSTEAD}",
    )


def require_reachable_gpu(environ: Mapping[str, str]) -> None:
    """Raise if the machine has Intel GPUs, and no driver could open any of them."""
    gpus = [] if _names_a_driver(environ) else intel_gpus(environ)
    if gpus and (obstacle := _obstacle(gpu := _most_usable(gpus))):
        raise CallproofError(f"OpenCL cannot open {gpu}", f"{obstacle} {_INSTEAD}")


def _names_a_driver(environ: Mapping[str, str]) -> bool:
    return bool(environ.get("ZE_ENABLE_ALT_DRIVERS")) or intel_sim.simulates(environ)


def _most_usable(gpus: Sequence[Gpu]) -> Gpu:
    """An integrated GPU is often switched off or kept back, beside the one that is meant."""
    return max(gpus, key=lambda gpu: (gpu.claimed, not _obstacle(gpu)))


def _obstacle(gpu: Gpu) -> str | None:
    """What keeps every user-space driver from the GPU, and the remedy."""
    if not gpu.claimed:
        return "Neither i915 nor xe has claimed it: load the kernel module, and see `dmesg`."
    if gpu.node and not gpu.node.exists():
        needed = "/dev/dxg and /usr/lib/wsl" if gpu.in_wsl else "/dev/dri"
        return f"{gpu.node} is missing: pass {needed} to the container or job."
    if gpu.node and not os.access(gpu.node, os.R_OK | os.W_OK):
        return f"You may not open {gpu.node}: join its group, usually `render`."
    return None


def _remedy(gpu: Gpu, failure: str, environ: Mapping[str, str]) -> str:
    if "libze_loader" in failure:
        return "Install the Level Zero loader (libze1 on Debian and Ubuntu)."
    if not intel_sim.system_driver(environ):
        return f"Install Intel's GPU driver: {intel_sim.PACKAGES}."
    if "ZE_AFFINITY_MASK" in environ:
        return f"Check that ZE_AFFINITY_MASK={environ['ZE_AFFINITY_MASK']} names a device."
    where = ", both in Windows and here" if gpu.in_wsl else ""
    return (
        f"Update Intel's GPU driver{where}; "
        "ZE_ENABLE_LOADER_DEBUG_TRACE=1 shows why it does not load."
    )
