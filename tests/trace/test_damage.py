"""A damaged trace gives what is readable, marked as incomplete, or a clear refusal."""

import json
import random
import struct
import zlib
from pathlib import Path

import pytest
import zstandard

from callproof.errors import CallproofError
from callproof.objects import Objects
from callproof.trace import Trace

SAMPLE = Path(__file__).parent / "formats/1.cptrace"


def frames_of(data):
    frames, at = [], 12
    while at < len(data):
        size = struct.unpack_from("<I", data, at)[0]
        frames.append(zstandard.decompress(data[at + 8 : at + 8 + size]))
        at += 8 + size
    return frames


def file_of(frames):
    packed = (zstandard.compress(bytes(frame), 1) for frame in frames)
    body = b"".join(struct.pack("<II", len(it), zlib.crc32(it)) + it for it in packed)
    return SAMPLE.read_bytes()[:12] + body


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
            repr((trace.info, trace.failed))
            repr((objects.named("event#1"), objects.allocation_named("mem#1")))
        except CallproofError:
            return None
        return trace

    return read_all


def test_a_cut_off_file_is_a_marked_prefix(read_all):
    data = SAMPLE.read_bytes()
    whole = [call.name for call in read_all(data)]
    lengths = set()
    for size in [*range(0, len(data), len(data) // 40), len(data) - 1]:
        if (trace := read_all(data[:size])) is not None:
            assert "cut off" in trace.gaps[0].reason
            assert [call.name for call in trace] == whole[: len(trace)]
            lengths.add(len(trace))
    assert len(lengths) > 1


def test_no_flipped_bit_goes_unnoticed(read_all):
    data, chance = SAMPLE.read_bytes(), random.Random(1)
    for _ in range(50):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        trace = read_all(damaged)
        assert trace is None or trace.gaps


def test_nonsense_behind_valid_checksums_is_read_or_refused(read_all):
    frames, chance = frames_of(SAMPLE.read_bytes()), random.Random(2)
    refused = []
    for _ in range(50):
        damaged = [bytearray(frame) for frame in frames]
        frame = chance.choice(damaged[1:])
        for _ in range(chance.choice([1, 1, 30])):
            frame[chance.randrange(len(frame))] = chance.choice([0, 1, 0x80, 0xFF])
        refused.append(read_all(file_of(damaged)) is None)
    assert set(refused) == {True, False}


def test_a_mangled_index_is_read_or_refused(read_all):
    index, *segments = frames_of(SAMPLE.read_bytes())
    chance, refused = random.Random(3), []
    for _ in range(70):
        document = holder = json.loads(index)
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key]) or chance.random() < 0.1:
                break
            holder = holder[key]
        holder[key] = chance.choice([None, -1, 0, 3, 2**70, "", "void", [], {}, 1.5])
        refused.append(read_all(file_of([json.dumps(document).encode(), *segments])) is None)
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
