"""From header files to a syntax tree, and back from a declaration to its comment."""

import linecache
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from pycparser import c_ast, c_parser  # type: ignore[import-untyped]

from callproof.api.model import Type
from callproof.errors import CallproofError

PRIMITIVES = (
    Type("void", "void", 0),
    Type("char", "char", 1),
    Type("bool", "bool", 1),
    Type("float", "float", 4),
    Type("double", "float", 8),
    Type("size_t", "int", 8),
    Type("uintptr_t", "int", 8),
    Type("intptr_t", "int", 8, signed=True),
    *(Type(f"uint{bits}_t", "int", bits // 8) for bits in (8, 16, 32, 64)),
    *(Type(f"int{bits}_t", "int", bits // 8, signed=True) for bits in (8, 16, 32, 64)),
)
# The system's own headers are full of extensions that pycparser lacks, so they are left empty.
_STANDARD_HEADERS = ("stddef.h", "stdint.h", "stdbool.h", "cstdint")
_PRELUDE = "#define __attribute__(x) [[x]]\n#define __extension__\n" + "".join(
    f"typedef int {it.name};\n" for it in PRIMITIVES if it.name.endswith(("_t", "bool"))
)
_PACKING = re.compile(r"pragma pack|\b_*packed_*(?=\W*\]\])")
_ATTRIBUTE = re.compile(r"\[\[.*?\]\]", re.DOTALL)


def parse(source: str, include: Sequence[Path] = ()) -> c_ast.FileAST:
    preprocessor = next(filter(None, map(shutil.which, ("cpp", "cc", "gcc", "clang"))), None)
    if preprocessor is None:
        raise CallproofError(
            "reading a header takes a C preprocessor, and none is on PATH", "Install gcc or clang."
        )
    with tempfile.TemporaryDirectory() as empty_headers:
        for name in _STANDARD_HEADERS:
            Path(empty_headers, name).touch()
        folders = [f"-I{folder}" for folder in (*include, empty_headers)]
        done = subprocess.run(
            [preprocessor, "-E", "-xc", "-std=c11", "-nostdinc", "-undef", "-w", *folders, "-"],
            input=_PRELUDE + source,
            capture_output=True,
            text=True,
            errors="replace",
        )
    if done.returncode:
        raise ValueError(
            next((it for it in done.stderr.splitlines() if "error" in it), "cpp failed")
        )
    if packing := _PACKING.search(done.stdout):
        raise ValueError(f"cannot lay out structs under `{packing[0]}`")
    linecache.clearcache()
    try:
        return c_parser.CParser().parse(_ATTRIBUTE.sub(_line_breaks, done.stdout))
    except c_parser.ParseError as error:
        raise ValueError(f"syntax error at {error}") from error


def comment(node: c_ast.Node) -> str:
    """The Doxygen comment of a member or enumerator: `///<` behind it, or else `///` above it."""
    index = node.coord.line - 1
    lines = linecache.getlines(node.coord.file)
    if index >= len(lines):
        return ""
    if "///<" in lines[index]:
        below = (lines[n].strip() for n in range(index + 1, len(lines)))
        more = takewhile(lambda line: line.startswith("///<"), below)
        return " ".join(line.partition("///<")[2].strip() for line in (lines[index], *more))
    above = [line.strip() for line in lines[max(index - 30, 0) : index]]
    if above and not above[-1].startswith("///") and not above[-1].endswith(tuple(",;{(")):
        above.pop()  # the declaration began on that line
    block = list(takewhile(lambda line: line[:4] in ("///", "/// "), reversed(above)))
    return " ".join(line[4:] for line in reversed(block))


def _line_breaks(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")
