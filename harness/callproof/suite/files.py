"""Finding and reading expectation files."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from callproof import _native, expect
from callproof.errors import CallproofError
from callproof.expect import ExpectationFile, RuleChoice
from callproof.suite.checking import rule_names

_SUFFIXES = (".expect.yaml", ".expect.yml")


def bundled_suite() -> Path:
    """The checkout's suite under an editable install, else the copy in the package."""
    harness = Path(__file__).parents[2]
    in_checkout = harness.parent / "expectations"
    if harness.name == "harness" and in_checkout.is_dir():
        return in_checkout
    return _native.installed("expectations")


def load_file(path: Path) -> ExpectationFile:
    if path.suffix == ".cptrace":
        raise CallproofError(
            f"{path} is a trace, where an expectation file is due",
            f"To check it: callproof check {path} EXPECTATION",
        )
    return expect.load(path, rule_names=rule_names())


def load_files(paths: Sequence[Path]) -> list[ExpectationFile]:
    """The files that `paths` name or hold. One error tells the mistakes of them all."""
    distinct: dict[tuple[str, str], Path] = {}
    for path in paths:
        for found in _files_at(path):
            # A file that is linked into two folders runs the workload of each.
            distinct.setdefault((os.path.realpath(found.parent), os.path.realpath(found)), found)
    files, mistakes = [], []
    for path in distinct.values():
        try:
            files.append(load_file(path))
        except CallproofError as error:
            mistakes.append(str(error))
    if mistakes:
        raise CallproofError("\n".join(mistakes))
    return files


def with_rules(file: ExpectationFile, rules: Sequence[RuleChoice]) -> ExpectationFile:
    """Each run of the file's workload is checked by these rules too."""
    variants = (replace(it, rules=(*it.rules, *rules)) for it in file.variants())
    return replace(file, combinations=tuple(variants))


def stem(path: Path) -> str:
    """`batched` for `graphs/batched.expect.yaml`."""
    return path.stem.removesuffix(".expect")


def _files_at(path: Path) -> list[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path's raises on a name that is too long)
        return [path]
    if found := sorted(files_below(path)):
        return found
    raise CallproofError(
        f"{path} holds no expectation files",
        f"In a folder, callproof looks for names that end in {' or '.join(_SUFFIXES)}.",
    )


def files_below(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise CallproofError(f"cannot list {error.filename}: {error.strerror}")

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        # A virtual environment may hold callproof's own suite.
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".") and not os.access(Path(parent, name, "pyvenv.cfg"), os.F_OK)
        ]
        folders.sort(key=lambda name: (os.path.islink(Path(parent, name)), name))  # noqa: PTH114
        yield from (Path(parent, name) for name in names if name.lower().endswith(_SUFFIXES))
