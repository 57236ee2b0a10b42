"""The pytest plugin: `*.expect.yaml` files as tests, the `callproof` fixture, recorded suites.

pytest imports this module at every start, so the rest is loaded only once a test needs it.
"""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from callproof.options import flags
from callproof.pytest_plugin import hosts, summary

if TYPE_CHECKING:
    from callproof.pytest_plugin.fixture import Callproof


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("callproof", "tracing and checking oneAPI calls")
    for name, flag in flags("run").items():
        group.addoption(f"--callproof-{name.replace('_', '-')}", **flag)
        if flag["action"] != "store_true":
            kind: Any = "args" if flag["action"] == "append" else "string"
            parser.addini(f"callproof_{name}", flag["help"], type=kind)
    text = "record the tests, as --callproof-rules does, and check them against this file"
    group.addoption("--callproof-expect", action="append", metavar="FILE", help=text)
    parser.addini("callproof_expect", text, type="paths")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(summary.Summary(), "callproof-summary")
    config.pluginmanager.register(hosts.RemoteWorkers(config), "callproof-hosts")
    getattr(config, "workeroutput", {})[hosts.PRESENT] = True
    keys = ("callproof_rules", "callproof_expect")
    if not any(config.getoption(it) or config.getini(it) for it in keys):
        return
    if hasattr(config, "workerinput"):
        from callproof.pytest_plugin.recorded import worker

        config.pluginmanager.register(worker, "callproof-recorded")
    elif not config.option.collectonly:
        from callproof.pytest_plugin.recorded.controller import Controller

        config.pluginmanager.register(Controller(config), "callproof-recorded")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.lower().endswith((".expect.yaml", ".expect.yml")):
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
