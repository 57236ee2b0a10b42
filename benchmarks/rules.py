"""Time and memory of all rules on a dpnp trace, and how they grow with ten times the calls.

    python benchmarks/rules.py PYTHON_WITH_DPNP [--kernels N] [--adapter NAME]

Exits 1 if a target is missed. Each measurement is a fresh `callproof check --rules all`, so it
includes starting Python and reading the trace.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from callproof.trace import Trace

SECONDS_PER_MILLION = 15
MEGABYTES_PER_MILLION = 500
GROWTH = 12
CALLPROOF = [sys.executable, "-m", "callproof"]
WORKLOAD = """
import sys, dpnp
x = dpnp.ones(256, dtype="f4")
for turn in range(int(sys.argv[1]) // 2):
    x = x * 0.5 + x
    if turn % 50 == 0:
        x = dpnp.asarray(dpnp.asnumpy(x).clip(0, 1))
"""


def measure(options: argparse.Namespace, kernels: int, folder: str) -> tuple[int, float, float]:
    """Calls, CPU seconds and peak megabytes."""
    trace = Path(folder, f"{kernels}.cptrace")
    stack = ["--runtime", options.runtime, "--device", "soft", "--adapter", options.adapter]
    workload = [options.python, "-c", WORKLOAD, str(kernels)]
    subprocess.run([*CALLPROOF, "record", *stack, "-o", trace, "--", *workload], check=True)
    check = subprocess.Popen(
        [*CALLPROOF, "check", trace, "--rules", "all"], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(check.pid, 0)
    if status:
        sys.exit(f"the rules do not hold: exit status {os.waitstatus_to_exitcode(status)}")
    return len(Trace.open(trace)), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has dpnp")
    parser.add_argument("--kernels", type=int, default=80_000, help="in the larger run")
    parser.add_argument("--runtime", default="2026.2")
    parser.add_argument("--adapter", default="level_zero_v2")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        runs = [measure(options, n, folder) for n in (options.kernels // 10, options.kernels)]
    for calls, seconds, megabytes in runs:
        print(f"{calls:>10,} calls {seconds:6.1f} s {megabytes:6.0f} MB")
    (few, short, _), (many, long, megabytes) = runs
    results = [
        ("seconds per million calls", long / many * 1e6, SECONDS_PER_MILLION),
        ("megabytes per million calls", megabytes / many * 1e6, MEGABYTES_PER_MILLION),
        ("times as long for ten times the calls", long / short * 10 * few / many, GROWTH),
    ]
    for label, value, target in results:
        print(f"{value:8.1f} {label} (at most {target})")
    return int(any(value > target for _, value, target in results))


if __name__ == "__main__":
    sys.exit(main())
