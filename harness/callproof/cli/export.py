"""Write a trace as a Perfetto timeline or as JSON Lines.

Open the timeline at ui.perfetto.dev. It has the device's times if the trace was recorded with
--device-times.

Examples:
  callproof export t.cptrace -o t.json
  callproof export t.cptrace -o calls.jsonl.gz
"""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from callproof import progress, report
from callproof.errors import CallproofError
from callproof.trace import Coverage, Trace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="compressed if it ends in .gz; - is standard output",
    )
    parser.add_argument(
        "--format",
        choices=("perfetto", "jsonl"),
        help="default: jsonl for a FILE named .jsonl or .ndjson, otherwise perfetto",
    )


def main(args: argparse.Namespace) -> int:
    with progress.task("reading the trace"):
        trace = Trace.open(args.trace)
    output: Path = args.output
    if output.suffix == ".cptrace" or output.resolve() == args.trace.resolve():
        raise CallproofError(f"{output} names a trace", "Name the export .json or .jsonl.")
    named_as_lines = not {".jsonl", ".ndjson"}.isdisjoint(output.suffixes)
    as_lines = args.format == "jsonl" if args.format else named_as_lines
    for text in Coverage.of(trace).warnings:
        print(f"callproof: warning: {report.printable(text)}", file=sys.stderr)

    with nullcontext(sys.stdout) if str(output) == "-" else report.created(output) as file:
        if as_lines:
            with progress.task("exporting calls", len(trace)) as work:
                for work.done, line in enumerate(report.json_lines(trace, range(len(trace)))):
                    file.write(f"{line}\n")
        else:
            from callproof.report.export.perfetto import write_perfetto

            write_perfetto(trace, file)
    return 0
