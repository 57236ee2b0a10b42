"""One recording, from the empty spool to the packed trace."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from callproof._native import installed
from callproof.api import codec, parse_ur_header
from callproof.errors import CallproofError
from callproof.options import RecordOptions
from callproof.recorder import plans, spooling, workload
from callproof.recorder.description import STEERING_PREFIXES, describe, steering
from callproof.stack import Stack
from callproof.trace import RunInfo, StackInfo, Trace
from callproof.trace.spool import Spool

_LAYER = "UR_LAYER_TRACING"
_GRACE_S = 2.0
"""How long the workload's other processes may take to follow its first."""
_OPENING_CHUNKS = 6
"""Enough of each process to hold its search for devices."""


@dataclass(frozen=True)
class Run(workload.Completed):
    trace_path: Path
    warnings: tuple[str, ...]


def record(
    command: Sequence[str],
    output: Path,
    options: RecordOptions | None = None,
    *,
    stack: Stack,
    cwd: str | os.PathLike[str] | None = None,
    capture: bool = False,
    **changes: Any,
) -> Run:
    """Run `command` under the tracer and write its trace to `output`, however it ends."""
    if not command:
        raise CallproofError("there is no command to record", "Give it after `--`.")
    options = replace(options or RecordOptions(), **changes)
    own_ur = parse_ur_header(options.ur_header) if options.ur_header else None
    tables = plans.tables_for(own_ur)
    plan = plans.plan_of(tables, options.only, options.skip, options.max_size)
    run = RunInfo(
        tuple(map(os.fspath, command)),
        status=None,
        timed_out=False,
        host=os.uname().nodename,
        stack=describe(stack, [], stack.environment),
        environment=steering(stack.environment),
        only=options.only,
        skip=options.skip,
    )
    manifest = {
        "run": run.as_json(),
        "tables": [(table.api, table.release, table.names) for table in tables],
        "own_ur": own_ur and codec.encode(own_ur),
        "anonymous": options.anonymous,
        "survivors": [],
        "warnings": [],
    }
    output = Path(output)
    with spooling.claimed(output) as folder:
        rescued, mark = spooling.rescue(folder, output), spooling.mark_of(folder)
        spooling.prepare(folder, plan, manifest)
        try:
            completed = workload.run(
                stack.command(command),
                _traced(stack.environment, folder),
                mark=mark,
                cwd=cwd,
                timeout=options.timeout,
                capture=capture,
            )
        except CallproofError:
            shutil.rmtree(folder)
            raise
        survivors = workload.survivors(mark, patience=_GRACE_S)
        spool = Spool.read(folder)
        steered = _steering_seen(spool) or run.environment
        described = _describe(stack, spool, steered)
        run = replace(
            run,
            status=completed.status,
            timed_out=completed.timed_out,
            stack=described,
            environment=steered,
        )
        idle = survivors - {image.pid for image in spool.images}
        surprises = list(_surprises(stack, described, idle))
        spool.manifest.update(run=run.as_json(), survivors=survivors, warnings=surprises)
        warnings = (*rescued, *spooling.store(spool, output))
    return Run(**vars(completed), trace_path=output, warnings=warnings)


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
        **adding("UR_ENABLE_LAYERS", ",", _LAYER),
        "XPTI_TRACE_ENABLE": "1",
        spooling.VARIABLE: str(spool),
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
    libraries = [
        path for it in spool.images for kind in ("library", "driver") for path in it.notes[kind]
    ]
    described = describe(stack, libraries, steered)
    if described.runtime and not described.adapter:
        openings = [replace(it, offsets=it.offsets[:_OPENING_CHUNKS]) for it in spool.images]
        reported = Trace.of_spool(replace(spool, images=openings)).info.stack.reported
        described = describe(stack, libraries, steered, reported.ip_versions)
    return described


def _surprises(stack: Stack, described: StackInfo, idle: set[int]) -> Iterator[str]:
    loaded = described.runtime
    if stack.runtime and loaded and loaded.version not in (None, stack.runtime):
        yield (
            f"the workload loaded runtime {loaded.version} from {loaded.path}, "
            f"not {stack.runtime}: its own RPATH comes first"
        )
    for pid in sorted(idle):
        yield f"process {pid} outlived the workload without a call; any later ones are not recorded"
