"""How soon `callproof show` fills its first screen on a long trace, and its memory.

python benchmarks/show.py [--calls N] [--dpnp PYTHON_WITH_DPNP]

The targets are stated for --calls 100000000, which takes some minutes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

from peers import CALLPROOF, PROGRAMS, Command, build, cost, medians, recording, target

from callproof.trace import Trace

SCREEN_LINES = 50
MEGABYTES = 500


def first_screen(command: list[str]) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        assert list(islice(process.stdout, SCREEN_LINES))
        seconds = time.perf_counter() - start
        process.kill()
    return seconds


def measure(name: str, trace: Path, makes_objects: bool) -> list[bool]:
    """Against a second, and against Python's start with numpy, which tells the machine's pace."""
    calls = len(Trace.open(trace))
    deep = f"--calls {calls * 9 // 10}:{calls * 9 // 10 + 100}"

    def show(form: str) -> list[str]:
        return [*CALLPROOF, "show", str(trace), *form.split()]

    # A name counts all earlier objects of its kind, so there only --raw can start in the middle.
    quick = ["", "--api ze", f"{deep} --raw" if makes_objects else deep]
    trials = {form: partial(first_screen, show(form)) for form in quick}
    seconds = medians(
        5, {"numpy": lambda: cost([sys.executable, "-c", "import numpy"]).seconds, **trials}
    )
    print(f"{name}, {calls:,} calls; importing numpy takes {seconds['numpy']:.3f} s")
    met = [target(f"  first screen of show {it}", seconds[it], 1.0, "s", at_most=1) for it in quick]
    for form in ("", "--summary", "--failed", "--object queue#1", f"{deep} --json"):
        taken = cost(show(form), stderr=subprocess.DEVNULL)
        what = f"  all of show {form}, in {taken.seconds:.1f} s"
        met.append(target(what, taken.peak_megabytes, MEGABYTES, "MB", at_most=1))
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000_000, help="of the longest trace")
    parser.add_argument("--dpnp", type=Path, help="also measure on a trace of dpnp")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copies, churn = (
            build(f"{it}.c", folder / it, "-lur_loader") for it in ("copies", "event_churn")
        )
        workloads: dict[str, Command] = {
            "copies": [copies, args.calls // 2],
            "event churn": [churn, args.calls // 50],  # ten calls a round, so a fifth as long
        }
        if args.dpnp:
            workloads["dpnp"] = [args.dpnp, PROGRAMS / "small_kernels.py", 100_000]
        met = []
        for label, command in workloads.items():
            cost(recording(folder / "t.cptrace", command))
            met += measure(label, folder / "t.cptrace", makes_objects=label != "copies")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
