"""However events come in runs and are cut into blocks, they make the calls that a stack would."""

import io
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof.trace import NEVER, Trace, container, writing
from callproof.trace.container import DamagedError
from callproof.trace.contents import parse
from callproof.trace.events import ENTRY, EXIT, TAG, Events

with (Path(__file__).parent / "formats/1.cptrace").open("rb") as sample:
    container.read_version(sample)
    INDEX = container.read_index(sample, 1 << 20) | {"threads": [[0, 1], [0, 2], [0, 3]]}
INDEX["functions"] = [[0, f"unknown{time}"] for time in range(100)]


def run_of(thread, events):
    """An event is a time, a depth and a kind. Its value, and its one word, are its time too."""
    times = np.array([time for time, _, _ in events])
    tags = np.array([(time, 1, depth << 2 | kind) for time, depth, kind in events], TAG)
    return Events(thread, times, tags, times.astype(np.uint64))


def written(runs, block_events=1000):
    with mock.patch.object(writing, "BLOCK_EVENTS", block_events):
        writer = writing.BlockWriter(body := io.BytesIO())
        for run in sorted(runs, key=lambda it: it.times[0]):
            writer.add(run)
        container.write_index(file := io.BytesIO(), INDEX | writer.finish())
    return Trace(parse(io.BytesIO(file.getvalue() + body.getvalue()), Path()), Path())


def play(moves):
    """The events of each thread, and each call as its thread, parent, depth, start and end."""
    events, stacks, calls = ([], [], []), ([], [], []), []
    for time, (thread, move) in enumerate(moves, 1):
        stack = stacks[thread]
        if move == "call" or not stack:
            events[thread].append((time, len(stack), ENTRY))
            calls.append([thread, stack[-1] if stack else -1, len(stack), time, NEVER])
            stack.append(len(calls) - 1)
        elif move == "return":
            calls[stack.pop()][-1] = time
            events[thread].append((time, len(stack), EXIT))
        else:
            stack.pop()
    return events, calls


MOVES = st.tuples(st.integers(0, 2), st.sampled_from(["call", "call", "return", "return", "jump"]))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(MOVES, max_size=60), st.sets(st.integers(1, 20)), st.integers(1, 30))
def test_calls_are_paired_across_runs_blocks_and_threads(moves, cuts, block_events):
    events, calls = play(moves)
    runs = [
        run_of(thread, own[low:high])
        for thread, own in enumerate(events)
        for low, high in pairwise([0, *sorted(cuts), None])
        if own[low:high]
    ]
    trace = written(runs, block_events)
    columns = trace.thread, trace.parent, trace.depth, trace.start, trace.end
    assert np.column_stack(columns).tolist() == calls
    starts, ends = trace.start[:], np.where(trace.finished, trace.end, 0)
    assert trace.unfinished.tolist() == np.flatnonzero(ends == 0).tolist()
    assert (trace.function[:].tolist(), trace.status[:].tolist()) == (list(starts), list(ends))
    words = [[int.from_bytes(it, "little") for it in call.raw] for call in trace]
    assert words == np.column_stack([starts, ends]).tolist()
    times, backwards = np.arange(len(moves) + 2)[::-1], np.arange(len(trace))[::-1]
    assert trace.start.searchsorted(times).tolist() == starts.searchsorted(times).tolist()
    assert list(map(trace.start.searchsorted, times)) == starts.searchsorted(times).tolist()
    assert trace.start[backwards].tolist() == starts[backwards].tolist()
    assert [it for ids in trace.failures() for it in ids] == list(np.flatnonzero(ends))


def test_a_call_that_was_jumped_out_of_ends_with_its_next_sibling():
    events, _ = play([(0, it) for it in ("call", "call", "return", "jump", "call", "call")])
    trace = written([run_of(0, events[0])])
    assert [trace.nested_end(call) for call in range(4)] == [2, 2, 4, 4]


@pytest.mark.parametrize("orphan", [(2, 0, EXIT), (2, 1, ENTRY)], ids=["exit", "nested entry"])
def test_an_event_is_never_paired_with_a_call_of_another_thread(orphan):
    with pytest.raises(DamagedError, match="not properly nested"):
        written([run_of(0, [(1, 0, ENTRY)]), run_of(1, [orphan])])
