"""Sorts calls by their arguments in bulk, with handles and addresses reduced to null or not."""

import numpy as np
from numpy.typing import NDArray

from callproof.api.model import Api, Member
from callproof.trace.block import Block, Bools, Ints, Words
from callproof.trace.contents import Contents
from callproof.trace.layout import DIGESTED, WORD, is_followed, words_for
from callproof.trace.metadata import TracedFunction

_KEPT, _POINTER, _EITHER = range(3)


def looks_like_address(words: Words) -> Bools:
    """For words of no known type: Linux's heaps, mappings and stacks, and Intel's device memory."""
    host = (words >= 0x5500_0000_0000) & (words < 0x8000_0000_0000)
    device = (words >= 0xFF00_0000_0000_0000) & (words < 0xFFFF_FF00_0000_0000)
    return host | device


def scramble(numbers: Ints) -> Ints:
    """A bijection that spreads each bit over all (SplitMix64's), so that sums make digests."""
    bits = numbers.astype(np.int64, copy=False).view(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return (bits ^ (bits >> np.uint64(31))).view(np.int64)


def shapes(contents: Contents, ids: Ints) -> Ints:
    digests = np.empty(len(ids), np.int64)
    for block, places, rows in contents.blocks.split(ids):
        digests[places] = _shapes(contents, block, rows)
    return digests


def _shapes(contents: Contents, block: Block, rows: Ints) -> Ints:
    digests = np.empty(len(rows), np.int64)
    forms = block.function[rows].astype(np.int64) << 32
    forms |= block.entry_words[rows].astype(np.int64) << 16 | block.exit_words[rows]
    order = np.argsort(forms, kind="stable")
    for same in np.split(order, np.flatnonzero(np.diff(forms[order])) + 1):
        first = rows[same[0]]
        entry_words, exit_words = int(block.entry_words[first]), int(block.exit_words[first])
        places = (
            block.entry_at[rows[same], None] + np.arange(entry_words),
            block.exit_at[rows[same], None] + np.arange(exit_words),
        )
        traced = contents.functions[block.function[first]]
        digests[same] = _digests(traced, block.words[np.hstack(places)], entry_words)
    return scramble(scramble(digests + forms) + block.code[rows])


def _digests(traced: TracedFunction, words: Words, entry_words: int) -> Ints:
    """One for each row of `words`, which is a call's entry followed by its exit."""
    digests = np.empty(len(words), np.int64)
    rest = np.arange(len(words))
    while len(rest):
        kinds, sizes = _read_form(traced, words[rest[0]].tolist(), entry_words)
        alike = (words[rest[:, None], sizes] == words[rest[0], sizes]).all(axis=1)
        own = words[rest[alike]]
        masked = ((kinds == _POINTER) & (own != 0)) | ((kinds == _EITHER) & looks_like_address(own))
        own[masked] = 0x7F00_0000_0000
        salts = scramble(np.arange(1, own.shape[1] + 1))
        digests[rest[alike]] = scramble(own.view(np.int64) + salts).sum(axis=1)
        rest = rest[~alike]
    return digests


def _read_form(
    traced: TracedFunction, words: list[int], entry_words: int
) -> tuple[NDArray[np.int8], Ints]:
    """What each word of one call holds, and which words are the sizes of its snapshots."""
    api, layout = traced.api, traced.layout
    kinds, sizes = np.full(len(words), _KEPT, np.int8), []
    behind = {}
    for param in traced.function.params:
        at = layout.members[param.name].offset // WORD
        if _is_pointer(api, param):
            kinds[at] = _POINTER
        if is_followed(param):
            behind[words[at]] = _kind_behind(api, param)
    if layout.exit_words and len(words) > entry_words:
        kinds[entry_words] = _POINTER if _is_pointer(api, traced.function.returns) else _KEPT

    events = (layout.entry_words, entry_words), (entry_words + layout.exit_words, len(words))
    for at, end in events:
        while at + 2 <= end:
            address, size = words[at : at + 2]
            following = min(at + 2 + words_for(size & ~DIGESTED), end)
            kinds[at] = _POINTER
            sizes.append(at + 1)
            if size < DIGESTED and size % WORD == 0:
                kinds[at + 2 : following] = behind.get(address, _EITHER)
            at = following
    return kinds, np.array(sizes, np.int64)


def _is_pointer(api: Api, member: Member) -> bool:
    return member.depth > 0 or api.types[member.base].kind in ("handle", "callback")


def _kind_behind(api: Api, param: Member) -> int:
    if param.content != "data":
        return _KEPT if param.content == "string" and param.depth == 1 else _EITHER
    if _is_pointer(api, param.pointee):
        return _POINTER
    fields = api.types[param.base].fields
    return (
        _EITHER
        if any(_is_pointer(api, it) or api.types[it.base].fields for it in fields)
        else _KEPT
    )
