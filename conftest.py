"""What the tests and the suite take from the machine: packages, downloads and signals."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from ctypes.util import find_library
from functools import cache
from pathlib import Path

import pytest

from callproof.errors import CallproofError
from callproof.stack import Runtimes
from callproof.stack.intel_sim import system_driver

pytest_plugins = ["pytester"]

RELEASES = ["2026.2", "2026.2.1", "2026.0"]
"""The runtimes that `make test` uses. The suite runs on the first unless told otherwise."""


def pytest_configure(config):
    if not config.option.callproof_runtime and not config.getini("callproof_runtime"):
        config.option.callproof_runtime = RELEASES[:1]
    # `make test &` starts with SIGINT and SIGQUIT ignored, and nohup with SIGHUP. Every child would
    # inherit that, and outlive the signal that a test sends it. A handler is not inherited.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def _driver_22_43():
    driver = system_driver(os.environ)
    return driver if driver and driver.resolve().name.endswith(".1.3.24595") else None


def _asan():
    # The compiler prints the bare name if it has no such file.
    path = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    return path if "/" in path else None


def _level_zero_headers():
    roots = os.environ.get("CALLPROOF_TEST_ZE_INCLUDE", "/usr/include").split(":")
    return roots if any(Path(it, "level_zero/ze_api.h").exists() for it in roots) else None


PACKAGES = {
    "chromium": lambda: shutil.which("chromium") or shutil.which("chromium-browser"),
    "clang-15": lambda: shutil.which("clang-15"),
    "git": lambda: shutil.which("git"),
    "intel-opencl-icd": _driver_22_43,
    "iproute2": lambda: shutil.which("ip"),
    "libasan8": _asan,
    "libjemalloc2": lambda: find_library("jemalloc"),
    "libze-dev": _level_zero_headers,
    "llvm-spirv-15": lambda: shutil.which("llvm-spirv-15"),
    "mpich": lambda: shutil.which("mpirun.mpich"),
    "openssh-server": lambda: shutil.which("sshd", path="/usr/sbin"),
    "valgrind": lambda: shutil.which("valgrind"),
}
"""The Debian 12 packages that tests use beyond what the README lists, and how to find each."""

MISSING = "needs the Debian 12 package "


@pytest.fixture(scope="session")
def needs():
    """`needs("mpich")` says where the package is, or else skips the test. In CI it fails it."""

    def needs(package):
        __tracebackhide__ = True
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        return PACKAGES[package]() or give_up(MISSING + package)

    return needs


def pytest_terminal_summary(terminalreporter):
    skipped = sorted(
        (package, report.nodeid)
        for report in terminalreporter.stats.get("skipped", [])
        if (package := report.longrepr[2].partition(MISSING)[2])
    )
    if skipped:
        terminalreporter.section("skipped for a missing Debian 12 package", yellow=True)
    for package, test in skipped:
        terminalreporter.line(f"{package}: {test}")


@contextmanager
def _untimed():
    """Stops the clock of pytest-timeout: on a slow line, a download outlasts any limit."""
    left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, left)


@cache
def _install_runtimes():
    # Offline, the tests that need no runtime still run, and the others report the error.
    with _untimed(), suppress(CallproofError):
        for release in RELEASES:
            Runtimes().add(release)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """A hook, because expectation files take no fixtures."""
    _install_runtimes()


@pytest.fixture(scope="session")
def dpnp_python():
    """The interpreter of an environment with dpnp and dpctl."""
    from client_suites.environment import client_python

    with _untimed():
        return client_python()
