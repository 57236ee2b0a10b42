"""Fixtures that record real programs on Intel's real runtime."""

import io
import itertools
import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from callproof._native import installed
from callproof.api.c_header import header
from callproof.recorder import Run, record
from callproof.stack import Request, Runtimes, resolve
from callproof.trace import Trace, container, writing
from callproof.trace.events import ENTRY, EXIT, REGION_BEGIN, REGION_END, TAG, Events


@dataclass(frozen=True)
class Recorded:
    trace: Trace
    run: Run


@pytest.fixture(scope="session")
def recorded(tmp_path_factory, needs):
    """Records a command, a program or a Python script; the same request only once."""
    folder, numbers, done = tmp_path_factory.mktemp("recorded"), itertools.count(), {}

    def recorded(command, *, runtime="2026.2", device="soft", adapter=None, env=None, **options):
        if device == "intel-sim":
            needs("intel-opencl-icd")
        words = [str(it) for it in (command if isinstance(command, list | tuple) else [command])]
        if words[0].endswith(".py"):
            words.insert(0, sys.executable)
        key = repr((words, runtime, device, adapter, env, options))
        if key not in done:
            stack = resolve(Request(runtime, device, adapter), os.environ | (env or {}), words)
            options = {"capture": True, "timeout": 300} | options
            run = record(words, folder / f"{next(numbers)}.cptrace", stack=stack, **options)
            done[key] = Recorded(Trace.open(run.trace_path), run)
        return done[key]

    return recorded


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """Builds C or C++, which may include <ur_api.h>, <CL/cl.h>, <ze_api.h> and <callproof.h>."""
    include = tmp_path_factory.mktemp("include")
    (include / "ze_api.h").write_text(header(["ze"]))

    @cache
    def compiled(source, *flags, runtime="2026.2"):
        source, prefix = Path(source), Runtimes().add(runtime)
        program = tmp_path_factory.mktemp("compiled") / source.stem
        compiler = "cc" if source.suffix == ".c" else "c++"
        includes = [f"-I{it}" for it in (prefix / "include", include, installed("include"))]
        linking = [f"-L{prefix}/lib", f"-Wl,-rpath-link,{prefix}/lib"]
        subprocess.run([compiler, source, "-o", program, *includes, *linking, *flags], check=True)
        return program

    return compiled


@pytest.fixture(scope="session")
def cli(needs):
    """Runs the `callproof` command. `env` is added to the environment."""

    def cli(*args, cwd=None, env=None, **options):
        if "intel-sim" in args:
            needs("intel-opencl-icd")
        return subprocess.run(
            [sys.executable, "-m", "callproof", *map(str, args)],
            cwd=cwd,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            **options,
        )

    return cli


@pytest.fixture(scope="session")
def stress(compiled):
    """A Level Zero program with a case for each thing that is hard on a tracer."""
    return compiled(Path(__file__).parent / "recorder/programs/stress.c", "-lze_loader", "-pthread")


def events_of(trace):
    """By thread: each event's time, value, depth and kind, and bytes."""
    events = defaultdict(list)
    for call in trace:
        depth, (entry, exit_) = trace.depth.item(call.id) << 2, call.raw
        events[call.thread].append((call.start, trace.function[call.id], depth | ENTRY, entry))
        if call.end is not None:
            status = trace.status[call.id] & 0xFFFFFFFF
            events[call.thread].append((call.end, status, depth | EXIT, exit_))
    for time, step, region in trace.region_edges.between():
        name, kind = region.name.encode(), REGION_BEGIN if step > 0 else REGION_END
        events[region.thread].append((time, 0, kind, bytes(16) + name + bytes(-len(name) % 8)))
    return events


def in_blocks(trace, path, block_events):
    runs = []
    for thread, events in events_of(trace).items():
        times, values, shapes, data = zip(*sorted(events), strict=True)
        tags = np.array(list(zip(values, [len(it) // 8 for it in data], shapes, strict=True)), TAG)
        runs.append(Events(thread, np.array(times), tags, np.frombuffer(b"".join(data), np.uint64)))
    with mock.patch.object(writing, "BLOCK_EVENTS", block_events):
        writer = writing.BlockWriter(body := io.BytesIO())
        for run in sorted(runs, key=lambda it: it.times[0]):
            writer.add(run)
        blocks = writer.finish()
    with trace.path.open("rb") as whole, path.open("wb") as file:
        container.read_version(whole)
        index = container.read_index(whole, 1 << 30)
        container.write_index(file, index | blocks)
        whole.seek(sum(it["bytes"] for it in index.get("blocks", ())), io.SEEK_CUR)
        file.write(body.getvalue() + whole.read())
    return Trace.open(path)


@pytest.fixture(scope="session")
def cut():
    """Writes the same trace in blocks of so many events, and opens it."""
    return in_blocks
