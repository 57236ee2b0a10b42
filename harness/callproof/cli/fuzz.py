"""Generate legal UR programs, run them under the rules, and shrink each that fails.

Exits with 1 if it finds a defect that is not known, with 2 if no program could be judged, and
otherwise with 0.

Examples:
  callproof fuzz --runtime 2026.2 --seconds 600 --save found
  callproof run --runtime 2026.2 found      # repeats each failure
"""

import argparse
import json
import math
import random
import sys
import textwrap
from contextlib import closing
from pathlib import Path

from callproof import progress, report
from callproof.cli._options import add_options
from callproof.errors import CallproofError, explained
from callproof.explore.fuzz.saving import save
from callproof.explore.fuzz.search import Failure, Fuzzer
from callproof.findings import Severity
from callproof.options import FuzzOptions, RecordOptions, Request

_DEFAULT_S = 60.0
_SEEDS = 1_000_000
_DOUBTS_SHOWN = 3


def configure(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "fuzz")
    parser.add_argument(
        "--save", type=Path, metavar="DIR", help="write each failure as a workload and its file"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object instead")


def main(args: argparse.Namespace) -> int:
    options, request = FuzzOptions().updated(vars(args)), Request().updated(vars(args))
    seed = random.randrange(_SEEDS) if options.seed is None else options.seed
    seconds = options.seconds or (_DEFAULT_S if options.programs is None else math.inf)
    numbers = range(sys.maxsize if options.programs is None else options.programs)
    if args.save:
        with explained(f"cannot save to {args.save}", "Give --save a folder that can be written."):
            args.save.mkdir(parents=True, exist_ok=True)
    found: list[tuple[Failure, Path | None]] = []
    with closing(Fuzzer(request, RecordOptions().updated(vars(args)), options)) as search:
        if missing := [it for it in options.features if it in search.lacking]:
            raise CallproofError(
                f"this stack does not offer {', '.join(missing)}", "Leave that out of --features."
            )
        if not args.json:
            print(report.printable(f"seed {seed}, on {search.ran_on}"))
            print(f"not offered here: {', '.join(search.lacking)}\n" * bool(search.lacking))
        failures = search.run(seed, numbers, seconds)
        while True:
            with progress.task(f"fuzzing, after {search.programs} programs"):
                if not (failure := next(failures, None)):
                    break
            path = args.save and save(failure, args.save, seed, search.ran_on, search.environment)
            found.append((failure, path))
            if not args.json:
                print(_told(failure, path), flush=True)
    if args.json:
        print(json.dumps(_as_json(search, seed, found), indent=2))
    else:
        print(_summary(search, [failure for failure, _ in found]))
    if any(_counts(failure) for failure, _ in found):
        return 1
    if search.doubts.total() == search.programs:
        raise CallproofError("no program could be judged", search.doubts.most_common(1)[0][0])
    return 0


def _counts(failure: Failure) -> bool:
    return not failure.known and failure.symptom.severity is Severity.ERROR


def _told(failure: Failure, path: Path | None) -> str:
    program = failure.program
    status = "known" if failure.known else "NEW" if _counts(failure) else "warning"
    remarks = [f"program {failure.number}", f"{program.calls} calls"]
    remarks += ["not fully shrunk"] * (not failure.is_shrunk)
    remarks += ["fails only at times"] * (not failure.always)
    lines = [failure.symptom.message, f"features: {', '.join(sorted(program.features)) or 'none'}"]
    lines += [f"{failure.known.path}: {failure.known.reason}"] if failure.known else []
    lines += [f"saved: {path}"] if path else []
    if not (path or failure.known):
        lines += [f"{name}={value}" for name, value in failure.settings.items()]
        lines += ["", *program.source.splitlines()]
    text = textwrap.indent("\n".join(map(report.printable, lines)), "  ")
    return f"{status}: {failure.symptom.name} ({', '.join(remarks)})\n{text}\n"


def _summary(search: Fuzzer, failures: list[Failure]) -> str:
    new, known = sum(map(_counts, failures)), sum(bool(it.known) for it in failures)
    counts = f"{new} new, {known} known, {len(failures) - new - known} with a warning"
    doubts = search.doubts.most_common(_DOUBTS_SHOWN)
    lines = [f"{count} could not be judged: {reason}" for reason, count in doubts]
    if others := search.doubts.total() - sum(count for _, count in doubts):
        lines.append(f"{others} could not be judged for other reasons")
    return "\n".join(map(report.printable, [f"{search.programs} programs: {counts}", *lines]))


def _as_json(
    search: Fuzzer, seed: int, found: list[tuple[Failure, Path | None]]
) -> dict[str, object]:
    failures = [
        {
            "symptom": it.symptom.name,
            "severity": it.symptom.severity,
            "message": it.symptom.message,
            "program": it.number,
            "calls": it.program.calls,
            "features": sorted(it.program.features),
            "source": it.program.source,
            "env": it.settings,
            "shrunk": it.is_shrunk,
            "always": it.always,
            "known": it.known and str(it.known.path),
            "saved": path and str(path),
        }
        for it, path in found
    ]
    facts = {"seed": seed, "stack": search.ran_on.labels, "programs": search.programs}
    return facts | {"not_offered": search.lacking, "undecided": search.doubts, "failures": failures}
