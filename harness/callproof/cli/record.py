"""Run a command and write its trace. Exits with the command's own status.

Examples:
  callproof record --runtime 2026.2 -o app.cptrace -- python app.py
  mpirun -n 2 callproof record -o 'app-%r.cptrace' -- ./app
"""

import argparse
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from callproof.cli._options import add_options
from callproof.errors import CallproofError
from callproof.options import RecordOptions, Request
from callproof.recorder import inherited, outputs, record
from callproof.recorder.launchers import rank_in
from callproof.stack import resolve
from callproof.trace import Ending, Trace
from callproof.trace.whereabouts import whereabouts


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s -o TRACE [options] -- CMD [ARG...]"
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.add_argument(
        "-o",
        "--output",
        metavar="TRACE",
        required=True,
        help="%%h is the host, %%p the process, %%r the MPI rank",
    )
    add_options(parser, "record")


def main(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise CallproofError("there is no command to record", "Give it after `--`.")
    output = _expand(args.output, os.environ)
    with outputs.superseding(output):
        options = RecordOptions().updated(vars(args))
        stack = resolve(Request().updated(vars(args)), inherited.environment(), command)
        run = record(command, output, options, stack=stack)
    if run.timed_out:
        print(
            f"callproof: killed after {options.timeout:g} s; "
            f"`callproof why {run.trace_path}` says what it was waiting for",
            file=sys.stderr,
        )
    if run.hung_or_crashed:
        _print_whereabouts(run.trace_path)
    for warning in run.warnings:
        print(f"callproof: warning: {warning}", file=sys.stderr)
    if run.interrupted:
        raise KeyboardInterrupt
    return run.status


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
