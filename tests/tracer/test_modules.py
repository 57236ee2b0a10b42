"""The modules that a trace keeps, and the values whose sizes the tracer reads from them."""

import gc
import json
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from callproof.differ import compare
from callproof.pattern import parse_pattern, select
from callproof.trace import UNRECORDED, Trace, container

PROGRAM = Path(__file__).with_name("programs") / "unsized.py"
GIVEN = runpy.run_path(PROGRAM)
SPIRV, LIBRARY = GIVEN["SPIRV"], GIVEN["LIBRARY"]
LAUNCH = "zeCommandListAppendLaunchKernelWithArguments"


def arguments(trace, name, param):
    return [trace[call].args[param] for call in trace.named(name)]


def inputs(trace):
    """The digest of each, in order."""
    return [
        digest
        for desc in arguments(trace, "zeModuleCreate", "desc")
        for digest in (
            desc["pNext"][0]["pInputModules"] if desc["pNext"] else [desc["pInputModule"]]
        )
    ]


def passed(trace):
    [address] = arguments(trace, "zeMemAllocShared", "pptr")
    return list(GIVEN["arguments"](address).values())


def index_of(path):
    """And all that follows it."""
    with path.open("rb") as file:
        container.read_version(file)
        return container.read_index(file, 1 << 30), file.read()


def rewritten(path, index, body):
    with path.open("wb") as file:
        container.write_index(file, index)
        file.write(body)
    return Trace.open(path)


@pytest.fixture
def trace(recorded):
    done = recorded(PROGRAM)
    assert done.run.status == 0, done.run.stderr
    return done.trace


@pytest.fixture(scope="module")
def on_intels_driver(recorded, needs, tmp_path_factory):
    needs("intel-opencl-icd")
    folder, module = tmp_path_factory.mktemp("binaries"), GIVEN["KERNELS"] / "signatures.spv"
    ocloc = ["ocloc", "-q", "-spirv_input", "-file", module, "-output_no_suffix", "-output"]
    for kind in (
        "archive -device tgllp,dg1",
        "elf -device tgllp",
        "zebin -device tgllp --format zebin",
    ):
        subprocess.run([*ocloc, *kind.split()], cwd=folder, check=True)
    done = recorded(PROGRAM, device="intel-sim", env={"BINARIES": str(folder)})
    assert done.run.status == 0, done.run.stderr
    return done.trace


def test_arguments_have_the_sizes_of_the_signature(trace):
    *known, from_source = arguments(trace, LAUNCH, "pArguments")
    assert known == passed(trace) * 3  # from SPIR-V, a native binary, and a static link
    assert from_source is UNRECORDED


def test_the_spirv_is_found_in_intels_binaries_and_archives(on_intels_driver):
    trace = on_intels_driver
    # What driver 22.43 itself hands out as a module's binary has no SPIR-V in it.
    wanted = passed(trace) + [UNRECORDED] * 3 + passed(trace) * 4
    assert arguments(trace, LAUNCH, "pArguments") == wanted
    assert [trace.code(it)[:4] for it in inputs(trace)[-3:]] == [b"!<ar", b"\x7fELF", b"\x7fELF"]


def test_constants_have_the_sizes_that_the_module_declares(trace):
    single, _, linked, _ = arguments(trace, "zeModuleCreate", "desc")
    wanted = GIVEN["CONSTANTS"] | {"numConstants": 3}
    assert single["pConstants"] == wanted
    assert linked["pNext"][0]["pConstants"] == [None, wanted]


def test_a_large_argument_is_whole(trace):
    assert arguments(trace, "zeKernelSetArgumentValue", "pArgValue") == [bytes(range(256)) * 16]


def test_a_pattern_picks_launches_by_their_arguments(trace):
    def count(value):
        return len(select(trace, parse_pattern({"call": LAUNCH, "args": {"pArguments": value}})))

    assert (count({"has": 64}), count({"has": 65}), count({"len": 3})) == (3, 0, 3)


def test_a_comparison_sees_numbers_but_neither_addresses_nor_padding(recorded, trace):
    assert not compare(trace, recorded([PROGRAM, 0xAA], no_code=True).trace).changes
    changes = compare(trace, recorded([PROGRAM, 0, 9], anonymous=True).trace).changes
    assert {it.name for c in changes for edit in c.edits for it in edit.values} == {"pArguments"}


def test_a_trace_from_before_arguments_were_recorded_compares_equal(trace, tmp_path):
    index, body = index_of(trace.path)
    index["apis"] = json.loads(
        json.dumps(index["apis"]).replace('"content": "values"', '"content": "unsized"')
    )
    old = rewritten(tmp_path / "old", index, body)
    assert set(arguments(old, LAUNCH, "pArguments")) == {UNRECORDED}
    assert not compare(old, trace).changes


def test_each_input_is_kept(trace):
    first, _, library, again, _ = digests = inputs(trace)
    assert [trace.code(it) for it in (first, library, again)] == [SPIRV, LIBRARY, SPIRV]
    assert len(index_of(trace.path)[0]["side_tables"]["code"]) == len(set(digests)) == 4
    assert trace.code(replace(first, digest=1)) is None


def test_a_part_of_a_trace_has_its_code(trace):
    for part in (lambda it: it.head(1)), (lambda it: it.altered([0])):
        outliving = part(Trace.open(trace.path))
        gc.collect()
        assert outliving.code(inputs(trace)[0]) == SPIRV


def test_code_is_left_out_on_request(recorded):
    for done in recorded([PROGRAM, 0xAA], no_code=True), recorded([PROGRAM, 0, 9], anonymous=True):
        assert "code" not in index_of(done.trace.path)[0]["side_tables"]
        assert done.trace.code(inputs(done.trace)[0]) is None
        assert arguments(done.trace, LAUNCH, "pArguments")[0][1] == b"\1"


GIVING = """
import os, signal, sys
from callproof.api.kit import CallFailed, ZeDevice
gpu = ZeDevice()
child = os.fork()
for size in (100, 300_000, 200):
    try:
        gpu.build(b"x" * size)
    except CallFailed:
        pass
if not child:
    os._exit(0)
os.wait()
if sys.argv[1:]:
    from callproof.trace import Trace
    live = Trace.open(os.path.dirname(os.environ["CALLPROOF_SPOOL"]))
    print(live.code(live[live.named("zeModuleCreate")[0]].args["desc"]["pInputModule"]), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_code_is_kept_once_for_all_processes_and_can_be_read_at_any_time(recorded):
    done = recorded([sys.executable, "-c", GIVING, "look"])
    assert (done.run.status, done.run.stdout) == (137, f"{b'x' * 100}\n")
    assert len(inputs(done.trace)) == 6
    assert all(done.trace.code(it) == b"x" * it.size for it in inputs(done.trace))
    assert len(index_of(done.trace.path)[0]["side_tables"]["code"]) == 3


def test_a_module_that_does_not_fit_is_left_out_and_the_recording_goes_on(recorded):
    trace = recorded([sys.executable, "-c", GIVING], max_size="1M").trace
    kept = {it.size: trace.code(it) is not None for it in inputs(trace)}
    assert (kept, trace.gaps) == ({100: True, 300_000: False, 200: True}, [])


def test_damage_to_the_table_costs_only_code(trace, tmp_path):
    (index, body), digests = index_of(trace.path), set(inputs(trace))
    rows = index["side_tables"]["code"]

    def readable(tables, body=body):
        damaged = rewritten(tmp_path / "damaged", index | {"side_tables": tables}, body)
        assert (len(damaged), damaged.gaps) == (len(trace), [])
        return sum(isinstance(damaged.code(it), bytes) for it in digests)

    at = sum(it["bytes"] for it in index["blocks"]) + rows[-1][1] + 9
    whole, flipped = {"code": rows}, body[:at] + bytes([body[at] ^ 1]) + body[at + 1 :]
    assert [readable(whole, it) for it in (body, flipped)] == [4, 3]
    key, offset, length = rows[0]
    for row in (
        None,
        [key],
        [key, -1, length],
        [key, 1 << 70, 1],
        [key, offset, 1 << 70],
        [[], 0, 1],
    ):
        assert readable({"code": [row, *rows[1:]]}) == 3
    assert readable({"code": [[key, *rows[-1][1:]], *rows[1:]]}) == 3
    assert [readable(it) for it in (None, [], {"code": 1})] == [0, 0, 0]


def test_no_damage_to_a_module_leads_the_tracer_astray(compiled, on_intels_driver, tmp_path):
    program = compiled(PROGRAM.with_name("damaged_modules.c"), "-O1")
    first, *_, archive, elf, zebin = inputs(on_intels_driver)
    for digest in first, archive, elf, zebin:
        (tmp_path / "module").write_bytes(on_intels_driver.code(digest))
        assert 10 < int(subprocess.check_output([program, tmp_path / "module"])) < 95
