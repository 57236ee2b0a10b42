"""xdist's workers on other hosts, as the controller sees them."""

from collections import Counter
from pathlib import Path
from typing import Any

import pytest

TURN = "callproof_turn"
"""In a worker's input: its number among the workers of its host."""
PRESENT = "callproof_present"
"""In the output of a worker that has this plugin."""


class RemoteWorkers:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._workers: Counter[str] = Counter()
        self._without_plugin: set[str] = set()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[TURN] = self._workers[_host(node)]
        self._workers[_host(node)] += 1

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        # Such a worker takes expectation files for no tests, and the controller collects nothing.
        if not error and PRESENT not in node.workeroutput and self._has_expectations():
            self._without_plugin.add(_host(node) or "this host")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._without_plugin and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        for host in sorted(self._without_plugin):
            message = f"callproof is not installed for the worker on {host}, or is switched off"
            terminalreporter.write_line(f"{message}: it ran no expectation file", red=True)
        others = ", ".join(filter(None, self._workers))
        if others and self._config.getoption("callproof_update_baselines"):
            message = f"callproof: the workers on {others} write baselines into their own checkouts"
            terminalreporter.write_line(message, yellow=True)

    def _has_expectations(self) -> bool:
        from callproof.suite.files import files_below

        paths = (self._config.invocation_params.dir / it for it in self._config.args)
        return any(any(files_below(path)) for path in filter(Path.is_dir, paths))


def _host(node: Any) -> str:
    """Empty for this one. The options of ssh come before the host, and a user may too."""
    spec = node.gateway.spec
    address = str(spec.ssh or spec.socket or spec.via or "")
    return address.rpartition(" ")[2].rpartition("@")[2]
