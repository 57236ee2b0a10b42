"""The model against witnesses that do not come from it: a compiler, and the real libraries."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from callproof import api
from callproof.api import c_header
from callproof.stack import Runtimes

CL_PRELUDE = """
#define CL_TARGET_OPENCL_VERSION 310
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include <CL/opencl.h>
typedef cl_int cl_status, cl_execution_status;
"""
CXX_HELPERS = """
#include <cstddef>
#include <tuple>
#include <type_traits>
template <class F> struct signature;
template <class R, class... A> struct signature<R(A...)> {
    using result = R;
    static constexpr size_t count = sizeof...(A);
    template <size_t n> using param = std::tuple_element_t<n, std::tuple<A...>>;
};
"""


def claims(model, is_declared):
    """What the model says, as C++ conditions."""
    for type_ in model.types.values():
        if c_header.is_standard(type_) or not is_declared(type_.name):
            continue
        yield f"sizeof({type_.name}) == {type_.size}"
        for name, value in type_.values.items():
            if is_declared(name):
                yield f"(long long)({name}) == {value}LL"
        for field in filter(lambda it: is_declared(it.name), type_.fields):
            yield f"offsetof({type_.name}, {field.name}) == {field.offset}"
            yield f"sizeof({type_.name}::{field.name}) == {size_of(model, field)}"
    for function in model.functions.values():
        if is_declared(function.name):
            signature = f"signature<decltype({function.name})>"
            yield f"{signature}::count == {len(function.params)}"
            for position, param in enumerate(function.params):
                real = f"{signature}::param<{position}>"
                yield f"sizeof({real}) == {size_of(model, param)}"
                kind = model.types[param.base].kind
                is_float = kind == "float" and not param.depth
                yield f"std::is_floating_point_v<{real}> == {int(is_float)}"
                if param.depth == 1 and param.content == "data":
                    pointee = f"std::remove_pointer_t<{real}>"
                    size = model.types[param.base].size
                    yield f"std::is_void_v<{pointee}> || sizeof({pointee}) == {size}"


def size_of(model, member):
    return (8 if member.depth else model.types[member.base].size) * (member.extent or 1)


def refuted(model, prelude, include, is_declared=lambda name: True):
    """The claims that the compiler rejects, and how many it was given."""
    conditions = list(claims(model, is_declared))
    source = prelude + CXX_HELPERS + "".join(f'static_assert({it}, "{it}");\n' for it in conditions)
    command = ["c++", "-std=c++17", "-w", "-fsyntax-only", *(f"-I{it}" for it in include)]
    done = subprocess.run([*command, "-xc++", "-"], input=source, capture_output=True, text=True)
    return re.findall(r"error: (.*)", done.stderr), len(conditions)


def exports(library, prefix):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(rf" T ({prefix}[A-Za-z0-9]+)", listing))


def ur_header(release):
    return Runtimes().add(release) / "include/ur_api.h"


def test_ur_layouts_are_the_compilers(release):
    wrong, count = refuted(api.load("ur", release), f'#include "{ur_header(release)}"\n', [])
    assert wrong == []
    assert count > 4000


def test_the_model_of_another_release_is_refuted():
    types_only = replace(api.load("ur", "2026.1"), functions={})
    wrong, _ = refuted(types_only, f'#include "{ur_header("2026.2")}"\n', [])
    assert any("UR_DEVICE_INFO_XE_STACK_COUNT" in it for it in wrong)


def test_opencl_layouts_are_the_compilers():
    model = api.load("cl")
    unnamed = {it.name for it in model.types.values() if it.kind == "callback"}
    include = [Runtimes().add("2026.2") / "include"]
    wrong, count = refuted(model, CL_PRELUDE, include, lambda name: name not in unnamed)
    assert wrong == []
    assert count > 2000


def test_level_zero_layouts_are_the_compilers(needs):
    """Against Debian's libze-dev, or the folders in CALLPROOF_TEST_ZE_INCLUDE, however old."""
    include = needs("libze-dev")
    names = (
        "ze_api.h",
        "zes_api.h",
        "zet_api.h",
        "driver_experimental/zex_api.h",
        "driver_experimental/mcl_ext/zex_mutable_cmdlist_ext.h",
        "zet_intel_gpu_metric.h",
    )
    found = [it for it in names if any(Path(root, "level_zero", it).exists() for root in include)]
    prelude = "".join(f"#include <level_zero/{name}>\n" for name in found)
    command = ["c++", "-E", "-dD", *(f"-I{it}" for it in include), "-xc++", "-"]
    words = set(re.findall(r"\w+", subprocess.check_output(command, input=prelude, text=True)))

    def is_declared(name):
        return name in words and not name.endswith("_CURRENT")

    wrong, count = refuted(api.load("ze"), prelude, include, is_declared)
    assert wrong == []
    assert count > 4000


@pytest.mark.parametrize("name", ["ze", "cl"])
def test_the_generated_header_has_the_models_layouts(name):
    assert refuted(api.load(name), c_header.header([name]), [])[0] == []


def test_ur_exports_are_modelled(release):
    exported = exports(Runtimes().add(release) / "lib/libur_loader.so.0", "ur")
    functions = {it for it in exported if not re.search("^urPrint|ProcAddrTable$", it)}
    assert functions == set(api.load("ur", release).functions)


def test_level_zero_exports_are_modelled():
    exported = exports(Runtimes().loader() / "libze_loader.so.1", "ze")
    plumbing = re.compile(r"^zel(?!LoaderTranslateHandle$)|^zeLoader|ProcAddrTable$")
    functions = api.load("ze").functions
    assert {it for it in exported if not plumbing.search(it)} <= set(functions)
    assert {it.name for it in functions.values() if not it.by_name} <= exported


def test_opencl_exports_are_modelled():
    exported = exports(Runtimes().cpu_opencl() / "libOpenCL.so.1", "cl")
    assert exported == {it.name for it in api.load("cl").functions.values() if not it.by_name}


def test_a_users_header_gives_the_shipped_model(release):
    parsed, shipped = api.parse_ur_header(ur_header(release)), api.load("ur", release)
    assert api.codec.encode(replace(parsed, release=release)) == api.codec.encode(shipped)
