"""What the model lacks is recorded by name or number, and reaches the driver unharmed."""

import os
import shutil
from pathlib import Path

import pytest

from callproof.stack import Runtimes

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


@pytest.fixture(scope="module")
def own_build(tmp_path_factory):
    """Intel's UR beside a header that no release has: `phPlatforms` is called `phFound`."""
    prefix, own = Runtimes().add("2026.2"), tmp_path_factory.mktemp("own")
    (own / "lib").mkdir()
    (own / "include").mkdir()
    shutil.copy(prefix / "lib/libur_loader.so.0", own / "lib")
    header = (prefix / "include/ur_api.h").resolve().read_text()
    (own / "include/ur_api.h").write_text(header.replace("phPlatforms", "phFound"))
    return own


def record_own_build(recorded, compiled, own_build, **options):
    program = compiled(PROGRAMS / "linked_ur.c", "-lur_loader")
    env = {"LD_PRELOAD": os.fspath(own_build / "lib/libur_loader.so.0")}
    done = recorded(program, adapter="level_zero_v2", env=env, **options)
    assert done.run.status == 0, done.run.stderr
    (call,) = (done.trace[id] for id in done.trace.named("urPlatformGet"))
    return done, call


def test_an_unknown_ur_is_not_guessed_at(recorded, compiled, own_build):
    done, call = record_own_build(recorded, compiled, own_build)
    assert (call.known, call.result, dict(call.args)) == (False, "UR_RESULT_SUCCESS", {})
    assert "--ur-header" in "".join(done.run.warnings)


def test_an_unknown_ur_is_read_by_its_header(recorded, compiled, own_build):
    header = own_build / "include/ur_api.h"
    done, call = record_own_build(recorded, compiled, own_build, ur_header=header)
    assert call.args["phFound"] == [int(done.run.stdout)]
    assert not done.run.warnings
