"""Intel's runtime releases, and the two parts that all of them share, in the cache."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from callproof.errors import CallproofError
from callproof.stack.cache import cache_folder, cached, put_in_place, workshop

LOADER_VERSION = "1.33.1"
CPU_OPENCL_VERSION = "2026.2.1"

_LOADER = f"shared/level-zero-{LOADER_VERSION}"
_CPU_OPENCL = f"shared/opencl-cpu-{CPU_OPENCL_VERSION}"
_SHARED = (_LOADER, _CPU_OPENCL)
_VERSION = re.compile(r"20[0-9]{2}(\.(0|[1-9][0-9]{0,3})){1,2}")
_INTEL_LICENCE = "Intel's End User License Agreement for Developer Tools"


def is_version(text: str) -> bool:
    return _VERSION.fullmatch(text) is not None


class Runtimes:
    """The cache's runtimes. A version is a release (`2026.2`) or one of its patches."""

    def __init__(self, environ: Mapping[str, str] = os.environ) -> None:
        self.cache = cache_folder(environ)
        self._folder = self.cache / "runtimes"
        self._environ = environ

    def installed(self) -> list[Path]:
        """The prefixes, oldest first. Each is named for its full version."""
        prefixes = (path for path in self._folder.glob("20*") if is_version(path.name))
        return sorted(prefixes, key=lambda path: [int(part) for part in path.name.split(".")])

    def shared(self) -> list[Path]:
        """The shared parts that are installed."""
        return [path for part in _SHARED if (path := self.cache / part).is_dir()]

    def has_shared_parts(self) -> bool:
        return len(self.shared()) == len(_SHARED)

    def find(self, version: str) -> Path | None:
        """The newest installed prefix that `version` covers."""
        matches = self._matching(version)
        return matches[-1] if matches else None

    def require(self, version: str) -> Path:
        if prefix := self.find(version):
            return prefix
        raise CallproofError(
            f"runtime {version} is not installed in {self.cache}",
            f"Install it with `callproof runtimes add {version}`.",
        )

    def add(self, version: str) -> Path:
        """The prefix of `version`, with everything that it needs to run without a GPU."""
        prefix = self.runtime(version)
        self.loader()
        self.cpu_opencl()
        return prefix

    def remove(self, version: str) -> list[Path]:
        """Remove what `version` covers, and the shared parts along with the last runtime."""
        self.require(version)
        removed = self._matching(version)
        if removed == self.installed():
            removed += self.shared()
        for folder in removed:
            with workshop(folder.parent, folder.name) as scratch:
                if folder.exists():
                    folder.rename(scratch / "removed")
        return removed

    def runtime(self, version: str) -> Path:
        """The prefix of `version`, installed on first use."""
        if prefix := self.find(version):
            return prefix
        from callproof.stack.registries import install_wheels

        release = ".".join(version.split(".")[:2])
        with workshop(self._folder, release) as scratch:
            if prefix := self.find(version):
                return prefix
            self._announce(f"Intel's SYCL runtime {version}", 250, _INTEL_LICENCE)
            draft = scratch / "draft"
            wanted = f"{version}.*" if version == release else version
            versions = install_wheels([f"intel-sycl-rt=={wanted}"], draft, scratch)
            _prepare_for_compilers(draft)
            return put_in_place(draft, self._folder / versions["intel_sycl_rt"])

    def loader(self) -> Path:
        """The folder with the Level Zero loader and its layers, installed on first use."""
        return cached(self.cache / _LOADER, self._install_loader) / "lib"

    def cpu_opencl(self) -> Path:
        """The folder with OpenCL's loader and Intel's CPU runtime, installed on first use."""
        if re.search(r"\s", str(self.cache.resolve())):
            # It looks for its own files by splitting /proc/self/maps at white space.
            raise CallproofError(
                f"Intel's OpenCL runtime cannot run from a path with a space: {self.cache}",
                "Set CALLPROOF_CACHE to a folder without one.",
            )
        return cached(self.cache / _CPU_OPENCL, self._install_cpu_opencl) / "lib"

    def _matching(self, version: str) -> list[Path]:
        if not is_version(version):
            raise CallproofError(
                f"{version!r} is not a runtime version",
                "Give a release such as 2026.2, or a full version such as 2026.2.1.",
            )
        return [path for path in self.installed() if f"{path.name}.".startswith(f"{version}.")]

    def _install_loader(self, draft: Path) -> None:
        from callproof.stack.registries import install_conda_packages

        self._announce(f"the Level Zero loader {LOADER_VERSION}", 10, "the MIT licence")
        scratch = draft.parent
        conda = scratch / "conda"
        install_conda_packages([f"level-zero=={LOADER_VERSION}"], conda, scratch, self._environ)
        # The loader needs a newer C++ library than most systems have. The rest of conda's
        # toolchain, such as libgomp, would only shadow the workload's own.
        (draft / "lib").mkdir()
        for pattern in ("libze_*", "libstdc++.so.6*", "libgcc_s.so.1"):
            for library in conda.glob(f"lib/{pattern}"):
                shutil.copy(library, draft / "lib", follow_symlinks=False)
        (draft / "lib/libze_loader.so").symlink_to("libze_loader.so.1")

    def _install_cpu_opencl(self, draft: Path) -> None:
        from callproof.stack.registries import install_wheels

        self._announce(f"Intel's OpenCL runtime for CPUs {CPU_OPENCL_VERSION}", 280, _INTEL_LICENCE)
        # The first links to the second's maths libraries without declaring it.
        names = ("intel-opencl-rt", "intel-cmplr-lib-rt")
        install_wheels([f"{name}=={CPU_OPENCL_VERSION}" for name in names], draft, draft.parent)

    def _announce(self, what: str, megabytes: int, licence: str) -> None:
        print(
            f"callproof: installing {what} in {self.cache} "
            f"(about {megabytes} MB to download; under {licence})",
            file=sys.stderr,
            flush=True,
        )


def _prepare_for_compilers(prefix: Path) -> None:
    """Make one `-I` and one `-L` enough, whatever the release."""
    # The shared loaders are offered through linker scripts, which only a linker opens: under
    # `--device system`, a running program must not find them in place of the machine's.
    lib = prefix / "lib"
    (lib / "libze_loader.a").write_text(
        f"INPUT(../../../{_LOADER}/lib/libze_loader.so.1 AS_NEEDED(libstdc++.so))\n"
    )
    (lib / "libOpenCL.a").write_text(
        f"INPUT(../../../{_CPU_OPENCL}/lib/libOpenCL.so.1\n"
        "      AS_NEEDED(libsvml.so libirng.so libimf.so libintlc.so.5))\n"
    )
    (lib / "libstdc++.so").symlink_to(f"../../../{_LOADER}/lib/libstdc++.so.6")

    flat, nested = prefix / "include/ur_api.h", prefix / "include/unified-runtime/ur_api.h"
    if nested.exists() and not flat.exists():
        flat.symlink_to("unified-runtime/ur_api.h")
    elif flat.exists() and not nested.exists():
        nested.parent.mkdir(exist_ok=True)
        nested.symlink_to("../ur_api.h")
