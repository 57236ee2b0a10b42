"""Compare what two runs did, call by call.

Addresses, times, poll counts and the interleaving of threads never count. Versions, extensions
and the answers to queries are listed, but do not make runs differ. Exits with 0 if there is no
difference, 1 if there is, and 2 if a part of the runs could not be compared.

Examples:
  callproof diff before.cptrace after.cptrace
  callproof diff before.cptrace after.cptrace --api ze --ignore 'zeKernelSet*'
"""

import argparse
import json
import sys
from pathlib import Path

from callproof import differ, progress, report
from callproof.cli._results import add_output_options, require_writable
from callproof.findings import Verdict, exit_status
from callproof.trace import Trace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=Path, metavar="A")
    parser.add_argument("after", type=Path, metavar="B")
    parser.add_argument(
        "--exact",
        action="store_true",
        help="also count what varies with timing: cache traffic and waits on complete work",
    )
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave out the calls that match, and those inside them",
    )
    parser.add_argument(
        "--api", action="append", default=[], metavar="ur|ze|cl,...", help="compare only these"
    )
    add_output_options(parser)


def main(args: argparse.Namespace) -> int:
    require_writable(args.html)
    options = differ.Options.parse(exact=args.exact, ignore=args.ignore, apis=args.api)
    with progress.task("comparing the traces"):
        traces = Trace.open(args.before), Trace.open(args.after)
        difference = differ.compare(*traces, options)
    if args.html:
        from callproof.report.html import write_difference_html

        write_difference_html(args.html, difference, *traces)
    if args.json:
        print(json.dumps(report.difference_json(difference, traces), indent=2))
    else:
        print(report.render_difference(difference, report.use_color(sys.stdout), traces))
    return exit_status([Verdict("diff", difference.status)])
