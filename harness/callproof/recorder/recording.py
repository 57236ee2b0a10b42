"""One recording, from the empty spool to the packed trace."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from callproof._native import installed
from callproof.errors import CallproofError
from callproof.options import RecordOptions
from callproof.recorder import background, outputs, own_build, plans, spooling, workload
from callproof.recorder.description import STEERING_PREFIXES, describe, steering
from callproof.recorder.injection import parse_injections
from callproof.recorder.launchers import rank_in
from callproof.recorder.supervisor import LostError
from callproof.recorder.tables import ApiTable
from callproof.recorder.threads.watch import Watch
from callproof.stack import Stack
from callproof.trace import RunInfo, StackInfo, Trace, stops
from callproof.trace.spool import PLAN, Spool

_LAYER = "UR_LAYER_TRACING"
_STATIC_TLS = "glibc.rtld.optional_static_tls=4096"
"""Under an audit library, glibc sizes static TLS before it has seen the program's libraries, and
jemalloc's does not fit. Much more than this would not fit into a thread's smallest stack."""
_OPENING_CHUNKS = 6
"""Enough of each process to hold its search for devices."""


@dataclass(frozen=True)
class Run(workload.Completed):
    trace_path: Path
    warnings: tuple[str, ...]
    hung_or_crashed: bool
    unreached: tuple[str, ...]
    """The injections that made no call fail."""


def record(
    command: Sequence[str],
    output: Path,
    options: RecordOptions | None = None,
    *,
    stack: Stack,
    cwd: str | os.PathLike[str] | None = None,
    capture: bool = False,
    every_backtrace: bool = False,
    replay_input: bool = False,
    **changes: Any,
) -> Run:
    """Run `command` under the tracer and write its trace to `output`, however it ends."""
    if not command:
        raise CallproofError("there is no command to record", "Give it after `--`.")
    output = Path(output)
    with outputs.superseding(output):
        options = replace(options or RecordOptions(), **changes)
        return _record(command, output, options, stack, cwd, capture, every_backtrace, replay_input)


def _record(
    command: Sequence[str],
    output: Path,
    options: RecordOptions,
    stack: Stack,
    cwd: str | os.PathLike[str] | None,
    capture: bool,
    every_backtrace: bool,
    replay_input: bool,
) -> Run:
    own_ur = own_build.own_table(options.ur_header, stack.environment, command)
    run, plan, manifest = opening(command, options, stack, own_ur, every_backtrace)
    with spooling.claimed(output) as folder:
        warnings = spooling.rescue(folder, output)
        files = spooling.prepare(folder, plan, manifest, spares_disk=options.max_size is None)
        try:
            with background.packing(files), closing(Watch(files, cwd)) as watch:
                completed = workload.run(
                    stack.command(command),
                    traced(stack.environment, files),
                    cwd=cwd,
                    timeout=options.timeout,
                    capture=capture,
                    replay_input=replay_input,
                    watch=watch,
                )
        except CallproofError:
            spooling.remove(folder)
            raise
        except LostError:
            raise CallproofError(
                "the process that supervised the workload was killed",
                f"What was recorded is in {folder}, which opens like a trace.",
            ) from None
        run = replace(run, status=completed.status, timed_out=completed.timed_out)
        spools = _collect(folder, completed, alone=capture)
        run = replace(run, hosts=len(spools))
        dumped = watch.conclude(spools[0], run)
        paths = spooling.trace_paths(spools, output)
        for spool, path in zip(spools, paths, strict=True):
            conclude(spool, run if path == output else replace(run, rank=None), stack)
            stored = spooling.store(spool, path)
            if path != output:
                stored = [f"the calls on {spool.roster.host} are in {path}"]
            warnings += stored
        spooling.remove(folder)
    if options.ur_header and own_ur:
        own_build.refuse_contradiction(options.ur_header, own_ur, spools[0], output)
    return Run(
        **vars(completed),
        trace_path=output,
        warnings=tuple(warnings),
        hung_or_crashed=dumped,
        unreached=tuple(it for it in run.inject if all(it in one.unreached for one in spools)),
    )


def opening(
    command: Sequence[str],
    options: RecordOptions,
    stack: Stack,
    own_ur: ApiTable | None,
    every_backtrace: bool = False,
) -> tuple[RunInfo, bytes, dict[str, Any]]:
    """What is known of a run before it starts, the tracer's plan, and the spool's manifest."""
    tables = plans.tables_for(own_ur)
    plan = plans.plan_of(tables, options, every_backtrace)
    run = RunInfo(
        tuple(map(os.fspath, command)),
        status=None,
        timed_out=False,
        host=os.uname().nodename,
        stack=describe(stack, [], stack.environment),
        environment=steering(stack.environment),
        only=options.only,
        skip=options.skip,
        rank=rank_in(stack.environment),
        inject=tuple(map(str, parse_injections(options.inject))),
    )
    manifest = {
        "run": run.as_json(),
        "tables": [(table.api, table.release, table.names) for table in tables],
        "own_ur": own_ur and json.loads(own_ur.model),
        "anonymous": options.anonymous,
        "survivors": [],
        "warnings": [],
    }
    return run, plan, manifest


def _collect(folder: Path, completed: workload.Completed, alone: bool) -> list[Spool]:
    """This host's spool, then those of others. `alone`: the caller will look only at the first."""
    # Asked before they are read, so that no process can add calls unnoticed and then end.
    busy = {it.parent for it in folder.rglob(PLAN) if spooling.is_in_use(it.parent)}
    try:
        own = Spool.read(folder)
        others = [it for it in own.of_other_hosts() if it.files in busy or not it.is_blank]
    except (FileNotFoundError, ValueError) as error:
        spooling.remove(folder)
        raise CallproofError(
            f"{folder} was removed or damaged while the workload ran, and its calls are lost",
            "Record to a folder that nothing cleans up meanwhile.",
        ) from error
    own.manifest.update(pid=completed.pid, survivors=completed.survivors or (), absent=[])
    if completed.survivors is not None:
        busy.add(own.files)
    for spool in (own, *others):
        if spool.files in busy and not spool.manifest["survivors"]:
            spool.manifest["absent"].append("a process outlived the workload")
    if others:
        own.manifest["absent" if alone else "warnings"].append(
            "processes on other hosts left their calls in a trace for each host"
        )
    return [own, *others]


def conclude(spool: Spool, run: RunInfo, stack: Stack) -> None:
    steered = _steering_seen(spool) or run.environment
    described = _describe(stack, spool, steered)
    run = replace(run, host=spool.roster.host, stack=described, environment=steered)
    spool.manifest["run"] = run.as_json()
    spool.manifest["warnings"] += _surprises(stack, described)


def traced(environment: Mapping[str, str], spool: Path) -> dict[str, str]:
    """The user's own audit libraries and layers stay."""
    tracer = str(installed("lib/libcallproof_tracer.so"))
    hooks = str(installed("lib/libcallproof_hooks.so"))

    def adding(name: str, separator: str, item: str) -> dict[str, str]:
        # An enclosing recording may have added its own, from another installation.
        given = environment.get(name, "").split(separator)
        items = [it for it in given if it and Path(it).name != Path(item).name]
        return {name: separator.join([*items, item])}

    return {
        # By name, so that each runtime finds its own.
        "XPTI_FRAMEWORK_DISPATCHER": "libxptifw.so",
        **environment,
        **adding("LD_AUDIT", ":", tracer),
        # The user's own come later, and so prevail.
        "GLIBC_TUNABLES": ":".join(filter(None, (_STATIC_TLS, environment.get("GLIBC_TUNABLES")))),
        **adding("UR_ENABLE_LAYERS", ",", _LAYER),
        "XPTI_TRACE_ENABLE": "1",
        spooling.VARIABLE: str(spool),
        stops.VARIABLE: str(spool / stops.FILE),
        "CALLPROOF_HOOKS": hooks,
        "CALLPROOF_NOTED": " ".join(STEERING_PREFIXES),
    }


def _steering_seen(spool: Spool) -> dict[str, str]:
    """As the stack started up: a wrapper or the workload itself may have changed what we set."""
    images = sorted(spool.images, key=lambda image: not image.notes["ur-reported"])
    noted = next((it.notes["environment"][-1] for it in images if it.notes["environment"]), "")
    entries = (entry.partition("=") for entry in noted.splitlines())
    seen = steering({name: value for name, _, value in entries})
    layers = [it for it in seen.pop("UR_ENABLE_LAYERS", "").split(",") if it not in ("", _LAYER)]
    return seen | ({"UR_ENABLE_LAYERS": ",".join(layers)} if layers else {})


def _describe(stack: Stack, spool: Spool, steered: Mapping[str, str]) -> StackInfo:
    described = describe(stack, spool.images, steered)
    if not described.adapter and any(it.notes["ur-part"] for it in spool.images):
        openings = [replace(it, chunks=it.chunks[:_OPENING_CHUNKS]) for it in spool.images]
        calls_alone = replace(spool, images=openings, code=[], call_tree=[])
        reported = Trace.of_spool(calls_alone).info.stack.reported
        described = describe(stack, spool.images, steered, reported.ip_versions)
    return described


def _surprises(stack: Stack, described: StackInfo) -> Iterator[str]:
    loaded = described.runtime
    if stack.runtime and loaded and loaded.version not in (None, stack.runtime):
        yield (
            f"the workload loaded runtime {loaded.version} from {loaded.path}, "
            f"not {stack.runtime}: its own RPATH comes first"
        )
