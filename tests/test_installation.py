"""The release's wheel works far from the checkout: on the newest Python and the oldest glibc."""

import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import build_release
import pytest

from callproof.stack import Runtimes, cache_folder, cached
from callproof.stack.registries import install_conda_packages

ROOT = Path(__file__).parents[1]
NEWEST_PYTHON = "3.15"

# The first run downloads a compiler and a Python.
pytestmark = [pytest.mark.xdist_group("installation"), pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, build_release.__file__, folder], check=True)
    [built] = folder.glob("*.whl")
    return built


def install(python, folder, *what):
    """The `callproof` command of a new environment."""
    subprocess.run([python, "-m", "venv", folder], check=True)
    pip = [folder / "bin/python", "-m", "pip"]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", *what], check=True)
    return folder / "bin/callproof"


@pytest.fixture(scope="module")
def command(wheel, tmp_path_factory):
    def download(draft):
        install_conda_packages([f"python {NEWEST_PYTHON}.*"], draft, draft.parent)

    python = cached(cache_folder() / "tests" / f"python-{NEWEST_PYTHON}", download) / "bin/python"
    return install(python, tmp_path_factory.mktemp("venv"), "--only-binary=:all:", wheel)


def run(*command, cwd, env=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300, env=env)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_wheel_and_the_sdist_are_named_as_pypi_wants(wheel):
    name = f"callproof-{version('callproof')}"
    files = {it.name for it in wheel.parent.iterdir()}
    assert files == {f"{name}.tar.gz", f"{name}-py3-none-manylinux_2_28_x86_64.whl"}


def test_no_file_of_the_wheel_names_a_folder_of_the_build(wheel):
    folders = [bytes(cache_folder()), bytes(ROOT / "harness")]
    with zipfile.ZipFile(wheel) as files:
        assert [it for it in files.namelist() if any(x in files.read(it) for x in folders)] == []


def test_the_newest_python_runs_the_bundled_suite_without_a_compiler(command, tmp_path):
    [suite] = command.parents[1].glob(f"lib/python{NEWEST_PYTHON}/*/callproof/expectations")
    topics = [suite / "linking/static.expect.yaml", suite / "batching/unchanged.expect.yaml"]
    env = {"PATH": str(command.parent), "CALLPROOF_CACHE": str(cache_folder())}
    report = run(
        command, "run", "--runtime=2026.2", "--fail-on-skip", *topics, cwd=tmp_path, env=env
    )
    assert "PASSED baseline" in report


def test_a_program_on_the_oldest_glibc_is_recorded(command, tmp_path):
    toolchain, runtime = build_release.toolchain(), Runtimes().add("2026.2")
    glibc = toolchain / build_release.TARGET / "sysroot/lib64"
    compiler = toolchain / f"bin/{build_release.TARGET}-gcc"
    source = ROOT / "tests/clients/programs/ur_fill.c"
    linking = [f"-L{runtime}/lib", "-lur_loader", "-Wl,--allow-shlib-undefined"]
    linking += [f"-Wl,--dynamic-linker={glibc}/ld-linux-x86-64.so.2"]
    run(compiler, source, f"-I{runtime}/include", *linking, "-o", "fill", cwd=tmp_path)

    old = f'LD_LIBRARY_PATH="{glibc}:$LD_LIBRARY_PATH" exec ./fill'
    record = ["record", "--runtime=2026.2", "--device=soft", "-o", "t", "--", "sh", "-c", old]
    assert run(command, *record, cwd=tmp_path) == "read 42 and 42\n"
    run(command, "check", "t", "--rules", "all", cwd=tmp_path)
    assert "zeCommandListAppendMemoryFill" in run(command, "show", "t", cwd=tmp_path)


@pytest.mark.extended
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_whole_bundled_suite_passes(source, request, needs, tmp_path):
    package = request.getfixturevalue("wheel") if source == "wheel" else f"git+{ROOT.as_uri()}"
    needs("git")
    command = install(sys.executable, tmp_path / "venv", package)
    report = run(command, "run", "--runtime", "2026.2", cwd=tmp_path)
    assert "nothing is flushed while the capture is open" in report
