"""The flags that are declared in `options`, and the command after them."""

import argparse

from callproof.errors import CallproofError
from callproof.options import flags


def add_options(parser: argparse.ArgumentParser, verb: str) -> None:
    group = (
        parser
        if verb in ("check", "diff")
        else parser.add_argument_group("what to run on, and how")
    )
    for name, flag in flags(verb).items():
        group.add_argument(f"--{name.replace('_', '-')}", **flag)


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def command_of(args: argparse.Namespace, verb: str) -> list[str]:
    command: list[str] = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise CallproofError(f"there is no command to {verb}", "Give it after `--`.")
    return command
