"""Rewrites the data files of the API model from the vendors' headers.

PYTHONPATH=tools python -m derive_model ur 2026.2 PREFIX/include/unified-runtime/ur_api.h
PYTHONPATH=tools python -m derive_model ze LEVEL_ZERO_CHECKOUT COMPUTE_RUNTIME_CHECKOUT
PYTHONPATH=tools python -m derive_model cl PREFIX/include
"""

import argparse
import json
from pathlib import Path
from typing import Any

from callproof.api import UR_RELEASES, Api, catalog, codec
from callproof.api.codec import Json
from callproof.api.headers import ur
from callproof.api.headers.declarations import Declarations
from derive_model import level_zero, opencl

_LONGEST_LINE = 600


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    apis = parser.add_subparsers(dest="api", required=True)
    of_ur = apis.add_parser("ur")
    of_ur.add_argument("release", help="such as 2026.2")
    of_ur.add_argument("headers", nargs="+", type=Path, help="ur_api.h of each patch, newest first")
    of_ze = apis.add_parser("ze")
    of_ze.add_argument("loader", type=Path, help="a checkout of oneapi-src/level-zero")
    of_ze.add_argument("driver", type=Path, help="a checkout of intel/compute-runtime")
    apis.add_parser("cl").add_argument("include", type=Path, help="the folder that holds CL/")
    args = parser.parse_args()
    if args.api == "ur":
        write_ur(args.release, args.headers)
    elif args.api == "ze":
        write_model(*level_zero.derive(args.loader, args.driver))
    else:
        write_model(*opencl.derive(args.include))


def write_ur(release: str, paths: list[Path]) -> None:
    headers = [ur.declarations(path) for path in paths]
    document, *others = (_checked(ur.model(header, release)) for header in headers)
    for path, other in zip(paths[1:], others, strict=True):
        if not _only_removes(difference := _difference(document, other)):
            raise SystemExit(f"the model of {paths[0]} does not fit {path}: {difference}")

    documents = {known: catalog.ur_document(known) for known in UR_RELEASES} | {release: document}
    previous: Json = {}
    for name, each in sorted(documents.items()):
        _write(f"ur-{name}", _difference(previous, each))
        previous = each
    added = {f"{catalog.header_digest(it.read_bytes()):016x}": release for it in paths}
    digests = catalog.read("ur-headers") | added
    _write("ur-headers", dict(sorted(digests.items(), key=lambda item: item[::-1])))


def write_model(api: Api, extras: dict[str, Any]) -> None:
    _write(api.name, _checked(api))
    header: Declarations = extras.pop("header")
    callbacks = {name: header.callbacks[name] for name in api.types if name in header.callbacks}
    signatures = codec.encode(Api(api.name, "", "", frozenset(), callbacks, {}, {}))["functions"]
    aliases = {name: it for name, it in sorted(header.aliases.items()) if it in api.types}
    _write(f"{api.name}-c", {"aliases": aliases, "callbacks": signatures, **extras})


def _checked(api: Api) -> Json:
    document = codec.encode(api)
    codec.decode(document)
    return document


def _difference(old: Json, new: Json) -> Json:
    """The JSON merge patch from `old` to `new`."""
    patch: Json = {key: None for key in old if key not in new}
    for key, value in new.items():
        if key not in old or old[key] != value:
            is_record = isinstance(value, dict) and key in old
            patch[key] = _difference(old[key], value) if is_record else value
    return dict(sorted(patch.items())) if old else patch


def _only_removes(patch: Any) -> bool:
    return patch is None or (isinstance(patch, dict) and all(map(_only_removes, patch.values())))


def _write(stem: str, document: Json) -> None:
    (catalog.DATA / f"{stem}.json").write_text(_formatted(document, 0) + "\n")


def _formatted(value: Any, depth: int) -> str:
    """A line for each function or type, and for each value of a long enum: diffs stay readable."""
    line = json.dumps(value)
    if not isinstance(value, dict) or not value or (depth >= 2 and len(line) <= _LONGEST_LINE):
        return line
    if "params" in value:
        return line
    indent = " " * depth
    items = (
        f"{indent} {json.dumps(key)}: {_formatted(it, depth + 1)}" for key, it in value.items()
    )
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"


if __name__ == "__main__":
    main()
