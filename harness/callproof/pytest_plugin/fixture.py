"""The object behind the `callproof` fixture."""

import inspect
import pickle
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any

import pytest

from callproof import _public, report, suite
from callproof._public import CommandLine, Expectation, PathName, Result, Trace
from callproof.errors import CallproofError
from callproof.findings import COMPARISON_WARNINGS
from callproof.options import ALL_SCHEDULES, flags, listed
from callproof.pytest_plugin import child
from callproof.pytest_plugin.session import Session, note_findings, note_warnings
from callproof.pytest_plugin.summary import NOTES, Notes
from callproof.stack import UnsupportedStack
from callproof.suite.workloads import DEFAULT_TIMEOUT_S
from callproof.trace.metadata import unreached
from callproof.trace.whereabouts import whereabouts

if TYPE_CHECKING:
    from callproof.explore.sweep import Sweep

__tracebackhide__ = True


class Callproof:
    """Like `callproof.record`, `check`, `diff` and `sweep`, but what is amiss fails the test."""

    def __init__(self, item: pytest.Item, runtime: str | None) -> None:
        self._item = item
        self._session = Session.of(item.config)
        request = self._session.requests[0].updated({"runtime": runtime})
        self._options = vars(request) | vars(self._session.recording)
        self._notes = item.stash.setdefault(NOTES, Notes())

    @_public.taking_options
    def record(
        self,
        workload: CommandLine | Callable[..., object],
        *args: object,
        exit: int | None = 0,
        timeout: float | None = DEFAULT_TIMEOUT_S,
        device: str | None = None,
        env: Mapping[str, str | None] | None = None,
        cwd: PathName | None = None,
        **options: Any,
    ) -> Trace:
        """Trace a command, or a function that a child process calls with `args`.

        It must end with the status `exit`; None allows any ending, the timeout included. The
        trace must be complete. An option that is left out has the value that pytest was given.
        """
        given = self._options, options, {"timeout": timeout, "device": device}
        output = self._session.traces.name(
            f"{suite.slugify(self._item.name)}-{uuid.uuid4().hex[:6]}"
        )
        try:
            with tempfile.TemporaryDirectory(prefix="callproof-") as scratch:
                command = _command(workload, args, Path(scratch, "call"))
                worker = self._session.worker
                trace = _public.record_command(command, output, env, cwd, *given, worker=worker)
        except UnsupportedStack as error:
            pytest.skip(error.cause)
        self._session.note_run(self._item, output, trace._stored.info.stack)
        # pytest shows these with a failure.
        sys.stdout.write(report.printable(trace.stdout))
        sys.stderr.write(report.printable(trace.stderr))
        for verdict in trace._checks:
            note_findings(self._item, [verdict])
            if verdict.status in suite.TROUBLE:
                pytest.fail(report.render_verdict(verdict, None))
        if exit is not None and (trace.timed_out or trace.status != exit):
            fault = f"ended with status {trace.status}, not {exit}"
            fault = f"did not end within {timeout:g} s" if trace.timed_out else fault
            lines = [f"the workload {fault}", *whereabouts(trace._stored)]
            pytest.fail(report.printable("\n".join(lines)))
        for verdict in suite.check_complete(trace._stored):
            pytest.fail(report.verdict_line(verdict))
        for warning in map(unreached, trace._stored.info.inject):
            if warning in trace.warnings:
                pytest.fail(warning)
        return trace

    def check(
        self,
        trace: Trace | PathName,
        *expectations: Expectation,
        rules: str | Iterable[str] = (),
        errors: str | Iterable[str] = (),
    ) -> Result:
        """Fail unless the expectations and rules hold. Skip if none applies to the stack."""
        result = _public.check(trace, *expectations, rules=rules, errors=errors)
        always = suite.choose_errors(self._session.options.error)
        result = replace(result, checks=tuple(suite.promoted(it, always) for it in result.checks))
        note_findings(self._item, result.checks)
        if result.checks and all(check.status == "skipped" for check in result.checks):
            pytest.skip(report.printable(result.checks[0].reason))
        if not result.passed:
            pytest.fail(str(result))
        return result

    def assert_same(self, a: Trace | PathName, b: Trace | PathName, **options: Any) -> None:
        """Fail unless `callproof.diff` finds no difference. pytest's own options apply too."""
        session = self._session
        always = [it for it in session.options.error if it in ("all", *COMPARISON_WARNINGS)]
        errors = [*always, *listed(options.get("errors", ()))]
        given: dict[str, Any] = vars(session.comparing) | options | {"errors": errors}
        difference = _public.diff(a, b, **given)
        note_warnings(self._item, difference.findings)
        if difference:
            pytest.fail(str(difference))

    def sweep(
        self,
        workload: CommandLine | Callable[..., object],
        *args: object,
        env: Mapping[str, str | None] | None = None,
        cwd: PathName | None = None,
        **options: Any,
    ) -> "Sweep":
        """Fail each driver call of a command or a function in turn, and the test on a fault."""
        session = self._session
        inherited = self._options | {"mask": session.comparing.mask}
        if inherited["schedule"] == ALL_SCHEDULES:  # each failure has just one run
            del inherited["schedule"]
        given = {name: it for name, it in inherited.items() if it and name in flags("sweep")}
        # The commands that repeat a fault need a function's file, so it stays after a failure.
        scratch = Path(tempfile.mkdtemp(prefix="callproof-"))
        found = None
        try:
            command = _command(workload, args, scratch / "call")
            found = _public.sweep_command(
                command, session.traces, env, cwd, given | options, session.worker
            )
        except UnsupportedStack as error:
            pytest.skip(error.cause)
        finally:
            if not (callable(workload) and found is not None and found.faults):
                shutil.rmtree(scratch)
        self._notes.stacks.append(report.printable(str(found.stack)))
        if not found:
            pytest.fail(str(found))
        return found

    def close(self) -> None:
        for path in self._notes.traces:
            self._session.traces.discard(path)


def _command(
    workload: CommandLine | Callable[..., object], args: Sequence[object], request: Path
) -> list[str]:
    if not callable(workload):
        return [*_public.words(workload), *map(str, args)]
    deferred = (
        inspect.iscoroutinefunction,
        inspect.isgeneratorfunction,
        inspect.isasyncgenfunction,
    )
    if not isinstance(workload, FunctionType) or any(test(workload) for test in deferred):
        raise CallproofError(f"cannot record {workload!r}", "Wrap it in a plain function.")
    try:
        return child.command_for(workload, args, request)
    except (pickle.PicklingError, TypeError, AttributeError, ValueError) as error:
        raise CallproofError(
            f"cannot send {workload.__qualname__} to a child process: {error}",
            "Its arguments, and the test's variables that it uses, must be picklable.",
        ) from error
