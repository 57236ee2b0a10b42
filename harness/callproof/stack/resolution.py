"""From a request to the environment that a workload runs in."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from callproof.device_choice import DEVICE_KINDS, DeviceChoice
from callproof.errors import CallproofError
from callproof.options import ADAPTERS, Request
from callproof.stack import auto, discovery, intel_sim, schedules, soft
from callproof.stack.runtimes import Runtimes, is_version
from callproof.stack.search_path import library_folders, search_first, search_last


class UnsupportedStack(CallproofError):
    """The device, the adapter and the schedule cannot work together on any machine."""


@dataclass(frozen=True)
class Stack:
    """A runtime and a device, ready for a workload."""

    environment: dict[str, str]
    """The workload's whole environment."""
    prefix: Path | None
    runtime: str | None
    """The full version, if there is a runtime and it says."""
    device: DeviceChoice
    adapter: str | None
    """None leaves the choice to the runtime."""
    launcher: tuple[str, ...] = ()
    """The dynamic linker to start workloads with, when a driver needs a C library of its own."""

    def command(self, command: Sequence[str]) -> list[str]:
        """The command line that starts `command` on this stack."""
        if not self.launcher or not command:
            return list(command)
        program = shutil.which(command[0], path=self.environment.get("PATH")) or command[0]
        return [*self.launcher, program, *command[1:]]


def resolve(
    request: Request, environ: Mapping[str, str] = os.environ, command: Sequence[str] = ()
) -> Stack:
    """The stack that `request` means here, installing what it lacks.

    Without `request.runtime`, `command` helps to find the runtime that the workload brings.
    """
    kind, detail = _device_kind(request, environ), request.device.detail
    adapter, schedule = _adapter(request, kind), _schedule(request, kind)
    environment, runtimes = dict(environ), Runtimes(environ)

    libraries = _use_runtime(environment, request.runtime, command, runtimes)
    if libraries is None and (kind != "system" or request.adapter):
        discovery.refuse_static_build(*library_folders(environment))
        raise CallproofError(
            "there is no oneAPI runtime in this environment",
            "Add `--runtime 2026.2` to the command, which installs one on first use "
            "(as `callproof runtimes add 2026.2` does), or source your toolkit's setvars.sh.",
        )

    device = kind
    launcher: tuple[str, ...] = ()
    if kind == "soft":
        soft.configure(environment, detail, request.opencl_device, runtimes)
        environment |= schedule
        device = f"soft:{Path(detail).name}" if detail else "soft"
    elif kind == "intel-sim":
        launcher = intel_sim.configure(environment, detail, runtimes)
    elif request.device == "auto" and adapter == "opencl":
        auto.require_reachable_gpu(environment)
    elif request.device == "auto":
        auto.require_working_driver(environment)

    _choose_strict_memory(environment, request, kind)

    # A workload reads this to know that it has no results to verify.
    environment.pop("CALLPROOF_EXECUTES", None)
    if intel_sim.simulates(environment) and not soft.is_named(environment):
        environment["CALLPROOF_EXECUTES"] = "0"

    _select_adapter(environment, adapter)
    if adapter == "opencl":
        # The CPU must not stand in for a GPU, by coming first or because its driver is broken.
        only_gpu = kind == "system" and auto.default_device(environ) == "system"
        _select_backend(environment, "opencl", "gpu" if only_gpu else "*")
    elif adapter:
        _select_backend(environment, "level_zero", "*")
    elif kind == "soft":
        environment.setdefault("ONEAPI_DEVICE_SELECTOR", "level_zero:*")
    if kind == "soft":
        soft.add_opencl_twin(environment)

    library = discovery.runtime_library(libraries) if libraries else None
    return Stack(
        environment=environment,
        prefix=libraries.parent if libraries else None,
        runtime=discovery.runtime_version(library) if library else None,
        device=DeviceChoice(device),
        adapter=adapter,
        launcher=launcher,
    )


def _device_kind(request: Request, environ: Mapping[str, str]) -> str:
    """With `auto` decided."""
    device = request.device
    if device not in ("auto", *DEVICE_KINDS) and not (device.takes_detail and device.detail):
        raise CallproofError(
            f"there is no device {device!r}",
            "Choose auto, system, soft, soft:PROFILE, soft:FILE.yaml, intel-sim or "
            "intel-sim:FOLDER.",
        )
    kind = auto.default_device(environ) if device == "auto" else device.kind
    if request.opencl_device and kind != "soft":
        raise CallproofError(
            f"--opencl-device says where the software device executes, but the device is {kind}",
            "Add --device soft.",
        )
    return kind


def _adapter(request: Request, device: str) -> str | None:
    if request.adapter not in (None, *ADAPTERS):
        raise CallproofError(
            f"there is no adapter {request.adapter!r}", f"Choose from {', '.join(ADAPTERS)}."
        )
    if device != "intel-sim":
        return request.adapter
    if request.adapter not in (None, "level_zero_v1"):
        # v2 makes all memory resident, which the driver refuses in simulation.
        raise UnsupportedStack(
            f"the {request.adapter} adapter does not work on Intel's driver in simulation",
            "Use --adapter level_zero_v1, or --device soft.",
        )
    return "level_zero_v1"


def _choose_strict_memory(environment: dict[str, str], request: Request, device: str) -> None:
    """A run that was to be watched must not pass unwatched."""
    if request.strict_memory and device != "soft":
        raise CallproofError(
            f"only the software device has strict memory, but the device is {device}",
            "Add --device soft.",
        )
    if request.strict_memory:
        environment[soft.STRICT_MEMORY] = "1"
    if (
        device == "soft"
        and request.adapter == "opencl"
        and environment.get(soft.STRICT_MEMORY) == "1"
    ):
        raise UnsupportedStack(
            "the opencl adapter goes past the software device, and so past its strict memory",
            "Use a Level Zero adapter.",
        )


def _schedule(request: Request, device: str) -> dict[str, str]:
    """The variables that choose it."""
    if not request.schedule:
        return {}
    if device != "soft":
        raise UnsupportedStack(
            f"only the software device has schedules, but the device is {device}",
            "Add --device soft.",
        )
    if request.adapter == "opencl":
        raise UnsupportedStack(
            "the opencl adapter does not go through the software device, so no schedule applies",
            "Choose a Level Zero adapter.",
        )
    return schedules.variables(request.schedule)


def _use_runtime(
    environment: dict[str, str], wanted: str | None, command: Sequence[str], runtimes: Runtimes
) -> Path | None:
    """Put the runtime's libraries within the workload's reach, and return their folder."""
    if wanted is None:
        libraries = discovery.own_runtime_folder(environment, command)
        if libraries is None:
            return None
        search_last(environment, libraries)
    else:
        libraries = _named_runtime(wanted, runtimes)
        search_first(environment, libraries)
    environment["CALLPROOF_RUNTIME_PREFIX"] = str(libraries.parent)
    return libraries


def _named_runtime(wanted: str, runtimes: Runtimes) -> Path:
    if is_version(wanted):
        return runtimes.runtime(wanted) / "lib"
    prefix = Path(os.path.expanduser(wanted)).resolve()  # noqa: PTH111 (Path's raises on ~nobody)
    if wanted and (libraries := discovery.runtime_folder(prefix)):
        return libraries
    if wanted:
        discovery.refuse_static_build(prefix)
    raise CallproofError(
        f"{prefix} holds no oneAPI runtime: it has neither lib/libur_loader.so nor lib/libsycl.so"
        if wanted and prefix.is_dir()
        else f"the runtime {wanted!r} is neither a version nor a folder",
        "Give --runtime a release such as 2026.2, or the prefix of an installation.",
    )


def _select_adapter(environment: dict[str, str], adapter: str | None) -> None:
    if adapter is None:
        return
    # Each of these would overrule the choice.
    for variable in ("UR_ADAPTERS_FORCE_LOAD", "UR_LOADER_USE_LEVEL_ZERO_V2"):
        environment.pop(variable, None)
    if adapter != "opencl":
        environment["SYCL_UR_USE_LEVEL_ZERO_V2"] = str(int(adapter == "level_zero_v2"))


def _select_backend(environment: dict[str, str], backend: str, devices: str) -> None:
    """Show the workload only `backend`, but keep the user's choice among its devices."""
    selector = environment.get("ONEAPI_DEVICE_SELECTOR", "").lower()
    # `*:gpu` is a choice among this backend's devices too. Level Zero has no CPU.
    no_choice = ("*:*", "*:cpu") if backend == "level_zero" else ("*:*",)
    terms = [
        term if term in no_choice else term.replace("*:", f"{backend}:")
        for term in selector.split(";")
    ]
    wanted = [term for term in terms if term and not term.startswith("!")]
    if not wanted or not all(term.startswith(f"{backend}:") for term in wanted):
        excluded = [term for term in terms if term.startswith(f"!{backend}:")]
        terms = [f"{backend}:{devices}", *excluded]
    environment["ONEAPI_DEVICE_SELECTOR"] = ";".join(terms)
