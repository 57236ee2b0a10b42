"""What a workload really ran on, told from the libraries that it loaded."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from callproof.stack import Stack, discovery, intel_sim, soft
from callproof.trace.metadata import StackInfo, StackPart

STEERING_PREFIXES = (
    *("ZE_", "ZEL_", "ZES_", "ZET_", "UR_", "SYCL_", "UMF_", "ONEAPI_DEVICE_SELECTOR="),
    *("OCL_ICD_", "CL_CONFIG_", "NEO_", "IGC_", "CALLPROOF_DEVICE_"),
    *(f"{name}=" for name in ("LD_LIBRARY_PATH", "LD_PRELOAD", *sorted(intel_sim.VARIABLES))),
)
"""How the `NAME=value` of a steering variable begins."""
_OPENCL_DRIVERS = ("libigdrcl", "libnvidia-opencl", "libamdocl", "libpocl", "libintelocl")
_FIRST_V2_IP_VERSION = 0x05004000


def steering(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that change what the runtime, the loader or a driver does."""
    return {
        name: value
        for name, value in sorted(environment.items())
        if f"{name}=".startswith(STEERING_PREFIXES)
    }


def describe(
    stack: Stack,
    libraries: Sequence[str],
    environment: Mapping[str, str],
    ip_versions: Sequence[int] = (),
) -> StackInfo:
    """The stack of a finished run, for its trace.

    `ip_versions` are those that the driver reported for its devices. Left to itself, the
    runtime loads both Level Zero adapters and picks one by them.
    """
    paths = [Path(library) for library in libraries]
    runtime = _first(paths, "libsycl.so", "libur_loader.so")
    adapter = _adapter(paths, environment, ip_versions) if runtime else None
    drivers = _drivers(paths, environment)
    likely = drivers["ze"] if drivers["ze"] and adapter != "opencl" else drivers["cl"]
    loader = _first(paths, "libze_loader.so") if adapter != "opencl" else None

    software = stack.device.kind == "soft" or _first(paths, soft.LIBRARY) is not None
    dry = stack.device.kind == "intel-sim" or _is_dry_run(paths, environment)
    return StackInfo(
        device=stack.device,
        simulated=software or dry,
        executes=not dry,
        adapter=adapter,
        runtime=StackPart(discovery.runtime_version(runtime), str(runtime)) if runtime else None,
        loader=_versioned_file(loader) if loader else None,
        driver=likely[0] if len(likely) == 1 else None,
        loaded_drivers=drivers,
    )


def _is_dry_run(paths: Sequence[Path], environment: Mapping[str, str]) -> bool:
    """Whether the driver only pretended, however it was started."""
    if _first(paths, "libze_null.so"):
        return True
    return intel_sim.simulates(environment) and bool(_first(paths, "libze_intel_gpu", "libigdrcl"))


def _adapter(
    paths: Sequence[Path], environment: Mapping[str, str], ip_versions: Sequence[int]
) -> str | None:
    """The adapter in use, or None if that cannot be told."""
    selector = environment.get("ONEAPI_DEVICE_SELECTOR", "")
    backends = {term.partition(":")[0] for term in selector.split(";") if not term.startswith("!")}
    if backends == {"opencl"} or not _first(paths, "libze_loader.so"):
        return "opencl" if _first(paths, "libOpenCL.so") else None
    v1 = _first(paths, "libur_adapter_level_zero.so")
    v2 = _first(paths, "libur_adapter_level_zero_v2.so")
    variables = ("UR_LOADER_USE_LEVEL_ZERO_V2", "SYCL_UR_USE_LEVEL_ZERO_V2")
    choices = [environment[name].lower() for name in variables if name in environment]
    if bool(v1) != bool(v2):
        use_v2 = bool(v2)
    elif choices:
        use_v2 = any(choice in ("1", "y", "yes", "t", "true") for choice in choices)
    elif ip_versions:
        use_v2 = max(ip_versions) >= _FIRST_V2_IP_VERSION
    else:
        return None
    return "level_zero_v2" if use_v2 else "level_zero_v1"


def _drivers(
    paths: Sequence[Path], environment: Mapping[str, str]
) -> dict[str, tuple[StackPart, ...]]:
    named = environment.get("ZE_ENABLE_ALT_DRIVERS", "").split(",")
    level_zero = (*(Path(name).resolve().name for name in named if name), "libze_intel_")
    return {
        api: tuple(_versioned_file(it) for it in dict.fromkeys(paths) if it.name.startswith(names))
        for api, names in (("ze", level_zero), ("cl", _OPENCL_DRIVERS))
    }


def _first(paths: Sequence[Path], *names: str) -> Path | None:
    return next((path for name in names for path in paths if path.name.startswith(name)), None)


def _versioned_file(library: Path) -> StackPart:
    version = re.search(r"\.so\.(\d+(\.\d+)+)$", library.resolve().name)
    return StackPart(version[1] if version else None, str(library))
