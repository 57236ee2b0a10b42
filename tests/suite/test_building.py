import pytest

from callproof.stack import Runtimes

PROGRAM = """
#include <stdbool.h>
#include <stdio.h>
#include <ur_api.h>
#include "an answer.h"
int main(void) {
    uint32_t adapters;
    printf("%d\\n", ANSWER);
    return urLoaderInit(0, NULL) || urAdapterGet(0, NULL, &adapters);
}
"""
ASKS = [{"name": "asks", "sequence": ["urAdapterGet"]}]


@pytest.fixture
def builds(project, monkeypatch):
    """Sets up a C workload, and counts the compiler's runs that make a program."""
    (project.folder / "main.c").write_text(f"{PROGRAM}// {project.folder}\n")
    (project.folder / "an answer.h").write_text("#define ANSWER 42\n")
    compiler, calls = project.folder / "counting-cc", project.folder / "calls"
    compiler.write_text(f'#!/bin/sh\necho "$@" >> {calls}\nexec cc "$@"\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    return lambda: calls.read_text().count(" -o ")


def test_a_source_is_built_again_only_when_an_input_changes(project, builds):
    project.write(workload={"source": "main.c", "stdout": "42"}, expect=ASKS)
    assert project.run() == project.run() == {"asks": "passed"}
    assert builds() == 1
    (project.folder / "an answer.h").write_text("#define ANSWER 41\n")
    assert (project.run()["workload"], builds()) == ("failed", 2)
    project.run(runtime="2026.0")
    assert builds() == 3


def test_a_compiler_error_is_shown(project, builds):
    (project.folder / "an answer.h").write_text("#error no answer\n")
    project.write(workload={"source": "main.c"}, expect=ASKS)
    assert (project.run(), project.status) == ({"asks": "undecided"}, 2)
    assert "#error no answer" in project.report["checks"][0]["reason"]


def test_a_trace_of_another_runtime_never_passes_as_the_requested_one(project, builds):
    flags = [f"-Wl,--disable-new-dtags,-rpath,{Runtimes().add('2026.0')}/lib"]
    project.write(workload={"source": "main.c", "flags": flags}, expect=ASKS)
    for wanted in ("2026.2", Runtimes().add("2026.2")):
        assert project.run(runtime=wanted) == {"asks": "undecided"}
        assert "the workload loaded 2026.0" in project.report["checks"][0]["reason"]
    assert project.run(runtime=Runtimes().add("2026.0")) == {"asks": "passed"}
