"""Explain what a call waits for, or whether two calls are ordered.

Without a call, explain those that did not return, and the last poll of a thread that was
spinning. That works while the workload still hangs.

Examples:
  callproof why t.cptrace
  callproof why t.cptrace 412
  callproof why t.cptrace 388 412
"""

import argparse
import sys
from pathlib import Path

from callproof import order, progress, report
from callproof.errors import CallproofError
from callproof.trace import Coverage, Ending, Trace

_MAX_EXPLAINED = 32


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE")
    parser.add_argument("call", nargs="?", type=_id, metavar="CALL", help="an id from `show`")
    parser.add_argument("other", nargs="?", type=_id, metavar="CALL", help="a second id")


def main(args: argparse.Namespace) -> int:
    look = report.Look.of(sys.stdout)
    with progress.task("reading the trace"):
        trace = Trace.open(args.trace)
    for call in (args.call, args.other):
        if call is not None and not 0 <= call < len(trace):
            raise CallproofError(
                f"{args.trace} has no call {call}",
                f"It has {len(trace):,}, numbered from 0; `callproof show` lists them.",
            )
    print(*report.introduction(trace, look.color), sep="\n", end="\n\n", flush=True)
    explainer = report.Explainer(trace, look)

    if args.other is not None:
        with progress.task("following the device's work"):
            relation = order.relation(trace, args.call, args.other)
        print(*explainer.relation(args.call, args.other, relation), sep="\n")
        return 2 if relation.ordering == order.Ordering.UNKNOWN else 0

    calls = [args.call]
    if args.call is None:
        calls = report.outermost_unfinished(trace) + report.last_polls(trace)
    if not calls:
        incomplete = bool(Coverage.of(trace).warnings)
        print("Every recorded call returned." if incomplete else "Every call returned.")
        if trace.info.ending in (Ending.TIMED_OUT, Ending.RUNNING):
            print("If the workload hangs, it does so outside the calls that are traced.")
        return 2 if incomplete else 0
    with progress.task("following the device's work"):
        answers = order.explanations(trace, calls[:_MAX_EXPLAINED])
    print("\n\n".join("\n".join(explainer.tree(answer)) for answer in answers))
    if rest := calls[_MAX_EXPLAINED:]:
        print(f"\n{len(rest):,} more did not return; `callproof show --failed` lists them.")
    return 0


def _id(text: str) -> int:
    """With or without the `#` that explanations print."""
    try:
        return int(text.removeprefix("#"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a call's id, such as 412") from None
