"""What recording costs, against LTTng-UST, UR's text logs and no tracing.

python benchmarks/tracer.py --dpnp PYTHON_WITH_DPNP [level_zero threads ur dpnp memory]
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from peers import PROGRAMS, TEXT_LOGS, Command, build, cost, environment, medians, recording, target

from callproof.trace import Trace

CALLS = 1_000_000


def nanoseconds(command: Command, env: dict[str, str] | None = None) -> float:
    """What the program itself measured for one operation."""
    words = [str(word) for word in command]
    return float(subprocess.run(words, env=env, check=True, stdout=subprocess.PIPE).stdout)


@contextmanager
def lttng_session(folder: Path) -> Iterator[None]:
    def lttng(*words: str) -> None:
        subprocess.run(["lttng", *words], check=True, stdout=subprocess.DEVNULL)

    with subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"]) as daemon:
        try:
            time.sleep(2)
            lttng("create", "peer", f"--output={folder}")
            lttng("enable-channel", "-u", "--subbuf-size=8M", "--num-subbuf=8", "calls")
            lttng("add-context", "-u", "-c", "calls", "-t", "vpid", "-t", "vtid")
            lttng("enable-event", "-u", "-c", "calls", "peer:*")
            lttng("start")
            yield
            lttng("destroy")
        finally:
            daemon.terminate()


def level_zero(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    plain = build("appends.c", folder / "appends", "-lze_loader")
    peer = build("appends.c", folder / "peer", "-DLTTNG", "-lze_loader", "-llttng-ust")
    env, trace = environment(), folder / "appends.cptrace"
    with lttng_session(folder / "lttng"):
        took = medians(
            args.rounds,
            {
                "untraced": lambda: nanoseconds([plain, CALLS], env),
                "lttng": lambda: nanoseconds([peer, CALLS], env),
                "traced": lambda: nanoseconds(recording(trace, [plain, CALLS])),
            },
        )
    added = took["traced"] - took["untraced"]
    yield target("Level Zero call / LTTng pair", added, took["lttng"] - took["untraced"], "ns", 0.5)


def threads(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    program = build("appends.c", folder / "refused", "-DLOCK_FREE", "-lze_loader")

    def traced(count: int) -> float:
        return nanoseconds(recording(folder / "threads.cptrace", [program, 2 * CALLS, count]))

    took = medians(args.rounds, {1: lambda: traced(1), 2: lambda: traced(2)})
    yield target("traced call, two threads / one", took[2], took[1], "ns", 1.3)


def ur(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    program, env = build("copies.c", folder / "copies", "-lur_loader"), environment()

    def logged() -> float:
        logs = TEXT_LOGS | {"UR_LOG_TRACING": f"level:info;output:file,{folder}/ur.log"}
        with (folder / "ze.log").open("w") as log:
            run = subprocess.run(
                [program, str(CALLS // 5)],
                env=env | logs,
                check=True,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        return float(run.stdout)

    took = medians(
        args.rounds,
        {
            "untraced": lambda: nanoseconds([program, CALLS], env),
            "logged": logged,
            "traced": lambda: nanoseconds(recording(folder / "copies.cptrace", [program, CALLS])),
        },
    )
    ours, peer = (took[it] - took["untraced"] for it in ("traced", "logged"))
    yield target("UR call and its driver calls / text logs", ours, peer, "ns", 1 / 12)


def dpnp(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    command = [args.dpnp, str(PROGRAMS / "small_kernels.py"), "10000"]
    env, trace = environment(command=command), folder / "dpnp.cptrace"
    took = medians(
        3 * args.rounds,
        {
            "untraced": lambda: nanoseconds(command, env) / 1000,
            "traced": lambda: nanoseconds(recording(trace, command)) / 1000,
        },
    )
    yield target("dpnp kernel, traced / untraced", took["traced"], took["untraced"], "us", 1.05)
    whole = medians(
        args.rounds,
        {
            "untraced": lambda: cost(command, env=env).seconds,
            "traced": lambda: cost(recording(trace, command)).seconds,
        },
    )
    print(f"with start-up and packing: {whole['traced']:.2f} / {whole['untraced']:.2f} s")
    calls = len(Trace.open(trace))
    yield target("dpnp trace, bytes / calls", trace.stat().st_size, calls, "", 16)


def private_megabytes(command: Command) -> tuple[float, float]:
    """The peak anonymous memory of the recorder and of its workload, sampled."""
    peaks: dict[int, int] = {}
    with subprocess.Popen([str(it) for it in command], stdout=subprocess.DEVNULL) as recorder:
        own = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children")
        while recorder.poll() is None:
            with suppress(OSError):
                for pid in [recorder.pid, *map(int, own.read_text().split())]:
                    status = Path(f"/proc/{pid}/status").read_text()
                    found = re.search(r"RssAnon:\s*(\d+)", status)
                    if found and (pid == recorder.pid or "copies" in status):
                        peaks[pid] = max(peaks.get(pid, 0), int(found[1]))
            time.sleep(0.005)
    return peaks.pop(recorder.pid) / 1024, max(peaks.values()) / 1024


def memory(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    program, trace = build("copies.c", folder / "copies", "-lur_loader"), folder / "long.cptrace"
    short, long = (private_megabytes(recording(trace, [program, n * CALLS])) for n in (1, 10))
    # Two runs of the same length differ by up to 2% too.
    yield target("recorder's memory, 10x the calls / 1x", long[0], short[0], "MB", 1.02)
    yield target("workload's memory, 10x the calls / 1x", long[1], short[1], "MB", 1.02)


def main() -> int:
    benchmarks = {it.__name__: it for it in (level_zero, threads, ur, dpnp, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks))
    parser.add_argument("--dpnp", default=sys.executable, help="a Python that has dpnp")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = [it for name in args.names for it in benchmarks[name](Path(folder), args)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
