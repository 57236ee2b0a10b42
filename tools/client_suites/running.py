"""Runs test files on one stack, in as many processes as their crashes and hangs make it take."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import callproof
from callproof.device_choice import DeviceChoice
from callproof.findings import Severity, Status
from callproof.options import Request
from callproof.pytest_plugin.recorded import worker
from callproof.rules.marked_tests import charged_test
from callproof.stack import resolve
from callproof.stack.soft import STRICT_MEMORY
from callproof.trace import Trace
from client_suites import environment, journal
from client_suites.results import CPU, Process, Results
from client_suites.sample import Sample

HERE = Path(__file__).parent
_HUNG = 128 + signal.SIGALRM


@dataclass(frozen=True)
class Runner:
    results: Results
    root: Path
    """The folder from which files and tests are named."""
    sample: Sample
    timeout: int

    def run(self, stack: str, files: list[str]) -> None:
        while left := self.results.left(stack, files, self.sample):
            with tempfile.TemporaryDirectory(prefix="callproof-clients-") as scratch:
                process = Process(stack, left, self.sample, self.results.device)
                self.results.add(self._start(process, Path(scratch)))

    def _start(self, process: Process, scratch: Path) -> Process:
        done = list(self.results.outcomes(process.stack))
        order = {"sample": asdict(self.sample), "done": done, "timeout": self.timeout}
        (scratch / journal.ORDER).write_text(json.dumps(order))
        (scratch / journal.JOURNAL).touch()
        command = [
            *(str(environment.client_python()), "-m", "pytest", f"--rootdir={self.root}"),
            *("-p", journal.__name__, "-p", worker.__name__, "-p", "no:cacheprovider"),
            *("--continue-on-collection-errors", "--quiet", "--tb=short", "-m", "slow or not slow"),
            *(str(self.root / file) for file in process.files),
        ]
        folders = HERE.parent, HERE.parents[1] / "harness", environment.testing_packages()
        path = os.pathsep.join(map(str, folders))
        env = {"PYTHONPATH": path, "PYTHONHASHSEED": "0"}  # some tests take their names from sets
        env["CALLPROOF_DEVICE_CACHE"] = str(environment.compiled_kernels() / "device")

        status: int | None
        if process.stack == CPU:
            status, output = _run_on_cpu(command, env, scratch)
        else:
            status, output = self._record_and_check(process, command, env, scratch)
        log = self.results.folder / f"{process.name}.log"
        log.write_text(output)
        _read_journal(process, scratch / journal.JOURNAL, status)
        if not process.finished and process.outcomes.keys() <= set(done):
            raise callproof.CallproofError(
                f"pytest ran no test on {process.stack}, and ended with status {status}",
                f"Its output is in {log}.",
            )
        return process

    def _record_and_check(
        self, process: Process, command: list[str], env: dict[str, str], scratch: Path
    ) -> tuple[int | None, str]:
        path = scratch / f"{process.name}.cptrace"
        trace = callproof.record(
            command, path, env=env, cwd=scratch, device=process.device, adapter=process.stack
        )
        try:
            _note_findings(process, trace)
        except callproof.CallproofError as error:
            process.doubts.append(error.cause)
        if process.errors or process.doubts:
            shutil.move(path, self.results.folder)
        return trace.status, trace.stdout + trace.stderr


def _note_findings(process: Process, trace: callproof.Trace) -> None:
    result = callproof.check(trace, HERE / "known_defects.yaml")
    stored = Trace.open(trace.path)
    errors = (it for it in result.findings if it.severity is Severity.ERROR)
    process.errors = [(charged_test(stored, it), it.check, it.message) for it in errors]
    process.known = sum(it.suppressed for it in result.checks)
    undecided = (it for it in result.checks if it.status is Status.UNDECIDED)
    process.doubts = [f"{it.name} is undecided: {it.reason}" for it in undecided]


def _run_on_cpu(command: list[str], env: dict[str, str], scratch: Path) -> tuple[int, str]:
    """On Intel's OpenCL for the CPU, with neither the tracer nor the software device."""
    environ = os.environ | env | {STRICT_MEMORY: "0"}
    stack = resolve(Request(None, DeviceChoice("soft"), "opencl"), environ, command)
    del stack.environment["ZE_ENABLE_ALT_DRIVERS"]
    cache = environment.compiled_kernels() / "sycl"
    stack.environment.update(SYCL_CACHE_PERSISTENT="1", SYCL_CACHE_DIR=str(cache))
    run = subprocess.run(
        command, env=stack.environment, cwd=scratch, capture_output=True, errors="replace"
    )
    return run.returncode if run.returncode >= 0 else 128 - run.returncode, run.stdout + run.stderr


def _read_journal(process: Process, path: Path, status: int | None) -> None:
    ending = ("hung", "") if status == _HUNG else ("crashed", f"exit status {status}")
    for test, outcome, reason in map(json.loads, path.read_text().splitlines()):
        if outcome == journal.FINISHED:
            process.finished = True
        elif outcome == journal.COLLECTED:
            del process.outcomes[test]
        else:
            process.outcomes[test] = ending if outcome == "crashed" else (outcome, reason)
    if process.finished and status not in journal.WHOLE_RUN:
        process.doubts.append(f"after its last test, the process ended with status {status}")
