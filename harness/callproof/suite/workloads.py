"""Starting a workload, and judging how it ran and what it ran on."""

import os
import resource
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from callproof.errors import CallproofError
from callproof.expect import Workload
from callproof.findings import Evidence, Finding, Severity, Status, Verdict
from callproof.options import Request
from callproof.recorder import Run, inherited
from callproof.stack import Stack
from callproof.suite.conditions import covers
from callproof.suite.plan import WORKLOAD
from callproof.trace import RunInfo, Trace
from callproof.trace.metadata import StackPart
from callproof.trace.whereabouts import whereabouts

DEFAULT_TIMEOUT_S = 300.0
SKIP_STATUS = 77  # as in Automake, CTest and Meson
_OUTPUT_LINES = 20
_LINE_LENGTH = 300
_UNFINISHED_CALLS = 8
_AMPLE_ADDRESS_SPACE = 4 << 30


def with_own_python(command: Sequence[str]) -> list[str]:
    """`python` is the interpreter that runs callproof, so that a workload can import it."""
    if command and command[0] in ("python", "python3"):
        return [sys.executable, *command[1:]]
    return list(command)


def environment_with(changes: Mapping[str, str | None]) -> dict[str, str]:
    """This process's environment with `changes`, in which None unsets a variable."""
    environment = inherited.environment()
    if sys.prefix != sys.base_prefix:
        # As if activated, for a `python` that a shell or mpirun starts.
        folders = (str(Path(sys.executable).parent), environment.get("PATH", os.defpath))
        environment["PATH"] = os.pathsep.join(folders)
    return {name: value for name, value in {**environment, **changes}.items() if value is not None}


def require_fair_chance(workload: Workload, run: Run) -> None:
    """Drivers that run out of address space fail in ways that look like any other fault."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if run.status not in (workload.exit, SKIP_STATUS) and 0 <= limit < _AMPLE_ADDRESS_SPACE:
        raise CallproofError(
            f"the workload ended with status {run.status} in only {limit >> 20} MiB of memory",
            f"Raise `ulimit -v` to at least {_AMPLE_ADDRESS_SPACE >> 10}.",
        )


def asked_to_skip(workload: Workload, run: Run) -> str | None:
    """The workload's reason, if it found that it cannot run on this device."""
    if run.status != SKIP_STATUS or workload.exit == SKIP_STATUS:
        return None
    return run.last_words[:_LINE_LENGTH] or f"exits with status {SKIP_STATUS}"


def judge_run(
    workload: Workload,
    run: Run,
    trace: Trace,
    suppressed: Callable[[Finding], bool] = lambda finding: False,
) -> Verdict:
    """Whether the workload ended and printed as its file says."""
    unfinished = trace.unfinished[::-1][:_UNFINISHED_CALLS]
    evidence = tuple(Evidence(int(call), "never returned") for call in unfinished)
    output = (*whereabouts(trace), *_tail("stdout", run.stdout), *_tail("stderr", run.stderr))
    faults = (
        Finding(WORKLOAD, Severity.ERROR, text, evidence, workload.source, output, key)
        for key, text in _faults(workload, run, trace.info)
    )
    findings = [finding for finding in faults if not suppressed(finding)]
    if not findings:
        return Verdict(WORKLOAD, Status.PASSED, source=workload.source)
    # They share their calls and output, so one account serves.
    together = replace(findings[0], message="\n".join(it.message for it in findings))
    return Verdict(WORKLOAD, Status.FAILED, (together,), source=workload.source)


def unless_unreached(verdict: Verdict) -> Verdict:
    """For a check of a workload that failed, which explains why a scope matched nowhere."""
    if verdict.status == Status.FAILED and verdict.stretches == 0:
        return replace(verdict, findings=(), reason="not reached, as the workload failed")
    return verdict


def wrong_stack(request: Request, stack: Stack, trace: Trace) -> str | None:
    """How the run differs from what was asked for. A program that uses no runtime cannot."""
    runtime, adapter = trace.info.stack.runtime, trace.info.stack.adapter
    if not runtime:
        return None
    if request.runtime and not _is_requested(request.runtime, stack, runtime):
        return (
            f"runtime {request.runtime} was asked for, but the workload loaded "
            f"{runtime.version or 'another'} from {runtime.path}. A run path in the program, or "
            "in a package such as dpctl, wins over --runtime."
        )
    used_ur = any(function.api.name == "ur" for function in trace.functions)
    if stack.adapter and used_ur and adapter != stack.adapter:
        return (
            f"adapter {stack.adapter} was asked for, but the workload ran on "
            f"{adapter or 'none that the trace names'}"
        )
    return None


def _is_requested(wanted: str, stack: Stack, runtime: StackPart) -> bool:
    if covers(wanted, runtime.version or ""):
        return True
    loaded = Path(runtime.path)
    if stack.prefix is None or not loaded.is_absolute():  # an anonymous trace has no folders
        return runtime.version == stack.runtime
    return loaded.is_relative_to(stack.prefix) or (
        (stack.prefix / "lib" / loaded.name).resolve() == loaded.resolve()
    )


def _faults(workload: Workload, run: Run, info: RunInfo) -> Iterator[tuple[str, str]]:
    """Each key of the workload that does not hold, and why."""
    if run.timed_out:
        limit = workload.timeout or DEFAULT_TIMEOUT_S
        yield "timeout", f"the workload did not end within {limit:g} s"
        return
    if run.status != workload.exit:
        signal = f" ({info.signal_name})" if info.signal else ""
        yield "exit", f"the workload ended with status {run.status}{signal}, not {workload.exit}"
    for name, wanted, text in (
        ("stdout", workload.stdout, run.stdout),
        ("stderr", workload.stderr, run.stderr),
    ):
        if wanted is not None and not wanted.search(text):
            empty = "" if text else ": it is empty"
            yield name, f"its {name} does not match {wanted.pattern!r}{empty}"


def _tail(name: str, text: str) -> list[str]:
    lines = text.splitlines()
    if not lines:
        return []
    cut = f", the last {_OUTPUT_LINES} of {len(lines)} lines" if len(lines) > _OUTPUT_LINES else ""
    return [f"{name}{cut}:", *(f"  {line[:_LINE_LENGTH]}" for line in lines[-_OUTPUT_LINES:])]
