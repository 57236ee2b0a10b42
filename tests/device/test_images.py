"""Images and samplers: copies, kernels, and what is refused."""

import struct
from pathlib import Path

import pytest

from callproof import rules
from callproof.api.kit import ze

HERE = Path(__file__).parent
THROUGH_UR = HERE / "programs/ur_images.py"


def description(type="2D", layout="32", channel="SINT", swizzles="R001", **sides):
    format = {"layout": layout, "type": channel, **dict(zip("xyzw", swizzles, strict=True))}
    return {"type": type, "format": format, "flags": "KERNEL_WRITE", **sides}


def image(gpu, texels=None, **described):
    made = ze.zeImageCreate(gpu.context, gpu.handle, description(**described))
    if texels is not None:
        ze.zeCommandListAppendImageCopyFromMemory(commands := gpu.in_order(), made, texels)
        gpu.finish(commands)
    return made


def contents(gpu, made, count):
    out, commands = gpu.shared_array(count), gpu.in_order()
    ze.zeCommandListAppendImageCopyToMemory(commands, out, made)
    gpu.finish(commands)
    return out.read()


def region(x, y, width, height):
    return {"originX": x, "originY": y, "width": width, "height": height, "depth": 1}


def kernels(gpu):
    module = gpu.build(gpu.spirv("images"))
    return lambda name: gpu.kernel(module, name)


def as_floats(array):
    return list(
        struct.unpack(f"{array.size // 4}f", struct.pack(f"{array.size // 4}i", *array.read()))
    )


def test_regions_and_pitches(gpu):
    source = image(gpu, gpu.array(*range(12)), width=4, height=3)
    target = image(gpu, gpu.array(*[0] * 9), width=3, height=3)
    out, commands = gpu.array(*[-1] * 6), gpu.in_order()
    ze.zeCommandListAppendImageCopyRegion(
        commands, target, source, region(1, 0, 2, 2), region(2, 1, 2, 2)
    )
    ze.zeCommandListAppendImageCopyFromMemoryExt(
        commands, target, gpu.array(20, 0, 21), region(0, 1, 1, 2), 8, 0
    )
    ze.zeCommandListAppendImageCopyToMemoryExt(commands, out, target, region(0, 1, 2, 2), 12, 0)
    gpu.finish(commands)
    assert contents(gpu, target, 9) == [0, 6, 7, 20, 10, 11, 21, 0, 0]
    assert out.read() == [20, 10, -1, 21, 0, -1]


@pytest.mark.device(SCHEDULE="lazy")
def test_kernels_and_copies_see_each_other_even_if_the_image_is_destroyed_early(gpu):
    source, target = (image(gpu, width=3, height=2) for _ in range(2))
    brighten, commands, outs = kernels(gpu)("brighten"), gpu.in_order(), []
    for start in (0, 10):
        ze.zeCommandListAppendImageCopyFromMemory(
            commands, source, gpu.array(*range(start, start + 6))
        )
        gpu.launch(commands, brighten, (3, 2), source, target, 100)
        outs.append(gpu.shared_array(6))
        ze.zeCommandListAppendImageCopyToMemory(commands, outs[-1], target)
    gpu.release(source, target)
    gpu.finish(commands)
    assert [it.read() for it in outs] == [list(range(100, 106)), list(range(110, 116))]


def test_a_kernel_reads_each_type_of_image_and_each_order_of_channels(gpu):
    kernel, out = kernels(gpu), gpu.array(0)
    sides = {"width": 3, "height": 2, "depth": 4, "arraylevels": 5}
    for type, count in {"1D": 3, "BUFFER": 3, "1DARRAY": 15, "2DARRAY": 30, "3D": 24}.items():
        made = image(gpu, gpu.array(*range(1, count + 1)), type=type, **sides)
        gpu.run(kernel(f"last_{type.lower()}"), 1, made, out)
        assert out.read() == [count], type

    bytes_, colour = {"layout": "8_8_8_8", "channel": "UNORM"}, gpu.shared_array(4)
    for swizzles, expected in {"RGBA": [1, 0, 0, 0], "BGRA": [0, 0, 1, 0]}.items():
        made = image(gpu, gpu.array(255), width=1, height=1, swizzles=swizzles, **bytes_)
        gpu.run(kernel("first_texel"), 1, made, colour)
        assert as_floats(colour) == expected
    with gpu.refuses("UNSUPPORTED_IMAGE_FORMAT"):
        made = image(gpu, width=1, height=1, swizzles="GGGG", **bytes_)
        gpu.run(kernel("first_texel"), 1, made, colour)


@pytest.mark.parametrize("form", ["spv", "cl"])
def test_samplers_filter_and_address(gpu, form):
    texels = gpu.array(*struct.unpack("4i", struct.pack("4f", 1, 2, 3, 4)))
    line = image(gpu, texels, type="1D", channel="FLOAT", width=4)
    code = (HERE / f"kernels/images.{form}").read_bytes()
    sample, out = gpu.kernel(gpu.module(format="NATIVE", pInputModule=code), "sample"), gpu.array(0)
    for mode, filter, normalized, x, expected in [
        ("CLAMP", "NEAREST", False, 9.0, 4),
        ("CLAMP_TO_BORDER", "NEAREST", False, 9.0, 0),
        ("CLAMP", "LINEAR", False, 2.0, 2.5),
        ("REPEAT", "NEAREST", True, 1.3, 2),
        ("MIRROR", "NEAREST", True, 1.3, 3),
    ]:
        desc = {"addressMode": mode, "filterMode": filter, "isNormalized": normalized}
        gpu.run(sample, 1, line, ze.zeSamplerCreate(gpu.context, gpu.handle, desc), x, out)
        assert as_floats(out) == [expected], desc


def test_a_view_shares_the_texels(gpu):
    whole = image(gpu, gpu.array(1, 2), width=2, height=1)
    as_bytes = description(layout="8_8_8_8", swizzles="RGBA", width=2, height=1)
    view = ze.zeImageViewCreateExt(gpu.context, gpu.handle, as_bytes, whole)
    gpu.release(whole)
    assert contents(gpu, view, 2) == [1, 2]
    with gpu.refuses("UNSUPPORTED_IMAGE_FORMAT"):
        ze.zeImageViewCreateExt(gpu.context, gpu.handle, as_bytes | {"width": 3}, view)


def test_what_is_refused(gpu):
    made, commands = image(gpu, width=2, height=2), gpu.in_order()
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeCommandListAppendImageCopyToMemory(commands, gpu.array(0, 0), made, region(1, 0, 2, 1))
    with gpu.refuses("INVALID_ARGUMENT"):
        ze.zeCommandListAppendImageCopy(commands, made, image(gpu, width=2, height=3))
    with gpu.refuses("INVALID_SIZE"):
        image(gpu, width=1 << 20, height=1)
    with gpu.refuses("UNSUPPORTED_IMAGE_FORMAT"):
        image(gpu, layout="NV12", width=2, height=2)


@pytest.mark.device(profile="soft:pvc")
def test_a_profile_can_have_none(gpu):
    assert ze.zeDeviceGetImageProperties(gpu.handle)["maxImageDims1D"] == 0
    with gpu.refuses("UNSUPPORTED_FEATURE"):
        image(gpu, width=2, height=2)


@pytest.mark.parametrize("adapter", ["level_zero_v1", "level_zero_v2"])
def test_through_ur_on_a_second_card(recorded, adapter):
    env = {"CALLPROOF_DEVICE_SCHEDULE": "lazy", "CALLPROOF_DEVICE_COUNT": "2"}
    recording = recorded(THROUGH_UR, adapter=adapter, env=env)
    run = recording.run
    assert run.stdout == "[101, 102, 103, 109]\n", run.stderr
    assert [(it.status, list(it.findings)) for it in rules.check(recording.trace)] == [
        ("passed", [])
    ] * len(rules.FAMILIES)
