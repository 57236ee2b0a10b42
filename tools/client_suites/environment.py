"""dpctl and dpnp from their wheels, kept in the cache for their size."""

import subprocess
import sys
from pathlib import Path

from callproof.stack import cache_folder, cached

WHEELS = ["dpnp==0.20.0", "dpctl==0.22.1", "intel-sycl-rt==2026.2.1"]
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def client_python() -> Path:
    """The interpreter of an environment with only the wheels and what they require."""

    def build(draft: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", draft], check=True)
        _install(draft / "bin/python", *WHEELS)

    name = f"{'_'.join(WHEELS)}_{_PYTHON}".replace("==", "-")
    return cached(cache_folder() / "tests" / name, build) / "bin/python"


def site_packages() -> Path:
    return client_python().parents[1] / f"lib/python{_PYTHON}/site-packages"


def testing_packages() -> Path:
    """A folder for PYTHONPATH, with what the wheels' tests import."""

    def build(draft: Path) -> None:
        _install(client_python(), "--target", draft, "pytest")
        _install(client_python(), "--target", draft, "--no-deps", "scipy")  # NumPy is dpnp's

    return cached(cache_folder() / "tests" / f"pytest_scipy_{_PYTHON}", build)


def compiled_kernels() -> Path:
    """Most of the tests' time goes into compiling, so later processes reuse the code."""
    return cache_folder() / "tests" / "compiled"


def _install(python: Path, *arguments: str | Path) -> None:
    subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)
