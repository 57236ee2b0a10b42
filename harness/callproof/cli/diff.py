"""Compare what two runs did, call by call, and what that cost.

Addresses and the interleaving of threads never count. Versions, extensions and start-up probes
are listed, but do not make runs differ. More time, memory or calls is a warning. Exits with 0 if
there is no difference, 1 if there is, and 2 if a part of the runs could not be compared.

Examples:
  callproof diff before.cptrace after.cptrace
  callproof diff before.cptrace after.cptrace --error cost --accept reviewed.yaml
  callproof diff before.cptrace after.cptrace --api ze --ignore 'zeKernelSet*'
"""

import argparse
import json
import sys
from pathlib import Path

from callproof import differ, progress, report
from callproof.cli._options import add_options
from callproof.cli._results import add_output_options, require_writable, tell_unused
from callproof.findings import Verdict, exit_status
from callproof.options import CompareOptions
from callproof.suite import comparison_errors
from callproof.trace import Trace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=Path, metavar="A")
    parser.add_argument("after", type=Path, metavar="B")
    parser.add_argument(
        "--exact",
        action="store_true",
        help="also count what varies with timing: cache traffic, probes, waits on complete work",
    )
    parser.add_argument(
        "--api", action="append", default=[], metavar="ur|ze|cl,...", help="compare only these"
    )
    add_options(parser, "diff")
    add_output_options(parser)


def main(args: argparse.Namespace) -> int:
    require_writable(args.html)
    errors = comparison_errors(args.error or ())
    options = differ.Options.of(CompareOptions().updated(vars(args)), errors, args.exact, args.api)
    with progress.task("comparing the traces"):
        traces = Trace.open(args.before), Trace.open(args.after)
        difference = differ.compare(*traces, options)
    tell_unused(options, [difference])
    if args.html:
        from callproof.report.html import write_difference_html

        write_difference_html(args.html, difference, *traces)
    if args.json:
        print(json.dumps(report.difference_json(difference, traces), indent=2))
    else:
        print(
            report.render_difference(
                difference, report.use_color(sys.stdout), traces, args.backtraces
            )
        )
    return exit_status([Verdict("diff", difference.status)])
