"""As the launcher of the real lit and the real CTest."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

LAUNCHER = ["callproof", "run", "--runtime=2026.2", "--device=soft", "--keep=kept", "--"]
LIT_CONFIG = """
import lit.formats, os
config.name, config.suffixes, config.test_format = "suite", [".c"], lit.formats.ShTest()
config.environment = dict(os.environ)
config.substitutions.append(("%{run}", lit_config.params["run_launcher"]))
config.substitutions.append(("%fill", lit_config.params["fill"]))
"""


def output_of(*command, cwd):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(command, cwd=cwd, env=os.environ | {"PATH": path}, **options)
    return done.stdout + done.stderr


def test_lit(fill, fill_source, tmp_path):
    (tmp_path / "lit.cfg").write_text(LIT_CONFIG)
    shutil.copy(fill_source, tmp_path / "good.c")
    (tmp_path / "race.c").write_text("// RUN: %{run} %fill race | filecheck %s\n// CHECK: read\n")
    parameters = [f"-Drun_launcher={' '.join(LAUNCHER)}", f"-Dfill={fill}"]
    output = output_of("lit", "-v", "-j1", *parameters, ".", cwd=tmp_path)
    for text in ("PASS: suite :: good.c", "FAIL: suite :: race.c", "FAILED memory"):
        assert text in output, output


def test_ctest(fill, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.29)
        project(suite NONE)
        enable_testing()
        add_executable(fill IMPORTED)
        set_target_properties(fill PROPERTIES IMPORTED_LOCATION {fill}
                              TEST_LAUNCHER "{";".join(LAUNCHER)}")
        add_test(NAME race COMMAND fill race)
        add_test(NAME skip COMMAND fill 77)
        set_tests_properties(skip PROPERTIES SKIP_RETURN_CODE 77)
    """)
    output = output_of("cmake", "-B", "build", cwd=tmp_path)
    output += output_of("ctest", "--test-dir", "build", "--output-on-failure", cwd=tmp_path)
    for text in ("1 - race (Failed)", "FAILED memory", "2 - skip (Skipped)"):
        assert text in output, output
