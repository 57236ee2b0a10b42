"""How long `callproof diff` takes on long runs: python benchmarks/diff.py [CALLS]"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import CALLPROOF, build, cost, medians, recording, target

EDITS = 100
ROUNDS = 3
SECONDS_A_MILLION = 10


def diff_seconds(before: Path, after: Path) -> float:
    start = time.perf_counter()
    result = subprocess.run([*CALLPROOF, "diff", before, after, "--json"], capture_output=True)
    seconds = time.perf_counter() - start
    found = sum(change["count"] for change in json.loads(result.stdout)["changes"])
    if found != EDITS:
        sys.exit(f"diff found {found} changes, not {EDITS}")
    return seconds


def main(calls: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        program = build("edited_copies.c", folder / "copies", "-lur_loader")
        before, after = folder / "before.cptrace", folder / "after.cptrace"

        def record_both() -> float:
            runs = ((before, 0), (after, EDITS))
            return sum(cost(recording(t, [program, calls // 2, n])).seconds for t, n in runs)

        seconds = medians(
            ROUNDS, {"record": record_both, "diff": lambda: diff_seconds(before, after)}
        )
    print(f"diff takes {seconds['diff'] / seconds['record']:.2f} times as long as recording both")
    budget = SECONDS_A_MILLION * calls / 1e6
    return target(f"diff of {calls:,} calls with {EDITS} changes", seconds["diff"], budget, "s", 1)


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
