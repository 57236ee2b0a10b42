"""The frames of a backtrace, and the one among them at which a user can act."""

from enum import IntEnum
from itertools import takewhile
from typing import NamedTuple


class Owner(IntEnum):
    """Whose code a frame is in. Traces store these numbers."""

    USER = 0
    PACKAGE = 1
    """Something installed that callproof knows nothing of, such as PyTorch."""
    PLATFORM = 2
    """The system, SYCL and its headers, Intel's libraries, dpnp and the workload kit."""


class Frame(NamedTuple):
    """Empty text and 0 stand for what is not known."""

    function: str = ""
    file: str = ""
    line: int = 0
    module: str = ""
    """The path of the program or library. A Python frame has none."""
    address: int = 0
    """Within the module, as `addr2line` takes it."""
    owner: Owner = Owner.PLATFORM
    checksum: int = 0
    """The CRC-32 of its line of source when it was recorded."""

    @property
    def place(self) -> str:
        """Such as `main.cpp:12`, or without debug information `app+0x11d9`."""
        if self.file:
            return f"{self.file}:{self.line}" if self.line else self.file
        return f"{self.module}+{self.address:#x}" if self.module else ""

    def __str__(self) -> str:
        return " in ".join(filter(None, (self.place, self.function))) or "an unknown place"

    def without_folders(self) -> "Frame":
        file, module = (it.rpartition("/")[2] for it in (self.file, self.module))
        return self._replace(file=file, module=module)

    def as_json(self) -> dict[str, object]:
        return {it: getattr(self, it) or None for it in ("function", "file", "line", "module")}


Backtrace = tuple[Frame, ...]
"""Innermost first. A function that was inlined has a frame of its own."""

NOT_RECORDED = Frame("(frames not recorded)")
"""Marks where a backtrace was cut short."""


def user_frame(backtrace: Backtrace) -> Frame | None:
    """The innermost frame in the user's own code; failing that, in an installed package."""
    # A pytest-xdist worker is started from text, whose frames would pass for those of `python -c`.
    frames = takewhile(lambda it: it.function != "WorkerGateway.executetask", backtrace)
    return min(
        (it for it in frames if it.owner != Owner.PLATFORM),
        key=lambda it: it.owner,
        default=None,
    )


def adapter_frame(backtrace: Backtrace) -> Frame | None:
    """The function of UR's adapter that made a driver call, if its library has the name."""
    inner = takewhile(lambda it: it.owner == Owner.PLATFORM, backtrace)  # or a callback made it
    own = (it for it in inner if "libur_adapter_" in it.module.rpartition("/")[2])
    return next((it for it in own if it.function and not it.function.startswith("std::")), None)
