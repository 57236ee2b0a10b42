"""Reading and extending `LD_LIBRARY_PATH`."""

from collections.abc import Mapping
from pathlib import Path


def library_folders(environment: Mapping[str, str]) -> list[Path]:
    return [Path(entry) for entry in environment.get("LD_LIBRARY_PATH", "").split(":") if entry]


def search_first(environment: dict[str, str], *folders: Path) -> None:
    _set(environment, [*folders, *library_folders(environment)])


def search_last(environment: dict[str, str], *folders: Path) -> None:
    _set(environment, [*library_folders(environment), *folders])


def _set(environment: dict[str, str], folders: list[Path]) -> None:
    environment["LD_LIBRARY_PATH"] = ":".join(dict.fromkeys(map(str, folders)))
