"""Runs scenarios, each in a process of its own: `PROGRAM name:faulty name:clean ...`."""

import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from callproof.api.kit import CallFailed

KERNELS = Path(__file__).parents[3] / "expectations/kernels/arithmetic.spv"
MEMORY_KERNELS = Path(__file__).parents[1] / "kernels/memory.spv"


def refused():
    """For a faulty call, which a driver may reject."""
    return suppress(CallFailed)


def main(scenarios, rig_type):
    def run(case):
        name, _, twin = case.partition(":")
        print(case, os.getpid(), flush=True)
        rig = rig_type()
        scenarios[name](rig, twin == "faulty")
        rig.finish()

    if len(sys.argv) == 2:
        return run(sys.argv[1])
    for case in sys.argv[1:]:
        if os.fork() == 0:
            try:
                run(case)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        if os.wait()[1]:
            sys.exit(f"{case} failed")
    return None
