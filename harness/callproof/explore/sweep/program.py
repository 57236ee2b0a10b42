"""The program under a sweep: how to record it, and how a user can do so again."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from callproof import recorder
from callproof.options import RecordOptions, Request
from callproof.stack import Stack
from callproof.trace import Trace


@dataclass(frozen=True)
class SweptProgram:
    command: Sequence[str]
    request: Request
    stack: Stack
    cwd: Path | None = None
    changes: Mapping[str, str | None] = field(default_factory=dict)
    """Those that the stack's environment has, beyond the user's own. None unsets."""
    recording: RecordOptions = field(default_factory=RecordOptions)

    def record(self, path: Path, timeout: float, *inject: str) -> tuple[recorder.Run, Trace]:
        run = recorder.record(
            self.command,
            path,
            self.recording,
            stack=self.stack,
            cwd=self.cwd,
            capture=True,
            every_backtrace=True,
            timeout=timeout,
            inject=inject,
        )
        return run, Trace.open(path)

    def repeating(self, inject: str, timeout: float | None) -> str:
        """A line for a shell."""
        variables = [f"--unset={name}" for name, it in self.changes.items() if it is None]
        variables += [f"{name}={it}" for name, it in self.changes.items() if it is not None]
        words = ["env", *variables] if variables else []
        words += ["callproof", "record", "-o", "failure.cptrace"]
        given = {name: it for name, it in vars(self.request).items() if it != "auto"}
        given |= {"ur_header": self.recording.ur_header, "timeout": timeout and round(timeout, 1)}
        for name, value in (given | {"inject": inject}).items():
            words += [f"--{name.replace('_', '-')}", str(value)] if value else []
        folder = f"cd {shlex.quote(str(self.cwd))} && " if self.cwd else ""
        return folder + shlex.join([*words, "--", *self.command])
