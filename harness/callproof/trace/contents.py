"""Reads a packed trace into memory, trusting nothing in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from callproof.api import annotate, codec
from callproof.api.model import RETURNED, Api, Function, Member
from callproof.trace import container
from callproof.trace.columns import Columns, WordStore
from callproof.trace.container import DamagedError, Segment, StoredSegment
from callproof.trace.decode import Decoder
from callproof.trace.metadata import NEVER, Gap, Process, Region, RunInfo, Thread, TracedFunction
from callproof.trace.pairing import Mark, pair

_T = TypeVar("_T")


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
    processes = [_process(record) for record in index["processes"]]
    threads = [Thread(_within(it, processes), _typed(tid, int)) for it, tid in index["threads"]]
    segments = [_segment(record, threads) for record in index["segments"]]
    stored = [StoredSegment(it, *own) for it, own in zip(segments, frames, strict=False)]
    gaps = [
        Gap(it if it is None else _within(it, processes), _typed(start, int), _typed(reason, str))
        for it, start, reason in index["gaps"]
    ]
    if lost := segments[len(stored) :]:
        gaps.append(Gap(None, min(it.start for it in lost), "the file is cut off or damaged"))

    functions = _functions(index)
    columns, words, marks = pair(stored)
    _check(columns, functions)
    warnings = list(_texts(index["warnings"]))
    regions = _regions(marks, threads)
    return Contents(
        _run(index["run"]), functions, processes, threads, regions, gaps, warnings, columns, words
    )


def _functions(index: Any) -> list[TracedFunction]:
    apis = [codec.decode(document) for document in index["apis"]]
    decoders = [Decoder(api) for api in apis]
    return [
        _function(apis[_within(api, apis)], _typed(name, str), decoders[api])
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
    segment = Segment(*(_typed(number, int) for number in record))
    _within(segment.thread, threads)
    limit = container.MAX_SEGMENT_BYTES // 8
    if not (0 < segment.events <= limit and 0 <= segment.words <= limit):
        raise DamagedError("a segment has an impossible size")
    return segment


def _process(record: Any) -> Process:
    return Process(
        _typed(record["pid"], int),
        _typed(record["executable"], str),
        _optional(record["ur_release"], str),
        _texts(record["libraries"]),
        _text_mapping(record["unrecorded"]),
        _texts(record.get("ur_functions", [])),
    )


def _run(record: Any) -> RunInfo:
    return RunInfo(
        _texts(record["command"]),
        _optional(record["status"], int),
        _typed(record["timed_out"], bool),
        _optional(record["host"], str),
        _stack(_typed(record["stack"], dict)),
        _text_mapping(record["environment"]),
        _texts(record["only"]),
        _texts(record["skip"]),
    )


def _stack(record: dict[str, Any]) -> dict[str, Any]:
    _typed(record["device"], str)
    _optional(record["adapter"], str)
    for part in filter(None, (record["runtime"], record["loader"], record["driver"])):
        _optional(part["version"], str)
        _typed(part["path"], str)
    return record


def _typed(value: Any, kind: type[_T]) -> _T:
    if type(value) is not kind:
        raise TypeError(f"{value!r:.30} is no {kind.__name__}")
    return value


def _optional(value: Any, kind: type[_T]) -> _T | None:
    return None if value is None else _typed(value, kind)


def _within(index: Any, items: Sequence[object]) -> int:
    if not 0 <= _typed(index, int) < len(items):
        raise IndexError(index)
    return int(index)


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(_typed(value, str) for value in _typed(values, list))


def _text_mapping(values: Any) -> dict[str, str]:
    return {key: _typed(value, str) for key, value in values.items()}
