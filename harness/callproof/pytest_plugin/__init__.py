"""The pytest plugin: `*.expect.yaml` files as tests, and the `callproof` fixture.

pytest imports this module at every start, so the rest is loaded only once a test needs it.
"""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from callproof.pytest_plugin import summary

if TYPE_CHECKING:
    from callproof.pytest_plugin.fixture import Callproof

_SETTINGS = {
    "device": ("DEVICE", "auto, system, soft[:PROFILE] or intel-sim"),
    "adapter": ("ADAPTER", "level_zero_v1, level_zero_v2 or opencl"),
    "opencl_device": ("DEVICE", "where the software device executes kernels"),
    "ur_header": ("FILE", "the ur_api.h of your own build of UR"),
    "keep": ("DIR", "where the traces of failed tests stay (default: a temporary folder)"),
}
_SWITCHES = {
    "fail_on_skip": "count any skipped test as a failure",
    "update_baselines": "rewrite each file's `baseline` trace",
    "mutate": "fail the entries that no change to the trace can break",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("callproof", "tracing and checking oneAPI calls")
    runtime = "a release such as 2026.2, or a prefix; several run each test on each"
    group.addoption("--callproof-runtime", action="append", metavar="VERSION|PREFIX", help=runtime)
    parser.addini("callproof_runtime", runtime, type="args")
    for name, (metavar, text) in _SETTINGS.items():
        group.addoption(f"--callproof-{name.replace('_', '-')}", metavar=metavar, help=text)
        parser.addini(f"callproof_{name}", text)
    for name, text in _SWITCHES.items():
        group.addoption(f"--callproof-{name.replace('_', '-')}", action="store_true", help=text)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(summary.Summary(), "callproof-summary")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.endswith((".expect.yaml", ".expect.yml")):
        return None
    from callproof.pytest_plugin.items import ExpectationCollector

    return ExpectationCollector.from_parent(parent, path=file_path)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "callproof" not in metafunc.fixturenames:
        return
    config = metafunc.config
    runtimes = config.getoption("callproof_runtime") or config.getini("callproof_runtime")
    if len(runtimes) > 1:
        metafunc.parametrize("callproof", runtimes, indirect=True)


@pytest.fixture(name="callproof")
def callproof_fixture(request: pytest.FixtureRequest) -> Iterator["Callproof"]:
    """Records a command or a function, and asserts on the trace, which is kept on failure."""
    from callproof.pytest_plugin.fixture import Callproof

    fixture = Callproof(request.node, getattr(request, "param", None))
    yield fixture
    fixture.close()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if item.config.getoption("callproof_fail_on_skip"):
        summary.fail_if_skipped(report)
    if (notes := item.stash.get(summary.NOTES, None)) is not None:
        notes.add_to(report, item)
    return report
