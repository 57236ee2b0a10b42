"""Which recordings a folder holds, finished or not."""

import os
from contextlib import suppress
from pathlib import Path

from callproof.errors import CallproofError, explained
from callproof.trace.container import MAGIC
from callproof.trace.spool import MANIFEST

_TRACE, _SPOOL = ".cptrace", ".spool"
_SET_ASIDE = (".superseded", ".unfinished")
"""What a new recording makes of an earlier one of its name."""


def is_folder(path: Path) -> bool:
    """A spool is a folder too, but opens as one trace."""
    return os.path.isdir(path) and not _is_spool(path)  # noqa: PTH112 (Path's may raise)


def recordings(folder: Path) -> list[Path]:
    """A trace for each name that was recorded to; else its spool; else the file that is due."""
    with explained(f"cannot list {folder}"):
        entries = [it for it in folder.iterdir() if not it.name.startswith(".")]
    found: dict[Path, Path] = {}
    for entry in entries:
        if entry.suffix == _SPOOL:
            found[entry.with_suffix("")] = entry
        elif entry.suffix == _TRACE or _begins_like_a_trace(entry):
            due = entry.with_suffix("") if entry.suffix in _SET_ASIDE else entry
            found.setdefault(due, due)
    if not found:
        raise CallproofError(
            f"{folder} holds no traces",
            f"Record into it with -o '{folder / 'app-%h-%r.cptrace'}'. Subfolders are not read.",
        )
    return sorted(found.values())


def is_unfinished(recording: Path) -> bool:
    return recording.suffix == _SPOOL


def stem(recording: Path) -> str:
    return recording.name.removesuffix(_SPOOL).removesuffix(_TRACE)


def _is_spool(folder: Path) -> bool:
    has_manifest = os.access(folder / MANIFEST, os.F_OK)
    return (has_manifest or folder.suffix == _SPOOL) and not any(folder.glob(f"*{_TRACE}*"))


def _begins_like_a_trace(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(MAGIC)) == MAGIC
    return False
