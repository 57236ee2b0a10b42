"""A test that takes `gpu` runs in a process of its own, on the software device under the loader.

`@pytest.mark.device(SCHEDULE="lazy")` sets CALLPROOF_DEVICE_SCHEDULE there. To test another build,
name it in CALLPROOF_TEST_DEVICE; the runtime of its sanitizer, if any, is preloaded.
"""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from callproof.stack import Request, resolve

HERE = Path(__file__).parent
SANITIZER_OPTIONS = {
    # Python and Intel's libraries leak at exit, and are not instrumented.
    "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:alloc_dealloc_mismatch=0",
    "TSAN_OPTIONS": "halt_on_error=1:ignore_noninstrumented_modules=1",
}


def pytest_configure(config):
    config.addinivalue_line("markers", "device(**settings): CALLPROOF_DEVICE_* for this test")


@pytest.fixture(scope="session")
def build_under_test():
    if not (library := os.environ.get("CALLPROOF_TEST_DEVICE")):
        return {}
    linked = subprocess.run(["ldd", library], capture_output=True, text=True, check=True).stdout
    # A sanitizer intercepts C++ exceptions only if the C++ runtime is there from the start.
    runtimes = [*re.findall(r"=> (\S+/lib[at]san\S+)", linked), "libstdc++.so.6"]
    return SANITIZER_OPTIONS | {
        "ZE_ENABLE_ALT_DRIVERS": str(Path(library).absolute()),
        "LD_PRELOAD": " ".join(runtimes),
    }


@pytest.fixture(scope="session")
def environment(build_under_test):
    def environment(adapter=None, profile="soft", **settings):
        stack = resolve(Request("2026.2", profile, adapter), os.environ)
        variables = {
            name if name.startswith(("ZE_", "ZES_")) else f"CALLPROOF_DEVICE_{name}": str(value)
            for name, value in settings.items()
        }
        # The same library is the driver of the OpenCL twin.
        usual = stack.environment["ZE_ENABLE_ALT_DRIVERS"]
        tested = build_under_test.get("ZE_ENABLE_ALT_DRIVERS", usual)
        twin = {"OCL_ICD_FILENAMES": stack.environment["OCL_ICD_FILENAMES"].replace(usual, tested)}
        return stack.environment | build_under_test | twin | variables

    return environment


@pytest.fixture(scope="session")
def run_python(environment):
    def run_python(*arguments, python=sys.executable, **settings):
        command = [python, *map(str, arguments)]
        env = environment(**settings)
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)

    return run_python


@pytest.fixture
def gpu(request, run_python):
    """Here, only a way to start the test; in its own process, a `programs.child.Gpu`."""
    marks = reversed(list(request.node.iter_markers("device")))
    settings = {name: value for mark in marks for name, value in mark.kwargs.items()}
    return lambda *arguments: run_python(HERE / "programs/child.py", *arguments, **settings)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    names = list(inspect.signature(pyfuncitem.function).parameters)
    if "gpu" not in names:
        return None
    values = (pyfuncitem.funcargs[name] for name in names[1:])
    arguments = [str(it) if isinstance(it, Path) else it for it in values]
    child = pyfuncitem.funcargs["gpu"](pyfuncitem.path, pyfuncitem.originalname, repr(arguments))
    if child.returncode or child.stdout.splitlines()[-1:] != ["passed"]:
        pytest.fail(f"exit status {child.returncode}\n{child.stdout}{child.stderr}", pytrace=False)
    return True
