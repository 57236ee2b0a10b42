"""The flags that are declared in `options`."""

import argparse

from callproof.options import flags


def add_options(parser: argparse.ArgumentParser, verb: str) -> None:
    group = (
        parser
        if verb in ("check", "diff")
        else parser.add_argument_group("what to run on, and how")
    )
    for name, flag in flags(verb).items():
        group.add_argument(f"--{name.replace('_', '-')}", **flag)
