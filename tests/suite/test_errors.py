"""`--error` and `errors:` make warnings fail."""

import sys

import pytest

import callproof
from callproof import CallproofError

WARNING = "lifetimes.alive-at-exit"
LEAK = "from callproof.api.kit import ZeDevice; ZeDevice()"


@pytest.fixture(scope="module")
def trace(recorded):
    return recorded([sys.executable, "-c", LEAK]).run.trace_path


@pytest.mark.parametrize(
    ("errors", "status"),
    [([], 0), (["memory"], 0), ([WARNING], 1), (["lifetimes"], 1), (["all"], 1)],
)
def test_check(project, trace, errors, status):
    flags = [f"--error={name}" for name in errors]
    assert project.callproof("check", trace, "--rules", "all", *flags) == status
    assert bool(callproof.check(trace, rules="all", errors=errors)) == (not status)


def test_a_file_names_its_own_and_may_suppress_them(trace):
    document = {"rules": "lifetimes", "errors": WARNING}
    assert [it.severity for it in callproof.check(trace, document).findings] == ["error"]
    assert callproof.check(trace, document | {"suppress": {"rule": WARNING, "reason": "so be it"}})


@pytest.mark.parametrize(("key", "flags"), [("errors: all", []), ("", ["--error", WARNING])])
def test_run(project, key, flags):
    path = project.folder / "leak.expect.yaml"
    path.write_text(f"workload: {{run: [python, -c, '{LEAK}']}}\nrules: lifetimes\n{key}")
    assert project.callproof("run", "--runtime", "2026.2", "--device", "soft", path, *flags) == 1
    assert f"E   {WARNING}" in project.out


def test_an_error_that_could_never_come_is_refused(trace):
    with pytest.raises(CallproofError, match="not among the rules that are checked"):
        callproof.check(trace, rules="memory", errors=WARNING)
    with pytest.raises(CallproofError, match="`rules` does not check it"):
        callproof.check(trace, {"rules": "memory", "errors": WARNING})
    with pytest.raises(CallproofError, match="Did you mean lifetimes"):
        callproof.check(trace, rules="all", errors="lifetime")
