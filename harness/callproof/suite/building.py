"""Building a workload from source.

Nothing is kept from run to run, since only the compiler knows all that a program is made of.
"""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from callproof import _native, progress
from callproof.api.c_header import header
from callproof.errors import CallproofError, explained, without_shared_ur
from callproof.stack import Stack, cache_folder
from callproof.stack.search_path import library_folders

_RUNTIME_LIBRARIES = ("ur_loader", "sycl")
_LOADERS = ("libze_loader.so.1", "libOpenCL.so.1")
_HEADERS = {
    "ze": [f"{top}{it}_api.h" for top in ("", "level_zero/") for it in ("ze", "zes", "zet")],
    "cl": ["CL/cl.h", "CL/cl_ext.h", "CL/opencl.h"],
}
_BUILD_VARIABLE = re.compile(r".*(PATH|PREFIX|FLAGS|CC|CXX)")
"""Those that steer a compiler or its wrapper, such as CPATH, GCC_EXEC_PREFIX and MPICH_CC."""
_DIAGNOSTIC_LINES = 30


class Builder:
    """The programs of one run. Rows of a matrix that would be built alike share one."""

    def __init__(self) -> None:
        self._results: dict[object, Path | CallproofError] = {}

    def build(self, source: Path, flags: Sequence[str], folder: Path, stack: Stack) -> Path:
        """The program made from `source`, with `flags` read relative to `folder`."""
        steering = {it for it in stack.environment.items() if _BUILD_VARIABLE.fullmatch(it[0])}
        key = (source, tuple(flags), folder, stack.prefix, frozenset(steering))
        if key not in self._results:
            try:
                self._results[key] = self._compile(source, flags, folder, stack)
            except CallproofError as error:
                self._results[key] = error
        if isinstance(result := self._results[key], CallproofError):
            raise result
        return result

    def close(self) -> None:
        if "_scratch" in vars(self):
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _compile(self, source: Path, flags: Sequence[str], folder: Path, stack: Stack) -> Path:
        compiler = _compiler(source, flags, stack)
        with explained(f"cannot build in {cache_folder()}", "Set CALLPROOF_CACHE to another."):
            program = Path(tempfile.mkdtemp(dir=self._scratch), source.stem)
        command = [
            *compiler,
            os.path.join(".", os.path.relpath(source, folder)),  # noqa: PTH118 (Path drops the dot)
            *flags,
            *_header_flags(stack.prefix),
            *("-idirafter", str(self._scratch / "include")),
            *(() if {"-static", "-static-pie"} & set(flags) else _link_flags(compiler, stack)),
            *("-o", str(program)),
        ]
        with progress.task(f"building {source.name}"):
            _run(command, stack, folder)
        return program

    @cached_property
    def _scratch(self) -> Path:
        """In the cache, because the temporary folder may be mounted noexec."""
        builds = cache_folder() / "builds"
        builds.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=builds))
        _write_headers(scratch / "include")
        return scratch


def _compiler(source: Path, flags: Sequence[str], stack: Stack) -> list[str]:
    variable, default = ("CC", "cc") if source.suffix == ".c" else ("CXX", "c++")
    if "-fsycl" in flags:
        variable, default = "CXX", "icpx"
    name, *options = stack.environment.get(variable, "").split() or [default]
    if found := shutil.which(name, path=stack.environment.get("PATH")):
        return [str(Path(found).absolute()), *options]
    raise CallproofError(
        f"there is no compiler `{name}` to build {source.name} with",
        f"Install it, or name another in {variable}.",
    )


def _write_headers(folder: Path) -> None:
    """The API model's declarations under the vendors' names, for a machine without theirs."""
    for api, names in _HEADERS.items():
        whole = f"callproof_{api}.h"
        texts = {whole: header([api])} | dict.fromkeys(names, f"#include <{whole}>\n")
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


def _header_flags(prefix: Path | None) -> Iterator[str]:
    yield f"-I{_native.installed('include')}"
    for name in ("include", "include/sycl") if prefix else ():
        yield from ("-isystem", f"{prefix}/{name}")


def _link_flags(compiler: Sequence[str], stack: Stack) -> Iterator[str]:
    """There is no run path: the environment picks the runtime."""
    # A loader may need a newer C++ library than the compiler's, which it gets when it runs.
    yield "-Wl,--as-needed,--allow-shlib-undefined"
    if stack.prefix:
        libraries = stack.prefix / "lib"
        yield from (f"-L{libraries}", f"-Wl,-rpath-link,{libraries}")
        yield from (f"-l{it}" for it in _RUNTIME_LIBRARIES if (libraries / f"lib{it}.so").exists())
    for name in _LOADERS:
        if loader := _loader(name, compiler, stack):
            yield from ("-Xlinker", str(loader))


def _loader(name: str, compiler: Sequence[str], stack: Stack) -> Path | None:
    """The one that the program will load: the stack's, else the machine's."""
    for folder in library_folders(stack.environment):
        if os.path.isfile(folder / name):  # noqa: PTH113 (Path's raises on a closed folder)
            return folder.absolute() / name
    # A compiler answers with the bare name if it has no such file.
    answer = Path(_run([*compiler, f"-print-file-name={name}"], stack).strip())
    return answer if answer.is_absolute() else None


def _run(command: Sequence[str], stack: Stack, folder: Path | None = None) -> str:
    with explained(f"cannot start {command[0]}"):
        result = subprocess.run(
            command,
            cwd=folder,
            env=stack.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
    if result.returncode:
        lacks_ur = stack.prefix and not (stack.prefix / "lib/libur_loader.so").exists()
        if lacks_ur and re.search(r"undefined .*\bur[A-Z]", result.stderr):
            raise without_shared_ur(stack.prefix)
        diagnostics = result.stderr.splitlines()[:_DIAGNOSTIC_LINES]
        raise CallproofError(
            "\n".join(["the workload does not build:", f"$ {shlex.join(command)}", *diagnostics])
        )
    return result.stdout
