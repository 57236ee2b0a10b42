"""How the work-items of a group with several rows make up sub-groups."""

import pytest

from callproof.api.kit import ze

SOURCE = b"""
    __attribute__((intel_reqd_sub_group_size(8))) kernel void lanes(global int *out) {
        out[get_local_id(1) * get_local_size(0) + get_local_id(0)] = get_sub_group_local_id();
    }
"""


def lanes(gpu, row, offset=0):
    kernel = gpu.kernel(gpu.module(format="NATIVE", pInputModule=SOURCE), "lanes")
    out, shape = gpu.array(*[-1] * 16), (row, 16 // row)
    ze.zeKernelSetGlobalOffsetExp(kernel, offset, 0, 0)
    gpu.run(kernel, shape, out, group=shape)
    return out.read()


def test_rows_that_cut_a_sub_group_short_are_pointed_out(gpu):
    said = gpu.listen()
    assert (lanes(gpu, 8), said()) == ([*range(8)] * 2, "")
    assert lanes(gpu, 2) == [0, 1] * 8
    assert "linear_sub_groups: true" in said()


@pytest.mark.device(profile="soft:xehp")
def test_linear_sub_groups_are_a_gpus_but_take_no_offset(gpu):
    said = gpu.listen()
    assert (lanes(gpu, 2), said()) == ([*range(8)] * 2, "")
    with gpu.refuses("DEVICE_LOST"):
        lanes(gpu, 2, offset=4)
    assert "no global offset" in said()
