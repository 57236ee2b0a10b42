"""Reading and extending `LD_LIBRARY_PATH`."""

from collections.abc import Mapping
from pathlib import Path

from callproof.errors import CallproofError


def library_folders(environment: Mapping[str, str]) -> list[Path]:
    return [Path(entry) for entry in environment.get("LD_LIBRARY_PATH", "").split(":") if entry]


def search_first(environment: dict[str, str], *folders: Path) -> None:
    _set(environment, [*folders, *library_folders(environment)])


def search_last(environment: dict[str, str], *folders: Path) -> None:
    _set(environment, [*library_folders(environment), *folders])


def _set(environment: dict[str, str], folders: list[Path]) -> None:
    for folder in folders:
        if ":" in str(folder):
            raise CallproofError(
                f"LD_LIBRARY_PATH cannot hold {folder}", "Move it to a path without a colon."
            )
    environment["LD_LIBRARY_PATH"] = ":".join(dict.fromkeys(map(str, folders)))
