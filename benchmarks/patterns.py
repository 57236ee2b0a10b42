"""Expectations on long traces: their memory, and what a report, structs and `any_order` cost.

python benchmarks/patterns.py [--copies N] [--events N] [--rounds N]

Each copy makes two calls, and each event four.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from peers import CALLPROOF, Cost, build, cost, medians, recording, target

COPY, APPEND = "urEnqueueUSMMemcpy", "zeCommandListAppendMemoryCopy"
MAX_MEGABYTES = 500
# Each entry with the exit status of its check.
ON_COPIES = {
    "never, absent": ("never: zeEventHostReset", 0),
    "never, rare": ("never: urQueueFinish", 1),
    "never, frequent": (f"never: {APPEND}", 1),
    "never, with an argument": (f"never: {{call: {APPEND}, args: {{size: 9}}}}", 0),
    "never in each": (f"inside: {COPY}, never: {{call: {APPEND}, args: {{size: 9}}}}", 0),
    "never in each, violated": (f"inside: {COPY}, never: {APPEND}", 1),
    "count": (f"count: {{of: {APPEND}, is: {{min: 1000}}}}", 0),
    "every": (f"every: {{of: {APPEND}, is: {{args: {{size: 8}}}}}}", 0),
}
SIMPLE = "count: {of: zeEventCreate, is: {min: 1000}}"
CREATED = "count: {of: {call: zeEventCreate, args: {desc: %s}}, is: {min: 1000}}"
LIFE = "between: [zeEventCreate, zeEventDestroy], sequence: {any_order: [%s]}"
# Each entry with how many times the simple one it may take.
ON_EVENTS = {
    "a struct's bit mask": (CREATED % "{signal: {has: ZE_EVENT_SCOPE_FLAG_HOST}}", 5),
    "a struct's number": (CREATED % "{index: {min: 100}, pNext: null}", 5),
    "any_order": (LIFE % "zeEventHostSignal, zeEventHostReset", 20),
}


def check(trace: Path, entry: str, status: int = 0, *options: str | Path) -> Cost:
    (file := trace.with_name("entry.expect.yaml")).write_text(f"expect: {{{entry}}}")
    return cost([*CALLPROOF, "check", trace, file, *options], status=status)


def record(folder: Path, name: str, library: str, operations: int) -> Path:
    program, trace = build(f"{name}.c", folder / name, library), folder / f"{name}.cptrace"
    cost(recording(trace, [program, operations]))
    return trace


def memory(trace: Path) -> list[bool]:
    met = []
    for name, (entry, status) in ON_COPIES.items():
        spent = check(trace, entry, status)
        what = f"{name} ({spent.seconds:.2f} s)"
        met.append(target(what, spent.peak_megabytes, MAX_MEGABYTES, "MB", 1))
    return met


def report(trace: Path, rounds: int) -> bool:
    def timed(*options: str | Path) -> float:
        return check(trace, *ON_COPIES["never, frequent"], *options).seconds

    page = trace.with_name("report.html")
    seconds = medians(rounds, {"text": timed, "html": partial(timed, "--html", page)})
    return target("a failing check with --html / without", seconds["html"], seconds["text"], "s", 2)


def times(trace: Path, rounds: int) -> list[bool]:
    def timed(entry: str) -> float:
        return check(trace, entry).seconds

    entries = [SIMPLE, *(entry for entry, _ in ON_EVENTS.values())]
    seconds = medians(rounds, {entry: partial(timed, entry) for entry in entries})
    return [
        target(f"{name} / a function's name", seconds[entry], seconds[SIMPLE], "s", at_most)
        for name, (entry, at_most) in ON_EVENTS.items()
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=10_000_000)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        copies = record(Path(folder), "copies", "-lur_loader", args.copies)
        met = [*memory(copies), report(copies, args.rounds)]
        met += times(record(Path(folder), "events", "-lze_loader", args.events), args.rounds)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
