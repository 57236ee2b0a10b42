import pytest

from callproof.api.kit import ze

START = "from callproof.api.kit import ZeDevice; gpu = ZeDevice()"


def buses(gpu):
    return [ze.zeDevicePciGetPropertiesExt(it)["address"]["bus"] for it in gpu.devices]


@pytest.mark.device(COUNT=2, SCHEDULE="lazy")
def test_two_devices_share_events_and_memory(gpu):
    assert len({bytes(ze.zeDeviceGetProperties(it)["uuid"]["id"]) for it in gpu.devices}) == 2
    written, on_first, out = gpu.event(), gpu.device_array(1), gpu.array(0)
    gpu.fill(gpu.in_order(), on_first, 9, signal=written)
    gpu.handle = gpu.devices[1]
    gpu.copy(gpu.in_order(), out, on_first, waits=[written])
    ze.zeDeviceSynchronize(gpu.devices[0])
    assert out.read() == [0]
    ze.zeDeviceSynchronize(gpu.devices[1])
    assert out.read() == [9]


@pytest.mark.device(COUNT=4, ZE_AFFINITY_MASK="3,1,7")
def test_the_affinity_mask_hides_devices(gpu):
    assert buses(gpu) == [2, 4]


@pytest.mark.device(
    API_VERSION="1.9",
    EXTENSIONS="ZE_experimental_record_replay_graph:1.0,ZE_extension_raytracing:1.0",
)
def test_features_follow_the_profile(gpu):
    names = [it["name"] for it in ze.zeDriverGetExtensionProperties(gpu.driver)]
    assert names == ["ZE_experimental_record_replay_graph"]
    assert ze.zeGraphCreateExp(gpu.context)
    with gpu.refuses("UNSUPPORTED_FEATURE"):
        ze.zeGraphCreateExt(gpu.context)
    with gpu.refuses("UNSUPPORTED_FEATURE"):
        ze.zeDeviceSynchronize(gpu.handle)
    for name in ("zexCounterBasedEventCreate2", "zeCommandListAppendHostFunction"):
        with gpu.refuses("INVALID_ARGUMENT"):
            ze.by_name(name)


def test_what_is_missing_says_so(gpu):
    with gpu.refuses("UNSUPPORTED_FEATURE"):
        ze.zeFabricVertexGetExp(gpu.driver)
    with gpu.refuses("UNSUPPORTED_FEATURE"):
        imported = {"pNext": {"stype": "EXTERNAL_MEMORY_IMPORT_WIN32"}}
        ze.zeMemAllocDevice(gpu.context, imported, 4, 0, gpu.handle)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SCHEDULE", "fast"),
        ("COUNT", "0"),
        ("DRIVER_VERSION", "1.2"),
        ("QUEUE_GROUPS", "copy:1"),
        ("EXTENSIONS", "ZE_extension_eu_count"),
        ("OPENCL", "libabsent.so"),
    ],
)
def test_a_bad_value_is_named_and_no_device_starts(run_python, name, value):
    run = run_python("-c", START, **{name: value})
    assert f"CALLPROOF_DEVICE_{name}" in run.stderr
    assert "zeInit returned ZE_RESULT_ERROR_UNINITIALIZED" in run.stderr


def test_opencl_is_not_loaded_before_a_module_needs_it(run_python):
    run = run_python("-c", f"{START}; gpu.shared_array(1); print(open('/proc/self/maps').read())")
    assert "libcallproof_device" in run.stdout
    assert "libintelocl" not in run.stdout


@pytest.mark.device(OPENCL_DEVICE="no such thing")
def test_an_unknown_opencl_device_lists_those_there_are(gpu):
    heard = gpu.listen()
    with gpu.refuses("MODULE_BUILD_FAILURE"):
        gpu.feature("add")
    assert "matches 'no such thing'\n  0: " in heard()
