import subprocess
from pathlib import Path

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
BOTH_LOADERS = """
#include <CL/cl.h>
#include <ze_api.h>
int main(void) {
    cl_uint platforms;
    return zeInit(ZE_INIT_FLAG_GPU_ONLY) || clGetPlatformIDs(0, NULL, &platforms);
}
"""
ASKS = [{"name": "asks", "sequence": ["urAdapterGet"]}]


@pytest.fixture
def builds(project, monkeypatch):
    """Sets up a C workload, and counts the compiler's runs that make a program."""
    (project.folder / "main.c").write_text(PROGRAM)
    (project.folder / "an answer.h").write_text("#define ANSWER 42\n")
    compiler, calls = project.folder / "counting-cc", project.folder / "calls"
    compiler.write_text(f'#!/bin/sh\necho "$@" >> {calls}\nexec cc "$@"\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    return lambda: calls.read_text().count(" -o ")


def test_a_matrix_builds_once_for_each_way_of_building(project, builds):
    for answer in ("41", "42"):
        (project.folder / answer).mkdir()
        (project.folder / answer / "an answer.h").write_text(f"#define ANSWER {answer}\n")
    (project.folder / "an answer.h").unlink()
    workload = {"source": "main.c", "env": {"CPATH": "$n", "MODE": "$mode"}, "stdout": "$n"}
    matrix = {"n": [41, 42], "mode": ["a", "b"]}
    project.write(workload=workload, matrix=matrix, expect=ASKS)
    assert list(project.run().values()) == ["passed"] * 4
    assert builds() == 2
    program = (project.folder / "calls").read_text().split()[-1]
    assert not Path(program).parent.exists()


def test_no_stale_program_runs(project, builds):
    def archive(number):
        Path("part.c").write_text(f"int part(void) {{ return {number}; }}")
        subprocess.run("cc -c part.c && ar rc lib/libpart.a part.o", shell=True, check=True)

    def prints(text):
        flags = ["-Ifirst", "-Isecond", "-L", "lib", "-Wl,-lpart"]
        project.write(workload={"source": "main.c", "flags": flags, "stdout": text}, expect=ASKS)
        return project.run() == {"asks": "passed"}

    for name in ("first", "second", "lib"):
        Path(name).mkdir()
    Path("an answer.h").unlink()
    Path("second/an answer.h").write_text("int part(void);\n#define ANSWER part()\n")
    archive(41)
    assert prints("41")
    archive(42)
    assert prints("42")
    Path("first/an answer.h").write_text("#define ANSWER 43\n")
    assert prints("43")


@pytest.mark.parametrize("name", ["main.c", "main.cpp"])
def test_level_zero_and_opencl_need_no_flags(project, name):
    Path(name).write_text(BOTH_LOADERS)
    calls = {"name": "calls", "sequence": ["zeInit", "clGetPlatformIDs"]}
    project.write(workload={"source": name}, expect=calls)
    assert project.run() == {"calls": "passed"}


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
