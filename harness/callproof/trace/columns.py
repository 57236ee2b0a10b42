"""One thing known about every call, such as its thread, read from the blocks as it is needed."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from callproof.trace.block import Block, Ints
from callproof.trace.storage import Blocks

_Dtype = TypeVar("_Dtype", bound=np.generic)


class Column(Generic[_Dtype]):
    """Indexed by id, like an array. `[:]` reads it whole, which a long trace does not allow."""

    def __init__(
        self,
        blocks: Blocks,
        name: str,
        type_: type[_Dtype],
        derive: Callable[[Block], NDArray[_Dtype]] | None = None,
    ) -> None:
        self._blocks, self._name, self._type, self._derive = blocks, name, type_, derive

    def of(self, block: Block) -> NDArray[_Dtype]:
        found: NDArray[_Dtype] | None = vars(block).get(self._name)
        if found is None:
            found = self._derive(block) if self._derive else getattr(block, self._name)
            setattr(block, self._name, found)
        return found

    def item(self, call: int) -> Any:
        block = self._blocks.holding(call)
        return self.of(block).item(call - block.first)

    @overload
    def __getitem__(self, ids: int | np.integer[Any]) -> _Dtype: ...
    @overload
    def __getitem__(self, ids: slice | NDArray[Any] | list[int]) -> NDArray[_Dtype]: ...
    def __getitem__(self, ids: Any) -> Any:
        if isinstance(ids, int | np.integer):
            block = self._blocks.holding(call := int(ids if ids >= 0 else ids + len(self)))
            return self.of(block)[call - block.first]
        if isinstance(ids, slice):
            return self._stretch(range(len(self))[ids])
        ids = np.asarray(ids)
        ids = np.flatnonzero(ids) if ids.dtype == bool else ids.astype(np.int64, copy=False)
        found = np.empty(len(ids), self._type)
        if ids.min(initial=0) < 0:
            ids = ids % len(self)
        for block, places, rows in self._blocks.split(ids):
            found[places] = self.of(block).take(rows)
        return found

    def __len__(self) -> int:
        return self._blocks.calls

    def __eq__(self, other: object) -> bool:
        raise TypeError("index a column before comparing it")  # else it is silently False

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def _stretch(self, ids: range) -> NDArray[_Dtype]:
        parts = [
            self.of(it)[max(ids.start - it.first, 0) : ids.stop - it.first]
            for it in self._blocks.having(within=ids)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, self._type), *parts])


class Processes(Column[np.int32]):
    def __init__(self, blocks: Blocks, of_threads: list[int]) -> None:
        processes = np.array(of_threads, np.int32)
        super().__init__(blocks, "process", np.int32, lambda it: processes.take(it.thread))
        self._only = of_threads[0] if len(set(of_threads)) == 1 else None

    def item(self, call: int) -> Any:
        """If just one made calls, no block is read."""
        if self._only is not None and 0 <= call < self._blocks.calls:
            return self._only
        return super().item(call)

    def __getitem__(self, ids: Any) -> Any:
        if self._only is not None and isinstance(ids, np.ndarray) and ids.dtype != bool:
            return np.full(len(ids), self._only, np.int32)
        return super().__getitem__(ids)


class Starts(Column[np.int64]):
    """The times of entry, which never fall."""

    def __init__(self, blocks: Blocks) -> None:
        super().__init__(blocks, "start", np.int64)
        filled = [(index, it.start) for index, it in enumerate(blocks.summaries) if it.calls]
        self._filled, self._starts = np.array(filled, np.int64).reshape(-1, 2).T
        self._indexed = {blocks.firsts[index]: start for index, start in filled}

    def item(self, call: int) -> Any:
        """That of a block's first call is known without reading the block."""
        return self._indexed[call] if call in self._indexed else super().item(call)

    @overload
    def searchsorted(self, times: int | np.integer[Any]) -> int: ...
    @overload
    def searchsorted(self, times: ArrayLike) -> Ints: ...
    def searchsorted(self, times: Any) -> Any:
        """The id of the first call to begin at each time or later."""
        if isinstance(times, int | np.integer):
            if (place := self._starts.searchsorted(times) - 1) < 0:
                return 0
            block = self._blocks[self._filled.item(place)]
            return block.first + int(block.start.searchsorted(times))
        times = np.asarray(times, np.int64)
        flat = times.ravel()
        order = np.argsort(flat, kind="stable")
        found = np.zeros(len(flat), np.int64)
        bounds = np.append(flat[order].searchsorted(self._starts, "right"), len(flat))
        for at in np.flatnonzero(np.diff(bounds)).tolist():
            block, places = self._blocks[self._filled.item(at)], order[bounds[at] : bounds[at + 1]]
            found[places] = block.first + block.start.searchsorted(flat[places])
        return found.reshape(times.shape)
