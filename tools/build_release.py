"""Build the sdist, and from it a wheel that needs glibc 2.28 and no compiler.

    python tools/build_release.py [FOLDER]

The compiler and the old glibc come from conda-forge, so this needs no container.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from callproof.stack import cache_folder, cached
from callproof.stack.registries import install_conda_packages

ROOT = Path(__file__).parents[1]
GCC, GLIBC = "14", "2.28"
PLATFORM = f"manylinux_{GLIBC.replace('.', '_')}_x86_64"
TARGET = "x86_64-conda-linux-gnu"


def toolchain() -> Path:
    def install(draft: Path) -> None:
        specs = [f"gxx_impl_linux-64 {GCC}.*", f"sysroot_linux-64 {GLIBC}.*"]
        install_conda_packages(specs, draft, draft.parent)
        # These would have each binary look for its libraries in the toolchain's folder.
        for added in draft.glob("lib/gcc/*/*/specs"):
            added.unlink()

    return cached(cache_folder() / "toolchains" / f"gcc-{GCC}-glibc-{GLIBC}", install)


def build(folder: Path) -> None:
    compilers = toolchain() / "bin"
    env = os.environ | {
        "CC": str(compilers / f"{TARGET}-gcc"),
        "CXX": str(compilers / f"{TARGET}-g++"),
        "LDFLAGS": "-static-libstdc++",  # a system of that age has too old a one
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }

    def run(*arguments: str | Path) -> None:
        subprocess.run([sys.executable, "-m", *arguments], env=env, check=True)

    with tempfile.TemporaryDirectory() as scratch:
        run("build", "--no-isolation", "--outdir", scratch, ROOT)
        [sdist], [wheel] = Path(scratch).glob("*.tar.gz"), Path(scratch).glob("*.whl")
        # It fails if a binary needs more than the platform has, and else gives the wheel its tag.
        run("auditwheel", "repair", "--plat", PLATFORM, "--only-plat", "--wheel-dir", folder, wheel)
        shutil.copy(sdist, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "dist")
    build(parser.parse_args().folder)
