"""Options that several verbs share."""

import argparse
from pathlib import Path

from callproof.stack import ADAPTERS, Request


def add_stack_options(parser: argparse.ArgumentParser, *, runtime: bool = True) -> None:
    group = parser.add_argument_group("what to run on")
    if runtime:
        group.add_argument(
            "--runtime",
            metavar="VERSION|PREFIX",
            help="a release such as 2026.2, installed on first use (default: the environment's)",
        )
    group.add_argument(
        "--device",
        default="auto",
        help="auto (default), system, soft, soft:PROFILE, intel-sim or intel-sim:FOLDER",
    )
    group.add_argument("--adapter", choices=ADAPTERS, help="default: the runtime's own choice")
    group.add_argument(
        "--opencl-device", metavar="DEVICE", help="where the software device executes kernels"
    )
    group.add_argument(
        "--ur-header", metavar="FILE", type=Path, help="the ur_api.h of your own build of UR"
    )


def stack_request(args: argparse.Namespace) -> Request:
    return Request(args.runtime, args.device, args.adapter, args.opencl_device)
