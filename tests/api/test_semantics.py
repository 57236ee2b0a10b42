"""The tables have a row for all that matters, and each row fits its function."""

import re
from dataclasses import replace
from typing import get_args

import pytest

from callproof import api
from callproof.api.semantics import Action, Aspect, CommandKind, Part, Trait
from callproof.api.semantics.lookup import TABLES, needs_row
from callproof.api.semantics.operands import ImageLayout, describe_image

FUNCTIONS = [(model, it) for model in api.every_api() for it in model.functions.values()]


def test_each_function_with_a_list_queue_event_or_address_has_a_row():
    wanted = {(model.name, it.name) for model, it in FUNCTIONS if needs_row(it)}
    assert {("ze", "zeFenceReset"), ("cl", "clFlush"), ("ur", "urUSMImportExp")} < wanted
    assert [name for table, name in wanted if name not in TABLES[table]] == []


def test_each_row_has_a_function():
    assert {name for table in TABLES.values() for name in table} <= {it.name for _, it in FUNCTIONS}


def test_each_row_names_known_parts_and_real_parameters():
    for model, function in FUNCTIONS:
        if row := TABLES[model.name].get(function.name):
            assert row.uses.keys() <= set(get_args(Part)), function.name
            assert function.semantics.action is row.action, function.name


def test_each_geometry_reads_only_parameters_of_its_function():
    for _, function in FUNCTIONS:
        args = {it.name: [1, 1, 1] if it.depth or "_t" in it.type else 1 for it in function.params}
        args |= {it.name: 1 for it in function.params if it.type in ("size_t", "uint32_t")}
        for operand in function.semantics.operands:
            if callable(operand.extent):
                assert operand.extent(args, ImageLayout(4, (1, 1, 1))), function.name


def test_no_event_or_address_of_a_command_is_forgotten():
    """Hints name memory that they never touch, and a map's pointer is the host's to use."""
    untouched = re.compile("Prefetch|Advise|Migrate|Unmap|Bindless|RangesBarrier")
    for model, function in FUNCTIONS:
        row = function.semantics
        for param in function.params if row.action in (Action.COMMAND, Action.SUBMIT) else ():
            is_event = model.types[param.base].object in ("event", "fence")
            is_memory = param.content == "address" and not re.search("[dD]ata$|^args", param.name)
            if is_event or (is_memory and not untouched.search(function.name)):
                assert param.name in row.parameters, f"{function.name}.{param.name}"


@pytest.mark.parametrize(
    ("role", "fits"),
    [
        ("ur-enqueue", lambda row: row.action is Action.COMMAND),
        ("cl-enqueue", lambda row: row.action is Action.COMMAND),
        ("ur-launch", lambda row: row.kind is CommandKind.KERNEL),
        ("ze-launch", lambda row: row.kind is CommandKind.KERNEL),
        ("cl-launch", lambda row: row.kind is CommandKind.KERNEL),
        ("ze-submit", lambda row: "lists" in row.uses and "graph" not in row.uses),
        ("ze-host-wait", lambda row: row.blocks_host),
        ("ze-begin-capture", lambda row: row.action is Action.BEGIN_CAPTURE),
        ("ze-end-capture", lambda row: row.action is Action.END_CAPTURE),
    ],
)
def test_a_role_agrees_with_the_rows(role, fits):
    own = [it for model, it in FUNCTIONS if role.startswith(model.name)]
    named = {it.name for it in own if re.fullmatch(api.ROLES[role], it.name)}
    assert named == {it.name for it in own if fits(it.semantics)} != set()


def test_a_new_function_of_an_own_build_is_not_modelled_and_keeps_its_events():
    fill = api.load("ur").functions["urEnqueueUSMFill"]
    row = api.annotate("ur", replace(fill, name="urEnqueueSomethingNew")).semantics
    assert (row.action, row.uses["signals"]) == (Action.NOT_MODELLED, "phEvent")
    assert Aspect.UR_ORDER in row.aspects("ur")


def test_a_row_does_not_fit_a_function_whose_parameter_was_renamed():
    fill = api.load("ur").functions["urEnqueueUSMFill"]
    params = tuple(replace(it, name=it.name.replace("pMem", "pTarget")) for it in fill.params)
    assert api.annotate("ur", replace(fill, params=params)).semantics.action is Action.NOT_MODELLED
    assert api.annotate("ur", fill).semantics.has(Trait.DEVICE_ONLY)


def ze_image(layout, type="2D"):
    sizes = {"width": 5, "height": 6, "depth": 1, "arraylevels": 7}
    format = {"layout": f"ZE_IMAGE_FORMAT_LAYOUT_{layout}"}
    return {"desc": {"type": f"ZE_IMAGE_TYPE_{type}", "format": format, **sizes}}


def cl_image(order, type):
    return {"image_format": {"image_channel_order": order, "image_channel_data_type": type}}


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (ze_image("32_32"), (8, (5, 6, 1))),
        (ze_image("11_11_10", "2DARRAY"), (4, (5, 6, 7))),
        (ze_image("5_6_5", "1DARRAY"), (2, (5, 7, 1))),
        (ze_image("NV12"), None),
        (cl_image("CL_sRGBA", "CL_UNORM_INT8"), (4, (1, 1, 1))),
        (cl_image("CL_RG", "CL_HALF_FLOAT"), (4, (1, 1, 1))),
        (cl_image("CL_RGB", "CL_UNORM_SHORT_565"), (2, (1, 1, 1))),
        (cl_image("CL_Rx", "CL_FLOAT"), None),
    ],
)
def test_the_size_of_a_texel(args, expected):
    assert describe_image(args) == expected
