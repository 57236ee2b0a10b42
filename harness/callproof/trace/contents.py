"""Reads a packed trace into memory, trusting nothing in it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np

from callproof.api import annotate, codec
from callproof.api.codec import typed
from callproof.api.model import RETURNED, Api, Function, Member
from callproof.trace import container
from callproof.trace.columns import Columns, WordStore
from callproof.trace.container import DamagedError, Segment, StoredSegment
from callproof.trace.decode import Decoder
from callproof.trace.metadata import NEVER, Gap, Process, Region, RunInfo, Thread, TracedFunction
from callproof.trace.pairing import Mark, pair


@dataclass(frozen=True)
class Contents:
    run: RunInfo
    functions: list[TracedFunction]
    processes: list[Process]
    threads: list[Thread]
    regions: list[Region]
    gaps: list[Gap]
    warnings: list[str]
    columns: Columns
    words: WordStore


def parse(data: bytes) -> Contents:
    """Raises ValueError if nothing can be made of `data`."""
    try:
        return _parse(data)
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise DamagedError(f"its index is malformed ({error!r:.80})") from error


def _parse(data: bytes) -> Contents:
    index, frames = container.read(data)
    processes = [from_json(Process, record) for record in index["processes"]]
    threads = [Thread(_within(it, processes), typed(tid, int)) for it, tid in index["threads"]]
    segments = [_segment(record, threads) for record in index["segments"]]
    stored = [StoredSegment(it, *own) for it, own in zip(segments, frames, strict=False)]
    gaps = [
        Gap(it if it is None else _within(it, processes), typed(start, int), typed(reason, str))
        for it, start, reason in index["gaps"]
    ]
    if lost := segments[len(stored) :]:
        gaps.append(Gap(None, min(it.start for it in lost), "the file is cut off or damaged"))

    functions = _functions(index)
    columns, words, marks = pair(stored)
    _check(columns, functions)
    run, warnings = from_json(RunInfo, index["run"]), from_json(list[str], index["warnings"])
    regions = _regions(marks, threads)
    return Contents(run, functions, processes, threads, regions, gaps, warnings, columns, words)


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


def _check(columns: Columns, functions: Sequence[TracedFunction]) -> None:
    if len(columns.function) == 0:
        return
    if columns.function.min() < 0 or columns.function.max() >= len(functions):
        raise DamagedError("a call is of no function")
    needed = np.array([(it.layout.entry_words, it.layout.exit_words) for it in functions], np.int32)
    short_exit = (columns.exit_words < needed[:, 1][columns.function]) & (columns.end != NEVER)
    if (columns.entry_words < needed[:, 0][columns.function]).any() or short_exit.any():
        raise DamagedError("a call lacks its arguments")
    if (columns.parent >= np.arange(len(columns.parent), dtype=np.int32)).any():
        raise DamagedError("a call begins before its parent")


def _regions(marks: Sequence[Mark], threads: Sequence[Thread]) -> list[Region]:
    """An end closes the latest begin of its name: of its own thread if there is one."""
    regions = []
    begun: dict[tuple[int, str], list[Mark]] = defaultdict(list)
    for mark in sorted(marks, key=lambda it: it.time):
        waiting = begun[threads[mark.thread].process, mark.name]
        if mark.begins:
            waiting.append(mark)
        elif waiting:
            begin = next((it for it in reversed(waiting) if it.thread == mark.thread), waiting[-1])
            waiting.remove(begin)
            regions.append(Region(mark.name, begin.thread, begin.time, mark.time))
    regions += [Region(it.name, it.thread, it.time, NEVER) for all in begun.values() for it in all]
    return sorted(regions, key=lambda it: it.start)


def _segment(record: Any, threads: Sequence[Thread]) -> Segment:
    segment = Segment(*(typed(number, int) for number in record))
    _within(segment.thread, threads)
    limit = container.MAX_SEGMENT_BYTES // 8
    if not (0 < segment.events <= limit and 0 <= segment.words <= limit):
        raise DamagedError("a segment has an impossible size")
    return segment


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
