"""Building a workload from source, once for each state of its inputs."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from callproof import _native, progress
from callproof.errors import CallproofError
from callproof.stack import Stack, cache_folder, cached

_LIBRARIES = ("ur_loader", "ze_loader", "OpenCL", "sycl")
_DIAGNOSTIC_LINES = 30


def build(source: Path, flags: Sequence[str], folder: Path, stack: Stack) -> Path:
    """The program made from `source`, with `flags` read relative to `folder`.

    The cache is keyed by contents, so a change to any included header rebuilds, and a fresh
    checkout of the same files does not.
    """
    compiler = _compiler(source, flags, stack)
    command = [*compiler, os.path.join(".", os.path.relpath(source, folder)), *flags]  # noqa: PTH118
    command += _stack_flags(stack.prefix)
    status = Path(compiler[0]).stat()
    recipe = _digest(
        [*command, str(stack.runtime), f"{status.st_size} {status.st_mtime_ns}"], [source]
    )
    builds = cache_folder(stack.environment) / "builds"
    manifest = builds / f"{recipe}.inputs"

    def home(inputs: Iterable[str]) -> Path:
        return builds / _digest([recipe], [folder / name for name in inputs])

    def run_compiler(*arguments: str) -> str:
        with progress.task(f"building {source.name}"):
            return _run([*command, *arguments], folder, stack)

    with suppress(OSError):
        if (program := home(manifest.read_text().splitlines()) / source.stem).exists():
            return program
    inputs = _prerequisites(run_compiler("-M", "-w")) + _linked_files(flags, folder)
    built = cached(home(inputs), lambda draft: run_compiler("-o", str(draft / source.stem)))
    # A torn manifest names no build, so it needs no lock.
    with suppress(OSError):
        manifest.write_text("\n".join(inputs))
    return built / source.stem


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


def _stack_flags(prefix: Path | None) -> list[str]:
    """Headers and link-time libraries. There is no run path: the environment picks the runtime."""
    flags = [f"-I{_native.installed('include')}"]
    if prefix is None:
        return flags
    libraries = prefix / "lib"
    return [
        *flags,
        *("-isystem", str(prefix / "include"), "-isystem", str(prefix / "include" / "sycl")),
        *(f"-L{libraries}", f"-Wl,-rpath-link,{libraries}", "-Wl,--as-needed"),
        *(f"-l{name}" for name in _LIBRARIES if (libraries / f"lib{name}.so").exists()),
    ]


def _run(command: Sequence[str], folder: Path, stack: Stack) -> str:
    result = subprocess.run(
        command,
        cwd=folder,
        env=stack.environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if result.returncode:
        diagnostics = result.stderr.splitlines()[:_DIAGNOSTIC_LINES]
        raise CallproofError(
            "\n".join(["the workload does not build:", f"$ {shlex.join(command)}", *diagnostics])
        )
    return result.stdout


def _prerequisites(make_rules: str) -> list[str]:
    words = re.findall(r"(?:\\.|[^\s\\])+", make_rules.replace("\\\n", " "))
    names = (re.sub(r"\\(.)|\$(\$)", r"\1\2", word) for word in words if not word.endswith(":"))
    return list(dict.fromkeys(names))


def _linked_files(flags: Sequence[str], folder: Path) -> list[str]:
    """The objects and archives that `flags` bring in, which the preprocessor knows nothing of."""
    folders = [flag[2:] for flag in flags if flag.startswith("-L")]
    names = [flag[2:] for flag in flags if flag.startswith("-l")]
    archives = [f"{parent}/lib{name}.a" for parent in folders for name in names]
    return [name for name in (*flags, *archives) if os.path.isfile(folder / name)]  # noqa: PTH113


def _digest(words: Iterable[str], files: Iterable[Path]) -> str:
    digest = hashlib.sha256(repr(list(words)).encode())
    for file in files:
        with suppress(OSError):
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:24]
