"""The calls that came, went or changed within each pair of outermost calls."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from callproof.differ import kinds
from callproof.differ.alignment import Numbers, align
from callproof.differ.behaviour import Behaviour
from callproof.differ.pairing import Mismatch, Pairing
from callproof.differ.signatures import Signatures
from callproof.differ.threads import migrated
from callproof.differ.waits import Waits, is_timing


class Swap(NamedTuple):
    """One call's signature in each run, and its place in its root. A side without it has -1."""

    before: int
    after: int
    place_before: int
    place_after: int


@dataclass
class Divergence:
    """What differs within one pair of roots."""

    roots: Mismatch
    swaps: tuple[Swap, ...]


def divergences(
    a: Behaviour, b: Behaviour, signatures: Signatures, exact: bool
) -> list[Divergence]:
    pairing = Pairing(a, b)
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
    if not exact:
        timed = _excuse_waits(found, Waits(a), Waits(b), pairing, signatures)
        _excuse_batches([it for it in found if it.roots.thread in timed], signatures)
    _cancel_moves(found, signatures, pairing.threaded, exact)
    return [divergence for divergence in found if divergence.swaps]


def _swaps(a: Behaviour, root_a: int | None, b: Behaviour, root_b: int | None) -> Iterator[Swap]:
    calls_a, calls_b = a.family(root_a), b.family(root_b)
    before, after = a.signature[calls_a].tolist(), b.signature[calls_b].tolist()
    partners: Numbers = np.full(len(before), -1)
    if before and after:
        keys_a, keys_b = ([r.gist[c[1:]], r.topic[c[1:]]] for r, c in ((a, calls_a), (b, calls_b)))
        inner = align(keys_a, keys_b)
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


def _excuse_waits(
    found: list[Divergence], a: Waits, b: Waits, pairing: Pairing, signatures: Signatures
) -> set[int]:
    """Drop the waits that timing explains, and return the threads that had any."""

    @cache
    def surplus(before: int, after: int) -> int:
        """Positive if the first run waits for more, negative if the second does, else 0."""
        if min(before, after) < 0:
            only = signatures[max(before, after)]
            is_wait = kinds.is_wait(only.function) and only.succeeded
            return is_wait * (1 if after < 0 else -1)
        one, other = signatures[before], signatures[after]
        return one.waits - other.waits if one.but_for_waits() == other.but_for_waits() else 0

    timed = set()
    for divergence in found:
        before, after, thread, next_root = divergence.roots
        signs = [surplus(swap.before, swap.after) for swap in divergence.swaps]
        fine_a = (
            before is not None
            and max(signs) > 0
            and is_timing(a, before, b, next_root if after is None else after, pairing.forward)
        )
        fine_b = (
            after is not None
            and min(signs) < 0
            and is_timing(b, after, a, next_root if before is None else before, pairing.backward)
        )
        if fine_a or fine_b:
            timed.add(thread)
            divergence.swaps = tuple(
                swap
                for swap, sign in zip(divergence.swaps, signs, strict=True)
                if not (fine_a if sign > 0 else fine_b and sign < 0)
            )
    return timed


def _excuse_batches(found: list[Divergence], signatures: Signatures) -> None:
    """Where two runs learnt of completion at other times, their batches end at other calls."""
    for divergence in found:
        lone = {s: signatures[max(s[:2])] for s in divergence.swaps if min(s[:2]) < 0}
        cuts = {s: it for s, it in lone.items() if kinds.cuts_batch(it.function) and it.succeeded}
        tally = Counter((swap.before < 0, it.name) for swap, it in cuts.items() if max(swap[2:]))
        # A close without its submission, or the reverse, is no batch.
        if cuts and tally.total() == len(cuts) and _balanced(tally):
            polls = {swap for swap, it in lone.items() if "polls" in it.function.roles}
            divergence.swaps = tuple(s for s in divergence.swaps if s not in {*cuts, *polls})


def _balanced(tally: Counter[tuple[bool, str]]) -> bool:
    return all(
        len({tally[added, name] for name in kinds.BATCH_END}) == 1 for added in (False, True)
    )


def _cancel_moves(
    found: list[Divergence], signatures: Signatures, threaded: bool, exact: bool
) -> None:
    """Drop the nested calls that both runs made, but in another thread or, if deferred, later."""
    lone: dict[int, tuple[list[tuple[int, Swap]], list[tuple[int, Swap]]]] = defaultdict(
        lambda: ([], [])
    )

    @cache
    def deferred(signature: int) -> bool:
        return not exact and kinds.is_deferred(signatures[signature].function)

    for index, divergence in enumerate(found):
        for swap in divergence.swaps:
            signature, place = max(swap[:2]), max(swap[2:])
            if min(swap[:2]) < 0 and place > 0 and (threaded or deferred(signature)):
                lone[signature][swap.before < 0].append((index, swap))

    dropped: dict[int, set[Swap]] = defaultdict(set)
    for signature, (removed, added) in lone.items():
        threads = [[found[i].roots.thread for i, _ in side] for side in (removed, added)]
        count = min(map(len, threads)) if deferred(signature) else migrated(*threads)
        for index, swap in (*removed[:count], *added[:count]):
            dropped[index].add(swap)
    for index, swaps in dropped.items():
        found[index].swaps = tuple(swap for swap in found[index].swaps if swap not in swaps)
