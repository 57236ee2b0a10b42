"""How long a folder of small traces takes: python benchmarks/ranks.py [RANKS]"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from peers import CALLPROOF, build, cost, medians, recording, target

COPIES = 100
ROUNDS = 3


def main(ranks: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder, trace = Path(scratch, "traces"), Path(scratch, "one.cptrace")
        program = build("copies.c", Path(scratch, "copies"), "-lur_loader")
        cost(recording(trace, [program, COPIES, 1]))
        folder.mkdir()
        for rank in range(ranks):
            shutil.copy(trace, folder / f"app-{rank}.cptrace")
        seconds = medians(
            ROUNDS,
            {
                "folder": lambda: cost([*CALLPROOF, "check", folder, "--rules", "all"]).seconds,
                "one": lambda: cost([*CALLPROOF, "check", trace, "--rules", "all"]).seconds,
            },
        )
    # The peer is a command for each trace, on all cores, as with `xargs -P`.
    peer = seconds["one"] * ranks / len(os.sched_getaffinity(0))
    return target(f"all rules on {ranks} ranks", seconds["folder"], peer, "s", 0.2)


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 512))
