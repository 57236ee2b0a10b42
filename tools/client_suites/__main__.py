"""Runs dpctl's and dpnp's own tests under callproof, beside the same tests on the CPU.

Each test runs on Intel's OpenCL for the CPU, and on the software device under both Level Zero
adapters with all rules. Started again, it goes on where it stopped. It exits with 1 if a test fails
that does not on the CPU, or a rule has an error; and with 2 if something could not be checked.

    make clients
    make clients ARGS="dpnp --sample 1"
    make clients ARGS="dpnp/tests/test_fft.py"
"""

import argparse
import math
import sys
from pathlib import Path

from callproof import CallproofError
from client_suites import environment
from client_suites.results import STACKS, Results
from client_suites.running import Runner
from client_suites.sample import Sample
from client_suites.table import report

_PERCENT_OF_A_FILE_PER_PROCESS = 25
"""A process is slow to start, so it takes several files of a small sample."""


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="client_suites",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", default=["dpctl", "dpnp"], help="packages, or their folders or files")
    add("--sample", type=float, default=100, metavar="PERCENT", help="run only this share of tests")
    add("--seed", type=int, default=0, help="picks the sample, and the order of files")
    add("--device", default="soft", help="as for `callproof run` (default soft)")
    add("--timeout", type=int, default=300, metavar="SECONDS", help="for each test (default 300)")
    add("--results", type=Path, default=Path("build/clients"), help="remove it to start afresh")
    add("--report", action="store_true", help="print the table so far, and run nothing")
    args = parser.parse_args()
    if not 0 < args.sample <= 100 or args.timeout < 1:
        parser.error("--sample takes a percentage above 0, and --timeout at least 1")

    root, sample = environment.site_packages(), Sample(args.sample, args.seed)
    suites = {it: sorted(_test_files(root, it), key=sample.draw) for it in args.suites}
    args.results.mkdir(parents=True, exist_ok=True)
    results = Results(args.results, args.device)
    if not args.report:
        for suite, files in suites.items():
            _run(Runner(results, root, sample, args.timeout), suite, files)
    table = report(results, suites, sample)
    print(table.text)
    return table.status


def _test_files(root: Path, suite: str) -> list[str]:
    path = root / suite
    files = [path] if path.is_file() else list(path.rglob("test_*.py"))
    if not files or not path.is_relative_to(root):
        raise CallproofError(
            f"the wheels have no tests in {suite}", "Name dpctl, dpnp, or a path that starts so."
        )
    return [str(file.relative_to(root)) for file in files]


def _run(runner: Runner, suite: str, files: list[str]) -> None:
    """The stacks take turns, so that a run that is stopped has compared what it ran."""
    step = math.ceil(_PERCENT_OF_A_FILE_PER_PROCESS / runner.sample.percent)
    for first in range(0, len(files), step):
        print(f"{suite}: {first} of {len(files)} files", file=sys.stderr)
        for stack in STACKS:
            runner.run(stack, files[first : first + step])


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CallproofError as error:
        print(f"client_suites: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("client_suites: stopped; the same command goes on from here", file=sys.stderr)
        sys.exit(130)
