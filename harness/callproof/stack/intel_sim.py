"""`--device intel-sim`: Intel's GPU driver in simulation. It checks commands and executes none."""

from collections.abc import Mapping
from pathlib import Path

from callproof.errors import CallproofError
from callproof.stack.runtimes import Runtimes
from callproof.stack.search_path import library_folders, search_first

LIBRARY = "libze_intel_gpu.so.1"
PACKAGES = "Debian 12's intel-opencl-icd, or libze-intel-gpu1 on later Debian and Ubuntu"

_SYSTEM_FOLDERS = ("/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib")
_SIMULATION = {"NEOReadDebugKeys": "1", "SetCommandStreamReceiver": "1"}
_DEFAULTS = {
    "UseAubStream": "0",
    "UseExternalAllocatorForSshAndDsh": "0",
    "AUBDumpCaptureFileName": "/dev/null",
}

VARIABLES = {*_SIMULATION, *_DEFAULTS, "ProductFamilyOverride", "HardwareInfoOverride"}


def configure(environment: dict[str, str], folder: str, runtimes: Runtimes) -> tuple[str, ...]:
    """Put the driver into simulation. Returns the launcher that it needs, if any."""
    driver = _driver_in(Path(folder)) if folder else system_driver(environment)
    if driver is None:
        raise CallproofError(
            f"Intel's GPU driver ({LIBRARY}) is not {f'in {folder}' if folder else 'installed'}",
            f"Install {PACKAGES}; or unpack the packages and give --device intel-sim:FOLDER.",
        )
    # On later GPUs the adapter uses calls that drivers of Level Zero 1.3 may lack.
    old = driver.resolve().name.startswith(f"{LIBRARY}.3.")
    if environment.setdefault("ProductFamilyOverride", "tgllp" if old else "pvc") != "tgllp":
        environment.setdefault("HardwareInfoOverride", "1x4x8")  # or it has no execution units
    for variable, value in _DEFAULTS.items():
        environment.setdefault(variable, value)
    environment |= _SIMULATION | {"ZE_ENABLE_ALT_DRIVERS": str(driver)}
    search_first(environment, runtimes.loader())
    if not folder:
        return ()
    linker = driver.with_name("ld-linux-x86-64.so.2")
    if not linker.exists():
        search_first(environment, runtimes.loader(), driver.parent)
        return ()
    # The folder's C library must not reach child processes, which get the system's linker.
    folders = [driver.parent, *library_folders(environment)]
    return (str(linker), "--library-path", ":".join(map(str, folders)))


def system_driver(environ: Mapping[str, str]) -> Path | None:
    folders = [*library_folders(environ), *map(Path, _SYSTEM_FOLDERS)]
    return next((path for folder in folders if (path := folder / LIBRARY).exists()), None)


def simulates(environ: Mapping[str, str]) -> bool:
    """Whether this environment keeps Intel's driver away from hardware."""
    # Receiver 0 is the hardware and 3 is the hardware with a dump beside it.
    receivers = (environ.get(f"{prefix}SetCommandStreamReceiver") for prefix in ("", "NEO_"))
    keys_are_read = environ.get("NEOReadDebugKeys", "0") not in ("", "0")
    return keys_are_read and any(
        receiver not in (None, "", "-1", "0", "3") for receiver in receivers
    )


def _driver_in(folder: Path) -> Path | None:
    places = (".", "lib", *(name.lstrip("/") for name in _SYSTEM_FOLDERS))
    paths = (folder.absolute() / place / LIBRARY for place in places)
    return next((path for path in paths if path.exists()), None)
