"""Say what this machine can run, and what to do about the rest.

Lists the runtimes, GPUs, loaders, drivers and engines, and records a tiny workload on every device
and runtime. It installs nothing. Exits 0 if the device that `auto` picks works with every runtime
found, and 2 otherwise.

    callproof doctor
"""

import argparse
import os
import shlex
import sys
import tempfile
from pathlib import Path

from packaging.version import Version

from callproof import stack
from callproof.device_choice import DeviceChoice
from callproof.errors import CallproofError
from callproof.recorder import record
from callproof.stack import Request, Runtimes, Stack
from callproof.trace import Trace

_TIMEOUT_S = 60
_ADD_RUNTIME = "Run `callproof runtimes add 2026.2`."


def configure(parser: argparse.ArgumentParser) -> None:
    """There are no options."""


def main(args: argparse.Namespace) -> int:
    Path.cwd()  # UR does not start in a deleted folder, and that is no fault of the machine's
    runtimes = _list_runtimes()
    _list_hardware()
    default = stack.default_device(os.environ)
    newest = runtimes[-1] if runtimes else None
    works = {
        device: _examine_device(device, newest, is_default=device == default)
        for device in ("system", "soft", "intel-sim")
    }
    healthy = works[default] and bool(runtimes)
    if healthy:
        print(f"\nUnified Runtime on {default}")
        for prefix in runtimes:
            healthy &= _examine_runtime(prefix, default)
    print("\nReady." if healthy else "\nNot ready: see the remedies above.")
    return 0 if healthy else 2


def _list_runtimes() -> list[Path]:
    cache = Runtimes()
    print(f"Runtimes (cache: {cache.cache})")
    prefixes = cache.installed()
    for prefix in prefixes:
        _row(prefix.name, prefix)
    if (own := stack.own_runtime_folder(os.environ)) and own.parent not in prefixes:
        _row("own", own.parent)
        prefixes.append(own.parent)
    if not prefixes:
        _problem(CallproofError("there is no oneAPI runtime", _ADD_RUNTIME))
    return prefixes


def _list_hardware() -> None:
    print("\nMachine")
    gpus = stack.intel_gpus(os.environ)
    for gpu in gpus:
        label = "WSL's GPU" if gpu.in_wsl else "Intel GPU"
        _row(label, f"{gpu.address}, kernel driver {gpu.kernel_driver or 'none'}")
    if not gpus:
        _row("Intel GPU", "none")
    for name, library in stack.opencl_implementations(os.environ).items():
        _row("OpenCL", f"{name}: {library}")


def _examine_device(device: str, runtime: Path | None, *, is_default: bool) -> bool:
    print(f"\nDevice {device}{' (the default here)' if is_default else ''}")
    try:
        resolved = _resolve(device, runtime)
        for each in stack.level_zero_devices(resolved.environment, resolved.launcher):
            engines = f"{each.compute_engines} compute, {each.copy_engines} copy"
            _row("device", f"{each.name}; engines: {engines}")
        trace = _record(resolved, "kernel" if device == "soft" else "ze")
    except CallproofError as error:
        _problem(error)
        return False
    for name, part in ("loader", trace.info.stack.loader), ("driver", trace.info.stack.driver):
        _row(name, f"{part.version or ''} {part.path}".lstrip() if part else "unknown")
    _row("workload", _outcome(trace))
    return True


def _examine_runtime(prefix: Path, device: str) -> bool:
    try:
        resolved = _resolve(device, prefix)
        trace = _record(resolved, "ur")
    except CallproofError as error:
        _problem(CallproofError(f"{prefix}: {error.cause}", error.remedy))
        return False
    _row(resolved.runtime or "own", _outcome(trace))
    return True


def _resolve(device: str, runtime: Path | None) -> Stack:
    """As `--device` would, but without installing, and insisting on a working driver."""
    if device != "system" and not (runtime and Runtimes().has_shared_parts()):
        raise CallproofError("it needs a runtime and the shared parts of the cache", _ADD_RUNTIME)
    resolved = stack.resolve(Request(str(runtime) if runtime else None, DeviceChoice(device)))
    if device == "system":
        stack.require_working_driver(resolved.environment)
    return resolved


def _record(resolved: Stack, api: str) -> Trace:
    command = [sys.executable, "-m", "callproof.stack.tiny_workload", api]
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "doctor.cptrace")
        run = record(command, output, stack=resolved, timeout=_TIMEOUT_S, capture=True)
        trace = Trace.open(output)
    if run.status:
        last_words = run.last_words or f"status {run.status}"
        raise CallproofError(
            f"a tiny workload failed: {last_words}", _remedy(resolved, command, trace)
        )
    if trace.gaps or not len(trace):
        reason = trace.gaps[0].reason if trace.gaps else "no call was seen"
        raise CallproofError(f"a tiny workload was not recorded whole: {reason}")
    return trace


def _remedy(resolved: Stack, command: list[str], trace: Trace) -> str:
    runtime = ["--runtime", str(resolved.prefix)] if resolved.prefix else []
    options = [*runtime, "--device", resolved.device, "-o", "t.cptrace"]
    again = f"To see more: {shlex.join(['callproof', 'record', *options, '--', *command])}"
    loader = trace.info.stack.versions.get("loader")
    if loader and Version(loader) < Version(stack.LOADER_VERSION):
        return f"Try a newer Level Zero loader than {loader}; {stack.LOADER_VERSION} works. {again}"
    return again


def _outcome(trace: Trace) -> str:
    ran_on = trace.info.stack
    result = "right result" if ran_on.executes else "accepted, not executed"
    where = " (simulated device)" if ran_on.simulated else f" on {ran_on.labels['device']}"
    return f"{len(trace)} calls recorded; {result}{where}"


def _row(label: str, value: object) -> None:
    print(f"  {label:<11} {value}", flush=True)


def _problem(error: CallproofError) -> None:
    _row("unusable", error.cause)
    if error.remedy:
        _row("remedy", error.remedy)
