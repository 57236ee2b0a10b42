"""Run a command and write its trace. Exits with the command's own status.

With --schedule all, it exits with 1 if the result depends on the schedule, and keeps that trace.

Examples:
  callproof record --runtime 2026.2 -o app.cptrace -- python app.py
  mpirun -n 2 callproof record -o 'app-%r.cptrace' -- ./app
"""

import argparse
import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from callproof.cli._options import add_command, add_options, command_of
from callproof.options import ALL_SCHEDULES, RecordOptions, Request
from callproof.recorder import Run, inherited, outputs, record
from callproof.recorder.launchers import rank_in
from callproof.stack import Stack, resolve
from callproof.trace import Ending, Trace
from callproof.trace.whereabouts import whereabouts


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s -o TRACE [options] -- CMD [ARG...]"
    add_command(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="TRACE",
        required=True,
        help="%%h is the host, %%p the process, %%r the MPI rank",
    )
    add_options(parser, "record")


def main(args: argparse.Namespace) -> int:
    command = command_of(args, "record")
    output = _expand(args.output, os.environ)
    status = None

    def stack_for(request: Request) -> Stack:
        return resolve(request, inherited.environment(), command)

    with outputs.superseding(output):
        options, request = RecordOptions().updated(vars(args)), Request().updated(vars(args))
        if request.schedule == ALL_SCHEDULES:
            run, status = _record_under_each(command, output, options, request, stack_for)
        else:
            run = record(command, output, options, stack=stack_for(request))
    if run.timed_out:
        print(
            f"callproof: killed{f' after {options.timeout:g} s' if options.timeout else ''}; "
            f"`callproof why {run.trace_path}` says what it was waiting for",
            file=sys.stderr,
        )
    if run.hung_or_crashed:
        _print_whereabouts(run.trace_path)
    for warning in run.warnings:
        print(f"callproof: warning: {warning}", file=sys.stderr)
    if run.interrupted:
        raise KeyboardInterrupt
    return status or run.status


def _record_under_each(
    command: list[str],
    output: Path,
    options: RecordOptions,
    request: Request,
    stack_for: Callable[[Request], Stack],
) -> tuple[Run, int]:
    """The run to keep, and the exit status of the comparison."""
    from callproof import report  # one schedule is spared these imports
    from callproof.findings import exit_status
    from callproof.suite.schedules.commands import record_one_of_each, stacks_for

    stacks = stacks_for(request, stack_for)
    run, verdict = record_one_of_each(command, output, options, stacks, replay_input=True)
    print(run.stdout, end="", flush=True)
    told = report.render_verdict(verdict, None, report.use_color(sys.stderr))
    print(run.stderr, told, sep="", file=sys.stderr)
    return run, exit_status([verdict])


def _print_whereabouts(path: Path) -> None:
    from callproof.report.style import one_line  # a run that ends well is spared the import

    trace = Trace.open(path)
    crash = f"ended by {trace.info.signal_name}; `callproof why {path}` says more"
    for line in [crash] * (trace.info.ending is Ending.SIGNALLED) + whereabouts(trace):
        print(f"callproof: {one_line(line)}", file=sys.stderr)


def _expand(template: str, environ: Mapping[str, str]) -> Path:
    rank = str(found.number) if (found := rank_in(environ)) else "0"
    values = {"h": os.uname().nodename, "p": str(os.getpid()), "r": rank, "%": "%"}
    return Path(re.sub(r"%([hpr%])", lambda match: values[match[1]], template))
