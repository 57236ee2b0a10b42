"""What the model lacks is recorded by name or number, and reaches the driver unharmed."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture(scope="module")
def future(recorded, compiled):
    loader = compiled(
        PROGRAMS / "future_loader.c", "-shared", "-fPIC", "-Wl,-soname,libze_loader.so.1"
    )
    client = compiled(PROGRAMS / "future_client.c", str(loader))
    return recorded(client, env={"LD_PRELOAD": str(loader)})


def test_unknown_functions(future):
    assert future.run.stdout.splitlines()[:2] == ["1 304.5", "1 304.5"]
    unknown = [(call.name, call.result) for call in future.trace if not call.known]
    assert unknown == [
        ("zeNotYetInvented", "ZE_RESULT_NOT_READY"),
        ("zexNotYetInvented", "ZE_RESULT_NOT_READY"),
    ]


def test_an_unknown_stype_does_not_end_the_chain(future):
    assert future.run.stdout.splitlines()[2] == "2"
    (call,) = (future.trace[id] for id in future.trace.named("zeContextCreate"))
    unknown, known = call.args["desc"]["pNext"]
    assert {key: value.value for key, value in unknown.items()} == {"stype": 0x7654321}
    assert known["hint"] == 42
