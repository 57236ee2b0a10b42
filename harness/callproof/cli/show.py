"""List the calls of a trace as a tree, with polls and loops folded.

Examples:
  callproof show t.cptrace
  callproof show t.cptrace --where 'zeCommandListAppend*' --thread t2
  callproof show t.cptrace --where '{caller: solve}' --backtraces
  callproof show t.cptrace --object event#7
  callproof show t.cptrace --summary --api ur
  callproof show traces/ --summary    # one for each rank or host
"""

import argparse
import json
import math
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from itertools import chain
from pathlib import Path

from callproof import progress, report
from callproof.api.model import API_NAMES
from callproof.errors import CallproofError
from callproof.ranks.folder import is_folder
from callproof.trace import Coverage, Trace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE")

    only = parser.add_argument_group("filters", "A call must pass all. Repeat one to widen it.")
    for flag, metavar, text in (
        ("--where", "PATTERN", "calls that match a name, a glob or a pattern in YAML"),
        ("--object", "NAME", "the life of an object or allocation, such as event#7 or mem#3"),
        ("--thread", "THREAD", "one thread, by its label (t2) or the system's id"),
        ("--region", "NAME", "calls inside a region that the workload marked"),
    ):
        only.add_argument(flag, action="append", default=[], metavar=metavar, help=text)
    only.add_argument(
        "--api", action="extend", default=[], type=_apis, help="ur, ze, cl, or several with commas"
    )
    only.add_argument("--failed", action="store_true", help="calls that failed or did not return")
    only.add_argument("--calls", type=_ids, metavar="FIRST:LAST", help="a range of ids, or one")
    only.add_argument("--since", type=_seconds, metavar="S", help="from this many seconds on")
    only.add_argument("--until", type=_seconds, metavar="S", help="up to this many seconds")

    form = parser.add_argument_group("form")
    form.add_argument(
        "--summary", action="store_true", help="counts and times by function and kernel"
    )
    form.add_argument("--json", action="store_true", help="one object a line, nothing folded")
    form.add_argument("--no-fold", action="store_true", help="every round of polls and loops")
    form.add_argument("--backtraces", action="store_true", help="where each call was made")
    form.add_argument("-v", "--verbose", action="store_true", help="every argument, in full")
    form.add_argument("--raw", action="store_true", help="as -v, with numbers in place of names")


def main(args: argparse.Namespace) -> int:
    filters = report.Filters(
        patterns=args.where,
        objects=args.object,
        failed=args.failed,
        ids=args.calls,
        apis=args.api,
        threads=args.thread,
        regions=args.region,
        since=args.since,
        until=args.until,
    )
    if is_folder(args.trace):
        return _summarize_folder(filters, args)
    with progress.task("reading the trace"):
        trace = Trace.open(args.trace)
        selection = report.select_calls(trace, filters)
    if args.backtraces and not trace.has_backtraces:
        print("callproof: warning: the trace has no backtraces", file=sys.stderr)
    if args.json:
        for text in Coverage.of(trace).warnings:
            print(f"callproof: warning: {report.printable(text)}", file=sys.stderr)
    # Progress would scribble over a listing that someone is reading, in a pager too.
    unread = not sys.stdout.isatty() and (args.json or sys.stdout.seekable())
    with progress.task("listing calls") if unread else nullcontext():
        for line in _lines(trace, selection, args):
            # The next line may be the end of a loop, which takes seconds to find.
            print(f"{line}\n", end="", flush=not unread)
    return 0


def _lines(trace: Trace, selection: report.Selection, args: argparse.Namespace) -> Iterator[str]:
    look = report.Look.of(sys.stdout, args.backtraces)
    if args.summary:
        on_device = report.device_totals(trace, selection)
        if args.json:
            on_host = report.function_totals(trace, selection.matching)
            return map(json.dumps, chain(map(asdict, on_host), map(asdict, on_device)))
        table = report.totals_table(trace, selection.matching, look.color)
        return chain(table, report.device_rows(on_device, look.color))
    if args.json:
        ids = chain.from_iterable(selection.matching)
        return report.json_lines(trace, ids, args.raw, args.backtraces)
    detail: report.Detail = "raw" if args.raw else "full" if args.verbose else "brief"
    return report.tree_lines(trace, selection, look, detail=detail, folded=not args.no_fold)


def _summarize_folder(filters: report.Filters, args: argparse.Namespace) -> int:
    from callproof.ranks.totals import FolderTotals

    if not args.summary:
        raise CallproofError(f"{args.trace} is a folder", "Name one trace in it, or add --summary.")
    totals = FolderTotals(args.trace, filters)
    lines = totals.json_lines() if args.json else totals.lines(report.use_color(sys.stdout))
    sys.stdout.writelines(f"{line}\n" for line in lines)
    sys.stdout.flush()
    warnings = [f"warning: {text}" for text in totals.warnings if args.json]
    for text in (*warnings, *totals.faults):
        print(f"callproof: {report.printable(text)}", file=sys.stderr)
    return 2 if totals.faults else 0


def _apis(text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(API_NAMES):
        raise argparse.ArgumentTypeError(f"{text!r} is not ur, ze or cl")
    return names


def _ids(text: str) -> range:
    match = re.fullmatch(r"([0-9]{0,18}):([0-9]{0,18})|([0-9]{1,18})", text)
    if match:
        first, last = match[1] or match[3] or 0, match[2] or match[3] or sys.maxsize - 1
        if ids := range(int(first), int(last) + 1):
            return ids
    raise argparse.ArgumentTypeError(f"{text!r} is not like 412, 400:450, 400: or :450")


def _seconds(text: str) -> float:
    try:
        if math.isfinite(seconds := float(text)):
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
