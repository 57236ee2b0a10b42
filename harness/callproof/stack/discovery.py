"""Finding a oneAPI runtime that callproof did not install, and telling its version."""

import mmap
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from callproof.errors import without_shared_ur
from callproof.stack.runtimes import is_version
from callproof.stack.search_path import library_folders

_RUNTIME_LIBRARIES = ("libur_loader.so*", "libsycl.so*")
_LIBRARY_FOLDERS = ("lib", "lib64", "compiler/latest/lib", ".")
_PACKAGE_RECORDS = (
    "lib/python*/site-packages/intel_cmplr_lib_ur-*.dist-info",
    "conda-meta/intel-cmplr-lib-ur-*.json",
)
_COMPILER_STAMP = re.compile(rb"oneAPI DPC\+\+/C\+\+ Compiler (20\d\d\.\d+\.\d+)")


def runtime_library(folder: Path) -> Path | None:
    """The UR loader or the SYCL library in `folder`."""
    found = (path for pattern in _RUNTIME_LIBRARIES for path in sorted(folder.glob(pattern)))
    return next((path for path in found if path.is_file()), None)


def runtime_folder(prefix: Path) -> Path | None:
    """The library folder of a prefix, a build tree or the root of a oneAPI toolkit."""
    candidates = (prefix / name for name in _LIBRARY_FOLDERS)
    return next((folder for folder in candidates if runtime_library(folder)), None)


def refuse_static_build(*prefixes: Path) -> None:
    """Of prefixes that hold no runtime: raise if one has the rest of a build of UR."""
    for folder in (prefix / name for prefix in prefixes for name in _LIBRARY_FOLDERS):
        if any(folder.glob("libur_loader.a")) or any(folder.glob("libur_adapter_*")):
            raise without_shared_ur(folder)


def own_runtime_folder(environ: Mapping[str, str], command: Sequence[str] = ()) -> Path | None:
    """The library folder of the runtime that `command` has without callproof's help."""
    return next((path for path in _candidates(environ, command) if runtime_library(path)), None)


def runtime_version(library: Path) -> str | None:
    """The full version of the runtime that `library` belongs to."""
    prefix = library.resolve().parent.parent
    if prefix.parent.name == "runtimes" and is_version(prefix.name):
        return prefix.name
    for pattern in _PACKAGE_RECORDS:
        for record in prefix.glob(pattern):
            if version := re.search(r"20\d\d\.\d+\.\d+", record.name):
                return version[0]
    # The last resort, because the compiler that built a release can be a patch level behind it.
    with (
        suppress(OSError, ValueError),
        library.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents,
    ):
        if stamp := _COMPILER_STAMP.search(contents):
            return stamp[1].decode()
    return None


def _candidates(environ: Mapping[str, str], command: Sequence[str]) -> Iterator[Path]:
    yield from (folder.absolute() for folder in library_folders(environ))
    program = shutil.which(command[0], path=environ.get("PATH")) if command else None
    if program:
        # Links are not followed: a virtual environment's Python is a link out of it.
        yield Path(program).absolute().parent.parent / "lib"
        yield from _linked_folders(program, environ)
    for variable in ("CMPLR_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"):
        if prefix := environ.get(variable):
            yield Path(prefix, "lib")
    yield Path(sys.prefix, "lib")


def _linked_folders(program: str, environ: Mapping[str, str]) -> list[Path]:
    """Where the dynamic linker finds the runtime, as it does for a program with a run path."""
    if not (ldd := shutil.which("ldd")):
        return []
    listing = subprocess.run([ldd, program], env=environ, capture_output=True, errors="replace")
    return [Path(f) for f in re.findall(r"=> (/.*)/lib(?:sycl|ur_loader)\.so", listing.stdout)]
