"""Checking two million calls, against the text logs and FileCheck.

python benchmarks/check.py [--copies N] [--filecheck PATH]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from peers import CALLPROOF, TEXT_LOGS, Cost, build, cost, environment, medians, recording, target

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
        self._environment = environment() | TEXT_LOGS
        self.peaks: dict[str, float] = {}

    def record(self) -> Cost:
        return cost(recording(self._trace, self._workload))

    def log(self) -> Cost:
        with self._log.open("wb") as log:
            return cost(self._workload, env=self._environment, stdout=log, stderr=log)

    def check(self, text: str, **options: object) -> Cost:
        return cost([*CALLPROOF, "check", self._trace, self._saved(text)], **options)

    def filecheck(self, text: str, **options: object) -> Cost:
        command = [self._filecheck, self._saved(text), "--input-file", self._log]
        return cost([*command, "--dump-input=never"], **options)

    def timed(self, name: str, step: "partial[Cost]") -> float:
        spent = step()
        self.peaks[name] = max(spent.peak_megabytes, self.peaks.get(name, 0))
        return spent.seconds

    def _saved(self, text: str) -> Path:
        (path := self._folder / "question.yaml").write_text(text)
        return path


def must_reject(step: "partial[Cost]") -> None:
    try:
        step(stderr=subprocess.DEVNULL)
    except subprocess.CalledProcessError as error:
        if error.returncode == 1:
            return
    sys.exit(f"this was not rejected: {step.args[0]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    installed = sorted(Path("/usr/lib").glob("llvm-*/bin/FileCheck"))
    parser.add_argument("--filecheck", default=shutil.which("FileCheck") or installed[-1:])
    args = parser.parse_args()
    if not args.filecheck:
        parser.error("FileCheck is not installed; it comes with LLVM's tools")
    filecheck = args.filecheck if isinstance(args.filecheck, str) else str(*args.filecheck)

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), filecheck, args.copies)
        steps = {"record": partial(bench.record), "log": partial(bench.log)}
        wrong = []
        for name, (ours, theirs, (absent, present)) in {"never": NEVER, "bound": BOUND}.items():
            for tool, text in ((bench.check, ours), (bench.filecheck, theirs)):
                steps[f"{tool.__name__} {name}"] = partial(tool, text.replace("FORBIDDEN", absent))
                wrong.append(partial(tool, text.replace("FORBIDDEN", present)))
        steps["check never in each"] = partial(bench.check, NEVER_IN_EACH)
        steps["check bound in each"] = partial(bench.check, BOUND_IN_EACH)
        seconds = medians(args.rounds, {n: partial(bench.timed, n, s) for n, s in steps.items()})
        for step in wrong:
            must_reject(step)

    peaks, met = bench.peaks, []
    for name in steps:
        print(f"{name}: {seconds[name]:.2f} s, {peaks[name]:.0f} MB")
    logs = seconds["log"] + seconds["filecheck never"]
    for name in ("never", "never in each"):
        ours = seconds["record"] + seconds[f"check {name}"]
        peak = max(peaks["record"], peaks[f"check {name}"])
        met.append(target(f"record and check {name} / logs and FileCheck", ours, logs, "s", 1 / 5))
        met.append(target(f"memory of {name} / FileCheck", peak, peaks["filecheck never"], "MB", 1))
    for name in ("bound", "bound in each"):
        ours, peer = seconds[f"check {name}"], seconds["filecheck bound"]
        met.append(target(f"check {name} / FileCheck", ours, peer, "s", 1 / 10))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
