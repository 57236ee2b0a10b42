"""A program does under the tracer what it does without."""

import re
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")
CALLS = 1000


@pytest.fixture(scope="module")
def delicate(compiled):
    return compiled(PROGRAMS / "delicate.c", "-lze_loader", "-pthread", "-Wl,-z,now")


def assert_ran(done):
    assert done.run.status == 0, done.run.stderr
    assert len(done.trace.named("zeDriverGetApiVersion")) == CALLS
    assert done.trace[done.trace.named("zeInit")[-1]].site.function == "call"
    assert done.trace.warnings == []


@pytest.mark.parametrize("case", ["signal-stack", "coroutine", "cancelled", "smallest-thread"])
def test_calls_from_delicate_places(recorded, delicate, case):
    assert_ran(recorded([delicate, case]))


def test_malloc_still_grows_the_heap_with_brk(recorded, delicate):
    assert_ran(recorded([delicate, "heap"]))


def test_jemalloc(recorded, delicate, needs):
    assert_ran(recorded([delicate, "coroutine"], env={"LD_PRELOAD": needs("libjemalloc2")}))


def test_the_users_tunables_prevail(recorded):
    own = "glibc.rtld.optional_static_tls=65536"
    done = recorded(["printenv", "GLIBC_TUNABLES"], env={"GLIBC_TUNABLES": own})
    assert done.run.stdout.strip().split(":")[-1] == own


def test_valgrind_reports_the_programs_error_and_no_other(recorded, delicate, needs):
    done = recorded([needs("valgrind"), "--quiet", delicate, "overrun"])
    assert_ran(done)
    assert re.findall(r"^==\d+== (\S.*)", done.run.stderr, re.M) == ["Invalid write of size 1"]


def test_a_profiler_that_yields_to_other_subscribers_subscribes(recorded, compiled):
    subscriber = compiled(
        PROGRAMS / "subscriber.cpp", "-shared", "-fPIC", '-DSTREAM="ur.call"', "-lxptifw"
    )
    program = compiled(PROGRAMS / "linked_ur.c", "-lur_loader")
    as_pti_does = 'export XPTI_SUBSCRIBERS="${XPTI_SUBSCRIBERS:-$0}"; exec "$1"'
    done = recorded(["sh", "-c", as_pti_does, subscriber, program], adapter="level_zero_v2")
    seen = re.findall(r"subscriber: (\w+)", done.run.stderr)
    assert seen == [call.name for call in done.trace if call.api == "ur"] != []
