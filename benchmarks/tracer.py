"""What recording costs, against LTTng-UST, UR's text logs and no tracing.

python benchmarks/tracer.py --dpnp PYTHON_WITH_DPNP [NAME...]

The names are level_zero, threads, ur, backtrace, dpnp, memory and hang. A target is for
`--no-backtraces` unless it says otherwise.

Each time is compared with its peer of the same round. Rounds go on until the interval of the ratio
lies on one side of its target, or for --seconds. The control, untraced against untraced, shows how
far the machine alone moves a ratio.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from intervals import Ratio, Round, settle
from peers import (
    CALLPROOF,
    PROGRAMS,
    TEXT_LOGS,
    Command,
    build,
    cost,
    environment,
    recording,
    target,
)

from callproof.trace import Trace

CALLS = 1_000_000
PLACES = {
    "heap": "on a worker thread's heap",
    "main": "on the first thread's heap",
    "stack": "on the stack",
    "static": "in the program's data",
    "mapped": "in a mapping of its own",
}
"""Where the wait list lies."""
CONTROL = Ratio("  control, untraced / untraced", lambda it: (it["again"], it["untraced"]), "ns")


bare_recording = partial(recording, backtraces=False)


def untraced(trial: Callable[[], float]) -> dict[str, Callable[[], float]]:
    return {"untraced": trial, "again": trial}


def added(ours: str, peer: str, took: Round) -> tuple[float, float]:
    base = (took["untraced"] + took["again"]) / 2
    return took[ours] - base, took[peer] - base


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
    trials = untraced(partial(nanoseconds, [plain, CALLS], env))
    trials["lttng"] = partial(nanoseconds, [peer, CALLS], env)
    trials |= {
        it: partial(nanoseconds, bare_recording(trace, [plain, CALLS, 1, it])) for it in PLACES
    }
    ratios = [
        Ratio(f"Level Zero call / LTTng pair, {where}", partial(added, it, "lttng"), "ns", 0.4)
        for it, where in PLACES.items()
    ]
    with lttng_session(folder / "lttng"):
        yield from settle(trials, [*ratios, CONTROL], args.seconds)


def threads(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    program = build("appends.c", folder / "refused", "-DLOCK_FREE", "-lze_loader")
    trace = folder / "threads.cptrace"
    trials = {it: partial(nanoseconds, bare_recording(trace, [program, CALLS, it])) for it in "12"}
    ratio = Ratio("traced call, two threads / one", lambda it: (it["2"], it["1"]), "ns", 1.3)
    yield from settle(trials, [ratio], args.seconds)


def ur(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    program, env = build("copies.c", folder / "copies", "-lur_loader"), environment()
    trace = folder / "copies.cptrace"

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

    trials = untraced(partial(nanoseconds, [program, CALLS], env))
    trials["logged"] = logged
    trials["traced"] = partial(nanoseconds, bare_recording(trace, [program, CALLS]))
    trials["whole"] = partial(nanoseconds, recording(trace, [program, CALLS]))
    what = "UR call and its driver call / text logs"
    ratio = Ratio(what, partial(added, "traced", "logged"), "ns", 1 / 15)
    whole = Ratio("  with backtraces", partial(added, "whole", "logged"), "ns")
    yield from settle(trials, [ratio, whole, CONTROL], args.seconds)


def backtrace(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    command, trace = (
        [build("deep.c", folder / "deep", "-lze_loader"), CALLS],
        folder / "deep.cptrace",
    )
    trials = {"traced": partial(nanoseconds, bare_recording(trace, command))}
    trials["whole"] = partial(nanoseconds, recording(trace, command))
    trials["whole"]()
    frames = len(Trace.open(trace)[-1].backtrace)
    assert frames >= 30
    what = f"a backtrace of {frames} frames / a microsecond"
    ratio = Ratio(what, lambda it: (it["whole"] - it["traced"], 1000), "ns", 1)
    yield from settle(trials, [ratio], args.seconds)


def dpnp(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    trace = folder / "dpnp.cptrace"
    for what, script, count in (
        ("copy, host-bound", "small_copies.py", 5000),
        ("kernel", "small_kernels.py", 10_000),
    ):
        command = [args.dpnp, str(PROGRAMS / script), str(count)]
        env = environment(command=command)
        trials = untraced(partial(nanoseconds, command, env))
        trials["traced"] = partial(nanoseconds, bare_recording(trace, command))
        trials["whole"] = partial(nanoseconds, recording(trace, command))
        idle = bare_recording(trace, command, options=["--only", "zeInit"])
        trials["idle"] = partial(nanoseconds, idle)
        floor = Ratio("  recording no call", lambda it: (it["idle"], it["untraced"]), "ns")
        title = f"dpnp {what}, traced / untraced"
        ratio = Ratio(title, lambda it: (it["traced"], it["untraced"]), "ns", 1.07)
        whole = Ratio("  with backtraces", lambda it: (it["whole"], it["untraced"]), "ns", 1.12)
        yield from settle(trials, [ratio, whole, floor, CONTROL], args.seconds)
    traced, plain = cost(recording(trace, command)), cost(command, env=env)
    print(f"  with start-up and packing, once: {traced.seconds:.2f} / {plain.seconds:.2f} s")
    calls = len(Trace.open(trace))
    yield target("dpnp trace with backtraces, bytes / calls", trace.stat().st_size, calls, "", 16)


def family(pid: int) -> Iterator[int]:
    yield pid
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        yield from family(int(child))


def private_megabytes(command: Command) -> tuple[float, float]:
    """The peak anonymous memory of the recorder and of its workload, sampled."""
    peaks: dict[int, int] = {}
    with subprocess.Popen([str(it) for it in command], stdout=subprocess.DEVNULL) as recorder:
        while recorder.poll() is None:
            with suppress(OSError):
                for pid in family(recorder.pid):
                    status = Path(f"/proc/{pid}/status").read_text()
                    found = re.search(r"RssAnon:\s*(\d+)", status)
                    if found and (pid == recorder.pid or "copies" in status):
                        peaks[pid] = max(peaks.get(pid, 0), int(found[1]))
            time.sleep(0.005)
    return peaks.pop(recorder.pid) / 1024, max(peaks.values()) / 1024


def memory(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    program, trace = build("copies.c", folder / "copies", "-lur_loader"), folder / "long.cptrace"
    short, long = (private_megabytes(bare_recording(trace, [program, n * CALLS])) for n in (1, 10))
    # Two runs of the same length differ by up to 2% too.
    yield target("recorder's memory, 10x the calls / 1x", long[0], short[0], "MB", 1.02)
    yield target("workload's memory, 10x the calls / 1x", long[1], short[1], "MB", 1.02)


def hang(folder: Path, args: argparse.Namespace) -> Iterator[bool]:
    program, trace = build("spins.c", folder / "spins", "-lze_loader"), folder / "hang.cptrace"
    command, why = [str(it) for it in recording(trace, [program])], [*CALLPROOF, "why", trace]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout
        workload = int(recorder.stdout.readline())
        try:
            time.sleep(8)
            live = cost(why)
        finally:
            recorder.kill()
            os.kill(workload, signal.SIGKILL)
    print(f"8 s of a hang that polls: {Trace.open(trace).calls_made:,} calls")
    yield target("why, while it hangs", live.seconds, 2, "s", 1)
    yield target("why, after kill -9", cost(why).seconds, 2, "s", 1)


def main() -> int:
    benchmarks = {
        it.__name__: it for it in (level_zero, threads, ur, backtrace, dpnp, memory, hang)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks))
    parser.add_argument("--dpnp", default=sys.executable, help="a Python that has dpnp")
    parser.add_argument("--seconds", type=float, default=20, help="to settle each benchmark")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = [it for name in args.names for it in benchmarks[name](Path(folder), args)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
