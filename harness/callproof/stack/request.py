"""What a user asks to run on, and what that comes to on this machine."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from callproof.errors import CallproofError

ADAPTERS = ("level_zero_v1", "level_zero_v2", "opencl")


class UnsupportedStack(CallproofError):
    """The device and the adapter cannot work together on any machine."""


@dataclass(frozen=True)
class Request:
    """The values of `--runtime`, `--device`, `--adapter` and `--opencl-device`."""

    runtime: str | None = None
    device: str = "auto"
    adapter: str | None = None
    opencl_device: str | None = None


@dataclass(frozen=True)
class Stack:
    """A runtime and a device, ready for a workload."""

    environment: dict[str, str]
    """The workload's whole environment."""
    prefix: Path | None
    runtime: str | None
    """The full version, if there is a runtime and it says."""
    device: str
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
