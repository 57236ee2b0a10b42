"""The calls that came, went or changed within each pair of outermost calls."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from callproof.differ.alignment import align
from callproof.differ.behaviour import Behaviour
from callproof.differ.compact import Numbers, parts
from callproof.differ.mismatches import Mismatch, each
from callproof.differ.pairing import Pairing
from callproof.trace import Ints


class Swap(NamedTuple):
    """One call's signature in each run, and its place in its root. A side without it has -1."""

    before: int
    after: int
    place_before: int
    place_after: int

    @property
    def is_lone(self) -> bool:
        return self.before < 0 or self.after < 0

    @property
    def signature(self) -> int:
        """Of a lone call, as is `place`."""
        return max(self.before, self.after)

    @property
    def place(self) -> int:
        return max(self.place_before, self.place_after)


class Divergence(NamedTuple):
    """What differs within one pair of roots."""

    row: int
    roots: Mismatch
    swaps: tuple[Swap, ...]


class Divergences:
    """Those that have swaps left. Most have the same as many others, and share them."""

    def __init__(self, pairing: Pairing) -> None:
        a, b = pairing.a, pairing.b
        self._roots = roots = pairing.mismatches
        self._swaps: list[tuple[Swap, ...]] = []
        self._shared: dict[tuple[Swap, ...], tuple[Swap, ...]] = {}
        known: dict[tuple[int, int], tuple[Swap, ...]] = {}
        wholes_a, wholes_b = (a.whole[roots["before"]].data, b.whole[roots["after"]].data)
        for it, key in zip(each(roots), zip(wholes_a, wholes_b, strict=True), strict=True):
            if key not in known:
                known[key] = tuple(_swaps(a, it.before, b, it.after))
            self._swaps.append(known[key])

    def __iter__(self) -> Iterator[Divergence]:
        return self._those(range(len(self._swaps)), each(self._roots))

    def by_time(self) -> Iterator[Divergence]:
        """For one who looks into the traces, of which only a few blocks are at hand."""
        roots = self._roots
        in_first = np.where(roots["before"] < 0, roots["next_root"], roots["before"])
        order = np.lexsort((roots["after"], in_first))
        for part in parts(len(order)):
            yield from self._those(order[part].tolist(), each(roots[order[part]]))

    def drop(self, divergence: Divergence, swaps: Collection[Swap]) -> None:
        rest = tuple(it for it in self._swaps[divergence.row] if it not in swaps)
        self._swaps[divergence.row] = self._shared.setdefault(rest, rest)

    def _those(self, rows: Iterable[int], roots: Iterable[Mismatch]) -> Iterator[Divergence]:
        for row, mismatch in zip(rows, roots, strict=True):
            if swaps := self._swaps[row]:
                yield Divergence(row, mismatch, swaps)


def _swaps(a: Behaviour, root_a: int | None, b: Behaviour, root_b: int | None) -> Iterator[Swap]:
    calls_a, calls_b = a.family(root_a), b.family(root_b)
    before, after = a.signature[calls_a].tolist(), b.signature[calls_b].tolist()
    partners: Numbers = np.full(len(before), -1)
    if before and after:
        inner = _line_up(a, calls_a[1:], b, calls_b[1:])
        partners = np.concatenate(([0], np.where(inner >= 0, inner + 1, -1)))
    next_b = 0
    for i, j in enumerate(partners.tolist()):
        if j < 0:
            yield Swap(before[i], -1, i, -1)
            continue
        yield from (Swap(-1, after[k], -1, k) for k in range(next_b, j))
        next_b = j + 1
        if before[i] != after[j]:
            yield Swap(before[i], after[j], i, j)
    yield from (Swap(-1, after[k], -1, k) for k in range(next_b, len(after)))


def _line_up(a: Behaviour, calls_a: Ints, b: Behaviour, calls_b: Ints) -> Numbers:
    """Where either the end of a batch or a command can be said to have moved, it is the end."""
    keys_a, keys_b = [a.gist[calls_a], a.topic[calls_a]], [b.gist[calls_b], b.topic[calls_b]]
    ends_a, ends_b = a.ends_batch[calls_a], b.ends_batch[calls_b]
    commands_a, commands_b = np.where(ends_a, -1, keys_a[0]), np.where(ends_b, -2, keys_b[0])
    ways = align(keys_a, keys_b), align([commands_a, *keys_a], [commands_b, *keys_b])
    return max(ways, key=lambda partners: int(np.count_nonzero(partners[~ends_a] >= 0)))
