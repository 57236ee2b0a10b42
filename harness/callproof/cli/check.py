"""Check a stored trace, or a folder of them, against expectation files and built-in rules.

Of a file, only `expect`, `rules`, `suppress` and `errors` are used. Exits with 0 if all holds,
1 if something is violated, and 2 if that cannot be told or nothing was checked.

Examples:
  callproof check t.cptrace capture.expect.yaml
  callproof check t.cptrace app.cpp      # its `// CALLPROOF:` comments
  callproof check t.cptrace --rules all
  callproof check t.cptrace --rules events,lifetimes --html report.html
  callproof check traces/ --rules all    # one for each rank or host
"""

import argparse
from pathlib import Path

from callproof import progress, report, suite
from callproof.cli._options import add_options
from callproof.cli._results import add_output_options, conclude, print_outcome, require_writable
from callproof.errors import CallproofError
from callproof.ranks.folder import is_folder
from callproof.trace import Trace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE", help="a trace, or a folder of them")
    parser.add_argument(
        "expectations", nargs="*", type=Path, metavar="EXPECTATION", help="a file, a folder, or -"
    )
    add_options(parser, "check")
    add_output_options(parser)


def main(args: argparse.Namespace) -> int:
    if not args.expectations and not args.rules:
        raise CallproofError(
            "there is nothing to check the trace against",
            "Name an expectation file, or add `--rules all`.",
        )
    require_writable(args.html)
    files, rules = suite.load_files(args.expectations), suite.choose_rules(args.rules or ())
    errors = suite.choose_errors(args.error or ())
    if is_folder(args.trace):
        from callproof.ranks.checking import FolderCheck

        checked = FolderCheck(args.trace, files, rules, errors)
        for outcome in () if args.json else checked.outcomes:
            print_outcome(outcome, backtraces=args.backtraces)
        return conclude(checked.outcomes, args, (), **checked.as_json())
    with progress.task("checking the trace"):
        trace = Trace.open(args.trace)
        outcomes = suite.check_stored(trace, args.trace, files, rules, errors)
    mishaps = [f"the workload did not succeed: {report.ending(trace)}"] if trace.info.status else []
    if not args.json:
        for outcome in outcomes:
            print_outcome(outcome, trace, args.backtraces)
        for text in mishaps:
            print(text)
    return conclude(outcomes, args, mishaps)
