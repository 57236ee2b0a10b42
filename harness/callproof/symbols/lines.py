"""Files, lines and inlined functions, from a module's debug information.

LLVM's symbolizer reads it if there is one, and else binutils' `addr2line`, which comes with GCC.
Either runs as a process of its own, so that no file can crash the recorder or hold it up for long.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

TOOLS = {"llvm-symbolizer": ("--output-style=GNU", "--no-demangle"), "addr2line": ()}
_TIME_LIMIT_S = 30
_ANSWER = re.compile(r"^0x([0-9a-f]+)\n", re.MULTILINE)
_PLACE = re.compile(r"(.*):(\d+|\?)(?: \(discriminator \d+\))?")


class SourceLine(NamedTuple):
    function: str
    """Mangled."""
    file: str
    line: int


def read_lines(module: str, addresses: Sequence[int]) -> dict[int, list[SourceLine]]:
    """For each address of which a file is known: the functions there, innermost first."""
    for tool, flags in TOOLS.items():
        if path := shutil.which(tool):
            output, timed_out = _run([path, *flags, "-a", "-f", "-i", "-e", module], addresses)
            if (found := _parse(output)) or timed_out:
                return found
    return {}


def _run(command: list[str], addresses: Sequence[int]) -> tuple[bytes, bool]:
    with suppress(OSError):
        try:
            return subprocess.run(
                command,
                input="".join(f"{it:#x}\n" for it in addresses).encode(),
                capture_output=True,
                env=os.environ | {"DEBUGINFOD_URLS": ""},  # or it would go to the network
                timeout=_TIME_LIMIT_S,
            ).stdout, False
        except subprocess.TimeoutExpired as late:
            return (late.stdout or b"").rpartition(b"\n0x")[0], True  # the last may be cut off
    return b"", False


def _parse(output: bytes) -> dict[int, list[SourceLine]]:
    _, *parts = _ANSWER.split(output.decode(errors="backslashreplace"))
    found = {}
    for address, answer in zip(parts[::2], parts[1::2], strict=True):
        rows = answer.split("\n")
        lines = [_line(*it) for it in zip(rows[::2], rows[1::2], strict=False) if all(it)]
        if any(it.file for it in lines):
            found[int(address, 16)] = lines
    return found


def _line(function: str, place: str) -> SourceLine:
    file, line = match.groups() if (match := _PLACE.fullmatch(place)) else ("", "")
    number = int(line) if line.isdecimal() else 0
    # Without a line, a name that has no folder is only the symbol table's guess.
    known = file != "??" and (number or "/" in file)
    return SourceLine(function.removeprefix("??"), os.path.normpath(file) if known else "", number)
