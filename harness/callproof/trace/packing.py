"""Packs a spool into the released format, a chunk at a time so that memory stays flat."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, replace
from pathlib import PurePath
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from callproof import progress
from callproof.api import codec, load
from callproof.api.model import Api, Type
from callproof.trace.container import ENTRY, TAG, Segment, Writer
from callproof.trace.facts import UNKNOWN_RELEASE, shortcomings
from callproof.trace.spool import Chunk, Image, Spool

_API_NAMES = ("ur", "ze", "cl")
_FOLDERS = re.compile(r"(?<![\w.])(?:/[^/:,\s'\"]+)+/")
_UNKNOWN_UR = Api(
    "ur",
    UNKNOWN_RELEASE,
    "ur_result_t",
    frozenset(),
    {},
    {"ur_result_t": Type("ur_result_t", "enum", 4, values={"UR_RESULT_SUCCESS": 0})},
    {},
)

_Clock = Callable[[Any], Any]
_Model = tuple[str, str]
"""An API's name and release."""


def pack(spool: Spool, file: BinaryIO) -> list[str]:
    """Returns what the trace's `warnings` will be."""
    clock = _clock(spool)
    threads: dict[tuple[int, int], int] = {}
    plan: list[tuple[Segment, Chunk]] = []
    used: list[set[int]] = [set() for _ in spool.images]
    last = 0
    for process, image in enumerate(spool.images):
        for chunk in image.chunks:
            events = chunk.events()
            tags = _tags(events)
            thread = threads.setdefault((process, chunk.thread), len(threads))
            start, words = int(clock(events["ticks"][0])), int(tags["words"].sum(dtype=np.int64))
            plan.append((Segment(thread, start, chunk.count, words), chunk))
            used[process].update(np.unique(tags["value"][_entries(tags)]).tolist())
            last = max(last, int(clock(events["ticks"][-1])))
    # In order of time, so that a file that is cut off has lost only the end of the run.
    plan.sort(key=lambda it: it[0].start)

    functions = _functions(spool, used)
    models = _models(spool, functions.values())
    tids = {segment.thread: chunk.tid for segment, chunk in plan}
    processes = [
        _process(image, {functions[code][0] for code in codes})
        for image, codes in zip(spool.images, used, strict=True)
    ]
    gaps, warnings = _gaps(spool, clock, last), _warnings(spool)
    run = spool.manifest["run"]
    facts = {"run": run, "processes": processes, "gaps": gaps, "warnings": warnings}
    index = (_anonymous(facts) if spool.manifest["anonymous"] else facts) | {
        "apis": [codec.encode(api) for api in models.values()],
        "functions": [[list(models).index(model), name] for model, name in functions.values()],
        "threads": [[process, tids[thread]] for (process, _), thread in threads.items()],
        "segments": [astuple(segment) for segment, _ in plan],
    }

    writer, codes = Writer(file, index), np.array(list(functions), np.uint32)
    with progress.task("packing the trace", len(plan)) as task:
        for task.done, (segment, chunk) in enumerate(plan):
            events = chunk.events()
            tags = _tags(events)
            entries = _entries(tags)
            tags["value"][entries] = np.searchsorted(codes, tags["value"][entries])
            # Two events of a thread never share a time, so that times alone give their order.
            steps = np.maximum(np.diff(clock(events["ticks"]), prepend=0), 1)
            steps[0] = 0
            writer.add(tags, steps, chunk.words(segment.words))
    unrecorded = [it["unrecorded"] for it in processes]
    return shortcomings([reason for _, _, reason in gaps], unrecorded, warnings)


def _tags(events: NDArray[Any]) -> NDArray[Any]:
    return events["tag"].copy().view(TAG)


def _entries(tags: NDArray[Any]) -> NDArray[np.int64]:
    return np.flatnonzero(tags["depth_and_kind"] & 3 == ENTRY)


def _clock(spool: Spool) -> _Clock:
    """Ticks to CLOCK_MONOTONIC: one straight line for all processes, which keeps their order."""
    pairs = [it.attached for it in spool.images]
    pairs += [chunk.opened for image in spool.images for chunk in image.chunks]
    first, last = min(pairs, default=(0, 0)), max(pairs, default=(0, 0))
    rate = (last[1] - first[1]) / (last[0] - first[0]) if last[0] > first[0] else 1.0
    return lambda ticks: np.multiply(ticks - first[0], rate).astype(np.int64) + first[1]


def _functions(spool: Spool, used: Sequence[set[int]]) -> dict[int, tuple[_Model, str]]:
    """The functions that were called, in the order of their codes."""
    tables = spool.manifest["tables"]
    named = dict(enumerate(((api, release), it) for api, release, names in tables for it in names))
    releases = {api: release for api, release, _ in tables}
    for image, codes in zip(spool.images, used, strict=True):
        known_ur = [named[code][0] for code in codes if code in named and named[code][0][0] == "ur"]
        releases["ur"] = known_ur[0][1] if known_ur else UNKNOWN_RELEASE
        for line in image.notes["function"]:
            code, number, name = line.split(" ", 2)
            api = _API_NAMES[int(number)]
            release = (
                UNKNOWN_RELEASE if api == "ur" and image.notes["unknown-ur"] else releases[api]
            )
            named[int(code)] = (api, release), name
    nameless = (("ze", releases["ze"]), "(name lost)")
    return {code: named.get(code, nameless) for code in sorted(set().union(*used))}


def _models(spool: Spool, functions: Iterable[tuple[_Model, str]]) -> dict[_Model, Api]:
    wanted: dict[_Model, list[str]] = {}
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


def _process(image: Image, models: set[_Model]) -> dict[str, Any]:
    notes = image.notes

    def loaded(kind: str, *names: str) -> bool:
        return any(PurePath(path).name.startswith(names) for path in notes[kind])

    unrecorded = {}
    if loaded("library", "libsycl", "libur_") and not notes["ur-reported"]:
        unrecorded["ur"] = (
            "UR was loaded but reported no calls: it needs XPTI's libxptifw.so beside it or on "
            "LD_LIBRARY_PATH, a build with tracing, and UR_ENABLE_LAYERS as callproof set it"
        )
    if notes["driver"] and not any(api == "ze" for api, _ in models):
        unrecorded["ze"] = "a Level Zero driver was used without going through libze_loader.so"
    for api, loader in ("ze", "libze_loader"), ("cl", "libOpenCL"):
        if loaded("unreachable", loader):
            unrecorded[api] = f"the system did not let the tracer take hold of {loader}"
    return {
        "pid": image.pid,
        "executable": "".join(notes["executable"]),
        "ur_release": max((release for api, release in models if api == "ur"), default=None),
        "libraries": notes["library"] + notes["driver"] + notes["unreachable"],
        "unrecorded": unrecorded,
    }


def _gaps(spool: Spool, clock: _Clock, last: int) -> list[tuple[int | None, int, str]]:
    gaps: list[tuple[int | None, int, str]] = []
    if not spool.attached:
        gaps.append((None, 0, "the tracer was never loaded (is the program static or setuid?)"))
    if spool.lost_images:
        gaps.append((None, 0, "a process could not create its spool (is the disk full?)"))
    if spool.manifest["run"]["status"] is None:
        gaps.append((None, last + 1, "the recording is still running, or callproof was killed"))
    current = {image.pid: image for image in spool.images}
    for process, image in enumerate(spool.images):
        if image.loss:
            gaps.append((process, int(clock(image.loss[0])), image.loss[1]))
        elif image.pid in spool.manifest["survivors"] and current[image.pid] is image:
            gaps.append((process, last + 1, f"process {image.pid} outlived the workload"))
    return gaps


def _warnings(spool: Spool) -> list[str]:
    unknown = sorted({path for image in spool.images for path in image.notes["unknown-ur"]})
    return list(spool.manifest["warnings"]) + [
        f"{path} is no known release of UR, so its calls are recorded without their arguments. "
        "Record with --ur-header path/to/ur_api.h"
        for path in unknown
    ]


def _anonymous(facts: Any) -> Any:
    """Without the host's name and without the folders of any path."""
    if isinstance(facts, str):
        return _FOLDERS.sub("", facts)
    if isinstance(facts, dict):
        return {key: None if key == "host" else _anonymous(it) for key, it in facts.items()}
    return [_anonymous(it) for it in facts] if isinstance(facts, list | tuple) else facts
