"""Run a command and write its trace. Exits with the command's own status.

Examples:
  callproof record --runtime 2026.2 -o app.cptrace -- python app.py
  mpirun -n 2 callproof record -o 'app-%r.cptrace' -- ./app
"""

import argparse
import math
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from callproof.cli._options import add_stack_options, stack_request
from callproof.errors import CallproofError
from callproof.recorder import record
from callproof.stack import resolve

_RANKS = ("PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "PALS_RANKID", "SLURM_PROCID")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s -o TRACE [options] -- CMD [ARG...]"
    add = parser.add_argument
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    add(
        "-o",
        "--output",
        metavar="TRACE",
        required=True,
        help="%%h is the host, %%p the process, %%r the MPI rank",
    )
    add("--timeout", metavar="S", type=_seconds, help="kill the command and its children; exit 124")
    add(
        "--only",
        metavar="GLOB",
        action="extend",
        type=_globs,
        default=[],
        help="record just these functions, or APIs (ur, ze, cl)",
    )
    add("--skip", metavar="GLOB", action="extend", type=_globs, default=[], help="leave these out")
    add(
        "--max-size",
        metavar="SIZE",
        type=_size,
        help="stop recording at this size on disk, such as 500M",
    )
    add("--anonymous", action="store_true", help="leave out the host's name and local paths")
    add_stack_options(parser)


def main(args: argparse.Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise CallproofError("there is no command to record", "Give it after `--`.")
    run = record(
        command,
        _expand(args.output, os.environ),
        stack=resolve(stack_request(args), os.environ, command),
        timeout=args.timeout,
        only=args.only,
        skip=args.skip,
        max_size=args.max_size,
        ur_header=args.ur_header,
        anonymous=args.anonymous,
    )
    if run.timed_out:
        print(
            f"callproof: killed after {args.timeout:g} s; "
            f"`callproof why {run.trace_path}` says what it was waiting for",
            file=sys.stderr,
        )
    for warning in run.warnings:
        print(f"callproof: warning: {warning}", file=sys.stderr)
    return run.status


def _expand(template: str, environ: Mapping[str, str]) -> Path:
    rank = next((environ[name] for name in _RANKS if name in environ), "0")
    values = {"h": os.uname().nodename, "p": str(os.getpid()), "r": rank, "%": "%"}
    return Path(re.sub(r"%([hpr%])", lambda match: values[match[1]], template))


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError("give a positive number of seconds")


def _globs(text: str) -> list[str]:
    return text.split(",")


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)(?:i?B)?", text, re.IGNORECASE)
    if not match:
        raise argparse.ArgumentTypeError("give a size such as 4096, 64K, 500M or 2G")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2].upper() or " "))
