"""List, install and remove releases of Intel's runtime.

They live in $CALLPROOF_CACHE, by default ~/.cache/callproof. `--runtime VERSION` installs one on
first use; `add` does so ahead of time, for a machine that will be offline.

    callproof runtimes add 2026.2
    cc -I "$(callproof runtimes path 2026.2)/include" -c program.c
"""

import argparse
from pathlib import Path

from callproof.stack import Runtimes

_ACTIONS = {
    "add": "install a release, with the Level Zero loader and OpenCL for the CPU",
    "path": "print the prefix that holds an installed release's lib/ and include/",
    "remove": "delete a release, and the shared parts along with the last one",
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    for name, summary in _ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument("version", metavar="VERSION", help="such as 2026.2 or 2026.2.1")


def main(args: argparse.Namespace) -> int:
    runtimes = Runtimes()
    match args.action:
        case "add":
            print(_row(runtimes.add(args.version)))
        case "path":
            print(runtimes.require(args.version))
        case "remove":
            for folder in runtimes.remove(args.version):
                print(f"removed {folder}")
        case _:
            if not runtimes.installed():
                print(f"No runtime in {runtimes.cache}. Add one: callproof runtimes add 2026.2")
            for folder in (*runtimes.installed(), *runtimes.shared()):
                print(_row(folder))
    return 0


def _row(folder: Path) -> str:
    size = sum(path.lstat().st_size for path in folder.rglob("*"))
    return f"{folder.name:<20} {size / 1e6:5.0f} MB  {folder}"
