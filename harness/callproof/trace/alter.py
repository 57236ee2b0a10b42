"""Makes a trace with other calls than were made, to show that a check can fail."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from callproof.api import Api
from callproof.trace import gather
from callproof.trace.columns import Columns, Ints, WordStore
from callproof.trace.contents import Contents
from callproof.trace.decode import Decoder
from callproof.trace.layout import WORD
from callproof.trace.metadata import NEVER, TracedFunction


def reordered(contents: Contents, ids: Sequence[int], parents: Mapping[int, int]) -> Contents:
    """The most calls that are still in order keep their place in time; the rest are fitted in."""
    old = contents.columns
    rows = old.take(np.asarray(ids, np.int64))
    anchors = _longest_rise(ids)
    parent = _parents(old, ids, anchors, parents)

    # Each run of moved calls is put at one moment, and all from then on makes room for it.
    runs = [list(run) for kept, run in groupby(range(len(ids)), anchors.__contains__) if not kept]
    edges: list[tuple[int, str, int]] = []
    for run in runs:
        edges += _edges(run, parent, rows["start"], rows["end"], anchors)
    edges.sort(key=lambda edge: edge[0])
    moments = np.array([moment for moment, _, _ in edges], np.int64)

    def later(times: Ints) -> Ints:
        shift = np.searchsorted(moments, times, "right")
        return times + np.where(times == NEVER, 0, shift)

    rows["start"], rows["end"] = later(rows["start"]), later(rows["end"])
    for rank, (moment, column, position) in enumerate(edges):
        rows[column][position] = moment + rank
    rows["parent"][:] = parent
    for position, above in enumerate(parent):
        rows["depth"][position] = rows["depth"][above] + 1 if above >= 0 else 0
        if above >= 0:
            rows["thread"][position] = rows["thread"][above]
    spans = later(np.array([(it.start, it.end) for it in contents.regions], np.int64)).tolist()
    return replace(
        contents,
        columns=Columns(**rows),
        regions=[
            replace(it, start=start, end=end)
            for it, (start, end) in zip(contents.regions, spans, strict=True)
        ],
    )


def with_blanks(contents: Contents, blanks: Mapping[int, tuple[Api, str]]) -> Contents:
    """Makes each call one of another function, in columns that `reordered` has just copied."""
    columns, functions, words = contents.columns, list(contents.functions), contents.words.at()
    indices = {it.name: index for index, it in enumerate(functions) if it.known}
    zeros = 0
    for call, (api, name) in blanks.items():
        if indices.setdefault(name, len(functions)) == len(functions):
            functions.append(TracedFunction(api, api.functions[name], True, Decoder(api)))
        layout = functions[indices[name]].layout
        columns.function[call], columns.code[call] = indices[name], 0
        columns.entry_at[call] = columns.exit_at[call] = len(words)
        columns.entry_words[call], columns.exit_words[call] = layout.entry_words, layout.exit_words
        zeros = max(zeros, layout.entry_words, layout.exit_words)
    store = WordStore.holding(np.concatenate([words, np.zeros(zeros, np.uint64)]))
    return replace(contents, functions=functions, words=store)


def with_arguments(
    contents: Contents, changes: Mapping[int, Mapping[str, int | Sequence[int]]]
) -> Contents:
    """Gives each changed call words of its own, in columns that `reordered` has just copied."""
    columns, words = contents.columns, [contents.words.at()]
    size = len(words[0])
    for call in changes:
        for at, count in (
            (columns.entry_at, columns.entry_words),
            (columns.exit_at, columns.exit_words),
        ):
            words.append(words[0][at[call] : at[call] + count[call]])
            at[call], size = size, size + len(words[-1])
    contents = replace(contents, words=WordStore.holding(np.concatenate(words)))
    for call, arguments in changes.items():
        traced = contents.functions[columns.function[call]]
        for name, value in arguments.items():
            new = [value] if isinstance(value, int) else value
            place = gather.locate(contents, traced, np.array([call]), traced.layout.members[name])
            if not place or not place.known[0] or place.count[0] < len(new):
                raise ValueError(f"{name} of call {call} has no room for {value}")
            first = place.at[0] * WORD // place.size
            contents.words.at().view(f"<u{place.size}")[first : first + len(new)] = new
    return contents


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
    old: Columns, ids: Sequence[int], anchors: set[int], given: Mapping[int, int]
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
