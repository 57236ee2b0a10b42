"""Makes a trace with other calls than were made, to show that a check can fail."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import numpy as np

from callproof.api import Api
from callproof.trace import gather
from callproof.trace.block import SPARE_WORDS, Block, Ints
from callproof.trace.decode import Decoder
from callproof.trace.layout import INJECTED, WORD
from callproof.trace.metadata import NEVER, TracedFunction


def reordered(old: Block, ids: Sequence[int], parents: Mapping[int, int]) -> Block:
    """The most calls that are still in order keep their place in time; the rest are fitted in."""
    new = old.take(np.asarray(ids, np.int64))
    anchors = _longest_rise(ids)
    parent = _parents(old, ids, anchors, parents)

    # Each run of moved calls is put at one moment, and all from then on makes room for it.
    runs = [list(run) for kept, run in groupby(range(len(ids)), anchors.__contains__) if not kept]
    edges: list[tuple[int, str, int]] = []
    for run in runs:
        edges += _edges(run, parent, new.start, new.end, anchors)
    edges.sort(key=lambda edge: edge[0])
    moments = np.array([moment for moment, _, _ in edges], np.int64)

    def later(times: Ints) -> Ints:
        shift = np.searchsorted(moments, times, "right")
        return times + np.where(times == NEVER, 0, shift)

    new.start, new.end = later(new.start), later(new.end)
    for rank, (moment, column, position) in enumerate(edges):
        getattr(new, column)[position] = moment + rank
    new.parent[:] = parent
    for position, above in enumerate(parent):
        new.depth[position] = new.depth[above] + 1 if above >= 0 else 0
        if above >= 0:
            new.thread[position] = new.thread[above]
    times = later(np.array([it.time for it in old.marks], np.int64)).tolist()
    new.marks = [it._replace(time=time) for it, time in zip(old.marks, times, strict=True)]
    return new


def blank(
    block: Block, functions: list[TracedFunction], blanks: Mapping[int, tuple[Api, str]]
) -> None:
    """Makes each call one of another function, which is added to `functions` if it is new."""
    indices = {it.name: index for index, it in enumerate(functions) if it.known}
    for call, (api, name) in blanks.items():
        if indices.setdefault(name, len(functions)) == len(functions):
            functions.append(TracedFunction(api, api.functions[name], True, Decoder(api)))
        layout = functions[indices[name]].layout
        block.function[call], block.code[call] = indices[name], 0
        block.entry_at[call] = block.exit_at[call] = len(block.words)
        block.entry_words[call], block.exit_words[call] = layout.entry_words, layout.exit_words
        zeros = np.zeros(max(layout.entry_words, layout.exit_words), np.uint64)
        block.words = np.concatenate([block.words, zeros, SPARE_WORDS])


def mark_injected(block: Block, calls: Iterable[int]) -> None:
    for call in calls:
        words = np.frombuffer(block.exit(call) + INJECTED, np.uint64)
        block.exit_at[call], block.exit_words[call] = len(block.words), len(words)
        block.words = np.concatenate([block.words, words, SPARE_WORDS])


def overwrite(
    block: Block,
    functions: Sequence[TracedFunction],
    changes: Mapping[int, Mapping[str, int | Sequence[int]]],
) -> None:
    """Gives each changed call words of its own."""
    words, size = [block.words], len(block.words)
    for call in changes:
        for at, count in (block.entry_at, block.entry_words), (block.exit_at, block.exit_words):
            words.append(block.words[at[call] : at[call] + count[call]])
            at[call], size = size, size + len(words[-1])
    block.words = np.concatenate([*words, SPARE_WORDS])
    for call, arguments in changes.items():
        traced = functions[block.function[call]]
        for name, value in arguments.items():
            new = [value] if isinstance(value, int) else value
            place = gather.locate(block, traced, np.array([call]), traced.layout.members[name])
            if not place or not place.known[0] or place.count[0] < len(new):
                raise ValueError(f"{name} of call {call} has no room for {value}")
            first = place.at[0] * WORD // place.size
            block.words.view(f"<u{place.size}")[first : first + len(new)] = new


def _longest_rise(ids: Sequence[int]) -> set[int]:
    """The positions of a longest increasing subsequence; of repeats, the first."""
    tails: list[int] = []
    tail_positions: list[int] = []
    previous = {}
    for position, call in enumerate(ids):
        length = bisect_left(tails, call)
        if tails[length : length + 1] != [call]:
            tails[length : length + 1], tail_positions[length : length + 1] = [call], [position]
            previous[position] = tail_positions[length - 1] if length else -1
    rise, position = set(), tail_positions[-1] if tails else -1
    while position >= 0:
        rise.add(position)
        position = previous[position]
    return rise


def _parents(
    old: Block, ids: Sequence[int], anchors: set[int], given: Mapping[int, int]
) -> list[int]:
    old_parent = old.parent.tolist()

    def nearest(call: int, positions: Mapping[int, int], otherwise: int) -> int:
        while (call := old_parent[call]) >= 0:
            if call in positions:
                return positions[call]
        return otherwise

    anchored = {ids[position]: position for position in anchors}
    parent = [nearest(call, anchored, -1) for call in ids]
    enclosing, around = -1, {}
    for position in reversed(range(len(ids))):
        if position not in anchors:
            around[position] = enclosing if enclosing < position else -1
        else:
            enclosing = parent[position]
    for position, enclosing in sorted(around.items()):
        # A moved call stays inside its parent if that can still be running.
        running, above = {}, position - 1
        while above > enclosing:
            running[ids[above]], above = above, parent[above]
        parent[position] = given.get(position, nearest(ids[position], running, enclosing))
    return parent


def _edges(
    run: list[int], parent: list[int], start: Ints, end: Ints, anchors: set[int]
) -> list[tuple[int, str, int]]:
    """The entries and exits of a run of moved calls in order, each with the moment to put it at."""
    edges: list[tuple[int, str, int]] = []
    following = int(start[run[-1] + 1]) if run[-1] + 1 in anchors else NEVER
    moment = int(start[run[0] - 1]) + 1 if run[0] else (following if anchors else 0)
    top = run[0] - 1
    for position in [*run, -1]:
        while top >= 0 and (position < 0 or top != parent[position]):
            if top >= run[0]:
                edges.append((moment, "end", top))
            elif end[top] < following:
                moment = max(moment, int(end[top]) + 1)
            top = parent[top]
        if position >= 0:
            edges.append((moment, "start", position))
            top = position
    return edges
