"""Opens a packed trace, trusting nothing in it."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from pathlib import Path
from types import UnionType
from typing import IO, Any, get_args, get_origin

from callproof.api import annotate, codec
from callproof.api.codec import typed
from callproof.api.model import RETURNED, Api, Function, Member
from callproof.trace import container, format_1
from callproof.trace.backtraces import CallTree
from callproof.trace.block import LateReturn
from callproof.trace.container import DamagedError
from callproof.trace.decode import Decoder
from callproof.trace.encoding import MAX_BYTES, MAX_CALLS, BlockSummary, split_frames
from callproof.trace.metadata import NEVER, Gap, Process, RunInfo, Thread, TracedFunction
from callproof.trace.repeats import PollRun, read_repeats
from callproof.trace.side_tables import SideTables
from callproof.trace.storage import Blocks, StoredBlocks

_SMALL_FILE = 16 << 20
"""Up to this size, a file is read and checked at once, and is not kept open."""
_MAX_PIPED = 256 << 20


@dataclass(frozen=True)
class Contents:
    run: RunInfo
    functions: list[TracedFunction]
    processes: list[Process]
    threads: list[Thread]
    gaps: list[Gap]
    warnings: list[str]
    blocks: Blocks
    unfinished: list[int]
    repeats: Mapping[int, PollRun]
    side_tables: SideTables
    call_tree: CallTree


def parse(file: IO[bytes], path: Path) -> Contents:
    """Takes over the file. Run it inside `storage.reading`."""
    try:
        version = container.read_version(file)
        file, size = _rest_of(file)
        index = container.read_index(file, size)
        if version == 1:
            with file:
                index, file = format_1.convert(index, file, size)
            size = file.tell()
            file.seek(0)
        return _contents(index, file, size, path)
    except BaseException:
        file.close()
        raise


def _rest_of(file: IO[bytes]) -> tuple[IO[bytes], int]:
    """With the position at which it ends."""
    if file.seekable():
        at, size = file.tell(), file.seek(0, io.SEEK_END)
        file.seek(at)
        if size > _SMALL_FILE:
            return file, size
    with file:
        if len(data := file.read(size if file.seekable() else _MAX_PIPED)) == _MAX_PIPED:
            raise DamagedError(f"over {_MAX_PIPED >> 20} MiB of it must be in a file, not a pipe")
    return io.BytesIO(data), len(data)


def _contents(index: Any, file: IO[bytes], size: int, path: Path) -> Contents:
    processes = [from_json(Process, record) for record in index["processes"]]
    threads = [Thread(_within(it, processes), typed(tid, int)) for it, tid in index["threads"]]
    gaps = [
        Gap(it if it is None else _within(it, processes), typed(start, int), typed(reason, str))
        for it, start, reason in index["gaps"]
    ]
    functions = _functions(index)
    summaries = [_summary(record, functions, threads) for record in index["blocks"]]
    blocks_end = file.tell() + sum(it.bytes for it in summaries)
    kept, listed = _count_intact(summaries, file, size), len(summaries)
    gaps += [Gap(None, lost.start, container.CUT_OFF) for lost in summaries[kept : kept + 1]]
    summaries = summaries[:kept]

    running = {typed(call, int) for it in summaries for call in it.running}
    if not all(map(range(sum(it.calls for it in summaries)).__contains__, running)):
        raise DamagedError("its index names a call that it does not have")
    late = [it for it in map(LateReturn._make, index["late_returns"]) if it.call in running]
    # A summary was written before the late returns of its block.
    codes = {it.call: typed(it.code, int) for it in late if it.code}
    for summary in summaries if codes else ():
        summary.unsuccessful += len(codes.keys() & summary.running)
        pairs = zip(summary.running, summary.running_functions, strict=False)
        summary.statuses += [[function, codes[it], 1] for it, function in pairs if it in codes]
    stored = StoredBlocks(file, path, summaries, late, functions, len(threads))
    run, warnings = from_json(RunInfo, index["run"]), from_json(list[str], index["warnings"])
    unfinished = sorted(running - {it.call for it in late})
    late_ends = {it.call: typed(it.end, int) for it in late}
    blocks = Blocks(summaries, stored, late_ends, stored.outline)
    repeats = {it.call: it for it in sorted(read_repeats(index.get("repeats", ()), blocks.calls))}
    tables = SideTables(index, partial(stored.read_at, blocks_end))
    if kept == listed and size < blocks_end + tables.size:
        last = blocks.holding(blocks.calls - 1).start.item(-1) if blocks.calls else 0
        gaps.append(Gap(None, last + 1, container.CUT_OFF))
    return Contents(
        run,
        functions,
        processes,
        threads,
        gaps,
        warnings,
        blocks,
        unfinished,
        repeats,
        tables,
        CallTree(tables),
    )


def _summary(record: Any, functions: Sequence[object], threads: Sequence[object]) -> BlockSummary:
    it = BlockSummary(**record)
    limits = (it.calls, MAX_CALLS), (it.bytes, MAX_BYTES), (it.start, NEVER), (it.marks, NEVER)
    if not all(0 <= typed(number, int) <= limit for number, limit in limits):
        raise DamagedError("a block has an impossible size")
    for indices, items in (it.functions, functions), (it.threads, threads):
        if indices and not 0 <= min(indices) <= max(indices) < len(items):
            raise DamagedError("a block is of no function or thread")
    it.statuses = [[_within(f, functions), typed(s, int), typed(n, int)] for f, s, n in it.statuses]
    it.running_functions = [_within(function, functions) for function in it.running_functions]
    return it


def _count_intact(summaries: Sequence[BlockSummary], file: IO[bytes], size: int) -> int:
    """In a large file, damage other than a missing end is found when its block is read."""
    first = end = file.tell()
    try:
        for count, summary in enumerate(summaries):
            if (end := end + summary.bytes) > size:
                return count
            if size <= _SMALL_FILE:
                split_frames(file.read(summary.bytes))
    except DamagedError:
        return count
    finally:
        file.seek(first)
    return len(summaries)


def _functions(index: Any) -> list[TracedFunction]:
    apis = [codec.decode(document) for document in index["apis"]]
    decoders = [Decoder(api) for api in apis]
    return [
        _function(apis[_within(api, apis)], typed(name, str), decoders[api])
        for api, name in index["functions"]
    ]


def _function(api: Api, name: str, decoder: Decoder) -> TracedFunction:
    if name in api.functions:
        return TracedFunction(api, annotate(api.name, api.functions[name]), True, decoder)
    return TracedFunction(api, Function(name, (), Member(RETURNED, api.status)), False, decoder)


def from_json(kind: Any, value: Any) -> Any:
    """`value` as a `kind`, or TypeError. A dataclass is read by its fields' names and types."""
    if isinstance(kind, type) and is_dataclass(kind):
        stored = [it for it in fields(kind) if it.name in typed(value, dict)]
        return kind(**{it.name: from_json(it.type, value[it.name]) for it in stored})
    origin, members = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None else from_json(members[0], value)
    if origin in (tuple, list):
        return origin(from_json(members[0], it) for it in typed(value, list))
    if origin in (Mapping, dict):
        return {key: from_json(members[1], it) for key, it in value.items()}
    return kind(typed(value, str if issubclass(kind, str) else kind))


def _within(index: Any, items: Sequence[object]) -> int:
    if not 0 <= typed(index, int) < len(items):
        raise IndexError(index)
    return int(index)
