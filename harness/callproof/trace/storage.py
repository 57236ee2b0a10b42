"""The blocks of a trace, of which only the few used last are in memory."""

import weakref
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate, islice, pairwise
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from callproof.errors import CallproofError
from callproof.trace.block import Block, Ints, LateReturn
from callproof.trace.container import NewerFormatError, frames
from callproof.trace.encoding import OUTLINE_FRAMES, BlockSummary, Decoding
from callproof.trace.metadata import TracedFunction

_CACHED_BLOCKS = 12
_MALFORMED = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError


class Blocks:
    def __init__(
        self,
        summaries: Sequence[BlockSummary],
        load: Callable[[int, int], Block],
        late_ends: Mapping[int, int],
        outline: Callable[[int], Hashable] = int,
    ) -> None:
        """`load` is given a block's index and the id of its first call."""
        self.summaries, self.late_ends, self.outline = summaries, late_ends, outline
        self.firsts = firsts = list(accumulate((it.calls for it in summaries), initial=0))
        self.calls = firsts[-1]
        self._load = lru_cache(_CACHED_BLOCKS)(lambda index: load(index, firsts[index]))
        self._recent = Block(0, 0)

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls([BlockSummary.of(block, 0)], lambda index, first: block, {})

    def head(self, calls: int) -> Self:
        """The blocks that have the first `calls` calls."""
        summaries = self.summaries[: bisect_right(self.firsts, calls - 1)]
        return type(self)(summaries, lambda index, first: self[index], self.late_ends)

    def __getitem__(self, index: int) -> Block:
        return self._load(index)

    def holding(self, call: int) -> Block:
        block = self._recent
        if not 0 <= call - block.first < block.size:
            if not 0 <= call < self.calls:
                raise IndexError(call)
            block = self._recent = self._load(bisect_right(self.firsts, call) - 1)
        return block

    def having(
        self, wanted: Callable[[BlockSummary], object] = bool, within: range | None = None
    ) -> Iterator[Block]:
        """In order, those whose summary is `wanted` and that may have calls `within` these ids."""
        low, high = (0, self.calls + 1) if within is None else (within.start, within.stop)
        for index in range(bisect_right(self.firsts, low) - 1 if low else 0, len(self.summaries)):
            if self.firsts[index] >= high:
                return
            if wanted(self.summaries[index]):
                yield self._load(index)

    def split(self, ids: Ints) -> Iterator[tuple[Block, Ints | slice, Ints]]:
        """Each block that has some of these calls, their places in `ids`, and their rows."""
        if not len(ids):
            return
        block = self.holding(int(ids.min()))
        if ids.max() < block.first + block.size:
            yield block, slice(None), ids - block.first
            return
        self.holding(int(ids.max()))
        order = None if (ids[1:] >= ids[:-1]).all() else np.argsort(ids)
        rising = ids if order is None else ids[order]
        for index, (low, high) in enumerate(pairwise(rising.searchsorted(self.firsts).tolist())):
            if low < high:
                places = slice(low, high) if order is None else order[low:high]
                yield self._load(index), places, rising[low:high] - self.firsts[index]

    def joined(self) -> Block:
        return self[0] if len(self.summaries) == 1 else Block.joining(list(self.having()))


class StoredBlocks:
    """Loads blocks from a file, which it closes when it is no longer needed."""

    def __init__(
        self,
        file: IO[bytes],
        path: Path,
        summaries: Sequence[BlockSummary],
        late_returns: Sequence[LateReturn],
        functions: Sequence[TracedFunction],
        threads: int,
    ) -> None:
        self._file, self._path, self._summaries = file, path, summaries
        self._offsets = list(accumulate((it.bytes for it in summaries), initial=file.tell()))
        self._functions, self._threads = functions, threads
        self._late, self._sound = defaultdict(list), set[int]()
        firsts = list(accumulate((it.calls for it in summaries), initial=0))
        for late in late_returns:
            self._late[bisect_right(firsts, late.call) - 1].append(late)
        weakref.finalize(self, file.close)

    def __call__(self, index: int, first: int) -> Block:
        summary = self._summaries[index]
        with reading(self._path):
            self._file.seek(self._offsets[index])
            data, late = self._file.read(summary.bytes), self._late[index]
            decoding = Decoding(data, summary, late, self._functions, self._threads, self._sound)
        return _LazyBlock(first, summary.calls, _decoding=decoding, _path=self._path)

    def read_at(self, start: int, offset: int, length: int) -> bytes:
        self._file.seek(start + offset)
        return self._file.read(length)

    def outline(self, index: int) -> Hashable:
        summary = self._summaries[index]
        with reading(self._path):
            self._file.seek(self._offsets[index])
            return summary.calls, *islice(frames(self._file, summary.bytes), OUTLINE_FRAMES)


class _LazyBlock(Block):
    _decoding: Decoding
    _path: Path

    def __getattr__(self, name: str) -> Any:
        if name not in Block.__annotations__:
            raise AttributeError(name)
        with reading(self._path):
            return vars(self).setdefault(name, self._decoding.part(self, name))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong here is the file's fault, whenever it is found."""
    try:
        yield
    except OSError as error:
        raise CallproofError(
            f"cannot read the trace {path}: {error.strerror}",
            "Make one with `callproof record -o TRACE -- COMMAND`.",
        ) from error
    except NewerFormatError as error:
        raise CallproofError(
            f"{path} has trace format {error}, which is newer than this callproof",
            "Upgrade callproof.",
        ) from error
    except _MALFORMED as it:
        cause = it if isinstance(it, ValueError) else f"it is malformed ({it!r:.80})"
        raise CallproofError(
            f"{path} is not a readable callproof trace: {cause}", "Copy or record it again."
        ) from it
