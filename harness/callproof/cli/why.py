"""Explain what a call waits for, or whether two calls are ordered.

Without a call, explain a hang, a crash or a lost device: the first fatal result, the calls that
did not return, where each thread is, and the kernels in flight. That works while the workload
still hangs.

Examples:
  callproof why t.cptrace
  callproof why t.cptrace 412
  callproof why t.cptrace 388 412
"""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from callproof import order, progress, report
from callproof.errors import CallproofError
from callproof.recorder.threads.asking import live_dump
from callproof.report.diagnosis import diagnose, diagnosis_json
from callproof.report.text.backtrace import with_origins
from callproof.report.text.diagnosis import diagnosis_lines
from callproof.trace import Coverage, Trace


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE")
    parser.add_argument("call", nargs="?", type=_id, metavar="CALL", help="an id from `show`")
    parser.add_argument("other", nargs="?", type=_id, metavar="CALL", help="a second id")
    parser.add_argument(
        "--backtraces", action="store_true", help="show every thread, and every frame"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object instead")


def main(args: argparse.Namespace) -> int:
    if args.call is None:
        return _diagnose(args)
    trace = _open(args.trace)
    for call in (args.call, args.other):
        if call is not None and not 0 <= call < len(trace):
            raise CallproofError(
                f"{args.trace} has no call {call}",
                f"It has {len(trace):,}, numbered from 0; `callproof show` lists them.",
            )
    explainer = report.Explainer(trace, _introduce(trace, args))
    with progress.task("following the device's work"):
        if args.other is None:
            answer = order.explain(trace, args.call)
            lines, facts, known = explainer.tree(answer), asdict(answer), True
        else:
            relation = order.relation(trace, args.call, args.other)
            lines, facts = explainer.relation(args.call, args.other, relation), asdict(relation)
            known = relation.ordering != order.Ordering.UNKNOWN
    print(json.dumps(with_origins(facts, trace), indent=2) if args.json else "\n".join(lines))
    return 0 if known else 2


def _diagnose(args: argparse.Namespace) -> int:
    with progress.task("asking for backtraces"):
        live = live_dump(args.trace)
    trace = _open(args.trace)
    look = _introduce(trace, args)
    with progress.task("following the device's work"):
        diagnosis = diagnose(trace, live)
    if args.json:
        print(json.dumps(with_origins(diagnosis_json(diagnosis), trace), indent=2))
    else:
        print(*diagnosis_lines(diagnosis, look, args.backtraces), sep="\n")
    return 2 if Coverage.of(trace).warnings and not diagnosis.found_something else 0


def _open(path: Path) -> Trace:
    with progress.task("reading the trace"):
        return Trace.open(path)


def _introduce(trace: Trace, args: argparse.Namespace) -> report.Look:
    look = report.Look.of(sys.stdout, args.backtraces)
    if not args.json:
        print(*report.introduction(trace, look.color), sep="\n", end="\n\n", flush=True)
    return look


def _id(text: str) -> int:
    """With or without the `#` that explanations print."""
    try:
        return int(text.removeprefix("#"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a call's id, such as 412") from None
