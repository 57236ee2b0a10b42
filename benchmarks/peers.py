"""What the benchmarks share: building their programs, measuring commands, stating ratios."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from callproof.api.c_header import header
from callproof.stack import Request, Runtimes, resolve

RUNTIME = "2026.2"
PROGRAMS = Path(__file__).parent / "programs"
CALLPROOF = [sys.executable, "-m", "callproof"]
TEXT_LOGS = {
    "UR_ENABLE_LAYERS": "UR_LAYER_TRACING",
    "UR_LOG_TRACING": "level:info;output:stdout",
    "UR_L0_DEBUG": "1",
}
"""UR's calls on standard output and Level Zero's on standard error, as FileCheck tests ask."""

_Key = TypeVar("_Key")
Command = Sequence[str | Path | int]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float


def environment(adapter: str = "level_zero_v2", command: Sequence[str] = ()) -> dict[str, str]:
    """For running untraced on the software device."""
    return resolve(Request(RUNTIME, "soft", adapter), os.environ, command).environment


def recording(
    trace: Path,
    command: Command,
    adapter: str = "level_zero_v2",
    backtraces: bool = True,
    options: Sequence[str] = (),
) -> Command:
    stack = ["--runtime", RUNTIME, "--device", "soft", "--adapter", adapter]
    return [
        *CALLPROOF,
        "record",
        *stack,
        *options,
        *["--no-backtraces"] * (not backtraces),
        "-o",
        trace,
        "--",
        *command,
    ]


def build(source: str, program: Path, *flags: str) -> Path:
    prefix = Runtimes().add(RUNTIME)
    (program.parent / "ze_api.h").write_text(header(["ze"]))
    includes = [f"-I{it}" for it in (prefix / "include", PROGRAMS, program.parent)]
    linking = [f"-L{prefix}/lib", f"-Wl,-rpath-link,{prefix}/lib", "-pthread"]
    subprocess.run(
        ["cc", "-O2", PROGRAMS / source, "-o", program, *includes, *linking, *flags], check=True
    )
    return program


def cost(command: Command, status: int = 0, **options: Any) -> Cost:
    """The wall time and the peak resident memory of a command, which must exit with `status`."""
    start = time.perf_counter()
    options.setdefault("stdout", subprocess.DEVNULL)
    process = subprocess.Popen([str(word) for word in command], **options)
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def medians(rounds: int, trials: Mapping[_Key, Callable[[], float]]) -> dict[_Key, float]:
    """The trials take turns, so that a slow moment of the machine meets them all."""
    results = [{name: trial() for name, trial in trials.items()} for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in trials}


def target(what: str, ours: float, peer: float, unit: str, at_most: float) -> bool:
    """Prints one line of the results, and tells whether its target is met."""
    met = ours <= at_most * peer
    ratio = f"{ours:.4g} / {peer:.4g} {unit} = {ours / peer:.3f}"
    print(f"{what}: {ratio} (at most {at_most:.3g}: {'met' if met else 'MISSED'})", flush=True)
    return met
