"""The time and memory of `callproof diff` on long runs: python benchmarks/diff.py [CALLS]"""

import json
import sys
import tempfile
from pathlib import Path

from peers import CALLPROOF, build, cost, recording, target

EDITS = 100
SECONDS_A_MILLION = 10
MEGABYTES = 2000
"""For two traces of up to 20 million calls each."""


def main(calls: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        program = build("edited_copies.c", folder / "copies", "-lur_loader")
        before, after = folder / "before.cptrace", folder / "after.cptrace"
        runs = ((before, 0), (after, EDITS))
        recorded = sum(cost(recording(it, [program, calls // 2, n])).seconds for it, n in runs)
        with (folder / "diff.json").open("w+") as output:
            diff = cost([*CALLPROOF, "diff", before, after, "--json"], status=1, stdout=output)
            output.seek(0)
            found = sum(change["count"] for change in json.load(output)["changes"])
    if found != EDITS:
        sys.exit(f"diff found {found} changes, not {EDITS}")
    print(f"diff takes {diff.seconds / recorded:.2f} times as long as recording both")
    what = f"diff of {calls:,} calls with {EDITS} changes"
    quick = target(what, diff.seconds, SECONDS_A_MILLION * calls / 1e6, "s", 1)
    small = target(what, diff.peak_megabytes, MEGABYTES * max(1, calls / 20e6), "MB", 1)
    return quick and small


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 20_000_000))
