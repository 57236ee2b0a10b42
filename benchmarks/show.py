"""How soon `callproof show` fills its first screen, on two million calls.

python benchmarks/show.py [--dpnp PYTHON_WITH_DPNP]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

from peers import CALLPROOF, PROGRAMS, build, cost, medians, recording, target

from callproof.trace import Trace

SCREEN_LINES = 50
FILTERS = ([], ["--api", "ze"], ["--object", "queue#1"], ["--summary"])


def first_screen(command: list[str]) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        assert list(islice(process.stdout, SCREEN_LINES))
        seconds = time.perf_counter() - start
        process.kill()
    return seconds


def measure(name: str, trace: Path) -> bool:
    """Against a second, and against Python's start with numpy, which tells the machine's pace."""
    shows = {
        " ".join(["show", *words]): [*CALLPROOF, "show", str(trace), *words] for words in FILTERS
    }
    trials = {label: partial(first_screen, command) for label, command in shows.items()}
    seconds = medians(
        5, {"numpy": lambda: cost([sys.executable, "-c", "import numpy"]).seconds, **trials}
    )
    print(
        f"{name}, {len(Trace.open(trace)):,} calls; importing numpy takes {seconds['numpy']:.3f} s"
    )
    for label in list(shows)[1:]:
        print(f"  {label}: {seconds[label]:.3f} s")
    return target("  first screen of show", seconds["show"], 1.0, "s", at_most=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dpnp", type=Path, help="also measure on a trace of dpnp")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads = {"copies": [build("copies.c", folder / "copies", "-lur_loader"), 1_000_000, 1]}
        if args.dpnp:
            workloads["dpnp"] = [args.dpnp, PROGRAMS / "small_kernels.py", 100_000]
        met = []
        for label, command in workloads.items():
            cost(recording(folder / "t.cptrace", command))
            met.append(measure(label, folder / "t.cptrace"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
