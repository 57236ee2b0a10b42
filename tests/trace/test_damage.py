"""A damaged trace gives what is readable, marked as incomplete, or a clear refusal."""

import json
import random
import struct
import sys
from pathlib import Path

import pytest
import zstandard

from callproof.errors import CallproofError
from callproof.objects import Objects
from callproof.trace import Trace, container, contents

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(params=[1, 2])
def sample(request):
    return (FORMATS / f"{request.param}.cptrace").read_bytes()


def frames_of(data):
    frames, at = [], 12
    while at < len(data):
        size = struct.unpack_from("<I", data, at)[0]
        frames.append(zstandard.decompress(data[at + 8 : at + 8 + size]))
        at += 8 + size
    return frames


def file_of(sample, frames):
    """With the right checksums, and the right sizes of the blocks unless the index is mangled."""
    index, *rest = frames
    rest = [container.frame(bytes(it)) for it in rest]
    if sample[8] > 1 and index == frames_of(sample)[0]:
        blocks = (document := json.loads(index))["blocks"]
        each = len(rest) // len(blocks)
        for number, block in enumerate(blocks):
            block["bytes"] = sum(map(len, rest[number * each :][:each]))
        index = json.dumps(document).encode()
    return sample[:12] + container.frame(bytes(index)) + b"".join(rest)


@pytest.fixture
def read_all(tmp_path):
    """Opens these bytes and looks at everything in them. None if they are refused."""

    def read_all(data):
        (tmp_path / "t").write_bytes(data)
        try:
            trace = Trace.open(tmp_path / "t")
            objects = Objects.of(trace)
            for call in trace:
                repr((call.name, call.result, call.failed, call.pid, dict(call.args)))
            for param in ("phEvent", "phWaitEvents", "phDevices"):
                trace.elements(range(len(trace)), param)
            repr((trace.info, trace.failed[:], trace.regions))
            repr((objects.named("event#1"), objects.allocation_named("mem#1")))
        except CallproofError:
            return None
        return trace

    return read_all


def test_a_cut_off_file_is_a_marked_prefix(read_all, sample):
    data = sample
    whole = [call.name for call in read_all(data)]
    lengths = set()
    for size in [*range(0, len(data), len(data) // 40), len(data) - 1]:
        if (trace := read_all(data[:size])) is not None:
            assert "cut off" in trace.gaps[0].reason
            assert [call.name for call in trace] == whole[: len(trace)]
            lengths.add(len(trace))
    assert len(lengths) > 1 or sample[8] > 1  # that one is a single block


def test_no_flipped_bit_goes_unnoticed(read_all, sample):
    data, chance = sample, random.Random(1)
    for _ in range(50):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        trace = read_all(damaged)
        assert trace is None or trace.gaps


def test_nonsense_behind_valid_checksums_is_read_or_refused(read_all, sample):
    frames, chance = frames_of(sample), random.Random(2)
    refused = []
    for _ in range(50):
        damaged = [bytearray(frame) for frame in frames]
        frame = chance.choice([it for it in damaged[1:] if it])
        for _ in range(chance.choice([1, 1, 30])):
            frame[chance.randrange(len(frame))] = chance.choice([0, 1, 0x80, 0xFF])
        refused.append(read_all(file_of(sample, damaged)) is None)
    assert set(refused) == {True, False}


def test_a_mangled_index_is_read_or_refused(read_all, sample):
    index, *segments = frames_of(sample)
    chance, refused = random.Random(3), []
    for _ in range(70):
        document = holder = json.loads(index)
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key]) or chance.random() < 0.1:
                break
            holder = holder[key]
        holder[key] = chance.choice([None, -1, 0, 3, 2**70, "", "void", [], {}, 1.5])
        refused.append(
            read_all(file_of(sample, [json.dumps(document).encode(), *segments])) is None
        )
    assert set(refused) == {True, False}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "not a readable callproof trace"),
        (b"---> urAdapterGet\n", "not a readable callproof trace"),
        (b"\x89CPTRACE\x63\0\0\0", "format 99, which is newer"),
    ],
)
def test_other_files_are_refused(tmp_path, content, complaint):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(CallproofError, match=complaint):
        Trace.open(tmp_path / "t")


@pytest.mark.parametrize(("name", "complaint"), [("absent", "No such file"), (".", "a folder")])
def test_other_paths_are_refused(tmp_path, name, complaint):
    with pytest.raises(CallproofError, match=complaint):
        Trace.open(tmp_path / name)


def test_a_cut_off_recording_keeps_its_first_blocks(read_all, recorded):
    program = "from callproof.api.kit import ze\nfor _ in range(9000): ze.zeInit()"
    whole = recorded([sys.executable, "-c", program]).trace
    data = whole.path.read_bytes()
    trace = read_all(data[: len(data) * 3 // 4])
    assert "cut off" in trace.gaps[0].reason
    assert 0 < len(trace) < len(whole)
    assert trace.end[:].tolist() == whole.end[: len(trace)].tolist()


def test_damage_in_a_large_file_is_an_error_once_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "_SMALL_FILE", 0)
    data = bytearray((FORMATS / "2.cptrace").read_bytes())
    data[-40] ^= 1
    (tmp_path / "t").write_bytes(data)
    trace = Trace.open(tmp_path / "t")
    with pytest.raises(CallproofError, match="a block of its calls is damaged"):
        trace[0]


@pytest.mark.parametrize("version", [1, 2])
def test_an_index_out_of_all_proportion_is_refused_unread(tmp_path, version):
    index = container.frame(b"[" + b"[]," * 8_000_000 + b"[]]")
    (tmp_path / "t").write_bytes(container.MAGIC + struct.pack("<I", version) + index)
    with pytest.raises(CallproofError, match="larger than 4 MiB"):
        Trace.open(tmp_path / "t")


def test_an_endless_file_is_refused():
    with pytest.raises(CallproofError, match="does not begin like one"):
        Trace.open("/dev/zero")
