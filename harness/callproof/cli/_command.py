"""`callproof run -- CMD`. Standard output is the command's, so the report goes to stderr."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, redirect_stdout

from callproof import progress, suite
from callproof.cli._results import conclude, print_outcome
from callproof.errors import CallproofError
from callproof.findings import Status, exit_status
from callproof.options import ALL_SCHEDULES, CompareOptions, RecordOptions, Request, SuiteOptions
from callproof.suite import Outcome
from callproof.suite.command import CommandRunner
from callproof.suite.workloads import SKIP_STATUS

_OWN = ("timeout", "allow_empty", "quiet")
_FOR_WORKLOADS = ("save", "against", "update_baselines", *vars(CompareOptions()))


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("with a command")
    group.add_argument("--timeout", metavar="S", help="kill the command and its children, and fail")
    group.add_argument(
        "--allow-empty", action="store_true", help="let the rules pass if it makes no calls"
    )
    group.add_argument(
        "-q", "--quiet", action="store_true", help="print a report only if it does not pass"
    )


def refuse_misplaced(args: argparse.Namespace) -> None:
    """The options that mean nothing with a command, or without one."""
    for name in _OWN if args.command is None else _FOR_WORKLOADS:
        if name == "mask" and args.schedule == ALL_SCHEDULES:
            continue
        flag = f"--{name.replace('_', '-')}"
        if getattr(args, name) and args.command is None:
            raise CallproofError(f"{flag} is for a command", "Give one after `--`.")
        if getattr(args, name):
            raise CallproofError(
                f"{flag} is for the workloads of expectation files, not for a command",
                "To compare two runs of a command, use `callproof record` and `callproof diff`.",
            )


def main(args: argparse.Namespace, requests: Sequence[Request], options: SuiteOptions) -> int:
    if not args.command:
        raise CallproofError("there is no command to run", "Give it after `--`.")
    progress.enabled &= not args.quiet
    files = suite.load_files(args.paths)
    rules = suite.choose_rules(options.rules or (() if files else "all"))
    recording = RecordOptions().updated(vars(args))
    with closing(suite.TraceFolder(options.keep)) as traces:
        runner = CommandRunner(
            args.command, files, rules, traces, options, recording, args.allow_empty
        )
        outcomes, statuses = [], set()
        for request, stack in [(it, runner.prepare(it)) for it in requests]:
            label = request.runtime or "" if requests[1:] else ""
            if request.schedule == ALL_SCHEDULES:
                comparing = CompareOptions().updated(vars(args))
                run, judged = runner.run_under_each(request, comparing, label)
                print(run.stdout, end="", file=sys.stderr if args.json else sys.stdout, flush=True)
                print(run.stderr, end="", file=sys.stderr)
            else:
                with _output_to_stderr() if args.json else nullcontext():
                    run = runner.record(stack)
                judged = runner.judge(request, stack, run, label)
            outcomes += judged
            statuses.add(run.status)
        if options.fail_on_skip:
            outcomes = list(map(suite.failing_skips, outcomes))
        for outcome in outcomes:
            if outcome.needs_attention and outcome.trace_path:
                traces.keep(outcome.trace_path)
        status = _report(outcomes, args)
    skipped = all(it.status == Status.SKIPPED for outcome in outcomes for it in outcome.verdicts)
    return SKIP_STATUS if skipped and statuses == {SKIP_STATUS} else status


def _report(outcomes: Sequence[Outcome], args: argparse.Namespace) -> int:
    if args.json:
        return conclude(outcomes, args, costs=[])
    passed = exit_status(it for outcome in outcomes for it in outcome.verdicts) == 0
    with (
        open(os.devnull, "w") as nowhere,  # noqa: PTH123
        redirect_stdout(nowhere if args.quiet and passed else sys.stderr),
    ):
        for outcome in outcomes:
            if outcome.verdicts or outcome.warnings:
                print_outcome(outcome, backtraces=args.backtraces)
        return conclude(outcomes, args)


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """For a command, whose output would spoil the JSON."""
    saved = os.dup(1)
    try:
        os.dup2(2, 1)
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
