"""Checking two million calls, against the text logs and FileCheck.

python benchmarks/check.py [--copies N] [--rounds N] [--filecheck PATH]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from peers import (
    CALLPROOF,
    RUNTIME,
    TEXT_LOGS,
    Cost,
    build,
    cost,
    environment,
    medians,
    recording,
    target,
)

OF_LOGS = 0.13
"""Recording and checking may take this much of the time of the text logs and FileCheck."""

# Each question for callproof and for FileCheck. FORBIDDEN is filled in twice: with what does not
# occur, to be timed, and with what does, to show that both tools really look.
NEVER = (
    """
    expect:
      between: [urUSMHostAlloc, urQueueFinish]
      never: FORBIDDEN
    """,
    """
    CHECK: <--- urUSMHostAlloc
    CHECK-NOT: FORBIDDEN
    CHECK: ---> urQueueFinish
    """,
    ("zeCommandListHostSynchronize", "zeCommandListAppendMemoryCopy"),
)
BOUND = (
    """
    expect:
      between:
        - {call: urQueueCreate, args: {phQueue: $queue}}
        - {call: urQueueRelease, args: {hQueue: $queue}}
      never: {call: urEnqueueUSMMemcpy, args: {hQueue: $queue, blocking: FORBIDDEN}}
    """,
    """
    CHECK: <--- urQueueCreate({{.*}} ([[QUEUE:0x[0-9a-f]+]]))
    CHECK-NOT: <--- urEnqueueUSMMemcpy(.hQueue = [[QUEUE]], .blocking = FORBIDDEN
    CHECK: <--- urQueueRelease(.hQueue = [[QUEUE]])
    """,
    ("1", "0"),
)
QUESTIONS = {"never": NEVER, "bound": BOUND}
# FileCheck has no "for each", so these are held against its time for the simpler questions above.
NEVER_IN_EACH = """
    expect:
      inside: urEnqueueUSMMemcpy
      never: zeCommandListHostSynchronize
    """
BOUND_IN_EACH = """
    expect:
      inside: {call: urEnqueueUSMMemcpy, args: {hQueue: $queue, pDst: $target}}
      given: {call: urQueueCreate, args: {phQueue: $queue}}
      sequence: {call: zeCommandListAppendMemoryCopy, args: {dstptr: $target}}
    """


class Bench:
    def __init__(self, folder: Path, filecheck: str, copies: int) -> None:
        self._folder, self._filecheck = folder, filecheck
        self._workload = [build("copies.c", folder / "copies", "-lur_loader"), copies]
        self._trace, self._log = folder / "copies.cptrace", folder / "copies.log"
        self._logging = environment() | TEXT_LOGS
        # An installed package has its bytecode; a checkout may not.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        self.run(NEVER_IN_EACH)

    def record(self) -> Cost:
        return cost(recording(self._trace, self._workload, backtraces=False))

    def check(self, text: str, **options: Any) -> Cost:
        return cost([*CALLPROOF, "check", self._trace, self._saved(text)], **options)

    def run(self, text: str) -> Cost:
        """Records and checks."""
        workload = f"workload: {{run: {json.dumps(list(map(str, self._workload)))}}}"
        stack = ["--runtime", RUNTIME, "--device", "soft", "--adapter", "level_zero_v2"]
        return cost(
            [
                *CALLPROOF,
                "run",
                *stack,
                "--no-backtraces",
                self._saved(workload + textwrap.dedent(text)),
            ]
        )

    def log(self) -> Cost:
        with self._log.open("wb") as log:
            return cost(self._workload, env=self._logging, stdout=log, stderr=log)

    def filecheck(self, text: str, **options: Any) -> Cost:
        command = [self._filecheck, self._saved(text), "--input-file", self._log]
        return cost([*command, "--dump-input=never"], **options)

    def _saved(self, text: str) -> Path:
        (path := self._folder / "question.expect.yaml").write_text(text)
        return path


def measure(bench: Bench, rounds: int) -> dict[str, Cost]:
    steps: dict[str, Callable[[], Cost]] = {"record": bench.record, "log": bench.log}
    for name, (ours, theirs, (absent, _)) in QUESTIONS.items():
        for tool, text in ((bench.run, ours), (bench.check, ours), (bench.filecheck, theirs)):
            steps[f"{tool.__name__} {name}"] = partial(tool, text.replace("FORBIDDEN", absent))
    steps["run never in each"] = partial(bench.run, NEVER_IN_EACH)
    steps["check bound in each"] = partial(bench.check, BOUND_IN_EACH)
    peaks: dict[str, float] = {}

    def timed(name: str) -> float:
        spent = steps[name]()
        peaks[name] = max(spent.peak_megabytes, peaks.get(name, 0))
        return spent.seconds

    slow = "filecheck bound"  # takes most of a minute, and its target has a wide margin
    seconds = medians(rounds, {name: partial(timed, name) for name in steps if name != slow})
    seconds[slow] = timed(slow)
    for ours, theirs, (_, present) in QUESTIONS.values():
        bench.check(ours.replace("FORBIDDEN", present), status=1)
        bench.filecheck(theirs.replace("FORBIDDEN", present), status=1, stderr=subprocess.DEVNULL)
    return {name: Cost(seconds[name], peaks[name]) for name in steps}


def main() -> int:
    installed = [*map(str, sorted(Path("/usr/lib").glob("llvm-*/bin/FileCheck"))), "FileCheck"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--filecheck", default=installed[0])
    args = parser.parse_args()
    if not shutil.which(args.filecheck):
        parser.error("FileCheck is not installed; it comes with LLVM's tools")
    with tempfile.TemporaryDirectory() as folder:
        costs = measure(Bench(Path(folder), args.filecheck, args.copies), args.rounds)

    for name, spent in costs.items():
        print(f"{name}: {spent.seconds:.2f} s, {spent.peak_megabytes:.0f} MB")
    peer, met = costs["filecheck never"], []
    logs = costs["log"].seconds + peer.seconds
    apart = costs["record"].seconds + costs["check never"].seconds
    met.append(target("record, then check never / logs and FileCheck", apart, logs, "s", OF_LOGS))
    for name in ("run never", "run never in each"):
        ours = costs[name]
        met.append(target(f"{name} / logs and FileCheck", ours.seconds, logs, "s", OF_LOGS))
        met.append(target(f"{name} / FileCheck", ours.peak_megabytes, peer.peak_megabytes, "MB", 1))
    for name in ("check bound", "check bound in each"):
        ours, peer = costs[name], costs["filecheck bound"]
        met.append(target(f"{name} / FileCheck", ours.seconds, peer.seconds, "s", 1 / 10))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
