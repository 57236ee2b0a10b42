"""Reads one argument of many calls at once, straight from the stored words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from callproof.api.model import RETURNED, Member
from callproof.trace.block import Block, Bools, Ints, Words, distinct
from callproof.trace.contents import Contents
from callproof.trace.layout import WORD, is_followed, size_of
from callproof.trace.metadata import TracedFunction
from callproof.trace.records import Snapshots, succeeded


@dataclass(frozen=True)
class Located:
    """For each of some calls: `count` elements of `size` bytes from word `at` on, if `known`."""

    at: Ints
    count: Ints
    known: Bools
    size: int


def values(contents: Contents, ids: Ints, param: str) -> tuple[Words, Bools]:
    found, known = np.zeros(len(ids), np.uint64), np.zeros(len(ids), bool)
    for block, places, located in _by_function(contents, ids, param):
        known[places] = located.known
        filled = located.known & (located.count > 0)
        rows = slice(None) if filled.all() else filled
        found[places[rows]] = _read(block, located.at[rows], 0, located.size)
    return found, known


def elements(contents: Contents, ids: Ints, param: str) -> tuple[Ints, Words]:
    parts = [_elements(*it) for it in _by_function(contents, ids, param)]
    if len(parts) == 1 and (parts[0][0][1:] >= parts[0][0][:-1]).all():
        return parts[0]
    nothing = np.empty(0, np.int64), np.empty(0, np.uint64)
    places, found = (np.concatenate(it) for it in zip(nothing, *parts, strict=True))
    order = np.argsort(places, kind="stable")
    return places.take(order), found.take(order)


def _elements(block: Block, places: Ints, located: Located) -> tuple[Ints, Words]:
    counts = located.count * located.known
    if (counts == 1).all():  # most are a single handle
        return places, _read(block, located.at, 0, located.size)
    owner = np.repeat(np.arange(len(places)), counts)
    index = np.arange(len(owner)) - (np.cumsum(counts) - counts).take(owner)
    return places.take(owner), _read(block, located.at.take(owner), index, located.size)


def mentioning(block: Block, value: int, span: int) -> Ints:
    last = np.uint64(min(value + span, 1 << 64) - 1)
    hits = np.flatnonzero((block.words >= np.uint64(value)) & (block.words <= last))

    def within(first: Ints, count: NDArray[np.uint16]) -> Bools:
        return np.searchsorted(hits, first) < np.searchsorted(hits, first + count)

    found = within(block.entry_at, block.entry_words) | within(block.exit_at, block.exit_words)
    return np.flatnonzero(found) + block.first


def _by_function(
    contents: Contents, ids: Ints, param: str
) -> Iterator[tuple[Block, Ints, Located]]:
    all_places = np.arange(len(ids))
    for block, places, rows in contents.blocks.split(ids):
        functions = block.function.take(rows)
        indices = distinct(functions) if (functions != functions[0]).any() else [functions.item(0)]
        for index in indices:
            traced = contents.functions[index]
            if member := traced.layout.members.get(param):
                own = np.flatnonzero(functions == index) if indices[1:] else slice(None)
                if located := locate(block, traced, rows[own], member):
                    yield block, all_places[places][own], located


def locate(block: Block, traced: TracedFunction, rows: Ints, member: Member) -> Located | None:
    """Where `member` of these calls of `traced` is stored; None if it is not made of numbers."""
    ones = np.ones(len(rows), np.int64)
    own = block.entry_at.take(rows) + member.offset // WORD
    if member.name == RETURNED:
        return Located(block.exit_at[rows], ones, succeeded(block, rows), WORD)
    if not is_followed(member):
        numeric = not traced.api.types[member.base].fields or member.depth
        readable = numeric and member.content != "unsized"
        return Located(own, ones, ones.astype(bool), WORD) if readable else None

    raw = member.content in ("bytes", "info")
    size = 1 if raw else size_of(traced.api, member.pointee)
    structs = member.depth == 1 and traced.api.types[member.base].fields
    if not raw and (member.content != "data" or structs or size not in (1, 2, 4, 8)):
        return None
    address = block.words.take(own)
    count = np.where(address != 0, _count(block, traced, rows, member), 0)
    # Of an array that a call may fill in part, only what it wrote is stored.
    least = np.minimum(count, 1) if member.written and not raw else count
    at = _snapshot(block, traced, rows, address, least * size, member.direction != "in")
    if least is not count:
        stored = block.words[at[at >= 0] - 1].astype(np.int64) // size
        count[at >= 0] = np.minimum(count[at >= 0], stored)
    known = (at >= 0) | (address == 0) | ((count == 0) & (member.direction == "in"))
    if raw:  # a number only where it is the size of a pointer
        return Located(at, count // WORD, known & ((count == WORD) | (address == 0)), WORD)
    return Located(at, count, known, size)


def _count(block: Block, traced: TracedFunction, rows: Ints, member: Member) -> Ints:
    if not isinstance(member.length, str):
        return np.full(len(rows), 1 if member.length is None else member.length, np.int64)
    count = np.full(len(rows), 1 << 32, np.uint64)
    for name in filter(None, {member.length, member.written}):
        sibling = traced.layout.members[name]
        word = block.words.take(block.entry_at.take(rows) + sibling.offset // WORD)
        if not sibling.depth:
            np.minimum(count, word, out=count)
            continue
        size = traced.api.types[sibling.base].size
        for at_exit in (False, True):
            at = _snapshot(block, traced, rows, word, np.full(len(rows), size), at_exit)
            there = at >= 0
            count[there] = np.minimum(count[there], _read(block, at[there], 0, size))
    return count.astype(np.int64)


def _snapshot(
    block: Block, traced: TracedFunction, rows: Ints, address: Words, size: Ints, at_exit: bool
) -> Ints:
    """The word at which each call's copy of `size` bytes from `address` starts, or -1."""
    starts, sizes = Snapshots(block, traced.layout, at_exit).find(rows, address)
    return np.where(sizes >= size, starts, -1)


def _read(block: Block, at: Ints, index: Ints | int, size: int) -> Words:
    view = block.words.view(f"<u{size}")
    read: Words = view.take(at * (WORD // size) + index).astype(np.uint64, copy=False)
    return read
