"""Installing runtimes. The mechanics run on tiny local wheels; the last test on Intel's."""

import errno
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from callproof.errors import CallproofError
from callproof.stack import Runtimes, cache_folder, cached

LIBRARY = b"not really a library" * 100


def write_wheel(folder, version):
    name = f"intel_sycl_rt-{version}"
    with zipfile.ZipFile(folder / f"{name}-py3-none-any.whl", "w") as wheel:
        info = f"Metadata-Version: 2.1\nName: intel-sycl-rt\nVersion: {version}\n"
        wheel.writestr(f"{name}.dist-info/METADATA", info)
        wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        wheel.writestr(f"{name}.dist-info/LICENSE.txt", "terms")
        for suffix in ("", ".0", ".0.12.0"):
            wheel.writestr(f"{name}.data/data/lib/libur_loader.so{suffix}", LIBRARY)


@pytest.fixture
def environ(tmp_path):
    """An empty cache, and an index of three small releases in place of PyPI."""
    index = tmp_path / "index"
    index.mkdir()
    for version in ("2026.1.2", "2026.1.10", "2026.10.0"):
        write_wheel(index, version)
    Runtimes().add("2026.2")
    for part in Runtimes().shared():
        (tmp_path / "cache/shared" / part.name).mkdir(parents=True)
    settings = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(index)}
    return os.environ | settings | {"CALLPROOF_CACHE": str(tmp_path / "cache")}


def runtimes(environ, *args, wait=True):
    command = [sys.executable, "-m", "callproof", "runtimes", *args]
    start = subprocess.run if wait else subprocess.Popen
    return start(command, env=environ, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_release_is_installed_once_found_and_removed(environ):
    racers = [runtimes(environ, "add", "2026.1", wait=False) for _ in range(2)]
    messages = "".join(racer.communicate()[1] for racer in racers)
    assert [racer.returncode for racer in racers] == [0, 0]
    assert messages.count("MB to download; under Intel's End User License") == 1

    prefix = Path(runtimes(environ, "path", "2026.1").stdout.strip())
    assert prefix.name == "2026.1.10"
    assert (prefix / "lib/libur_loader.so").readlink() == Path("libur_loader.so.0.12.0")
    assert (prefix / "lib/libur_loader.so").read_bytes() == LIBRARY
    assert (prefix / "licensing/intel_sycl_rt-2026.1.10.txt").read_text() == "terms"
    assert str(prefix) in runtimes(environ).stdout

    assert runtimes(environ, "remove", "2026.1").returncode == 0
    assert (Runtimes(environ).installed(), Runtimes(environ).shared()) == ([], [])
    missing = runtimes(environ, "path", "2026.1")
    assert (missing.returncode, missing.stdout) == (2, "")
    assert "callproof runtimes add 2026.1" in missing.stderr


def test_a_version_that_does_not_exist_leaves_nothing(environ):
    result = runtimes(environ, "add", "2031.4")
    assert result.returncode == 2
    assert "could not download intel-sycl-rt==2031.4.*" in result.stderr
    assert Runtimes(environ).installed() == []


def test_pip_is_found_when_the_environment_has_none(environ, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    # callproof's own __init__ needs nothing outside the standard library until it is used.
    source = Path(sys.modules["callproof.stack"].__file__).parents[2]
    script = "from callproof.stack import Runtimes; print(Runtimes().runtime('2026.1.2').name)"
    result = subprocess.run(
        [tmp_path / "bare/bin/python", "-c", script],
        env=environ | {"PYTHONPATH": str(source)},
        capture_output=True,
        text=True,
    )
    assert result.stdout == "2026.1.2\n", result.stderr


def test_a_version_covers_its_patches_and_no_other_release(tmp_path):
    for version in ("2026.1.2", "2026.1.10", "2026.10.0"):
        (tmp_path / "runtimes" / version).mkdir(parents=True)
    cache = Runtimes({"CALLPROOF_CACHE": str(tmp_path)})
    assert cache.find("2026.1").name == "2026.1.10"
    assert cache.find("2026.1.2").name == "2026.1.2"
    assert cache.find("2026.1.1") is None
    cache.remove("2026.1")
    assert [prefix.name for prefix in cache.installed()] == ["2026.10.0"]


@pytest.mark.parametrize(
    "version", ["", "2026", "2026.02", "latest", "2026.2.*", "../2026.2", "2026.2\n"]
)
def test_what_is_not_a_version_is_refused(version, tmp_path):
    with pytest.raises(CallproofError, match="is not a runtime version"):
        Runtimes({"CALLPROOF_CACHE": str(tmp_path)}).add(version)


def test_a_killed_installer_leaves_nothing_half_made(tmp_path):
    script = """
import os, sys, pathlib
from callproof.stack import cached
def build(draft):
    (draft / "half").touch()
    os.kill(os.getpid(), 9)
cached(pathlib.Path(sys.argv[1]), build)
"""
    part = tmp_path / "part"
    assert subprocess.run([sys.executable, "-c", script, part]).returncode == -signal.SIGKILL
    assert not part.exists()
    assert list(tmp_path.rglob("half"))

    cached(part, lambda draft: (draft / "whole").touch())
    assert [path.name for path in part.iterdir()] == ["whole"]
    assert not list(tmp_path.rglob("half"))


def test_a_cache_without_locks_works_even_if_two_build_at_once(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    def slowly(draft):
        cached(tmp_path / "part", lambda rival: (rival / "file").write_text("first"))
        (draft / "file").write_text("second")

    monkeypatch.setattr("fcntl.flock", refuse)
    assert (cached(tmp_path / "part", slowly) / "file").read_text() == "first"


def test_an_unwritable_cache_names_the_remedy(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CallproofError, match="Set CALLPROOF_CACHE"):
        Runtimes({"CALLPROOF_CACHE": str(tmp_path / "file")}).add("2026.2")


def test_a_cache_that_the_cpu_runtime_cannot_run_from_is_refused(tmp_path):
    with pytest.raises(CallproofError, match="a path with a space"):
        Runtimes({"CALLPROOF_CACHE": str(tmp_path / "my cache")}).cpu_opencl()


def test_a_channel_without_the_loader_names_the_remedy(tmp_path):
    environ = {"CALLPROOF_CACHE": str(tmp_path), "CALLPROOF_CONDA_CHANNEL": tmp_path.as_uri()}
    with pytest.raises(CallproofError, match="mirror of conda-forge"):
        Runtimes(environ).loader()
    assert Runtimes(environ).shared() == []


@pytest.mark.parametrize(
    ("environ", "expected"),
    [
        ({"HOME": "/h"}, "/h/.cache/callproof"),
        ({"HOME": "/h", "XDG_CACHE_HOME": "/x"}, "/x/callproof"),
        ({"HOME": "/h", "XDG_CACHE_HOME": "/x", "CALLPROOF_CACHE": "/c"}, "/c"),
    ],
)
def test_where_the_cache_is(environ, expected):
    assert cache_folder(environ) == Path(expected)


@pytest.mark.parametrize("compiler", ["cc", "c++"])
def test_a_prefix_is_enough_to_build_against_all_three_apis(compiler, tmp_path):
    prefix = Runtimes().add("2026.2")
    source = tmp_path / "program.c"
    source.write_text("""
        #include <stdbool.h>
        #include <ur_api.h>
        #include <CL/cl.h>
        int ze_init(int) __asm__("zeInit");
        int main(void) { return urLoaderTearDown() + clGetPlatformIDs(0, 0, 0) + ze_init(0); }
    """)
    libraries = ["-lur_loader", "-lze_loader", "-lOpenCL"]
    build = [compiler, source, f"-I{prefix}/include", f"-L{prefix}/lib", *libraries]
    result = subprocess.run(build, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
