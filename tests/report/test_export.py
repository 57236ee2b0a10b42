import gzip
import json

import pytest


@pytest.fixture
def timeline(callproof):
    return lambda trace: json.loads(callproof("export", trace, "-o", "-"))


def of_phase(timeline, phase):
    return [event for event in timeline["traceEvents"] if event["ph"] == phase]


def arrows(timeline):
    """Each arrow's event, with the track and the name of the slices at its two ends."""
    tracks = {it["tid"]: it["args"]["name"] for it in of_phase(timeline, "M") if "tid" in it}

    def place(end):
        own = (it for it in of_phase(timeline, "X") if it["tid"] == end["tid"])
        *_, inner = (it for it in own if it["ts"] <= end["ts"] < it["ts"] + it["dur"])
        return tracks[end["tid"]].removesuffix(" (host times)"), inner["name"]

    pairs = list(zip(of_phase(timeline, "s"), of_phase(timeline, "f"), strict=True))
    assert all(start["id"] == end["id"] and start["ts"] < end["ts"] for start, end in pairs)
    return [(*place(start), *place(end)) for start, end in pairs]


def test_each_call_is_a_slice_inside_its_parent_on_its_thread(timeline, program):
    trace = program("threads.py")
    slices = [it for it in of_phase(timeline(trace), "X") if it["cat"] in ("ur", "ze")]
    assert [(it["name"], it["tid"]) for it in slices] == [(it.name, it.tid) for it in trace]
    for call in trace:
        if call.parent is not None:
            inner, outer = slices[call.id], slices[call.parent]
            assert outer["ts"] <= inner["ts"] <= outer["ts"] + outer["dur"] - inner["dur"] + 1e-6


def test_arrows_go_from_signal_to_wait_between_the_tracks_of_lists(timeline, two_queues):
    fill, copy = "zeCommandListAppendMemoryFill", "zeCommandListAppendMemoryCopy"
    found = arrows(timeline(two_queues))
    assert ("list#1", fill, "list#2", copy) in found
    assert ("list#2", copy, "t1", "zeEventHostSynchronize") in found
    assert len(found) == 2


def test_an_arrow_reaches_a_wait_that_was_appended_before_its_signal(timeline, program):
    (first, *_) = arrows(timeline(program("late_signal.py")))
    assert first[:3] == ("t1", "zeEventHostSignal", "list#1")


def test_it_says_whose_times_these_are_and_what_did_not_return(timeline, hang):
    document = timeline(hang)
    assert document["otherData"]["clock"].startswith("Host times only")
    assert "simulated" in of_phase(document, "M")[0]["args"]["name"]
    assert "zeEventHostSynchronize (did not return)" in [
        it["name"] for it in of_phase(document, "X")
    ]


def test_json_lines_are_those_of_show(callproof, hang, tmp_path):
    callproof("export", hang, "-o", tmp_path / "calls.jsonl.gz")
    expected = callproof("show", hang, "--json")
    assert gzip.decompress((tmp_path / "calls.jsonl.gz").read_bytes()).decode() == expected
    assert callproof("export", hang, "-o", "-", "--format", "jsonl") == expected


def test_a_trace_without_calls(timeline, recorded):
    assert of_phase(timeline(recorded(["true"]).trace), "X") == []


def test_it_refuses_to_overwrite_a_trace_and_says_what_it_cannot_write(callproof, hang, tmp_path):
    assert "names a trace" in callproof("export", hang, "-o", hang, status=2)
    assert "cannot write" in callproof("export", hang, "-o", tmp_path, status=2)
    assert "No space left" in callproof("export", hang, "-o", "/dev/full", status=2)
