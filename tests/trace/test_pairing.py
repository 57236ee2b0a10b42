"""However a thread's events are cut into segments, they make the calls that a stack would."""

import io
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof.trace import NEVER, container
from callproof.trace.container import ENTRY, EXIT, TAG, DamagedError, Segment, StoredSegment
from callproof.trace.pairing import pair


def stored(thread, events):
    """An event is a time, a depth and a kind. Its value, and its one word, are its time too."""
    times = np.array([time for time, _, _ in events])
    tags = np.array([(time, 1, depth << 2 | kind) for time, depth, kind in events], TAG)
    writer = container.Writer(file := io.BytesIO(), {})
    writer.add(tags, np.diff(times, prepend=times[0]), times.tobytes())
    [frames] = container.read(file.getvalue())[1]
    return StoredSegment(Segment(thread, int(times[0]), len(events), len(events)), *frames)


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


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(MOVES, max_size=60), st.sets(st.integers(1, 20)))
def test_calls_are_paired_across_segments_and_threads(moves, cuts):
    events, calls = play(moves)
    segments = [
        stored(thread, own[low:high])
        for thread, own in enumerate(events)
        for low, high in pairwise([0, *sorted(cuts), None])
        if own[low:high]
    ]
    found, words, _ = pair(sorted(segments, key=lambda it: it.segment.start))
    columns = found.thread, found.parent, found.depth, found.start, found.end
    assert np.column_stack(columns).tolist() == calls
    returned = found.end != NEVER
    assert found.function.tolist() == words.at()[found.entry_at].tolist() == found.start.tolist()
    assert words.at()[found.exit_at[returned]].tolist() == found.end[returned].tolist()
    assert found.code.tolist() == np.where(returned, found.end, 0).tolist()
    assert found.exit_words.tolist() == returned.tolist()


@pytest.mark.parametrize("orphan", [(2, 0, EXIT), (2, 1, ENTRY)], ids=["exit", "nested entry"])
def test_an_event_is_never_paired_with_a_call_of_another_thread(orphan):
    with pytest.raises(DamagedError, match="not properly nested"):
        pair([stored(0, [(1, 0, ENTRY)]), stored(1, [orphan])])
