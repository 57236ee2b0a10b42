"""Puts together the plan for one recording: the tables of all APIs, filtered."""

import hashlib
import json
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from callproof import api as model
from callproof.api.model import Api
from callproof.errors import CallproofError
from callproof.recorder import tables
from callproof.stack import cache_folder, cached
from callproof.trace import layout
from callproof.trace.metadata import filtered, selects
from callproof.trace.spool import PLAN_HEADER


@dataclass(frozen=True)
class ApiTable:
    api: str
    release: str
    names: list[str]
    data: bytes


def tables_for(own_ur: Api | None) -> list[ApiTable]:
    """`own_ur` replaces all of UR's releases."""
    if own_ur is None:
        return _bundled()
    return [_compiled(own_ur), *(table for table in _bundled() if table.api != "ur")]


def plan_of(
    all_tables: Sequence[ApiTable], only: Sequence[str], skip: Sequence[str], max_size: int | None
) -> bytes:
    _check_filters(all_tables, [*only, *skip])
    limit = (1 << 63) if max_size is None else min(max_size, 1 << 63)
    plan = bytearray(PLAN_HEADER.pack(len(all_tables), _tsc_is_reliable(), limit, 0, 0, 0, 0))
    first_code = 0
    for table in all_tables:
        start = len(plan)
        plan += table.data
        struct.pack_into("<I", plan, start + tables.FIRST_CODE_AT, first_code)
        first_code += len(table.names)
        for index, name in enumerate(table.names if only or skip else ()):
            at = start + tables.TABLE.size + index * tables.FUNCTION.size + tables.SKIPPED_AT
            plan[at] = filtered(only, skip, table.api, name) is not None
    return bytes(plan)


def _check_filters(all_tables: Sequence[ApiTable], filters: Sequence[str]) -> None:
    for pattern in filters:
        if not any(selects([pattern], it.api, name) for it in all_tables for name in it.names):
            near = get_close_matches(pattern, {name for it in all_tables for name in it.names}, 1)
            raise CallproofError(
                f"the filter {pattern!r} names no function",
                f"Did you mean {near[0]}?" if near else "Give ur, ze, cl, a name or a glob.",
            )


def _tsc_is_reliable() -> bool:
    """Whether the kernel itself trusts the time-stamp counter across cores."""
    try:
        source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
        return source.read_text().strip() == "tsc"
    except OSError:
        return False


def _compiled(api: Api, header_digest: int = 0) -> ApiTable:
    data = tables.compile_table(api, header_digest)
    return ApiTable(api.name, api.release, sorted(api.functions), data)


def _compile_bundled() -> list[ApiTable]:
    digests = model.ur_header_digests().items()
    ur = [_compiled(model.load("ur", release), digest) for digest, release in digests]
    return [*ur, _compiled(model.load("ze")), _compiled(model.load("cl"))]


def _bundled() -> list[ApiTable]:
    """Compiling takes longer than a small workload runs, so the tables are kept in the cache."""

    def store(folder: Path) -> None:
        compiled = _compile_bundled()
        (folder / "index").write_text(
            json.dumps([(it.api, it.release, it.names) for it in compiled])
        )
        for number, table in enumerate(compiled):
            (folder / str(number)).write_bytes(table.data)

    try:
        folder = cached(cache_folder() / "plans" / _fingerprint(), store)
        index = enumerate(json.loads((folder / "index").read_bytes()))
        return [
            ApiTable(api, release, names, (folder / str(number)).read_bytes())
            for number, (api, release, names) in index
        ]
    except (CallproofError, OSError):
        return _compile_bundled()  # a read-only home is no reason not to record


def _fingerprint() -> str:
    folder = Path(model.__file__).parent
    sources = [
        *folder.glob("*.py"),
        *folder.glob("data/*"),
        Path(tables.__file__),
        Path(layout.__file__),
    ]
    contents = (path.read_bytes() for path in sorted(sources) if path.is_file())
    return hashlib.sha1(b"".join(contents), usedforsecurity=False).hexdigest()[:16]
