"""The stored bytes of many calls side by side, with the pointers in them followed all at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from callproof.api.model import RETURNED, Member
from callproof.trace.block import Block, Bools, Ints, Words
from callproof.trace.layout import DIGESTED, WORD, Layout, is_followed
from callproof.trace.metadata import NEVER
from callproof.trace.storage import Blocks

_DIGEST_SIZE = 2 * WORD


@dataclass(frozen=True)
class Snapshots:
    """Those in the entries, or in the exits, of the calls of one function."""

    block: Block
    layout: Layout
    at_exit: bool

    def find(self, rows: Ints, addresses: Words) -> tuple[Ints, Ints]:
        """The word at which each call's copy of an address starts, and its size in bytes or -1.

        Of several copies it takes the one that the decoder does: the last of the longest.
        """
        block, words = self.block, self.block.words
        first = (block.exit_at if self.at_exit else block.entry_at).take(rows)
        end = first + (block.exit_words if self.at_exit else block.entry_words).take(rows)
        at = first + (self.layout.exit_words if self.at_exit else self.layout.entry_words)
        starts, sizes = np.zeros(len(rows), np.int64), np.full(len(rows), -1, np.int64)
        places, more = np.arange(len(rows)), (addresses != 0) & (at + 2 <= end)
        while more.any():
            if not more.all():
                places, at, end, addresses = (it[more] for it in (places, at, end, addresses))
            header = words.take(at + 1)
            size = np.minimum(
                (header & np.uint64(DIGESTED - 1)).view(np.int64), (end - at - 2) * WORD
            )
            is_copy = (header < np.uint64(DIGESTED)) | (size != _DIGEST_SIZE)
            hits = np.flatnonzero((words.take(at) == addresses) & is_copy & (size >= sizes[places]))
            starts[places[hits]], sizes[places[hits]] = at[hits] + 2, size[hits]
            at = at + 2 + (size + WORD - 1) // WORD
            more = at + 2 <= end
        return starts, sizes


@dataclass(frozen=True)
class Records:
    """The arguments, or one struct or array, of each of some calls of one block."""

    snapshots: Snapshots
    places: Ints
    """Of its calls, among those that were asked for."""
    rows: Ints
    at: Ints
    """In bytes, from the start of the block's words."""

    def __len__(self) -> int:
        return len(self.places)

    def number(self, offset: int, size: int) -> Words:
        """Unsigned, of up to 8 bytes."""
        words = self.snapshots.block.words
        unaligned: Words = np.ndarray((words.nbytes - WORD + 1,), np.uint64, words, strides=(1,))
        found = unaligned[np.clip(self.at + offset, 0, len(unaligned) - 1)]
        return found if size == WORD else found & np.uint64((1 << 8 * size) - 1)

    def where(self, mask: Bools) -> Self:
        if mask.all():
            return self
        return replace(self, places=self.places[mask], rows=self.rows[mask], at=self.at[mask])

    def shifted(self, offset: int) -> Self:
        return replace(self, at=self.at + offset)

    def follow(self, addresses: Words, at_entry: bool = False) -> tuple[Self, Ints]:
        """What these pointers point to, and how many bytes of it were recorded, or -1."""
        snapshots = replace(self.snapshots, at_exit=False) if at_entry else self.snapshots
        starts, sizes = snapshots.find(self.rows, addresses)
        return replace(self, at=starts * WORD), sizes


def arguments(blocks: Blocks, ids: Ints, layout: Layout, member: Member) -> Iterator[Records]:
    """The records that hold `member`, in groups. Calls that wrote no outputs are kept apart."""
    all_places = np.arange(len(ids))
    for block, places, rows in blocks.split(ids):
        at = (block.exit_at if member.name == RETURNED else block.entry_at).take(rows)
        records = Records(Snapshots(block, layout, False), all_places[places], rows, at * WORD)
        if member.direction == "in":
            yield records
            continue
        written = succeeded(block, rows)
        outputs = replace(records, snapshots=Snapshots(block, layout, is_followed(member)))
        yield from filter(len, (outputs.where(written), records.where(~written)))


def stored(
    blocks: Blocks, ids: Ints, layout: Layout, member: Member, size: int
) -> list[bytes | None]:
    """The `size` bytes of an input, or the copy of what it points to. See `Trace.stored`."""
    found: list[bytes | None] = [None] * len(ids)
    if member.content == "unsized":  # its address would pass for its value
        return found
    for records in arguments(blocks, ids, layout, member):
        data = records.snapshots.block.words.data.cast("B")
        starts, sizes = records.at + member.offset, np.full(len(records), size)
        if is_followed(member):
            addresses = records.number(member.offset, WORD)
            copies, sizes = records.follow(addresses)
            starts, sizes = copies.at, np.where(addresses == 0, 0, sizes)
        for place, start, length in zip(
            *(it.tolist() for it in (records.places, starts, sizes)), strict=True
        ):
            if length >= 0:
                found[place] = data[start : start + length].tobytes()
    return found


def succeeded(block: Block, rows: Ints) -> Bools:
    found: Bools = (block.code.take(rows) == 0) & (block.end.take(rows) != NEVER)
    return found
