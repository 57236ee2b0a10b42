"""The header of a build of UR that is no known release. tracer/ur.c decides where it applies."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from callproof.api import codec, load, parse_ur_header, ur_header_digests
from callproof.api.catalog import header_digest
from callproof.errors import CallproofError
from callproof.recorder.table_cache import cached_tables
from callproof.recorder.tables import ApiTable, compile_table
from callproof.stack.discovery import runtime_library
from callproof.stack.search_path import library_folders
from callproof.trace.spool import Spool

_HEADERS = ("unified-runtime/ur_api.h", "ur_api.h", "sycl/ur_api.h")


def own_table(
    named: Path | None, environment: Mapping[str, str], command: Sequence[str]
) -> ApiTable | None:
    """From the `named` header, or else from the first unknown one beside a UR within reach."""
    if named:
        return _compile(named, digest=0)
    for header in _headers_within_reach(environment, command):
        # If the workload uses that UR, the trace will tell that its header was not read.
        with suppress(CallproofError, OSError):
            if table := _unless_released(header):
                return table
    return None


def refuse_contradiction(named: Path, table: ApiTable, spool: Spool, output: Path) -> None:
    """Only the run shows which UR the workload loads, so this comes after it."""
    if any(image.notes["ur-by-named-header"] for image in spool.images):
        return
    notes = (note.split(" ", 1) for image in spool.images for note in image.notes["ur-release"])
    libraries = dict(notes)
    if libraries and not any(_declares(named, table, release) for release in libraries):
        release, library = libraries.popitem()
        raise CallproofError(
            f"--ur-header {named} contradicts {library}, which is UR {release}",
            f"Leave out --ur-header, or load your own build of UR. {output} was recorded with "
            "that release's own header.",
        )


def _declares(header: Path, table: ApiTable, release: str) -> bool:
    declared = replace(codec.decode(json.loads(table.model)), release=release)
    return (
        codec.encode(declared) == codec.encode(load("ur", release))
        or ur_header_digests().get(header_digest(header.read_bytes())) == release
    )


def _compile(header: Path, digest: int) -> ApiTable:
    api = parse_ur_header(header)
    return replace(compile_table(api, digest), model=json.dumps(codec.encode(api)))


def _unless_released(header: Path) -> ApiTable | None:
    text = header.read_bytes()

    def compile_unknown() -> list[ApiTable]:
        digest = header_digest(text)
        return [] if digest in ur_header_digests() else [_compile(header, digest)]

    return next(iter(cached_tables(compile_unknown, b"header " + text)), None)


def _headers_within_reach(environment: Mapping[str, str], command: Sequence[str]) -> Iterator[Path]:
    holders = [
        *(it for it in re.split("[: ]", environment.get("LD_PRELOAD", "")) if "/" in it),
        shutil.which(command[0], path=environment.get("PATH")),
        *(runtime_library(it) for it in library_folders(environment) if os.access(it, os.X_OK)),
    ]
    for holder in filter(None, holders):
        include = Path(os.path.realpath(holder)).parent.parent / "include"
        yield from [include / it for it in _HEADERS if os.access(include / it, os.R_OK)][:1]
