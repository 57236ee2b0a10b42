"""From options to an environment."""

import os
import sys

import pytest

from callproof.errors import CallproofError
from callproof.recorder.description import steering
from callproof.stack import (
    Request,
    Runtimes,
    UnsupportedStack,
    cache_folder,
    resolve,
    tiny_workload,
)


@pytest.fixture
def environ(tmp_path, monkeypatch):
    """A machine without a GPU and a shell without oneAPI."""
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    return {
        "PATH": os.defpath,
        "CALLPROOF_CACHE": str(cache_folder()),
        "CALLPROOF_SYSFS": str(tmp_path),
    }


@pytest.fixture
def toolkit(tmp_path):
    """A prefix that callproof did not install, with a copy of a real UR loader."""
    prefix = tmp_path / "toolkit"
    (prefix / "lib").mkdir(parents=True)
    library = Runtimes().add("2026.2") / "lib/libur_loader.so.0"
    (prefix / "lib" / library.name).write_bytes(library.read_bytes())
    return prefix


def test_auto_is_the_software_device_without_a_gpu(environ):
    stack = resolve(Request("2026.2"), environ)
    assert (stack.device, stack.prefix) == ("soft", Runtimes().find("2026.2"))
    assert stack.runtime == stack.prefix.name


def test_system_leaves_loaders_and_drivers_alone_even_with_a_runtime(environ):
    stack = resolve(Request("2026.2", "system"), environ | {"LD_LIBRARY_PATH": "/mine"})
    assert steering(stack.environment) == {"LD_LIBRARY_PATH": f"{stack.prefix}/lib:/mine"}
    for loader in ("libze_loader.so*", "libOpenCL.so*"):
        assert not list((stack.prefix / "lib").glob(loader))


def test_without_a_runtime_the_error_gives_the_command(environ):
    with pytest.raises(CallproofError, match=r"--runtime 2026\.2"):
        resolve(Request(), environ, ["true"])


def test_a_plain_program_needs_no_runtime_on_the_system(environ):
    stack = resolve(Request(device="system"), environ)
    assert (stack.environment, stack.prefix, stack.runtime) == (environ, None, None)


@pytest.mark.parametrize(
    "variable", ["LD_LIBRARY_PATH", "CMPLR_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"]
)
def test_the_environments_own_runtime_is_used(variable, environ, toolkit):
    value = toolkit / "lib" if variable == "LD_LIBRARY_PATH" else toolkit
    stack = resolve(Request(), environ | {variable: str(value)})
    assert stack.prefix == toolkit
    assert stack.runtime.startswith("2026.2.")


def test_the_runtime_of_the_workloads_python_is_used(environ, toolkit):
    (toolkit / "bin").mkdir()
    (toolkit / "bin/python").symlink_to(sys.executable)
    (toolkit / "lib/python3.12/site-packages/intel_cmplr_lib_ur-2026.2.7.dist-info").mkdir(
        parents=True
    )
    stack = resolve(Request(), environ | {"PATH": f"{toolkit}/bin"}, ["python", "x.py"])
    assert (stack.prefix, stack.runtime) == (toolkit, "2026.2.7")


def test_the_runtime_on_a_programs_run_path_is_used(environ, compiled, tmp_path):
    prefix = Runtimes().add("2026.2")
    source = tmp_path / "linked.c"
    source.write_text("int urLoaderTearDown(void); int main(void) { return urLoaderTearDown(); }")
    program = compiled(source, f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lur_loader")
    assert resolve(Request(), environ, [str(program)]).prefix == prefix


def test_a_prefix_comes_before_the_environments_runtime(environ, toolkit):
    other = Runtimes().add("2026.2") / "lib"
    stack = resolve(Request(str(toolkit), "system"), environ | {"LD_LIBRARY_PATH": str(other)})
    assert stack.environment["LD_LIBRARY_PATH"] == f"{toolkit}/lib:{other}"


@pytest.mark.parametrize(
    ("adapter", "inherited", "selector"),
    [
        ("level_zero_v1", "level_zero:1", "level_zero:1"),
        ("level_zero_v1", "opencl:cpu", "level_zero:*"),
        ("level_zero_v1", "level_zero:0;opencl:*", "level_zero:*"),
        ("level_zero_v1", "!level_zero:0", "level_zero:*;!level_zero:0"),
        ("opencl", "level_zero:1", "opencl:*"),
        ("opencl", "*:gpu", "opencl:gpu"),
        ("opencl", "!*:cpu", "opencl:*;!opencl:cpu"),
        ("level_zero_v1", "LEVEL_ZERO:1", "level_zero:1"),
        ("level_zero_v1", "*:cpu", "level_zero:*"),
        (None, "opencl:cpu", "opencl:cpu"),
    ],
)
def test_an_adapter_overrules_only_a_contrary_selector(adapter, inherited, selector, environ):
    environ["ONEAPI_DEVICE_SELECTOR"] = inherited
    stack = resolve(Request("2026.2", "soft", adapter), environ)
    assert stack.environment["ONEAPI_DEVICE_SELECTOR"] == selector


def test_an_adapter_overrules_the_variables_that_choose_another(environ):
    environ |= {"UR_LOADER_USE_LEVEL_ZERO_V2": "1", "SYCL_UR_USE_LEVEL_ZERO_V2": "1"}
    chosen = resolve(Request("2026.2", "soft", "level_zero_v1"), environ).environment
    assert {k: v for k, v in chosen.items() if "V2" in k} == {"SYCL_UR_USE_LEVEL_ZERO_V2": "0"}


def test_an_opencl_device_is_named_by_its_icd_file(environ, tmp_path):
    (tmp_path / "acme.icd").write_text("libacme.so.1\n")
    request = Request("2026.2", "soft", opencl_device="acme:1")
    chosen = resolve(request, environ | {"OCL_ICD_VENDORS": str(tmp_path)}).environment
    assert chosen["CALLPROOF_DEVICE_OPENCL"] == "libacme.so.1"
    assert chosen["CALLPROOF_DEVICE_OPENCL_DEVICE"] == "1"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"device": "gpu"}, "no device 'gpu'"),
        ({"device": "soft:"}, "no device 'soft:'"),
        ({"device": "system:0"}, "no device 'system:0'"),
        ({"device": "soft:h100"}, "The profiles are bmg, dg2"),
        ({"device": "soft:absent.yaml"}, "cannot read the device profile"),
        ({"device": "intel-sim:absent"}, "is not in absent"),
        ({"adapter": "cuda"}, "no adapter 'cuda'"),
        ({"runtime": "2026"}, "neither a version nor a folder"),
        ({"runtime": ""}, "neither a version nor a folder"),
        ({"runtime": "/"}, "holds no oneAPI runtime"),
        ({"device": "system", "opencl_device": "cpu"}, "Add --device soft"),
        ({"opencl_device": "acme"}, "no OpenCL implementation named 'acme'"),
        ({"opencl_device": "./libacme.so"}, "does not exist"),
    ],
)
def test_a_bad_option_is_explained(options, complaint, environ):
    with pytest.raises(CallproofError, match=complaint):
        resolve(Request(**{"runtime": "2026.2"} | options), environ)


def test_a_build_with_a_static_ur_loader_is_told_how_to_get_a_shared_one(environ, tmp_path, cli):
    libraries = tmp_path / "build/lib"
    libraries.mkdir(parents=True)
    (libraries / "libur_loader.a").touch()
    for request in Request(str(libraries.parent)), Request():
        with pytest.raises(CallproofError, match="-DUR_STATIC_LOADER=OFF"):
            resolve(request, environ | {"LD_LIBRARY_PATH": str(libraries)})

    # With SYCL it is a runtime, but not for a workload that opens UR itself.
    (libraries / "libsycl.so").symlink_to(Runtimes().add("2026.2") / "lib/libsycl.so")
    options = ["--runtime", libraries.parent, "--device", "soft", "-o", tmp_path / "t.cptrace"]
    result = cli("record", *options, "--", sys.executable, tiny_workload.__file__, "ur")
    assert "-DUR_STATIC_LOADER=OFF" in result.stderr.splitlines()[-1]

    (tmp_path / "a.c").write_text("int urLoaderTearDown(); int main() { urLoaderTearDown(); }")
    (tmp_path / "a.expect.yaml").write_text("{workload: {source: a.c}, rules: all}")
    assert "-DUR_STATIC_LOADER=OFF" in cli("run", tmp_path / "a.expect.yaml", *options[:4]).stdout


def test_a_prefix_that_would_split_the_search_path_is_refused(environ, toolkit):
    prefix = toolkit.rename(toolkit.with_name("a:b"))
    with pytest.raises(CallproofError, match="without a colon"):
        resolve(Request(str(prefix)), environ)


def test_the_v2_adapter_is_refused_in_simulation(environ):
    with pytest.raises(UnsupportedStack):
        resolve(Request("2026.2", "intel-sim", "level_zero_v2"), environ)


def test_steering_leaves_out_what_does_not_steer():
    steers = {"ZE_AFFINITY_MASK": "0", "UR_L0_DEBUG": "1", "NEOReadDebugKeys": "1"}
    assert steering(steers | {"HOME": "/h", "API_TOKEN": "t", "URL": "u", "NEON": "1"}) == steers
