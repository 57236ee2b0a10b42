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
        ("2026.2", V2, "random", "1 300 out-of-order second-thread kernel buffer command-buffer"),
        ("2026.2", V2, "lazy", "5 300 out-of-order pooled prefetch rows host-wait"),
        ("2026.2", V1, "lazy", "1 300 out-of-order kernel buffer"),
        ("2026.2", V1, "lazy", "7 200 prefetch rows map buffer host-wait"),
        ("2026.0", V2, "eager", "3 200 out-of-order buffer command-buffer replay timestamp"),
        pytest.param("2026.1", V2, "lazy", "4 200 second-thread kernel buffer", marks=extended),
        pytest.param("2026.1", V1, "eager", "4 200 out-of-order kernel buffer", marks=extended),
    ],
)
def test_random_program(recorded, generated, runtime, adapter, schedule, arguments):
    command = generated(arguments)
    env = {"CALLPROOF_DEVICE_SCHEDULE": schedule}
    assert errors(recorded(command, runtime=runtime, adapter=adapter, env=env)) == []


def test_random_program_on_batched_queues(recorded, generated):
    """All of them: one that is not batched would wait for an open batch for ever."""
    env = {"CALLPROOF_DEVICE_SCHEDULE": "lazy", "UR_L0_V2_FORCE_BATCHED": "1"}
    assert errors(recorded(generated("5 300 pooled rows"), adapter=V2, env=env)) == []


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
