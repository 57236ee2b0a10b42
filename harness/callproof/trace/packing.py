"""Packs a spool into the released format, a chunk at a time so that memory stays flat."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from callproof import progress
from callproof.api import codec, load
from callproof.api.model import API_NAMES, Api, Type
from callproof.trace.container import ENTRY, TAG, Writer
from callproof.trace.metadata import UNKNOWN_RELEASE, filtered, shortcomings
from callproof.trace.spool import Image, Spool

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
        _process(image, spool.manifest, {functions[code][0] for code in codes})
        for image, codes in zip(spool.images, survey.codes, strict=True)
    ]
    gaps, warnings = _gaps(spool, clock, survey.last), _warnings(spool)
    run = spool.manifest["run"]
    facts = {"run": run, "processes": processes, "gaps": gaps, "warnings": warnings}
    index = (_anonymous(facts) if spool.manifest["anonymous"] else facts) | {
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


def _survey(spool: Spool, clock: _Clock) -> _Survey:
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


def _clock(spool: Spool) -> _Clock:
    """Ticks to CLOCK_MONOTONIC: one straight line for all processes, which keeps their order."""
    first = min((it.attached for it in spool.images), default=(0, 0))
    last = max((it.opened for image in spool.images for it in image.chunks()), default=first)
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
            api = API_NAMES[int(number)]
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


def _process(image: Image, manifest: Mapping[str, Any], models: set[_Model]) -> dict[str, Any]:
    notes, run = image.notes, manifest["run"]
    functions = {api: names for api, _, names in manifest["tables"]}

    def loaded(kind: str, *names: str) -> bool:
        return any(PurePath(path).name.startswith(names) for path in notes[kind])

    unrecorded = {}
    if notes["ur-started"] and not notes["ur-reported"]:
        unrecorded["ur"] = (
            "UR started but reported no calls: it needs XPTI's libxptifw.so beside it or on "
            "LD_LIBRARY_PATH, a build with tracing, and UR_ENABLE_LAYERS as callproof set it"
        )
    if notes["driver"] and not any(api == "ze" for api, _ in models):
        hidden = [filtered(run["only"], run["skip"], "ze", name) for name in functions["ze"]]
        if not all(hidden):
            unrecorded["ze"] = "a Level Zero driver was used without going through libze_loader.so"
            unrecorded["ze"] += ", or the filters left out all its calls" if any(hidden) else ""
    for api, loader in ("ze", "libze_loader"), ("cl", "libOpenCL"):
        if loaded("unreachable", loader):
            unrecorded[api] = f"the system did not let the tracer take hold of {loader}"
    has_own_ur = manifest["own_ur"] and any(api == "ur" for api, _ in models)
    return {
        "pid": image.pid,
        "executable": "".join(notes["executable"]),
        "ur_release": max((release for api, release in models if api == "ur"), default=None),
        "libraries": notes["library"] + notes["driver"] + notes["unreachable"],
        "unrecorded": unrecorded,
    } | ({"ur_functions": functions["ur"]} if has_own_ur else {})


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
