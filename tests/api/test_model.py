"""What the model says about meanings, where a mistake would not show as a wrong size."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from callproof import api
from callproof.errors import CallproofError


def member(model, path):
    owner, name = path.split(".")
    members = (
        model.functions[owner].params if owner in model.functions else model.types[owner].fields
    )
    return next(it for it in members if it.name == name)


def every_member():
    for model in api.every_api():
        for function in model.functions.values():
            yield from ((function.name, param) for param in function.params)
        for type_ in model.types.values():
            yield from ((type_.name, field) for field in type_.fields)


def test_user_buffers_are_never_followed():
    buffer = re.compile(
        r"(dst|src|host|svm|mapped)?_?ptr|p(Mem|Memory|Src|Dst|Host|HostMem|Start|UserData)"
        r"|user_data|p(?!h)\w+Buffer|buffer|pointer|pRawData"
    )
    buffers = [
        (owner, it) for owner, it in every_member() if it.depth and buffer.fullmatch(it.name)
    ]
    assert len(buffers) > 300
    assert {owner for owner, it in buffers if it.content != "address"} == {
        # These are the results of queries, whatever they are called.
        "zeEventQueryKernelTimestamp",
        "ze_event_query_kernel_timestamps_results_ext_properties_t",
    }


def test_every_pointer_to_void_says_what_it_holds():
    assert [it for _, it in every_member() if (it.type, it.content) == ("void*", "data")] == []


def test_every_wait_list_has_a_length():
    lists = [
        member(model, f"{function.name}.{function.uses['waits']}")
        for model in api.every_api()
        for function in model.functions.values()
        if "waits" in function.uses
    ]
    assert len(lists) > 200
    assert all(isinstance(it.length, str) for it in lists)


def test_every_handle_that_can_be_let_go_has_a_creator():
    found_by_query = {"ur_adapter_handle_t"}
    for model in api.every_api():
        types = {"creates": set(), "ends": set()}
        for function in model.functions.values():
            params = {it.name: it for it in (*function.params, function.returns)}
            for part, name in function.uses.items():
                if part in ("creates", "also_creates", "releases", "destroys"):
                    assert model.types[params[name].base].kind == "handle", function.name
                    types["creates" if "creates" in part else "ends"].add(params[name].base)
        assert types["ends"] - found_by_query == types["creates"]


@pytest.mark.parametrize(
    ("name", "path", "expected"),
    [
        ("ur", "urEnqueueUSMFill.pPattern", {"content": "bytes", "length": "patternSize"}),
        ("ur", "urDeviceGet.phDevices", {"length": "NumEntries", "written": "pNumDevices"}),
        ("ur", "urDeviceGetInfo.pPropValue", {"content": "info", "selector": "propName"}),
        ("ur", "urProgramCreateWithBinary.ppBinaries", {"content": "binary", "sizes": "pLengths"}),
        ("ur", "ur_exp_kernel_arg_value_t.value", {"length": "size", "cases": (0,)}),
        ("ur", "urEventSetCallback.pUserData", {"direction": "in", "content": "address"}),
        ("ze", "zeDeviceGet.pCount", {"direction": "inout"}),
        ("ze", "zeKernelGetName.pName", {"content": "string", "written": "pSize"}),
        ("ze", "zexCounterBasedEventCreate.hostAddress", {"content": "address"}),
        ("ze", "zeGraphCreateExp.phGraph", {"direction": "out"}),
        ("ze", "zeCommandListAppendLaunchKernelWithArguments.pArguments", {"content": "values"}),
        ("cl", "clCreateContext.properties", {"content": "list"}),
        ("cl", "clEnqueueReadBufferRect.region", {"length": 3}),
    ],
)
def test_meaning(name, path, expected):
    found = member(api.load(name), path)
    assert {key: getattr(found, key) for key in expected} == expected


def test_object_names_are_unique_within_an_api():
    for model in api.every_api():
        names = [it.object for it in model.types.values() if it.kind == "handle"]
        assert len(set(names) - {"", "mem"}) == len(names)


def test_sysman_gives_stypes_its_own_meaning():
    ze = api.load("ze")
    assert ze.chain_of(ze.types["ze_device_properties_t"])[1] == "ze_driver_properties_t"
    assert ze.chain_of(ze.types["zes_device_properties_t"])[1] == "zes_device_properties_t"


def test_loading_takes_the_standard_library_alone():
    script = "from callproof.api import c_header, load; load('ur'); c_header.header(['ze', 'cl'])"
    harness = Path(api.__file__).parents[2]
    subprocess.run([sys.executable, "-S", "-c", script], cwd=harness, check=True)


def test_an_unknown_release_names_the_known_ones():
    with pytest.raises(CallproofError, match=r"2026\.2"):
        api.load("ur", "2024.1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no file"),
        (b"", "does not define 'ur_function_t'"),
        (b"this is not C", "syntax error"),
        (b"\xff\x00\x80 binary", "cannot read"),
        (b'#include "absent.h"', "absent.h"),
        (b"typedef struct ur_a { int bits : 3; } ur_a_t;", "bit field"),
        (b"#pragma pack(1)\ntypedef struct ur_a { char a; int b; } ur_a_t;", "pack"),
        (b"typedef struct __attribute__((packed)) ur_a { char a; int b; } ur_a_t;", "pack"),
    ],
)
def test_a_bad_ur_header_is_refused(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "ur_api.h").write_bytes(text)
    with pytest.raises(CallproofError, match=cause):
        api.parse_ur_header(tmp_path / "ur_api.h")
