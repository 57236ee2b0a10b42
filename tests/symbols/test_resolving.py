"""From an address to frames, and from frames to the user's own."""

import shutil
import subprocess
from pathlib import Path

import pytest

from callproof.symbols import CodeAddress, Owner, frames_at, lines, python_frame, user_frame
from callproof.symbols.names import function_name
from callproof.symbols.owners import native_frame
from callproof.symbols.sources import source_line

SOURCE = Path(__file__).parent / "programs/inlined.cpp"


def frames_of(program, module=None):
    place = CodeAddress(str(module or program), int(subprocess.check_output([program])))
    return frames_at([place])[place]


def line_of(mark):
    return next(n for n, it in enumerate(SOURCE.read_text().split("\n"), 1) if it.endswith(mark))


@pytest.mark.parametrize("tool", [it for it in lines.TOOLS if shutil.which(it)])
def test_an_inlined_function_has_its_own_frame(compiled, monkeypatch, tool):
    monkeypatch.setattr(lines, "TOOLS", {tool: lines.TOOLS[tool]})
    inner, outer = frames_of(compiled(SOURCE, "-g", "-O2"))
    assert inner.function.endswith("inner")
    assert (inner.file, inner.line) == (str(SOURCE), line_of("// inner"))
    assert (outer.function, outer.line) == ("solver::outer", line_of("// outer"))


def test_without_a_tool_there_is_still_the_function(compiled, monkeypatch):
    program = compiled(SOURCE, "-g", "-O2")
    monkeypatch.setenv("PATH", "")
    [frame] = frames_of(program)
    assert (frame.function, frame.file, frame.module) == ("solver::outer", "", str(program))


@pytest.mark.parametrize("flag", ["-gdwarf-4", "-gdwarf-5", "-gz"])
def test_an_own_build_of_an_adapter_has_lines(compiled, tmp_path, flag):
    program = compiled(SOURCE, "-g", "-O2", flag)
    adapter = shutil.copy(program, tmp_path / "libur_adapter_opencl.so")
    assert frames_of(program, adapter)[0].line == line_of("// inner")


def test_lines_in_a_file_of_their_own(compiled, tmp_path):
    program = shutil.copy(compiled(SOURCE, "-g", "-O2"), tmp_path)
    for words in (
        ["--only-keep-debug", program, "a.debug"],
        ["-S", "--add-gnu-debuglink=a.debug", program],
    ):
        subprocess.run(["objcopy", *words], cwd=tmp_path, check=True)
    assert frames_of(program)[0].line == line_of("// inner")


def test_a_stripped_function_does_not_get_its_neighbours_name(compiled):
    [frame] = frames_of(compiled(SOURCE, "-O2", "-s", "-Wl,--export-dynamic-symbol=_Z6reportv"))
    assert frame.function == ""
    assert str(frame).endswith(f"inlined+{frame.address:#x}")


@pytest.mark.parametrize("kept", [0, 10, 64, 5000, -100])
def test_a_damaged_module_leaves_the_address(compiled, tmp_path, kept):
    program = compiled(SOURCE, "-g", "-O2")
    (damaged := tmp_path / "damaged").write_bytes(program.read_bytes()[:kept])
    [frame] = frames_of(program, damaged)
    assert (frame.module, frame.line) == (str(damaged), 0)


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("main", "main"),
        ("step.constprop.0", "step"),
        ("_Z11kernel_copyRN4sycl3_V15queueE", "kernel_copy"),
        ("_ZN4sycl3_V15queue4fillIiEENS0_5eventEPvRKT_m", "sycl::queue::fill"),
        ("_ZN12_GLOBAL__N_14Grid4stepEv.cold", "Grid::step"),
        ("_ZZ4mainENKUlvE_clEv", "main::{lambda#1}::operator()"),
        ("_ZN1AlsIiEERS_T_", "A::operator<<"),
        ("_ZNK1AltERKS_", "A::operator<"),
        ("_ZNK1AcvbEv", "A::operator bool"),
        pytest.param(
            f"_ZN4sycl3_V15queue6submitI{'3Tag' * 400}EEvv", "sycl::queue::submit", id="long"
        ),
    ],
)
def test_names_are_short(symbol, name):
    assert function_name(symbol) == name


@pytest.mark.parametrize(
    ("function", "file", "module", "owner"),
    [
        ("main", "/src/sycl/main.cpp", "/src/app", Owner.USER),
        ("solve", "", "/src/libsycl_solver.so", Owner.USER),
        ("submit", "/opt/c/include/sycl/queue.hpp", "/src/app", Owner.PLATFORM),
        ("sycl::queue::submit", "", "/src/app", Owner.PLATFORM),
        ("", "", "/env/lib/libsycl.so.8.0.0", Owner.PLATFORM),
        ("", "", "/env/lib/python3.12/site-packages/dpctl/_queue.so", Owner.PLATFORM),
        ("", "", "/env/lib/python3.12/site-packages/torch/lib/libtorch.so", Owner.PACKAGE),
    ],
)
def test_whose_code_it_is(function, file, module, owner):
    assert native_frame(function, file, 1, module, 1).owner == owner


def test_the_users_frame_comes_before_a_packages():
    dpnp, package, runner, entry, script = (
        python_frame("f", file, 1)
        for file in (
            "/env/lib/python3.12/site-packages/dpnp/dpnp_iface.py",
            "/env/lib/python3.12/site-packages/solver/step.py",
            "/usr/lib/python3.12/runpy.py",
            "/env/bin/solver",
            "/home/me/run.py",
        )
    )
    assert user_frame((dpnp, package, script, runner)) == script
    assert user_frame((dpnp, package, entry)) == package
    assert user_frame((dpnp, runner)) is None
    test = python_frame("f", "/env/lib/python3.12/site-packages/dpnp/tests/test_sort.py", 1)
    worker = [python_frame(it, "<string>", 1) for it in ("WorkerGateway.executetask", "<module>")]
    assert user_frame((dpnp, test, package, *worker)) == test


def test_without_a_checksum_only_a_source_file_is_read(tmp_path):
    for name in "main.cpp", "password":
        (tmp_path / name).write_bytes(b"\f\n  second \xff\r\n")
    lines = [source_line(python_frame("f", str(it), 2)) for it in sorted(tmp_path.iterdir())]
    assert lines == ["second \ufffd", ""]
