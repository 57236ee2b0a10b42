"""Makes a trace of a spool: an index, the blocks packed so far, blocks of the rest, side tables."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any

from callproof.api import codec, load
from callproof.api.catalog import CUSTOM_RELEASE
from callproof.api.model import API_NAMES, Api, Type
from callproof.progress import task
from callproof.trace import call_tree, code, container, stops, thread_dump, timing_files
from callproof.trace.anonymous import anonymous
from callproof.trace.contents import parse
from callproof.trace.gaps import gaps_of
from callproof.trace.journal import BLOCKS, Progress
from callproof.trace.metadata import UNKNOWN_RELEASE, shortcomings
from callproof.trace.packer import Packer, nanoseconds
from callproof.trace.processes import Model, describe_process, warnings_of
from callproof.trace.side_tables import SideTableWriter
from callproof.trace.spliced import Spliced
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


def pack(spool: Spool, body: IO[bytes]) -> tuple[IO[bytes], list[str]]:
    """The trace as a file, and its `warnings`. It takes over `body`, for what is not yet packed."""
    progress, steps = Progress(), []
    for step in spool.journal.steps():
        progress.advance(step)
        steps.append(step["index"])
    earlier = sum(block["bytes"] for it in steps for block in it["blocks"])
    with task("packing the trace") as work:
        steps.append(Packer(progress, spool.images, body).pack(work)["index"])
        index, warnings = _index(spool, progress)
        code.pack(spool.code, side_tables := SideTableWriter(body))
        call_tree.pack(spool.call_tree, side_tables, spool.manifest["anonymous"])
        thread_dump.pack(spool.files, side_tables, spool.manifest["anonymous"])
        stops.pack(spool.files, side_tables, spool.manifest["anonymous"])
        index |= {key: [row for it in steps for row in it[key]] for key in steps[-1]}
        blocks = [((spool.files / BLOCKS).open("rb"), earlier)] if earlier else []
        if spool.device_times:
            calls = parse(_joined(index, blocks, body, borrowed=True), spool.folder)
            timing_files.pack(spool.files, calls, progress, side_tables)
    return _joined(index | side_tables.index(), blocks, body), warnings


def _joined(
    index: dict[str, Any],
    earlier: Sequence[tuple[IO[bytes], int]],
    body: IO[bytes],
    borrowed: bool = False,
) -> IO[bytes]:
    container.write_index(head := io.BytesIO(), index)
    parts = [(head, head.tell()), *earlier, (body, body.seek(0, io.SEEK_END))]
    return io.BufferedReader(Spliced(parts, borrowed))


def _index(spool: Spool, progress: Progress) -> tuple[dict[str, Any], list[str]]:
    """All but what it says of the blocks."""
    used = [progress.called[image.number] for image in spool.images]
    functions = _functions(spool, used)
    models = _models(spool, functions.values())
    processes = [
        describe_process(image, spool.manifest, {functions[code][0] for code in codes})
        for image, codes in zip(spool.images, used, strict=True)
    ]
    assert progress.clock
    gaps = gaps_of(spool, partial(nanoseconds, progress.clock), progress.bookmark.written)
    run, warnings = spool.manifest["run"] | {"device_times": spool.device_times}, warnings_of(spool)
    facts = {"run": run, "processes": processes, "gaps": gaps, "warnings": warnings}
    called = map(functions.__getitem__, progress.functions)
    process_of = {image.number: process for process, image in enumerate(spool.images)}
    index = (anonymous(facts) if spool.manifest["anonymous"] else facts) | {
        "apis": [codec.encode(api) for api in models.values()],
        "functions": [[list(models).index(model), name] for model, name in called],
        "threads": [(process_of[image], tid) for image, tid, _ in progress.threads],
    }
    unrecorded = [it["unrecorded"] for it in processes]
    return index, shortcomings([it[-1] for it in gaps], unrecorded, warnings)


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
