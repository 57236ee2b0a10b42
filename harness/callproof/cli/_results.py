"""How the checking verbs present their results."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from callproof import report
from callproof.errors import CallproofError
from callproof.findings import Status, exit_status
from callproof.report.text.difference import is_worth_telling
from callproof.report.text.results import merge_rules
from callproof.report.text.threads import dump_json
from callproof.report.text.verdicts import brief_verdict, tally
from callproof.suite import TROUBLE, Outcome
from callproof.trace import Trace
from callproof.trace.thread_dump import ThreadDump
from callproof.yamlfile import is_yaml

if TYPE_CHECKING:
    from callproof.differ import Difference, Options


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object instead")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a report to FILE")


def require_writable(path: Path | None) -> None:
    """Refuse now, rather than after the work is done."""
    if path is None:
        return
    if path.suffix == ".cptrace" or is_yaml(path.name):
        raise CallproofError(
            f"the report would overwrite {path}", "--html takes the name of the file to write."
        )
    existing = next(it for it in path.absolute().parents if os.access(it, os.F_OK))
    if os.path.isdir(path) or not (existing.is_dir() and os.access(existing, os.W_OK)):  # noqa: PTH112
        raise CallproofError(f"cannot write {path}", "Name a file in a writable folder.")


def print_outcome(outcome: Outcome, opened: Trace | None = None, backtraces: bool = False) -> None:
    """A line for each verdict, and the whole account of those with something to tell."""
    color = report.use_color(sys.stdout)
    variant = f" [{outcome.variant}]" if outcome.variant else ""
    print(report.printable(f"{outcome.path}{variant}"))
    told = {name for name, it in outcome.differences.items() if is_worth_telling(it)}
    verdicts = sorted(merge_rules(outcome.verdicts), key=lambda it: it.name not in told)
    for verdict in (replace(verdict, variant="") for verdict in verdicts):
        if verdict.name in told and verdict.status != Status.KNOWN_FAILURE:
            account = report.render_difference(
                outcome.differences[verdict.name], color, None, backtraces
            )
            text = f"{report.verdict_line(verdict, color)}\n\n{account}\n"
        elif verdict.status in TROUBLE and verdict.findings:
            if opened is None and outcome.trace_path:
                opened = Trace.open(outcome.trace_path)
            text = report.render_verdict(verdict, opened, color, backtraces) + "\n"
        elif verdict.status == Status.PASSED:
            text = report.render_verdict(verdict, None, color, backtraces)
        else:
            text = brief_verdict(verdict, color)
        print(*(f"  {line}".rstrip() for line in text.split("\n")), sep="\n")
    for warning in outcome.warnings:
        print(report.printable(f"  warning: {warning}"))
    if outcome.needs_attention and outcome.trace_path:
        print(report.printable(f"  trace: {outcome.trace_path}"))
    sys.stdout.flush()


def tell_unused(options: "Options", differences: Sequence["Difference"]) -> None:
    """An item that has outlived its change would let the change come back unnoticed."""
    used = {it for difference in differences for it in difference.accepted}
    for unused in (it for it in options.accepted.acceptances if it not in used):
        print(
            report.printable(f"callproof: {unused.source}: this accepts nothing here"),
            file=sys.stderr,
        )


def conclude(
    outcomes: Sequence[Outcome],
    args: argparse.Namespace,
    warnings: Sequence[str] = (),
    **more: object,
) -> int:
    """Write what `args` asks for, with `more` keys in the JSON, and return the exit status."""
    verdicts = [verdict for outcome in outcomes for verdict in outcome.verdicts]
    stacks = [outcome.stack for outcome in outcomes if outcome.stack]
    if args.html:
        from callproof.report.html import write_html

        write_html(args.html, outcomes)
    if args.json:
        warnings = [*(text for outcome in outcomes for text in outcome.warnings), *warnings]
        facts = report.verdicts_json(verdicts, stacks, warnings) | more
        print(json.dumps(facts | {"dumps": list(_dumps(outcomes))}, indent=2))
    else:
        lines = dict.fromkeys(report.printable(str(stack)) for stack in stacks)
        print("", *lines, tally(verdicts, Status), sep="\n")
    return exit_status(verdicts)


def _dumps(outcomes: Sequence[Outcome]) -> Iterator[dict[str, object]]:
    """The threads of the runs that hung or crashed."""
    for outcome in outcomes:
        if outcome.dump != ThreadDump():
            yield {
                "variant": outcome.variant,
                "trace": str(outcome.trace_path),
                **dump_json(outcome.dump),
            }
