"""The `callproof` command. Each verb is a module, and only the chosen one is imported."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from callproof import progress
from callproof.errors import CallproofError

_VERBS = {
    "run": "record each expectation file's workload and check it",
    "record": "run a command and write its trace",
    "check": "check a trace against expectations and built-in rules",
    "show": "print the calls of a trace",
    "why": "explain what a call waits for",
    "diff": "compare what two runs did",
    "export": "write a trace as a Perfetto timeline or as JSON Lines",
    "runtimes": "list, install and remove releases of Intel's runtime",
    "doctor": "say what works on this machine, and what to do about the rest",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    progress.enabled = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        parser = _parser(words[0] if words else None)
        args = parser.parse_args(words)
        if args.verb is None:
            parser.print_help(sys.stderr)
            return 2
        status: int = import_module(f"{__name__}.{args.verb}").main(args)
        sys.stdout.flush()
    except CallproofError as error:
        print(f"callproof: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # Python would otherwise complain once more when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        print(f"callproof: {error}", file=sys.stderr)
        return 2
    except Exception:
        # Python's own status of 1 would read as "a check is violated".
        sys.excepthook(*sys.exc_info())
        print("callproof: this is a defect in callproof; please report it", file=sys.stderr)
        return 2
    return status


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="callproof",
        description="Trace and check the UR, Level Zero and OpenCL calls of a oneAPI program.",
        epilog="`callproof VERB --help` has an example of each.",
    )
    if chosen == "--version":
        from importlib.metadata import version

        parser.add_argument("--version", action="version", version=version("callproof"))
    verbs = parser.add_subparsers(dest="verb", metavar="VERB")
    for verb, summary in _VERBS.items():
        subparser = verbs.add_parser(
            verb, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if verb == chosen:
            module = import_module(f"{__name__}.{verb}")
            subparser.description = module.__doc__
            module.configure(subparser)
    return parser
