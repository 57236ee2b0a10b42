"""Fail each driver call of a program in turn, and report what does not survive that.

The program runs as it is, then again for each place where Level Zero or OpenCL can fail.
Exits with 1 if a failure leads to a crash, a hang, wrong output or an error of the rules, and
with 2 if time runs out or the program fails by itself.

Examples:
  callproof sweep --runtime 2026.2 -- ./app
  callproof sweep --only 'urEnqueue*' --result OUT_OF_DEVICE_MEMORY --json -- python app.py
"""

import argparse
import json
import sys
from contextlib import closing

from callproof import report
from callproof.cli._options import add_command, add_options, command_of
from callproof.explore.sweep import SweptProgram, run_sweep
from callproof.explore.sweep.reporting import render, sweep_json
from callproof.options import Request, SuiteOptions
from callproof.recorder import inherited
from callproof.stack import resolve
from callproof.suite import TraceFolder


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- CMD [ARG...]"
    add_command(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object instead")
    add_options(parser, "sweep")


def main(args: argparse.Namespace) -> int:
    command = command_of(args, "sweep")
    request = Request().updated(vars(args))
    program = SweptProgram(command, request, resolve(request, inherited.environment(), command))
    with closing(TraceFolder(SuiteOptions().updated(vars(args)).keep)) as traces:
        sweep = run_sweep(program, vars(args), traces)
    if args.json:
        print(json.dumps(sweep_json(sweep), indent=2))
    else:
        print(render(sweep, report.use_color(sys.stdout), args.backtraces))
    return sweep.status
