"""What `import callproof` offers, as a thin layer over the packages that do the work."""

import inspect
import os
import shlex
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

from callproof import differ, expect, recorder, report, suite
from callproof import trace as stored
from callproof.differ import Altered, Change, Cost, Difference
from callproof.errors import CallproofError
from callproof.findings import Finding, Status, Verdict, exit_status
from callproof.options import (
    ALL_SCHEDULES,
    EACH_SCHEDULE,
    CompareOptions,
    RecordOptions,
    Request,
    SuiteOptions,
    flags,
    listed,
    options_of,
)
from callproof.pattern import parse_pattern, select
from callproof.pattern.analysis.feasibility import lone_flaws
from callproof.ranks.checking import FolderCheck
from callproof.ranks.folder import is_folder
from callproof.stack import Stack, for_worker, resolve
from callproof.suite import workloads
from callproof.suite.schedules import commands

if TYPE_CHECKING:
    from callproof.explore.sweep import Sweep

PathName = str | os.PathLike[str]
CommandLine = PathName | Sequence[PathName]
PatternLike = str | Mapping[str, Any]
Expectation = PathName | Mapping[str, Any] | Sequence[PathName] | Sequence[Mapping[str, Any]]

_FILE_KEYS = frozenset({"expect", "rules"})
_F = TypeVar("_F", bound=Callable[..., Any])


class Trace:
    """The calls of one run, in order of entry. Get one from `record` or `Trace.open`."""

    def __init__(self, path: Path, stdout: str = "", stderr: str = "") -> None:
        self._stored = stored.Trace.open(path)
        self._compared = differ.ComparedRun(self._stored)
        self._checks: tuple[Verdict, ...] = ()
        """Made while it was recorded."""
        self.path = path
        self.stdout = stdout
        """What the workload printed. A trace file does not hold it."""
        self.stderr = stderr

    @classmethod
    def open(cls, path: PathName) -> "Trace":
        return cls(Path(path))

    @property
    def status(self) -> int | None:
        """The workload's exit status as a shell gives it; None while it runs."""
        return self._stored.info.status

    @property
    def timed_out(self) -> bool:
        return self._stored.info.timed_out

    @property
    def stack(self) -> dict[str, str]:
        """The device and the adapter, and the versions of runtime, loader and driver."""
        return self._stored.info.stack.labels

    @property
    def warnings(self) -> list[str]:
        """Whatever makes it less than a whole account of its run."""
        return self._stored.warnings

    def calls(self, pattern: PatternLike | None = None) -> list[stored.Call]:
        """The calls that match a pattern of the expectation language; without one, all."""
        if pattern is None:
            return list(self)
        parsed = parse_pattern(pattern)
        for flaw in lone_flaws(parsed):
            warnings.warn(str(flaw), stacklevel=2)
        return [self[call] for call in select(self._stored, parsed).tolist()]

    def __len__(self) -> int:
        return len(self._stored)

    def __iter__(self) -> Iterator[stored.Call]:
        return iter(self._stored)

    @overload
    def __getitem__(self, ids: int) -> stored.Call: ...
    @overload
    def __getitem__(self, ids: slice) -> list[stored.Call]: ...
    def __getitem__(self, ids: int | slice) -> stored.Call | list[stored.Call]:
        if isinstance(ids, slice):
            return [self._stored[call] for call in range(len(self))[ids]]
        return self._stored[ids]

    def __repr__(self) -> str:
        return f"<callproof.Trace of {len(self):,} calls at {self.path}>"


@dataclass(frozen=True, repr=False)
class Result:
    """What `check` found. It is true only if something was checked and all of that holds."""

    checks: tuple[Verdict, ...]
    _trace: stored.Trace | None = field(compare=False)

    @property
    def passed(self) -> bool:
        return exit_status(self.checks) == 0

    @property
    def findings(self) -> list[Finding]:
        return [finding for check in self.checks for finding in check.findings]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        shown = [check for check in self.checks if check.status in suite.TROUBLE] or self.checks
        return "\n".join(report.render_verdict(check, self._trace) for check in shown)


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `diff` found. Like an empty list, it is false if the runs are known to be the same."""

    _difference: Difference

    @property
    def changes(self) -> tuple[Change, ...]:
        return self._difference.changes

    @property
    def costs(self) -> tuple[Cost, ...]:
        """What grew or shrank."""
        return self._difference.costs

    @property
    def findings(self) -> list[Finding]:
        """The warnings about costs and output. Those that `errors` names make it true."""
        return list(self._difference.findings)

    @property
    def context(self) -> tuple[Altered, ...]:
        """The versions, extensions and answers to queries that differ."""
        difference = self._difference
        return (*difference.versions, *difference.extensions, *difference.answers)

    def __bool__(self) -> bool:
        return self._difference.status != Status.PASSED

    def __repr__(self) -> str:
        return report.render_difference(self._difference)


def taking_options(function: _F) -> _F:
    """Spells out the `**options` of `function` for `help` and `inspect`."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
        for name, option in options_of("record").items()
        if name not in signature.parameters
    ]
    vars(function)["__signature__"] = signature.replace(parameters=own + options)
    return function


@taking_options
def record(
    cmd: CommandLine,
    output: PathName | None = None,
    *,
    env: Mapping[str, str | None] | None = None,
    cwd: PathName | None = None,
    **options: Any,
) -> Trace:
    """Run `cmd` under the tracer, however it ends: see `status` and `timed_out`.

    It takes the options of `callproof record`. `env` holds changes to this process's environment;
    None unsets. Without `output`, the trace's file lasts as long as the returned object.
    With `schedule="all"`, `check` says whether the results agreed.
    """
    scratch = Path(tempfile.mkdtemp(prefix="callproof-"))
    path = Path(output) if output else scratch / "run.cptrace"
    try:
        trace = record_command(words(cmd), path, env, cwd, options)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    weakref.finalize(trace, shutil.rmtree, scratch, ignore_errors=True)
    return trace


def record_command(
    command: Sequence[str],
    output: Path,
    env: Mapping[str, str | None] | None,
    cwd: PathName | None,
    *options: Mapping[str, Any],
    worker: int | None = None,
) -> Trace:
    """Of the `options`, later ones overrule earlier ones."""
    given = {name: it for each in options for name, it in each.items() if it not in (None, "")}
    if unknown := given.keys() - flags("record"):
        raise TypeError(f"record() got an unexpected keyword argument {min(unknown)!r}")
    request, recording = Request().updated(given), RecordOptions().updated(given)
    command = workloads.with_own_python(command)
    stack_for = partial(_stack_for, command, env, worker)
    checks: list[Verdict] = []
    if request.schedule == ALL_SCHEDULES:
        stacks = commands.stacks_for(request, stack_for)
        run, *checks = commands.record_one_of_each(command, output, recording, stacks, cwd=cwd)
        stack = stacks[EACH_SCHEDULE[0]]
    else:
        stack = stack_for(request)
        run = recorder.record(command, output, recording, stack=stack, cwd=cwd, capture=True)
    trace = Trace(output, run.stdout, run.stderr)
    trace._checks = tuple(checks)
    trace._compared = differ.ComparedRun(trace._stored, run.stdout)
    if mismatch := workloads.wrong_stack(request, stack, trace._stored):
        raise CallproofError(mismatch)
    return trace


def check(
    trace: Trace | PathName,
    *expectations: Expectation,
    rules: str | Iterable[str] = (),
    errors: str | Iterable[str] = (),
) -> Result:
    """Check a trace against built-in rules and expectations: files, entries or lists of either.

    Given a folder, it checks every trace in it, and each check and finding has its `share`.
    The warnings of the rules named in `errors` fail.
    """
    files = [file for expectation in expectations for file in _load(expectation)]
    choices, fatal = suite.choose_rules(rules), suite.choose_errors(errors)
    made = trace._checks if isinstance(trace, Trace) else ()
    if not files and not choices:
        if made:
            return Result(made, None)
        raise CallproofError(
            "there is nothing to check the trace against", 'Pass an expectation, or rules="all".'
        )
    if not isinstance(trace, Trace) and is_folder(Path(trace)):
        outcomes = FolderCheck(Path(trace), files, choices, fatal).outcomes
        return Result(sum((outcome.verdicts for outcome in outcomes), ()), None)
    opened = _opened(trace)
    outcomes = suite.check_stored(opened._stored, opened.path, files, choices, fatal)
    return Result(sum((outcome.verdicts for outcome in outcomes), ()) + made, opened._stored)


def diff(
    a: Trace | PathName,
    b: Trace | PathName,
    *,
    exact: bool = False,
    ignore: PatternLike | Iterable[PatternLike] = (),
    api: str | Iterable[str] = (),
    errors: str | Iterable[str] = (),
    threshold: str | Iterable[str] = (),
    mask: str | Iterable[str] = (),
    accept: PathName | None = None,
) -> Comparison:
    """Compare what two runs did, as `callproof diff` does, and the output that `record` kept."""
    given = {"ignore": ignore, "threshold": threshold, "mask": mask, "accept": accept}
    fatal = suite.comparison_errors(errors)
    options = differ.Options.of(CompareOptions().updated(given), fatal, exact, listed(api))
    return Comparison(differ.compare(_opened(a)._compared, _opened(b)._compared, options))


def sweep(
    cmd: CommandLine,
    *,
    env: Mapping[str, str | None] | None = None,
    cwd: PathName | None = None,
    **options: Any,
) -> "Sweep":
    """Fail each driver call of `cmd` in turn. The result is true if nothing broke.

    It takes the options of `callproof sweep`, and `env` and `cwd` as `record` does.
    """
    with closing(suite.TraceFolder(SuiteOptions().updated(options).keep)) as traces:
        return sweep_command(words(cmd), traces, env, cwd, options)


def sweep_command(
    command: Sequence[str],
    traces: suite.TraceFolder,
    env: Mapping[str, str | None] | None,
    cwd: PathName | None,
    options: Mapping[str, Any],
    worker: int | None = None,
) -> "Sweep":
    from callproof.explore.sweep import SweptProgram, run_sweep

    if unknown := options.keys() - flags("sweep"):
        raise TypeError(f"sweep() got an unexpected keyword argument {min(unknown)!r}")
    request, command = Request().updated(options), workloads.with_own_python(command)
    stack = _stack_for(command, env, worker, request)
    folder = Path(cwd).absolute() if cwd else None
    return run_sweep(SweptProgram(command, request, stack, folder, env or {}), options, traces)


def _stack_for(
    command: Sequence[str],
    env: Mapping[str, str | None] | None,
    worker: int | None,
    request: Request,
) -> Stack:
    return for_worker(resolve(request, workloads.environment_with(env or {}), command), worker)


def words(command: CommandLine) -> list[str]:
    """A string is split as a shell would, but no shell runs it."""
    if isinstance(command, os.PathLike):
        return [os.fspath(command)]
    try:
        return shlex.split(command) if isinstance(command, str) else [str(word) for word in command]
    except ValueError as error:
        raise CallproofError(f"cannot split the command {command!r}: {error}") from error


def _opened(trace: Trace | PathName) -> Trace:
    return trace if isinstance(trace, Trace) else Trace.open(trace)


def _paths(items: Sequence[object]) -> list[Path]:
    """Empty unless all the items are paths."""
    paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    return paths if len(paths) == len(items) else []


def _load(expectation: Expectation) -> list[expect.ExpectationFile]:
    if isinstance(expectation, str | os.PathLike):
        return suite.load_files([Path(expectation)])
    if isinstance(expectation, Sequence) and (paths := _paths(expectation)):
        return suite.load_files(paths)
    if not isinstance(expectation, Mapping):
        document: Mapping[str, Any] = {"expect": expectation}
    else:
        document = expectation if _FILE_KEYS & expectation.keys() else {"expect": [expectation]}
    return [expect.loads(document, rule_names=suite.rule_names())]
