"""Records many short workloads of the kit, without starting an interpreter for each."""

import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from callproof.errors import CallproofError
from callproof.options import RecordOptions
from callproof.recorder import own_build, recording, spooling
from callproof.recorder.workload import TIMED_OUT, last_line
from callproof.stack import Stack
from callproof.trace import Trace
from callproof.trace.spool import Spool

_RUNS_PER_SERVER = 500
"""Reading a spool takes longer with each process that it has had."""


@dataclass(frozen=True)
class Recorded:
    trace: Trace
    output: str
    """Both of its streams."""

    @property
    def last_words(self) -> str:
        return last_line(self.output)


class Series:
    """Each script has a process and a trace of its own. One that hangs is killed."""

    def __init__(self, stack: Stack, options: RecordOptions, folder: Path) -> None:
        """The scripts run in `folder`, where the series keeps its files too."""
        self._stack, self._options, self._folder = stack, options, folder
        self._spool = folder / "spool"
        self._server: subprocess.Popen[str] | None = None
        self._runs = 0

    def record(
        self, source: str, environment: Mapping[str, str], busy_limit: float = 10
    ) -> Recorded:
        """`environment` adds to the stack's. Only what is read after the start has an effect.

        A driver may spin, so a script has also hung after `busy_limit` seconds of processor time.
        """
        if not self._runs % _RUNS_PER_SERVER:
            self.close()
        self._runs += 1
        server = self._server = self._server or self._start()
        assert server.stdin and server.stdout  # noqa: PT018
        script, output = self._folder / "workload.py", self._folder / "output"
        script.write_text(source)
        request = {"script": str(script), "output": str(output), "environment": dict(environment)}
        try:
            print(json.dumps(request | {"busy_limit": busy_limit}), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())
        except (OSError, ValueError):
            said = (self._folder / "log").read_text(errors="replace").strip().splitlines()[-2:]
            raise CallproofError(
                f"cannot run a workload of the kit: {' '.join(said) or 'its process was killed'}",
                "`callproof doctor` says what works on this machine.",
            ) from None
        code, hung = answer["code"], answer["hung"]
        status = TIMED_OUT if hung else code if code >= 0 else 128 - code
        return Recorded(self._take_trace(status, hung), output.read_text(errors="replace"))

    def close(self) -> None:
        if self._server:
            self._server.communicate()
            self._server = None
        spooling.remove(self._spool)

    def _start(self) -> "subprocess.Popen[str]":
        stack, command = self._stack, [sys.executable, "-m", "callproof.recorder.fork_server"]
        own_ur = own_build.own_table(self._options.ur_header, stack.environment, command)
        self._run, plan, manifest = recording.opening(command, self._options, stack, own_ur)
        self._spool.mkdir()
        files = spooling.prepare(self._spool, plan, manifest, spares_disk=True)
        with (self._folder / "log").open("wb") as log:
            return subprocess.Popen(
                stack.command(command),
                env=recording.traced(stack.environment, files),
                cwd=self._folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def _take_trace(self, status: int, hung: bool) -> Trace:
        spool = Spool.read(self._spool)
        assert self._server
        spool = replace(spool, images=[it for it in spool.images if it.pid != self._server.pid])
        recording.conclude(spool, replace(self._run, status=status, timed_out=hung), self._stack)
        trace = Trace.of_spool(spool)
        for image in spool.images:
            for path in spool.files.glob(f"{image.number}.*"):
                path.unlink()
        return trace
