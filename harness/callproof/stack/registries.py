"""Fetching binaries from PyPI and conda-forge, with the user's own settings for each."""

import importlib.util
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from callproof import progress
from callproof.errors import CallproofError


def install_wheels(requirements: Sequence[str], prefix: Path, scratch: Path) -> dict[str, str]:
    """Unpack the native files of some wheels and their dependencies. Returns their versions."""
    wheels = _download(requirements, scratch)
    total = sum(wheel.stat().st_size for wheel in wheels)
    with progress.task(f"unpacking {requirements[0]}", total) as unpacking:
        for wheel in wheels:
            try:
                _unpack(wheel, prefix)
            except zipfile.BadZipFile as error:
                raise CallproofError(
                    f"{wheel.name} is damaged: {error}", "Run `pip cache purge` and try again."
                ) from error
            unpacking.done += wheel.stat().st_size
    return {name: version for name, version, *_ in (wheel.name.split("-") for wheel in wheels)}


def install_conda_packages(
    specs: Sequence[str], prefix: Path, scratch: Path, environ: Mapping[str, str] = os.environ
) -> None:
    """Install conda packages and their dependencies, without needing conda."""
    import asyncio

    import rattler

    channel, names = environ.get("CALLPROOF_CONDA_CHANNEL") or "conda-forge", ", ".join(specs)

    async def install() -> None:
        gateway = rattler.Gateway(cache_dir=scratch / "index")
        host = rattler.VirtualPackage.detect()
        records = await rattler.solve([channel], specs, gateway=gateway, virtual_packages=host)
        await rattler.install(records, prefix, cache_dir=scratch / "packages", show_progress=False)

    try:
        with progress.task(f"downloading {names}"):
            asyncio.run(install())
    except Exception as error:  # rattler's exceptions share no other base
        raise CallproofError(
            f"cannot install {names} from {channel}: {error}",
            "Check the network, or set CALLPROOF_CONDA_CHANNEL to a mirror of conda-forge.",
        ) from error


def _download(requirements: Sequence[str], scratch: Path) -> list[Path]:
    folder = scratch / "wheels"
    options = ["--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--quiet"]
    with progress.task(f"downloading {requirements[0]}"):
        pip = subprocess.run(
            [*_pip(), "download", *options, "--dest", str(folder), *requirements],
            env={**os.environ, "TMPDIR": str(scratch), "PIP_REQUIRE_VIRTUALENV": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    if pip.returncode:
        complaint = "\n  ".join(pip.stderr.strip().splitlines()[-3:])
        raise CallproofError(
            f"pip could not download {requirements[0]}:\n  {complaint}",
            "Check the version and the network. pip's own settings, such as PIP_INDEX_URL, apply.",
        )
    return sorted(folder.glob("*.whl"))


def _pip() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    # Environments made by uv have no pip, but their Python carries one that runs from its wheel.
    ensurepip = importlib.util.find_spec("ensurepip")
    if ensurepip and ensurepip.origin:
        for wheel in Path(ensurepip.origin).parent.glob("_bundled/pip-*.whl"):
            return [sys.executable, str(wheel / "pip")]
    if program := shutil.which("pip3") or shutil.which("pip"):
        return [program]
    raise CallproofError("installing a runtime needs pip", "Install pip beside callproof.")


def _unpack(wheel: Path, prefix: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        members = {path: member for member in archive.infolist() if (path := _place(member))}
        # Wheels cannot hold links, so Intel's carry each library under up to three names.
        # Linking them again saves half the space and keeps a process from loading two copies.
        originals: dict[tuple[PurePosixPath, str, int, int], PurePosixPath] = {}
        for path in sorted(members, key=lambda path: -len(path.name)):
            member, target = members[path], prefix / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            identity = (path.parent, path.name.partition(".so")[0], member.file_size, member.CRC)
            if (original := originals.setdefault(identity, path)) != path:
                target.symlink_to(original.name)
                continue
            with archive.open(member) as source, target.open("wb") as sink:
                shutil.copyfileobj(source, sink, 1 << 20)
            if member.external_attr >> 16 & 0o100:
                target.chmod(0o755)


def _place(member: zipfile.ZipInfo) -> PurePosixPath | None:
    """Where a wheel's member belongs in the prefix; None for what is only of use to Python."""
    parts = PurePosixPath(member.filename).parts
    if member.is_dir() or ".." in parts:
        return None
    match parts:
        case (top, "data", *rest) if top.endswith(".data") and rest:
            return PurePosixPath(*rest)
        case (top, *_, "LICENSE.txt") if top.endswith(".dist-info"):
            return PurePosixPath("licensing", top.removesuffix(".dist-info") + ".txt")
    return None
