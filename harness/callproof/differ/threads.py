"""Which thread of one run is which of the other. Their numbers and order say nothing."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence

from callproof.trace import Ints

_MAX_COMPARISONS = 40_000


def pair_threads(a: Sequence[Ints], b: Sequence[Ints]) -> list[tuple[int | None, int | None]]:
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


def migrated(before: Iterable[int], after: Iterable[int]) -> int:
    """How many of some like calls changed threads, given the thread of each in both runs."""
    one, other = Counter(before), Counter(after)
    return min((one - other).total(), (other - one).total())


def _most_alike(a: dict[int, Ints], b: dict[int, Ints]) -> dict[int, int]:
    tallies_a, tallies_b = ({k: Counter(v.tolist()) for k, v in side.items()} for side in (a, b))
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
