"""Which thread of one run is which of the other. Their numbers and order say nothing."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence

import numpy as np

from callproof.differ.compact import Numbers

_MAX_COMPARISONS = 40_000


def pair_threads(a: Sequence[Numbers], b: Sequence[Numbers]) -> list[tuple[int | None, int | None]]:
    """Pairs of indices, each thread given as its calls. A thread may be left without a partner."""
    twins: dict[bytes, deque[int]] = defaultdict(deque)
    for j, calls in enumerate(b):
        twins[calls.tobytes()].append(j)
    partners = {i: same.popleft() for i, c in enumerate(a) if (same := twins[c.tobytes()])}

    rest_a = [i for i in range(len(a)) if i not in partners]
    rest_b = sorted(j for same in twins.values() for j in same)
    if 1 < len(rest_a) * len(rest_b) <= _MAX_COMPARISONS:
        partners |= _most_alike({i: a[i] for i in rest_a}, {j: b[j] for j in rest_b})
    else:
        partners |= dict(zip(rest_a, rest_b, strict=False))
    lone = sorted(set(range(len(b))) - set(partners.values()))
    return [*((i, partners.get(i)) for i in range(len(a))), *((None, j) for j in lone)]


def tally(numbers: Numbers) -> Counter[int]:
    distinct, counts = np.unique(numbers, return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


def migrated(one: Counter[int], other: Counter[int]) -> int:
    """How many of some like calls changed threads, given each thread's share in both runs."""
    return min((one - other).total(), (other - one).total())


def _most_alike(a: dict[int, Numbers], b: dict[int, Numbers]) -> dict[int, int]:
    tallies_a, tallies_b = ({k: tally(v) for k, v in side.items()} for side in (a, b))
    ranked = sorted(
        (-(one & other).total() / (len(a[i]) + len(b[j])), i, j)
        for i, one in tallies_a.items()
        for j, other in tallies_b.items()
    )
    partners: dict[int, int] = {}
    taken = set()
    for _, i, j in ranked:
        if i not in partners and j not in taken:
            partners[i] = j
            taken.add(j)
    return partners
