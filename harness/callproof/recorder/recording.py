"""One recording, from the empty spool to the packed trace."""

import errno
import fcntl
import io
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from callproof._native import installed
from callproof.api import codec, parse_ur_header
from callproof.errors import CallproofError
from callproof.recorder import plans, workload
from callproof.stack import Stack, describe, steering
from callproof.trace import RunInfo, Trace
from callproof.trace.packing import pack
from callproof.trace.spool import MANIFEST, PLAN, Spool, spool_folder

_OPENING_CHUNKS = 6
"""Enough of each process to hold its search for devices."""


@dataclass(frozen=True)
class Run:
    trace_path: Path
    status: int
    """As a shell gives it: 128 + the signal; 124 after a timeout."""
    timed_out: bool
    stdout: str
    stderr: str
    warnings: tuple[str, ...] = ()


def record(
    command: Sequence[str],
    output: Path,
    *,
    stack: Stack,
    cwd: Path | None = None,
    timeout: float | None = None,
    capture: bool = False,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    max_size: int | None = None,
    ur_header: Path | None = None,
    anonymous: bool = False,
) -> Run:
    """Run `command` under the tracer and write its trace to `output`, however it ends."""
    if not command:
        raise CallproofError("there is no command to record", "Give it after `--`.")
    own_ur = parse_ur_header(ur_header) if ur_header else None
    tables = plans.tables_for(own_ur)
    plan = plans.plan_of(tables, only, skip, max_size)
    run = RunInfo(
        tuple(map(os.fspath, command)),
        host=os.uname().nodename,
        stack=describe(stack, [], stack.environment),
        environment=steering(stack.environment),
        only=tuple(only),
        skip=tuple(skip),
    )
    manifest = {
        "run": asdict(run),
        "tables": [(table.api, table.release, table.names) for table in tables],
        "own_ur": own_ur and codec.encode(own_ur),
        "anonymous": anonymous,
        "survivors": [],
        "warnings": [],
    }
    with _new_spool(Path(output).absolute(), plan, manifest) as folder:
        mark = f"CALLPROOF_SPOOL={folder}"
        environment = _traced(stack.environment, folder)
        try:
            ending = workload.run(
                stack.command(command),
                environment,
                mark=mark,
                cwd=cwd,
                timeout=timeout,
                capture=capture,
            )
        except CallproofError:
            shutil.rmtree(folder)
            raise
        spool = Spool.read(folder)
        running = {image.pid for image in spool.images}
        if workload.survivors(running, mark, patience=0):
            spool.manifest["survivors"] = list(workload.survivors(running, mark))
            spool = replace(Spool.read(folder), manifest=spool.manifest)
        described = _describe(stack, spool)
        run = replace(run, status=ending.status, timed_out=ending.timed_out, stack=described)
        spool.manifest.update(run=asdict(run), warnings=_surprises(stack, described))
        warnings = _store(spool, Path(output))
    return Run(
        Path(output), ending.status, ending.timed_out, ending.stdout, ending.stderr, warnings
    )


@contextmanager
def _new_spool(output: Path, plan: bytes, manifest: Mapping[str, Any]) -> Iterator[Path]:
    """The spool lies beside the trace, where `Trace.open` finds it if callproof is killed."""
    folder = spool_folder(output)
    if output.exists() and not output.is_file():
        raise CallproofError(f"{output} is not a regular file", "Name a file with -o.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise _unwritable(output, error) from error
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CallproofError(
                f"another recording is writing to {output}",
                "Give each its own name: -o takes %h (host), %p (process) and %r (MPI rank).",
            ) from None
        except OSError:
            pass  # some cluster file systems have no locks
        if any(folder.iterdir()):
            raise CallproofError(
                f"{folder} holds a recording that did not finish",
                f"Read it with `callproof show {folder}`, then remove it; or choose another name.",
            )
        try:
            (folder / PLAN).write_bytes(plan)
            (folder / MANIFEST).write_text(json.dumps(manifest))
        except OSError as error:
            shutil.rmtree(folder)
            raise _unwritable(output, error) from error
        yield folder
    finally:
        os.close(lock)


def _unwritable(output: Path, error: OSError) -> CallproofError:
    return CallproofError(
        f"cannot write {output}: {error.strerror}", "Choose a writable folder with free space."
    )


def _traced(environment: Mapping[str, str], spool: Path) -> dict[str, str]:
    """The user's own audit libraries, subscribers and layers stay."""
    tracer = str(installed("lib/libcallproof_tracer.so"))
    hooks = str(installed("lib/libcallproof_hooks.so"))

    def adding(name: str, separator: str, item: str) -> dict[str, str]:
        items = [it for it in environment.get(name, "").split(separator) if it and it != item]
        return {name: separator.join([*items, item])}

    return {
        # By name, so that each runtime finds its own.
        "XPTI_FRAMEWORK_DISPATCHER": "libxptifw.so",
        **environment,
        **adding("LD_AUDIT", ":", tracer),
        **adding("XPTI_SUBSCRIBERS", ",", hooks),
        **adding("UR_ENABLE_LAYERS", ",", "UR_LAYER_TRACING"),
        "XPTI_TRACE_ENABLE": "1",
        "CALLPROOF_SPOOL": str(spool),
        "CALLPROOF_HOOKS": hooks,
    }


def _describe(stack: Stack, spool: Spool) -> dict[str, Any]:
    libraries = [
        path for it in spool.images for kind in ("library", "driver") for path in it.notes[kind]
    ]
    described = describe(stack, libraries, stack.environment)
    if described["runtime"] and not described["adapter"]:
        openings = [replace(it, chunks=it.chunks[:_OPENING_CHUNKS]) for it in spool.images]
        reported = Trace.of_spool(replace(spool, images=openings)).info.stack
        described = describe(stack, libraries, stack.environment, reported["ip_versions"])
    return described


def _surprises(stack: Stack, described: Mapping[str, Any]) -> list[str]:
    loaded = described["runtime"]
    if stack.runtime and loaded and loaded["version"] not in (None, stack.runtime):
        return [
            f"the workload loaded runtime {loaded['version']} from {loaded['path']}, "
            f"not {stack.runtime}: its own RPATH comes first"
        ]
    return []


def _store(spool: Spool, output: Path) -> tuple[str, ...]:
    """Replaces the spool by the packed trace, and returns the trace's warnings."""
    draft = spool.folder / "packed"
    try:
        try:
            with draft.open("wb") as file:
                warnings = pack(spool, file)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            # The spool itself has filled the disk, and its packed form is far smaller.
            warnings = pack(spool, packed := io.BytesIO())
            for part in spool.folder.glob("*.spool"):
                part.unlink()
            draft.write_bytes(packed.getbuffer())
        draft.replace(output)
    except OSError as error:
        raise CallproofError(
            f"cannot write {output}: {error.strerror}",
            f"What was recorded is in {spool.folder}, which opens like a trace.",
        ) from error
    shutil.rmtree(spool.folder, ignore_errors=True)
    return tuple(warnings)
