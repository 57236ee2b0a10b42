"""Print a first expectation file, made from what recorded runs have in common.

It has the order of the program's calls, and the driver calls inside each UR function. Give several
traces, of other runs, inputs or releases, to leave out what was only chance.

Examples:
  callproof draft a.cptrace b.cptrace > app.expect.yaml
  callproof draft a.cptrace --region solve --function +ur-enqueue
"""

import argparse
from pathlib import Path

from callproof import progress
from callproof.errors import CallproofError
from callproof.expect.drafting import as_file, draft_entries
from callproof.options import listed
from callproof.pattern import parse_pattern
from callproof.trace import Coverage, Trace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("traces", nargs="+", type=Path, metavar="TRACE")
    for flag, text in (
        ("--region", "only the calls in a region that the workload marked"),
        ("--function", "only these calls of the program: a name, a glob or a role"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar="NAME", help=text)


def main(args: argparse.Namespace) -> int:
    functions = parse_pattern({"call": listed(args.function)}).calls if args.function else ()
    with progress.task("reading the traces"):
        traces = [Trace.open(path) for path in args.traces]
    for trace in traces:
        if losses := Coverage.of(trace).losses:
            raise CallproofError(
                f"nothing is known to hold in {trace.path}: {losses[0]}", "Record it again."
            )
    entries = draft_entries(traces, functions, list(dict.fromkeys(args.region)))
    if not entries:
        raise CallproofError(
            "there is nothing to say of the chosen calls that holds in every trace",
            "Choose more calls, or give traces of one adapter, recorded without --only and --skip.",
        )
    print(as_file(entries, [it.info for it in traces]), end="")
    return 0
