"""Stands in for a worker's Python: runs the real one under the tracer, and checks the trace."""

import fcntl
import os
import pickle
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from callproof import recorder, report, suite
from callproof.errors import CallproofError
from callproof.findings import EMPTY_SCOPE, Finding, Severity, Status, Verdict
from callproof.options import RecordOptions, Request, SuiteOptions
from callproof.report.text.results import merge_rules
from callproof.rules.marked_tests import charged_test
from callproof.stack import Stack
from callproof.suite.workloads import wrong_stack
from callproof.trace import Trace

RESULT_SUFFIX = ".result"


@dataclass(frozen=True)
class Orders:
    request: Request
    stack: Stack
    recording: RecordOptions
    options: SuiteOptions
    expectations: Sequence[Path]


@dataclass(frozen=True)
class Charge:
    """What one check has against one test, or with an empty `test` against the whole run."""

    test: str
    findings: tuple[Finding, ...]
    failure: str
    """The whole account, unless there are only warnings."""
    unmatched: str = ""
    """The entry, if it only found nothing to check here, as another worker may have."""


@dataclass(frozen=True)
class WorkerResult:
    charges: list[Charge] = field(default_factory=list)
    stack: str = ""
    """Empty if the worker made no calls."""
    suppressed: int = 0


def command_for(orders: Orders, path: Path) -> list[str]:
    """It leaves a result beside `path` for each start, in a file that is locked until then."""
    path.write_bytes(pickle.dumps(orders))
    start = f"from {__name__} import main; main()"
    return [sys.executable, "-P", "-c", start, str(path)]


def main() -> None:
    path, arguments = Path(sys.argv[1]), sys.argv[2:]
    orders: Orders = pickle.loads(path.read_bytes())
    with path.with_name(f"{os.getpid()}{RESULT_SUFFIX}").open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with suppress(KeyboardInterrupt):
            try:
                result = _run(orders, [sys.executable, *arguments])
            except CallproofError as error:
                result = WorkerResult([Charge("", (), str(error))])
            pickle.dump(result, file)


def _run(orders: Orders, command: Sequence[str]) -> WorkerResult:
    options = orders.options
    with closing(suite.TraceFolder(options.keep)) as traces:
        output = traces.name(f"pytest-{os.getpid()}")
        run = recorder.record(command, output, orders.recording, stack=orders.stack)
        # xdist replaces a worker that has crashed as soon as this pipe is closed.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if run.interrupted:
            raise KeyboardInterrupt
        trace = Trace.open(output)
        if mismatch := wrong_stack(orders.request, orders.stack, trace):
            raise CallproofError(mismatch)
        if not len(trace) and not suite.check_complete(trace):
            return WorkerResult()
        files, rules = suite.load_files(orders.expectations), suite.choose_rules(options.rules)
        outcomes = suite.check_stored(trace, output, files, rules, options.error)
        verdicts = [it for outcome in outcomes for it in outcome.verdicts]
        charges = list(_charges(verdicts, trace, options.backtraces))
        if any(it.failure for it in charges):
            traces.keep(output)
        return WorkerResult(charges, str(trace.info.stack), sum(it.suppressed for it in verdicts))


def _charges(verdicts: Sequence[Verdict], trace: Trace, backtraces: bool) -> Iterator[Charge]:
    def told(account: str) -> str:
        return f"{account}\ntrace kept: {trace.path}"

    for verdict in (it for it in verdicts if it.status != Status.KNOWN_FAILURE):
        by_test = defaultdict(list)
        for finding in verdict.findings:
            by_test[charged_test(trace, finding)].append(finding)
        for test, findings in by_test.items():
            own = replace(verdict, findings=tuple(findings), stretches=None, suppressed=0)
            fails = any(it.severity is Severity.ERROR for it in findings)
            failure = told(report.render_verdict(own, trace, False, backtraces)) if fails else ""
            unmatched = any(it.key == EMPTY_SCOPE for it in findings)
            yield Charge(test, own.findings, failure, verdict.name if unmatched else "")
    undecided = (it for it in verdicts if it.status == Status.UNDECIDED)
    if lines := [report.verdict_line(it) for it in merge_rules(undecided)]:
        yield Charge("", (), told("\n".join(lines)))
