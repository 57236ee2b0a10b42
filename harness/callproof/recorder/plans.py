"""Puts together the plan for one recording: the tables of all APIs, filtered."""

import struct
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from callproof import api as model
from callproof.errors import CallproofError
from callproof.options import RecordOptions
from callproof.recorder import injection, tables
from callproof.recorder.table_cache import cached_tables
from callproof.recorder.tables import ApiTable, compile_table
from callproof.trace import backtraces, call_tree, code
from callproof.trace.metadata import filtered, selects
from callproof.trace.spool import PlanHeader

_CODE_SHARE = 4
"""Modules may take one part in so many of `--max-size`."""
_BACKTRACE_SHARE = 8


def tables_for(own_ur: ApiTable | None) -> list[ApiTable]:
    return [*cached_tables(_compile_bundled), *filter(None, [own_ur])]


def plan_of(
    all_tables: Sequence[ApiTable], options: RecordOptions, every_backtrace: bool = False
) -> bytes:
    """`every_backtrace` gives one to polls and queries too, as does an injection."""
    injections = injection.parse_injections(options.inject)
    every_backtrace |= bool(injections)
    only, skip = options.only, options.skip
    _check_filters(all_tables, [*only, *skip])
    limit = (1 << 63) if options.max_size is None else min(options.max_size, 1 << 63)
    keeps_code = not (options.no_code or options.anonymous)
    for_code = min(code.MAX_BYTES, limit // _CODE_SHARE) if keeps_code else 0
    nodes = min(backtraces.MAX_NODES, limit // _BACKTRACE_SHARE // call_tree.NODE.itemsize)
    header = PlanHeader(
        len(all_tables),
        _tsc_is_reliable(),
        limit,
        device_times=options.device_times,
        max_code_bytes=for_code,
        max_backtrace_nodes=0 if options.no_backtraces else nodes,
        injections=len(injections),
    )
    plan = bytearray(header.pack())
    plan += injection.packed(injections, (name for it in all_tables for name in it.names))
    first_code = 0
    for table in all_tables:
        start = len(plan)
        plan += table.data
        struct.pack_into("<I", plan, start + tables.FIRST_CODE_AT, first_code)
        first_code += len(table.names)
        for index, name in enumerate(table.names if only or skip or every_backtrace else ()):
            at = start + tables.TABLE.size + index * tables.FUNCTION.size
            plan[at + tables.SKIPPED_AT] = filtered(only, skip, table.api, name) is not None
            plan[at + tables.ONLY_ASKS_AT] &= not every_backtrace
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


def _compile_bundled() -> list[ApiTable]:
    digests = model.ur_header_digests().items()
    ur = [compile_table(model.load("ur", release), digest) for digest, release in digests]
    return [*ur, compile_table(model.load("ze")), compile_table(model.load("cl"))]
