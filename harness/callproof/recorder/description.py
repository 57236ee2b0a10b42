"""What a workload really ran on, told from the libraries that it loaded."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from callproof.stack import Stack, discovery, intel_sim, soft
from callproof.trace.metadata import StackInfo, StackPart
from callproof.trace.spool import Image

STEERING_PREFIXES = (
    *("ZE_", "ZEL_", "ZES_", "ZET_", "UR_", "SYCL_", "UMF_", "ONEAPI_DEVICE_SELECTOR="),
    *("OCL_ICD_", "CL_CONFIG_", "NEO_", "IGC_", "CALLPROOF_DEVICE_"),
    *(f"{name}=" for name in ("LD_LIBRARY_PATH", "LD_PRELOAD", *sorted(intel_sim.VARIABLES))),
)
"""How the `NAME=value` of a steering variable begins."""
_ROLES = ("ur-part", "ze-loader", "ze-driver", "ze-layer", "cl-loader", "cl-driver")
"""The tracer's notes that say what each library is, by what it exports."""
_FIRST_V2_IP_VERSION = 0x05004000

_Loaded = Mapping[str, Sequence[Path]]


def steering(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that change what the runtime, the loader or a driver does."""
    return {
        name: value
        for name, value in sorted(environment.items())
        if f"{name}=".startswith(STEERING_PREFIXES)
    }


def describe(
    stack: Stack,
    images: Sequence[Image],
    environment: Mapping[str, str],
    ip_versions: Sequence[int] = (),
) -> StackInfo:
    """The stack that a finished run loaded, for its trace.

    `ip_versions` are those that the driver reported for its devices. Left to itself, the
    runtime loads both Level Zero adapters and picks one by them.
    """
    loaded = {
        role: list(dict.fromkeys(Path(path) for image in images for path in image.notes[role]))
        for role in _ROLES
    }
    runtime = _runtime(loaded["ur-part"])
    adapter = _adapter(loaded, environment, ip_versions) if loaded["ur-part"] else None
    loader = next(iter(loaded["ze-loader"]), None) if adapter != "opencl" else None
    drivers = {api: tuple(map(_versioned_file, loaded[f"{api}-driver"])) for api in ("ze", "cl")}
    likely = drivers["ze"] if drivers["ze"] and adapter != "opencl" else drivers["cl"]

    software = stack.device.kind == "soft" or _first(loaded["ze-driver"], soft.LIBRARY) is not None
    dry = stack.device.kind == "intel-sim" or _is_dry_run(loaded, environment)
    return StackInfo(
        device=stack.device,
        simulated=software or dry,
        executes=not dry,
        adapter=adapter,
        runtime=StackPart(discovery.runtime_version(runtime), str(runtime)) if runtime else None,
        loader=_versioned_file(loader) if loader else None,
        driver=likely[0] if len(likely) == 1 else None,
        loaded_drivers=drivers,
        keeps_addresses=software and soft.has_own_addresses(environment),
    )


def _runtime(parts: Sequence[Path]) -> Path | None:
    """SYCL, else UR's loader under whatever name. None if UR is linked into the program."""
    others = (it for it in parts if not it.name.startswith(("libur_", "libsycl")))
    return _first(parts, "libsycl.so", "libsycl-preview", "libur_loader") or next(others, None)


def _is_dry_run(loaded: _Loaded, environment: Mapping[str, str]) -> bool:
    """Whether the driver only pretended, however it was started."""
    if _first([*loaded["ze-driver"], *loaded["ze-layer"]], "libze_null"):
        return True
    may_be_intels = any(not it.name.startswith(soft.LIBRARY) for it in loaded["ze-driver"])
    return intel_sim.simulates(environment) and (
        may_be_intels or _first(loaded["cl-driver"], "libigdrcl") is not None
    )


def _adapter(
    loaded: _Loaded, environment: Mapping[str, str], ip_versions: Sequence[int]
) -> str | None:
    """The adapter in use, or None if that cannot be told."""
    selector = environment.get("ONEAPI_DEVICE_SELECTOR", "").lower()
    backends = {term.partition(":")[0] for term in selector.split(";") if not term.startswith("!")}
    if backends == {"opencl"} or not loaded["ze-loader"]:
        return "opencl" if loaded["cl-loader"] else None
    v1 = _first(loaded["ur-part"], "libur_adapter_level_zero.so")
    v2 = _first(loaded["ur-part"], "libur_adapter_level_zero_v2.so")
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


def _first(paths: Sequence[Path], *names: str) -> Path | None:
    return next((path for name in names for path in paths if path.name.startswith(name)), None)


def _versioned_file(library: Path) -> StackPart:
    version = re.search(r"\.so\.(\d+(\.\d+)+)$", library.resolve().name)
    return StackPart(version[1] if version else None, str(library))
