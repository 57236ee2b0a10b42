"""Which GPUs the machine has, and which of them Level Zero can open."""

import functools
import json
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from callproof.errors import CallproofError

INTEL = 0x8086

_DISPLAY_CLASS = 0x03
_TIMEOUT_S = 60
_WSL_DRIVER = "dxgkrnl"


@dataclass(frozen=True)
class Gpu:
    """An Intel GPU as the kernel sees it."""

    address: str
    kernel_driver: str | None
    node: Path | None
    """The device file through which programs reach it."""

    @property
    def in_wsl(self) -> bool:
        return self.kernel_driver == _WSL_DRIVER

    @property
    def claimed(self) -> bool:
        return self.in_wsl or self.kernel_driver in ("i915", "xe")

    def __str__(self) -> str:
        return "the GPU of WSL" if self.in_wsl else f"the Intel GPU at {self.address}"


@dataclass(frozen=True)
class ZeDeviceInfo:
    """A device as Level Zero sees it."""

    name: str
    gpu: bool
    vendor_id: int
    device_id: int
    compute_engines: int
    copy_engines: int


def intel_gpus(environ: Mapping[str, str]) -> list[Gpu]:
    """The Intel GPUs in sysfs, including those that no kernel driver has claimed."""
    sysfs = Path(environ.get("CALLPROOF_SYSFS") or "/sys")
    folders = {folder.resolve() for folder in sysfs.glob("class/drm/*/device")} | {
        folder.resolve()
        for folder in sysfs.glob("bus/pci/devices/*")
        if _read_number(folder / "class") >> 16 == _DISPLAY_CLASS
    }
    gpus = [_gpu(folder) for folder in sorted(folders) if _read_number(folder / "vendor") == INTEL]
    return gpus or _wsl_gpus(sysfs, folders)


def level_zero_devices(
    environment: Mapping[str, str], launcher: Sequence[str] = ()
) -> tuple[ZeDeviceInfo, ...]:
    """The devices that a workload would find. Raises CallproofError if Level Zero fails."""
    # pytest renames this variable for each test, which would defeat the cache.
    stable = frozenset(item for item in environment.items() if item[0] != "PYTEST_CURRENT_TEST")
    return _list_devices(stable, tuple(launcher))


@functools.cache
def _list_devices(
    environment: frozenset[tuple[str, str]], launcher: tuple[str, ...]
) -> tuple[ZeDeviceInfo, ...]:
    script = Path(__file__).with_name("list_devices.py")
    try:
        run = subprocess.run(
            [*launcher, sys.executable, "-I", "-S", script],
            env=dict(environment),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise CallproofError(f"the driver did not answer in {_TIMEOUT_S} s") from None
    if run.returncode < 0:
        raise CallproofError(f"the driver crashed ({signal.strsignal(-run.returncode)})")
    # A driver may print too.
    answers = [line for line in run.stdout.splitlines() if line.startswith(("[{", "[]"))]
    if run.returncode or not answers:
        complaint = "; ".join(run.stderr.strip().splitlines()[-2:])
        raise CallproofError(complaint or f"the driver exited with status {run.returncode}")
    return tuple(ZeDeviceInfo(**fields) for fields in json.loads(answers[-1]))


def _wsl_gpus(sysfs: Path, displays: Iterable[Path]) -> list[Gpu]:
    """WSL 2 hides the vendor. The GPU may be Intel's unless the drivers of Windows say no."""
    root, node = sysfs.parent, sysfs.parent / "dev/dxg"
    is_wsl = (
        node.exists()
        or (sysfs / "class/misc/dxg").exists()
        or any(_gpu(it).in_wsl for it in displays)
    )
    store = root / "usr/lib/wsl/drivers"
    is_anothers = any(store.glob("*")) and not any(store.glob("*/libwsl_compute_helper.so"))
    return [Gpu(str(node), _WSL_DRIVER, node)] if is_wsl and not is_anothers else []


def _gpu(folder: Path) -> Gpu:
    driver = folder / "driver"
    node = next(folder.glob("drm/renderD*"), None)
    return Gpu(
        address=folder.name,
        kernel_driver=driver.resolve().name if driver.exists() else None,
        node=Path("/dev/dri", node.name) if node else None,
    )


def _read_number(path: Path) -> int:
    with suppress(OSError, ValueError):
        return int(path.read_text(), 16)
    return 0
