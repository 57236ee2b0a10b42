"""Packs a spool into the released format, a chunk at a time so that memory stays flat."""

import io
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np

from callproof import progress
from callproof.api import codec, load
from callproof.api.catalog import CUSTOM_RELEASE
from callproof.api.model import API_NAMES, Api, Type
from callproof.trace import container
from callproof.trace.anonymous import anonymous
from callproof.trace.events import ENTRY, TAG, Events
from callproof.trace.gaps import Clock, gaps_of
from callproof.trace.metadata import UNKNOWN_RELEASE, shortcomings
from callproof.trace.processes import Model, describe_process, warnings_of
from callproof.trace.spool import Chunk, Spool
from callproof.trace.writing import BlockWriter

_UNKNOWN_UR = Api(
    "ur",
    UNKNOWN_RELEASE,
    "ur_result_t",
    frozenset(),
    {},
    {"ur_result_t": Type("ur_result_t", "enum", 4, values={"UR_RESULT_SUCCESS": 0})},
    {},
)


def pack(spool: Spool, file: IO[bytes]) -> list[str]:
    """Returns what the trace's `warnings` will be."""
    in_memory = isinstance(file, io.BytesIO)
    with io.BytesIO() if in_memory else tempfile.TemporaryFile(dir=spool.folder) as body:
        packer = _Packer(spool, body)
        index, warnings = packer.run()
        container.write_index(file, index)
        body.seek(0)
        shutil.copyfileobj(body, file)
    return warnings


class _Packer:
    def __init__(self, spool: Spool, body: IO[bytes]) -> None:
        self._spool, self._clock, self._writer = spool, _clock(spool), BlockWriter(body)
        self._threads: dict[tuple[int, int, int], int] = {}
        self._indices: dict[int, int] = {}
        """By the tracer's code, each function's place in the index."""
        self._codes: list[set[int]] = [set() for _ in spool.images]
        """The functions that each process called."""

    def run(self) -> tuple[dict[str, Any], list[str]]:
        chunks = []
        for process, image in enumerate(self._spool.images):
            for place, chunk in enumerate(image.chunks()):
                self._threads.setdefault((process, chunk.tid, chunk.thread), len(self._threads))
                chunks.append((chunk.events()["ticks"].item(0), process, place))
        with progress.task("packing the trace", len(chunks)) as task:
            for task.done, (_, process, place) in enumerate(sorted(chunks)):
                self._add(process, self._spool.images[process].chunk(place))
            return self._index(self._writer.finish())

    def _add(self, process: int, chunk: Chunk) -> None:
        events = chunk.events()
        count = int(events["tag"].copy().view(TAG)["words"].sum(dtype=np.int64))
        words = np.frombuffer(chunk.words(count), np.uint64)
        if chunk.tally:
            more_events, more_words = chunk.unpublished(chunk.tally)
            events, words = np.append(events, more_events), np.append(words, more_words)
        tags = events["tag"].copy().view(TAG)
        entries = np.flatnonzero(tags["depth_and_kind"] & 3 == ENTRY)
        called = tags["value"].take(entries)
        # Not a table by code: that of a function which the model lacks is a 32-bit digest.
        ordered = np.sort(called)
        distinct = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
        self._codes[process].update(codes := distinct.tolist())
        indices = [self._indices.setdefault(it, len(self._indices)) for it in codes]
        tags["value"][entries] = np.array(indices, np.uint32).take(distinct.searchsorted(called))
        thread = self._threads[process, chunk.tid, chunk.thread]
        self._writer.add(Events(thread, self._clock(events["ticks"]), tags, words))

    def _index(self, blocks: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        spool = self._spool
        functions = _functions(spool, self._codes)
        models = _models(spool, functions.values())
        processes = [
            describe_process(image, spool.manifest, {functions[code][0] for code in codes})
            for image, codes in zip(spool.images, self._codes, strict=True)
        ]
        gaps, warnings = gaps_of(spool, self._clock, self._writer.last), warnings_of(spool)
        run = spool.manifest["run"]
        facts = {"run": run, "processes": processes, "gaps": gaps, "warnings": warnings}
        repeats = [it._replace(until=int(self._clock(it.until))) for it in blocks.pop("repeats")]
        called = map(functions.__getitem__, self._indices)
        index = (anonymous(facts) if spool.manifest["anonymous"] else facts) | {
            "apis": [codec.encode(api) for api in models.values()],
            "functions": [[list(models).index(model), name] for model, name in called],
            "threads": [(process, tid) for process, tid, _ in self._threads],
            "repeats": repeats,
        }
        unrecorded = [it["unrecorded"] for it in processes]
        return index | blocks, shortcomings([it[-1] for it in gaps], unrecorded, warnings)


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
        elif release == CUSTOM_RELEASE:
            api = codec.decode(spool.manifest["own_ur"])
        else:
            api = load(api_name, release if api_name == "ur" else None)
        known = [name for name in names if name in api.functions]
        models[api_name, release] = replace(codec.subset(api, known), release=release)
    return models
