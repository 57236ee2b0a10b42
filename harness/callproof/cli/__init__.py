"""The `callproof` command. Each verb is a module, and only the chosen one is imported."""

import argparse
import ctypes
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from callproof import progress
from callproof.cli import _failures, _streams
from callproof.cli._signals import unwinding
from callproof.errors import CallproofError

_BLAS_THREADS = "OPENBLAS_NUM_THREADS"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_VERBS = {
    "run": "record a command, or each expectation file's workload, and check it",
    "record": "run a command and write its trace",
    "check": "check a trace against expectations and built-in rules",
    "draft": "write a first expectation file from recorded runs",
    "show": "print the calls of a trace",
    "why": "explain what a call waits for",
    "diff": "compare what two runs did",
    "sweep": "fail each driver call of a command in turn",
    "fuzz": "generate UR programs, and shrink those that fail",
    "export": "write a trace as a Perfetto timeline or as JSON Lines",
    "runtimes": "list, install and remove releases of Intel's runtime",
    "doctor": "say what works on this machine, and what to do about the rest",
}
_WORDS_OF_THEIR_OWN = ("record", "runtimes", "sweep")
"""These end in a command. The other verbs take options anywhere among their arguments."""
_LISTINGS = ("show", "export")
"""These are piped into `head` or a pager, which leaves when it has seen enough."""
_READER_LEFT = CallproofError(
    "the pipe was closed before all output was written", "Redirect the output to a file instead."
)
_DEFECT = "this is a defect in callproof; please report it"


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    progress.enabled = True
    _streams.guard()
    verb = words[0] if words and words[0] in _VERBS else None
    try:
        try:
            return _run(verb, words[1:]) if verb else _introduce(words)
        finally:
            gc.freeze()  # or Python would search all that is left for cycles as it exits
            sys.stdout.flush()
    except BrokenPipeError:
        if verb not in _LISTINGS:
            print(f"callproof: {_READER_LEFT}", file=sys.stderr)
        return 128 + signal.SIGPIPE
    except Exception as error:
        if not (explained := _failures.explanation(error)):
            sys.excepthook(*sys.exc_info())
        print(f"callproof: {explained or _DEFECT}", file=sys.stderr)
        return 2  # Python's own status of 1 would read as "a check is violated"


@unwinding()
def _run(verb: str, words: list[str]) -> int:
    module = _import_verb(verb)
    _keep_freed_memory()
    parser = argparse.ArgumentParser(
        prog=f"callproof {verb}",
        description=module.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    module.configure(parser)
    if verb == "run" and "--" in words:  # argparse cannot tell paths from the command after them
        end = words.index("--")
        parser.set_defaults(command=words[end + 1 :])
        words = words[:end]
    parse = parser.parse_args if verb in _WORDS_OF_THEIR_OWN else parser.parse_intermixed_args
    status: int = module.main(parse(words))
    return status


def _introduce(words: list[str]) -> int:
    """Answers a command line that does not begin with a verb."""
    from importlib.metadata import version

    parser = argparse.ArgumentParser(
        prog="callproof",
        description="Trace and check the UR, Level Zero and OpenCL calls of a oneAPI program.",
        epilog="`callproof VERB --help` has an example of each.",
    )
    parser.add_argument("--version", action="version", version=version("callproof"))
    verbs = parser.add_subparsers(metavar="VERB")
    for verb, summary in _VERBS.items():
        verbs.add_parser(verb, help=summary)
    parser.parse_args(words)
    parser.print_help(sys.stderr)
    return 2


def _keep_freed_memory() -> None:
    """Else glibc gives back the arrays of each block, and the next block faults them in again."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_TRIM_THRESHOLD, 32 << 20)
    libc.mallopt(_M_MMAP_THRESHOLD, 16 << 20)


def _import_verb(verb: str) -> ModuleType:
    """Without collecting garbage meanwhile, or numpy starting a thread a core for algebra."""
    _failures.require_headroom()
    threads = os.environ.get(_BLAS_THREADS)
    os.environ[_BLAS_THREADS] = "1"
    gc.disable()
    try:
        return import_module(f"{__name__}.{verb}")
    finally:
        gc.freeze()
        gc.enable()
        del os.environ[_BLAS_THREADS]  # the workload inherits our environment
        if threads is not None:
            os.environ[_BLAS_THREADS] = threads
