"""Reads one argument of many calls at once, straight from the stored words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from callproof.api.model import RETURNED, Member
from callproof.trace.columns import Bools, Ints, Words
from callproof.trace.contents import Contents
from callproof.trace.layout import DIGESTED, WORD, is_followed, size_of
from callproof.trace.metadata import NEVER, TracedFunction


@dataclass(frozen=True)
class Located:
    """For each of some calls: `count` elements of `size` bytes from word `at` on, if `known`."""

    at: Ints
    count: Ints
    known: Bools
    size: int


def values(contents: Contents, ids: Ints, param: str) -> tuple[Words, Bools]:
    found, known = np.zeros(len(ids), np.uint64), np.zeros(len(ids), bool)
    for rows, located in _by_function(contents, ids, param):
        known[rows] = located.known
        filled = located.known & (located.count > 0)
        found[rows[filled]] = _read(contents, located.at[filled], 0, located.size)
    return found, known


def elements(contents: Contents, ids: Ints, param: str) -> tuple[Ints, Words]:
    all_rows, all_values = [np.empty(0, np.int64)], [np.empty(0, np.uint64)]
    for rows, located in _by_function(contents, ids, param):
        counts = np.where(located.known, located.count, 0)
        owner = np.repeat(np.arange(len(rows)), counts)
        index = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
        all_rows.append(rows[owner])
        all_values.append(_read(contents, located.at[owner], index, located.size))
    rows = np.concatenate(all_rows)
    order = np.argsort(rows, kind="stable")
    return rows[order], np.concatenate(all_values)[order]


def mentioning(contents: Contents, value: int, span: int) -> Ints:
    columns, words = contents.columns, contents.words.at()
    hits = np.flatnonzero(
        (words >= np.uint64(value)) & (words <= np.uint64(min(value + span, 1 << 64) - 1))
    )

    def within(first: Ints, count: NDArray[np.uint16]) -> Bools:
        return np.searchsorted(hits, first) < np.searchsorted(hits, first + count)

    at_entry = within(columns.entry_at, columns.entry_words)
    return np.flatnonzero(at_entry | within(columns.exit_at, columns.exit_words))


def locate(contents: Contents, traced: TracedFunction, ids: Ints, member: Member) -> Located | None:
    """Where `member` of these calls of `traced` is stored; None if it is not made of numbers."""
    columns, ones = contents.columns, np.ones(len(ids), np.int64)
    own = columns.entry_at[ids] + member.offset // WORD
    if member.name == RETURNED:
        return Located(columns.exit_at[ids], ones, _succeeded(contents, ids), WORD)
    if not is_followed(member):
        numeric = not traced.api.types[member.base].fields or member.depth
        readable = numeric and member.content != "unsized"
        return Located(own, ones, ones.astype(bool), WORD) if readable else None

    raw = member.content in ("bytes", "info")
    size = 1 if raw else size_of(traced.api, member.pointee)
    structs = member.depth == 1 and traced.api.types[member.base].fields
    if not raw and (member.content != "data" or structs or size not in (1, 2, 4, 8)):
        return None
    address = contents.words.at(own)[own]
    count = np.where(address != 0, _count(contents, traced, ids, member), 0)
    at = _snapshot(contents, traced, ids, address, count * size, member.direction != "in")
    known = (at >= 0) | (address == 0) | ((count == 0) & (member.direction == "in"))
    if raw:  # a number only where it is the size of a pointer
        return Located(at, count // WORD, known & ((count == WORD) | (address == 0)), WORD)
    return Located(at, count, known, size)


def _by_function(contents: Contents, ids: Ints, param: str) -> Iterator[tuple[Ints, Located]]:
    functions = contents.columns.function[ids]
    for index in np.flatnonzero(np.bincount(functions)):
        traced = contents.functions[index]
        if member := traced.layout.members.get(param):
            rows = np.flatnonzero(functions == index)
            if located := locate(contents, traced, ids[rows], member):
                yield rows, located


def _succeeded(contents: Contents, ids: Ints) -> Bools:
    succeeded: Bools = (contents.columns.code[ids] == 0) & (contents.columns.end[ids] != NEVER)
    return succeeded


def _count(contents: Contents, traced: TracedFunction, ids: Ints, member: Member) -> Ints:
    if not isinstance(member.length, str):
        return np.full(len(ids), 1 if member.length is None else member.length, np.int64)
    count = np.full(len(ids), 1 << 32, np.uint64)
    for name in filter(None, {member.length, member.written}):
        sibling = traced.layout.members[name]
        own = contents.columns.entry_at[ids] + sibling.offset // WORD
        word = contents.words.at(own)[own]
        if not sibling.depth:
            np.minimum(count, word, out=count)
            continue
        size = traced.api.types[sibling.base].size
        for at_exit in (False, True):
            at = _snapshot(contents, traced, ids, word, np.full(len(ids), size), at_exit)
            there = at >= 0
            count[there] = np.minimum(count[there], _read(contents, at[there], 0, size))
    return count.astype(np.int64)


def _snapshot(
    contents: Contents, traced: TracedFunction, ids: Ints, address: Words, size: Ints, at_exit: bool
) -> Ints:
    """The word at which each call's copy of `size` bytes from `address` starts, or -1."""
    columns, layout = contents.columns, traced.layout
    first = (columns.exit_at if at_exit else columns.entry_at)[ids]
    end = first + (columns.exit_words if at_exit else columns.entry_words)[ids]
    words = contents.words.at(first)
    found = np.full(len(ids), -1, np.int64)
    at = first + (layout.exit_words if at_exit else layout.entry_words)
    rows = np.flatnonzero((address != 0) & (at + 2 <= end))
    at = at[rows]
    while len(rows):
        header = words[at + 1]
        length = (header & np.uint64(0xFFFFFFFF)).astype(np.int64)
        following = at + 2 + (length + WORD - 1) // WORD
        fits = (header < np.uint64(DIGESTED)) & (following <= end[rows]) & (length >= size[rows])
        hit = fits & (words[at] == address[rows])
        found[rows[hit]] = at[hit] + 2
        further = ~hit & (following + 2 <= end[rows])
        rows, at = rows[further], following[further]
    return found


def _read(contents: Contents, at: Ints, index: Ints | int, size: int) -> Words:
    view = contents.words.at(at).view(f"<u{size}")
    read: Words = view[at * (WORD // size) + index].astype(np.uint64, copy=False)
    return read
