"""Correct programs give no error, whatever the adapter, the release and the device's schedule."""

import pytest

from callproof import rules

V1, V2 = "level_zero_v1", "level_zero_v2"
extended = pytest.mark.extended


def errors(recording):
    assert recording.run.status == 0, recording.run.stderr
    verdicts = rules.check(recording.trace)
    return [(it.name, it.reason, it.findings) for it in verdicts if it.status != "passed"]


@pytest.mark.parametrize(
    ("runtime", "adapter", "schedule", "arguments"),
    [
        ("2026.2", V2, "random", "1 150 2 kernels buffers graphs"),
        ("2026.2", V2, "lazy", "5 300 1 batched pools hints"),
        ("2026.2", V1, "lazy", "1 300 1 kernels buffers"),
        ("2026.2", V1, "lazy", "7 200 1 hints maps buffers"),
        ("2026.0", V2, "eager", "3 200 1 buffers graphs stamps"),
        pytest.param("2026.1", V2, "lazy", "4 200 2 kernels buffers graphs", marks=extended),
        pytest.param("2026.1", V1, "eager", "4 200 1 kernels buffers", marks=extended),
    ],
)
def test_random_program(recorded, programs, runtime, adapter, schedule, arguments):
    command = [programs / "ur_random.py", *arguments.split()]
    env = {"CALLPROOF_DEVICE_SCHEDULE": schedule}
    assert errors(recorded(command, runtime=runtime, adapter=adapter, env=env)) == []


def test_a_translated_handle_is_the_same_list(scenarios, found):
    cases = ["translated_handles", "translated_handles:faulty"]
    clean, faulty = scenarios(
        "ze_order.py", cases, env={"ZE_ENABLE_LOADER_INTERCEPT": "1"}
    ).values()
    assert found(clean) == {}
    assert list(found(faulty)) == ["command-lists.reset-while-running"]


@pytest.mark.parametrize(
    "adapter", [V2, *(pytest.param(it, marks=extended) for it in (V1, "opencl"))]
)
def test_dpnp(recorded, dpnp_python, adapter):
    script = """if True:
        import dpnp, numpy
        x = dpnp.asarray(numpy.ones(256, "f4"))
        for turn in range(60):
            x = x + x if turn % 10 else dpnp.asarray(dpnp.asnumpy(x).clip(0, 1))
        assert dpnp.asnumpy(x)[0] == 512
    """
    env = {"CALLPROOF_DEVICE_SCHEDULE": "random"}
    assert errors(recorded([dpnp_python, "-c", script], adapter=adapter, env=env)) == []
