"""Record a command, or the workload of each expectation file, and check it.

A command keeps its input and output, and the report goes to standard error. It is checked against
each PATH and the --rules, or without either against all rules. With neither a command nor a PATH,
the bundled suite runs.

Exits with 0 if all holds, 1 if something is violated, and 2 if that cannot be told or nothing
was checked. An expectation file runs commands, as a Makefile does.

Examples:
  callproof run -- ./app --size 100
  callproof run app.cpp --rules all -- ./app     # with the `// CALLPROOF:` comments of app.cpp
  callproof run --runtime 2026.2
  callproof run my/expectations --runtime 2026.0 --runtime 2026.2    # a table by release
  callproof run --save before      # then update the driver, and:
  callproof run --against before --error cost --error output
"""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from itertools import chain
from pathlib import Path

from callproof import progress, report, suite
from callproof.cli import _command
from callproof.cli._options import add_options
from callproof.cli._results import (
    add_output_options,
    conclude,
    print_outcome,
    require_writable,
    tell_unused,
)
from callproof.errors import CallproofError
from callproof.findings import COMPARISON_WARNINGS
from callproof.options import ALL_SCHEDULES, CompareOptions, RecordOptions, Request, SuiteOptions
from callproof.report.text.results import results_table
from callproof.suite import Job, Outcome
from callproof.suite.runner import Runner
from callproof.suite.saved import SavedRun, Saver
from callproof.yamlfile import is_yaml


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [PATH...] [-- CMD [ARG...]]"
    parser.set_defaults(command=None)
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="an expectation file, a folder of them, a source file, or - for standard input",
    )
    add_options(parser, "run")
    _command.configure(parser)
    add_output_options(parser)
    parser.add_argument(
        "--save", type=Path, metavar="DIR", help="run three times, and save verdicts and traces"
    )
    parser.add_argument("--against", type=Path, metavar="DIR", help="compare with a saved run")


def main(args: argparse.Namespace) -> int:
    requests, options = Request.each(vars(args)), SuiteOptions().updated(vars(args))
    several = len(requests) > 1
    if args.command and all(map(_holds_expectations, args.command)):
        # In release 0.1.0, `--` only ended the options.
        args.paths, args.command = [*args.paths, *map(Path, args.command)], None
    _command.refuse_misplaced(args)
    _refuse_conflicts(args, several)
    require_writable(args.html)
    if args.command is not None:
        return _command.main(args, requests, options)
    _refuse_program(args.paths)
    paths = args.paths or [suite.bundled_suite()]
    rules = suite.choose_rules(options.rules)
    files = [suite.with_rules(file, rules) for file in suite.load_files(paths)]
    jobs = [job for file in files for job in suite.plan(file, requests)]
    comparing = CompareOptions().updated(vars(args))
    _require_comparison(args, options, comparing, jobs)
    saved = SavedRun(args.against) if args.against else None
    gone, unchosen = saved.left_out(paths, files, jobs) if saved else ([], 0)
    if unchosen:
        _tell(f"{unchosen} of the saved runs are not repeated here")

    with ExitStack() as cleanup:
        traces = cleanup.enter_context(closing(suite.TraceFolder(options.keep)))
        runner = Runner(traces, options, RecordOptions().updated(vars(args)), comparing=comparing)
        cleanup.callback(runner.close)
        for job in jobs:
            runner.prepare(job)
        saver = cleanup.enter_context(closing(Saver(args.save))) if args.save else None
        outcomes = []
        for outcome in chain(_run(jobs, runner, saved, saver), gone):
            outcomes.append(outcome)
            if outcome.needs_attention and outcome.trace_path:
                traces.keep(outcome.trace_path)
            if not args.json and (not several or outcome.needs_attention):
                print_outcome(outcome, backtraces=options.backtraces)
        if saver and (refusal := saver.finish()):
            _tell(refusal)
        if not args.json and several:
            print(results_table(outcomes, report.use_color(sys.stdout)))
        differences = [
            (it, difference) for it in outcomes for difference in it.differences.values()
        ]
        if differences:
            tell_unused(runner.comparison_options, [it for _, it in differences])
        costs = [
            {"file": str(it.path), "variant": it.variant, **asdict(cost)}
            for it, difference in differences
            for cost in difference.costs
        ]
        return conclude(outcomes, args, costs=costs)


def _holds_expectations(word: str) -> bool:
    return (is_yaml(word) or os.path.isdir(word)) and not shutil.which(word)  # noqa: PTH112


def _refuse_program(paths: Sequence[Path]) -> None:
    """The `--` before a command is easily forgotten."""
    for path in paths[:1]:
        is_on_path = not os.path.lexists(path) and shutil.which(path)
        if is_on_path or (not path.suffix and shutil.which(path.absolute())):
            raise CallproofError(
                f"{path} is a program, where an expectation file is due",
                "Give a command after `--`: callproof run -- CMD",
            )


def _tell(text: str) -> None:
    print(report.printable(f"callproof: {text}"), file=sys.stderr)


def _refuse_conflicts(args: argparse.Namespace, several: bool) -> None:
    if sum(map(bool, (args.against, args.update_baselines, args.mutate))) > 1:
        raise CallproofError("--against, --update-baselines and --mutate exclude one another")
    if several and (args.save or args.update_baselines):
        option = "--save" if args.save else "--update-baselines"
        raise CallproofError(f"{option} stores the traces of one runtime", "Give --runtime once.")
    if args.save and (args.mutate or args.update_baselines):
        raise CallproofError("--save goes with neither --mutate nor --update-baselines")
    if args.save and args.against and args.save.resolve() == args.against.resolve():
        raise CallproofError(
            "--save would overwrite the run that --against names", "Save to another folder."
        )


def _require_comparison(
    args: argparse.Namespace, options: SuiteOptions, comparing: CompareOptions, jobs: Sequence[Job]
) -> None:
    """A gate that compares nothing would always pass."""
    given = [f"--error {it}" for it in options.error if it in COMPARISON_WARNINGS]
    given += [f"--{name}" for name, value in vars(comparing).items() if value]
    if any(job.request.schedule == ALL_SCHEDULES for job in jobs):
        given = [it for it in given if it != "--mask"]
    if given and not (args.against or args.save or any(job.baseline for job in jobs)):
        raise CallproofError(
            f"{given[0]} is for a comparison, and nothing is compared here",
            "Add --against DIR, or a `baseline` to the file.",
        )


def _run(
    jobs: Sequence[Job], runner: Runner, saved: SavedRun | None, saver: Saver | None
) -> Iterator[Outcome]:
    for number, job in enumerate(jobs, 1):
        with progress.task(f"running {job.path.name} {job.label} ({number} of {len(jobs)})"):
            outcome = saver.run(runner, job) if saver else runner.run(job)
            outcome = saved.compare(runner, job, outcome) if saved else outcome
        yield suite.failing_skips(outcome) if runner.options.fail_on_skip else outcome
