"""Time and memory of all rules and of `why`, and how they grow with ten times the calls.

    python benchmarks/rules.py [--dpnp PYTHON_WITH_DPNP] [--calls N] [--submissions N]

Each measurement is a fresh process, so it includes starting Python and reading the trace.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from peers import CALLPROOF, PROGRAMS, Command, build, cost, recording, target

from callproof.trace import Trace

DPNP = {"small_kernels.py": 20, "temporaries.py": 40}
"""About how many calls each makes for a kernel."""
LIST_LENGTH = 100_000


def growth(name: str, traces: list[Path], seconds_per_million: float) -> list[bool]:
    few, many = (len(Trace.open(it)) for it in traces)
    short, long = (cost([*CALLPROOF, "check", it, "--rules", "all"]) for it in traces)
    print(f"{name}: {few:,} and {many:,} calls")
    return [
        target("  each million", long.seconds / many * 1e6, seconds_per_million, "s", 1),
        target("  memory", long.peak_megabytes, 1000, "MB", 1),
        target(
            "  time against the short run's", long.seconds, short.seconds, "s", 1.2 * many / few
        ),
        target("  memory against it", long.peak_megabytes, short.peak_megabytes, "MB", 2),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dpnp", type=Path, help="also measure on traces of dpnp")
    parser.add_argument("--calls", type=int, default=4_000_000, help="in the longer runs")
    parser.add_argument("--submissions", type=int, default=20, help="of a list of 100,000 commands")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def recorded(*commands: Command) -> list[Path]:
            traces = [folder / f"{number}.cptrace" for number in range(len(commands))]
            for trace, command in zip(traces, commands, strict=True):
                cost(recording(trace, command))
            return traces

        sizes = args.calls // 10, args.calls
        copies = build("copies.c", folder / "copies", "-lur_loader")
        traces = recorded(*([copies, it // 2, 1] for it in sizes))
        met = growth("copies that the host never waits for", traces, 8)
        why = cost([*CALLPROOF, "why", traces[1], args.calls])
        met.append(target(f"  why, in {why.seconds:.0f} s", why.peak_megabytes, 2000, "MB", 1))

        replays = build("replays.c", folder / "replays", "-lze_loader")
        [trace] = recorded([replays, LIST_LENGTH, args.submissions])
        rules = cost([*CALLPROOF, "check", trace, "--rules", "all"])
        label = f"a list submitted {args.submissions:,} times, in {rules.seconds:.0f} s"
        met.append(target(label, rules.peak_megabytes, 1000, "MB", 1))

        for script, calls_per_kernel in DPNP.items() if args.dpnp else ():
            commands = ([args.dpnp, PROGRAMS / script, it // calls_per_kernel] for it in sizes)
            met += growth(f"dpnp, {script}", recorded(*commands), 3)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
