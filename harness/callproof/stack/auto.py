"""`--device auto`: the machine's GPU if it has one. A broken driver never causes a fallback."""

import os
from collections.abc import Mapping

from callproof.errors import CallproofError
from callproof.stack import intel_sim
from callproof.stack.machine import INTEL, PciGpu, intel_gpus, level_zero_devices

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
    gpu = gpus[0]
    raise CallproofError(
        f"Level Zero cannot open the Intel GPU at {gpu.address}: {failure}",
        f"{_remedy(gpu, failure, environment)} {_INSTEAD}",
    )


def _names_a_driver(environ: Mapping[str, str]) -> bool:
    return bool(environ.get("ZE_ENABLE_ALT_DRIVERS")) or intel_sim.simulates(environ)


def _remedy(gpu: PciGpu, failure: str, environ: Mapping[str, str]) -> str:
    if gpu.kernel_driver not in ("i915", "xe"):
        return "Neither i915 nor xe has claimed it: load the kernel module, and see `dmesg`."
    if gpu.render_node and not gpu.render_node.exists():
        return f"{gpu.render_node} is missing: pass /dev/dri to the container or job."
    if gpu.render_node and not os.access(gpu.render_node, os.R_OK | os.W_OK):
        return f"You may not open {gpu.render_node}: join its group, usually `render`."
    if "libze_loader" in failure:
        return "Install the Level Zero loader (libze1 on Debian and Ubuntu)."
    if not intel_sim.system_driver(environ):
        return f"Install Intel's GPU driver: {intel_sim.PACKAGES}."
    if "ZE_AFFINITY_MASK" in environ:
        return f"Check that ZE_AFFINITY_MASK={environ['ZE_AFFINITY_MASK']} names a device."
    return "Update Intel's GPU driver; ZE_ENABLE_LOADER_DEBUG_TRACE=1 shows why it does not load."
