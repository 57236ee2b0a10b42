"""How often the gate of an update is wrong: python benchmarks/gate.py PYTHON_WITH_DPNP [PAIRS]

A busy loop has one core throughout, and all else the others. Each stack's saved run serves all of
its pairs.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from peers import CALLPROOF, PROGRAMS, RUNTIME, environment

STACKS = [
    *(("pvc", schedule) for schedule in ("eager", "lazy", "random")),
    *(("bmg", schedule) for schedule in ("eager", "lazy", "random")),
    *(("dg2", "eager"), ("mtl", "random"), ("mtl", "lazy"), ("legacy", "eager")),
]
KERNEL_SECONDS, SLOWDOWN, TRIALS = 0.1, 1.3, 5


class Suite:
    """One workload, with a saved run."""

    def __init__(self, folder: Path, command: list[str], device: str, **env: str) -> None:
        folder.mkdir()
        document = {"workload": {"run": command}, "expect": {"never": "urQueueFlush"}}
        (folder / "a.expect.yaml").write_text(json.dumps(document))
        self._folder, self._env = folder, os.environ | env
        self._stack = ["--runtime", RUNTIME, "--device", device, "--keep", "kept", "--json"]
        self._run("--save", "saved").check_returncode()

    def errors(self, **env: str) -> list[str]:
        """Why the gate fails."""
        gate = ["--error", "cost", "--error", "output", "--mask", r"^\d+\.\d+$"]
        done = self._run("--against", "saved", *gate, **env)
        if done.returncode > 1:
            sys.exit(done.stdout + done.stderr)
        result = json.loads(done.stdout)
        self.costs, found = result["costs"], result["findings"]
        return [it["message"] for it in found if it["severity"] == "error"]

    def _run(self, *words: str, **env: str) -> subprocess.CompletedProcess[str]:
        command = [*CALLPROOF, "run", ".", *self._stack, *words]
        options = {"cwd": self._folder, "env": self._env | env}
        return subprocess.run(command, capture_output=True, text=True, **options)


def false_alarms(folder: Path, python: str, pairs: int) -> int:
    failed, command = 0, [python, str(PROGRAMS.absolute() / "stencil.py")]
    for number, (profile, schedule) in enumerate(STACKS[:pairs]):
        env = {"CALLPROOF_DEVICE_SCHEDULE": schedule}
        suite = Suite(folder / str(number), command, f"soft:{profile}", **env)
        results = [suite.errors() for _ in range(number, pairs, len(STACKS))]
        print(f"{profile}, {schedule}: {results}", flush=True)
        failed += sum(map(bool, results))
    return failed


def slowdowns_found(folder: Path) -> int:
    command, rounds = [sys.executable, str(PROGRAMS.absolute() / "one_kernel.py")], 100_000_000
    env = environment() | {"ROUNDS": str(rounds)}
    seconds = min(float(subprocess.check_output(command, env=env)) for _ in range(3))
    rounds, found = int(rounds * KERNEL_SECONDS / seconds), 0
    for trial in range(TRIALS):
        suite = Suite(folder / f"kernel{trial}", command, "soft", ROUNDS=str(rounds))
        errors = suite.errors(ROUNDS=str(int(rounds * SLOWDOWN)))
        print(errors or suite.costs, flush=True)
        found += any("kernel spin" in it for it in errors)
    return found


def main(python: str, pairs: int) -> bool:
    busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    *others, last = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(busy.pid, [last])
    os.sched_setaffinity(0, others or [last])
    try:
        with tempfile.TemporaryDirectory() as scratch:
            found = slowdowns_found(Path(scratch))
            print(
                f"a kernel of 0.1 s that is 30% slower fails the gate in {found} of {TRIALS} trials"
            )
            failed = false_alarms(Path(scratch), python, pairs)
            print(f"identical dpnp runs fail the gate in {failed} of {pairs} pairs")
    finally:
        busy.kill()
    return found == TRIALS and not failed


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 50))
