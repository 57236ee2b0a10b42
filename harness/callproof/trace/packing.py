"""Packs a spool into the released format, a chunk at a time so that memory stays flat."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from callproof import progress
from callproof.api import codec, load
from callproof.api.model import API_NAMES, Api, Type
from callproof.trace.anonymous import anonymous
from callproof.trace.container import ENTRY, TAG, Writer
from callproof.trace.gaps import Clock, gaps_of
from callproof.trace.metadata import UNKNOWN_RELEASE, shortcomings
from callproof.trace.processes import Model, describe_process, warnings_of
from callproof.trace.spool import Spool

_UNKNOWN_UR = Api(
    "ur",
    UNKNOWN_RELEASE,
    "ur_result_t",
    frozenset(),
    {},
    {"ur_result_t": Type("ur_result_t", "enum", 4, values={"UR_RESULT_SUCCESS": 0})},
    {},
)


@dataclass(frozen=True)
class _Survey:
    """What the index needs to know of all events."""

    segments: NDArray[np.int64]
    """A row for each chunk: its line of the index, then its process and its place there."""
    threads: list[tuple[int, int]]
    codes: list[set[int]]
    """The functions that each process called."""
    last: int


def pack(spool: Spool, file: BinaryIO) -> list[str]:
    """Returns what the trace's `warnings` will be."""
    clock = _clock(spool)
    survey = _survey(spool, clock)
    functions = _functions(spool, survey.codes)
    models = _models(spool, functions.values())
    processes = [
        describe_process(image, spool.manifest, {functions[code][0] for code in codes})
        for image, codes in zip(spool.images, survey.codes, strict=True)
    ]
    gaps, warnings = gaps_of(spool, clock, survey.last), warnings_of(spool)
    run = spool.manifest["run"]
    facts = {"run": run, "processes": processes, "gaps": gaps, "warnings": warnings}
    index = (anonymous(facts) if spool.manifest["anonymous"] else facts) | {
        "apis": [codec.encode(api) for api in models.values()],
        "functions": [[list(models).index(model), name] for model, name in functions.values()],
        "threads": survey.threads,
    }

    writer = Writer(file, index | {"segments": survey.segments[:, :4].tolist()})
    codes = np.array(list(functions), np.uint32)
    with progress.task("packing the trace", len(survey.segments)) as task:
        for task.done, (*_, words, process, place) in enumerate(survey.segments):
            chunk = spool.images[process].chunk(place)
            events = chunk.events()
            tags = _tags(events)
            entries = _entries(tags)
            tags["value"][entries] = np.searchsorted(codes, tags["value"][entries])
            writer.add(tags, _steps(clock(events["ticks"])), chunk.words(words))
    unrecorded = [it["unrecorded"] for it in processes]
    return shortcomings([reason for _, _, reason in gaps], unrecorded, warnings)


def _survey(spool: Spool, clock: Clock) -> _Survey:
    segments = np.empty((sum(len(image.offsets) for image in spool.images), 6), np.int64)
    threads: dict[tuple[int, int, int], int] = {}
    codes: list[set[int]] = [set() for _ in spool.images]
    rows, last = iter(segments), 0
    for process, image in enumerate(spool.images):
        for place, chunk in enumerate(image.chunks()):
            events = chunk.events()
            tags = _tags(events)
            thread = threads.setdefault((process, chunk.tid, chunk.thread), len(threads))
            start, end = clock(events["ticks"][[0, -1]])
            words = tags["words"].sum(dtype=np.int64)
            next(rows)[:] = thread, start, chunk.count, words, process, place
            codes[process].update(_distinct(tags["value"].take(_entries(tags))))
            last = max(last, int(end))
    # In order of time, so that a file that is cut off has lost only the end of the run.
    segments = segments[np.argsort(segments[:, 1], kind="stable")]
    return _Survey(segments, [(process, tid) for process, tid, _ in threads], codes, last)


def _distinct(codes: NDArray[np.uint32]) -> list[int]:
    """Several times as fast as `np.unique`, which also takes long to import what it needs."""
    codes = np.sort(codes)
    return [*codes[:1].tolist(), *codes[1:][codes[1:] != codes[:-1]].tolist()]


def _steps(times: NDArray[np.int64]) -> NDArray[np.int64]:
    """Two events of a thread never share a time, so that times alone give their order."""
    steps = np.zeros_like(times)
    np.maximum(times[1:] - times[:-1], 1, out=steps[1:])
    return steps


def _tags(events: NDArray[Any]) -> NDArray[Any]:
    return events["tag"].copy().view(TAG)


def _entries(tags: NDArray[Any]) -> NDArray[np.int64]:
    return np.flatnonzero(tags["depth_and_kind"] & 3 == ENTRY)


def _clock(spool: Spool) -> Clock:
    """Ticks to CLOCK_MONOTONIC: one straight line for all processes, which keeps their order."""
    first = min((it.attached for it in spool.images), default=(0, 0))
    last = max((it.opened for image in spool.images for it in image.chunks()), default=first)
    rate = (last[1] - first[1]) / (last[0] - first[0]) if last[0] > first[0] else 1.0
    return lambda ticks: np.multiply(ticks - first[0], rate).astype(np.int64) + first[1]


def _functions(spool: Spool, used: Sequence[set[int]]) -> dict[int, tuple[Model, str]]:
    """The functions that were called, in the order of their codes."""
    tables = spool.manifest["tables"]
    named = dict(enumerate(((api, release), it) for api, release, names in tables for it in names))
    releases = {api: release for api, release, _ in tables}
    for image, codes in zip(spool.images, used, strict=True):
        known_ur = [named[code][0] for code in codes if code in named and named[code][0][0] == "ur"]
        releases["ur"] = known_ur[0][1] if known_ur else UNKNOWN_RELEASE
        for line in image.notes["function"]:
            code, number, name = line.split(" ", 2)
            api = API_NAMES[int(number)]
            release = (
                UNKNOWN_RELEASE if api == "ur" and image.notes["unknown-ur"] else releases[api]
            )
            named[int(code)] = (api, release), name
    nameless = (("ze", releases["ze"]), "(name lost)")
    return {code: named.get(code, nameless) for code in sorted(set().union(*used))}


def _models(spool: Spool, functions: Iterable[tuple[Model, str]]) -> dict[Model, Api]:
    wanted: dict[Model, list[str]] = {}
    for model, name in functions:
        wanted.setdefault(model, []).append(name)
    models = {}
    for (api_name, release), names in wanted.items():
        if release == UNKNOWN_RELEASE:
            api = _UNKNOWN_UR
        elif api_name == "ur" and spool.manifest["own_ur"]:
            api = codec.decode(spool.manifest["own_ur"])
        else:
            api = load(api_name, release if api_name == "ur" else None)
        known = [name for name in names if name in api.functions]
        models[api_name, release] = replace(codec.subset(api, known), release=release)
    return models
