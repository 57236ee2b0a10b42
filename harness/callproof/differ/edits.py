"""The calls that came, went or changed within each pair of outermost calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from callproof.differ.alignment import align
from callproof.differ.behaviour import Behaviour
from callproof.differ.pairing import Mismatch, Pairing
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


@dataclass
class Divergence:
    """What differs within one pair of roots."""

    roots: Mismatch
    swaps: tuple[Swap, ...]

    def drop(self, swaps: set[Swap]) -> None:
        self.swaps = tuple(swap for swap in self.swaps if swap not in swaps)


def divergences(pairing: Pairing) -> list[Divergence]:
    a, b = pairing.a, pairing.b
    known: dict[tuple[int | None, int | None], tuple[Swap, ...]] = {}
    found = []
    for roots in pairing.mismatches:
        key = (
            None if roots.before is None else int(a.whole[roots.before]),
            None if roots.after is None else int(b.whole[roots.after]),
        )
        if key not in known:
            known[key] = tuple(_swaps(a, roots.before, b, roots.after))
        found.append(Divergence(roots, known[key]))
    return found


def _swaps(a: Behaviour, root_a: int | None, b: Behaviour, root_b: int | None) -> Iterator[Swap]:
    calls_a, calls_b = a.family(root_a), b.family(root_b)
    before, after = a.signature[calls_a].tolist(), b.signature[calls_b].tolist()
    partners: Ints = np.full(len(before), -1)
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


def _line_up(a: Behaviour, calls_a: Ints, b: Behaviour, calls_b: Ints) -> Ints:
    """Where either the end of a batch or a command can be said to have moved, it is the end."""
    keys_a, keys_b = [a.gist[calls_a], a.topic[calls_a]], [b.gist[calls_b], b.topic[calls_b]]
    ends_a, ends_b = a.ends_batch[calls_a], b.ends_batch[calls_b]
    commands_a, commands_b = np.where(ends_a, -1, keys_a[0]), np.where(ends_b, -2, keys_b[0])
    ways = align(keys_a, keys_b), align([commands_a, *keys_a], [commands_b, *keys_b])
    return max(ways, key=lambda partners: int(np.count_nonzero(partners[~ends_a] >= 0)))
