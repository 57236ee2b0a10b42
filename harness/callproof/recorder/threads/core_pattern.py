"""Where the system puts core files."""

import glob
import os
import re
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CLOCK_SLACK_S = 2
_HANDED_OVER = ("|", "@")


def core_pattern() -> str:
    with suppress(OSError):
        return os.fsdecode(Path("/proc/sys/kernel/core_pattern").read_bytes()).rstrip("\n")
    return ""


def possible_cores(folder: Path, since: float) -> Iterator[Path]:
    """The files that a process may have dumped after that time, if it ran in `folder`."""
    if not (pattern := core_pattern()) or pattern.startswith(_HANDED_OVER):
        return
    wildcards = re.sub(r"(%.)+", "*", glob.escape(pattern)).rstrip("*") + "*"
    for name in glob.iglob(wildcards, root_dir=folder):  # noqa: PTH207 (it may be absolute)
        with suppress(OSError):
            if (path := folder / name).is_file() and path.stat().st_mtime > since - _CLOCK_SLACK_S:
                yield path


def missing_core() -> str:
    """Why there is none, and what to do."""
    lead, pattern = "the backtraces of a crash need a core file", core_pattern()
    if pattern.startswith(_HANDED_OVER):
        handler = Path(pattern[1:].partition(" ")[0]).name
        return f"{lead}, and this system hands those to {handler}. Look for it there."
    if resource.getrlimit(resource.RLIMIT_CORE)[0]:
        return f"{lead}, and none was found. The workload must be able to write to its folder."
    return f"{lead}. Record again after `ulimit -c unlimited`."
