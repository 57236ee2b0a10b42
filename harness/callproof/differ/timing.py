"""Taking out of a comparison what timing alone explains."""

from collections import Counter, defaultdict
from functools import cache

import numpy as np

from callproof.api.semantics import Action, Trait
from callproof.differ.behaviour import Behaviour, is_wait
from callproof.differ.edits import Divergence, Swap
from callproof.differ.pairing import Pairing
from callproof.differ.signatures import Signatures
from callproof.differ.threads import migrated
from callproof.differ.waits import RootWaits, is_timing
from callproof.trace import Ints


def excuse_waits(found: list[Divergence], pairing: Pairing, signatures: Signatures) -> None:
    """Drop the waits on work that one of the runs knew to be complete."""
    a, b = RootWaits(pairing.a), RootWaits(pairing.b)

    @cache
    def surplus(before: int, after: int) -> int:
        """Positive if the first run waits for more, negative if the second does, else 0."""
        if min(before, after) < 0:
            only = signatures[max(before, after)]
            waited = is_wait(only.function.semantics) and only.succeeded
            return waited * (1 if after < 0 else -1)
        one, other = signatures[before], signatures[after]
        return one.waits - other.waits if one.but_for_waits() == other.but_for_waits() else 0

    for divergence in found:
        before, after, _, next_root = divergence.roots
        signs = {swap: surplus(swap.before, swap.after) for swap in divergence.swaps}
        if before is not None and (more := {swap for swap in signs if signs[swap] > 0}):
            other = next_root if after is None else after
            divergence.drop(more if is_timing(a, before, b, other, pairing.forward) else set())
        if after is not None and (more := {swap for swap in signs if signs[swap] < 0}):
            other = next_root if before is None else before
            divergence.drop(more if is_timing(b, after, a, other, pairing.backward) else set())


def excuse_batches(found: list[Divergence], pairing: Pairing, signatures: Signatures) -> None:
    """Drop the ends of batches that moved after a thread's polls had been answered otherwise.

    A change in the adapter's way of batching shows before any poll does, and so it stays.
    """
    a = pairing.a
    by_thread: dict[int, list[tuple[int, Divergence, set[Swap]]]] = defaultdict(list)
    for divergence in found:
        before, _, _, next_root = divergence.roots
        place = next_root if before is None else before
        if place is not None and (cuts := _batch_ends(divergence, signatures)):
            by_thread[int(a.trace.thread[place])].append((place, divergence, cuts))
    if not by_thread:
        return
    roots = a.roots[pairing.forward[a.roots] >= 0]
    apart = roots[_completions(a)[roots] != _completions(pairing.b)[pairing.forward[roots]]]
    for thread, moved in by_thread.items():
        first = min(place for place, _, _ in moved)
        if ((a.trace.thread[apart] == thread) & (apart <= first)).any():
            for _, divergence, cuts in moved:
                divergence.drop(cuts)


def cancel_moves(found: list[Divergence], signatures: Signatures, exact: bool) -> None:
    """Drop the nested calls that both runs made, but in another thread or, if deferred, later."""
    removed: dict[int, list[tuple[Divergence, Swap]]] = defaultdict(list)
    added: dict[int, list[tuple[Divergence, Swap]]] = defaultdict(list)
    for divergence in found:
        for swap in divergence.swaps:
            if swap.is_lone and swap.place > 0:
                (added if swap.before < 0 else removed)[swap.signature].append((divergence, swap))
    for signature in removed.keys() & added.keys():
        sides = removed[signature], added[signature]
        threads = [[divergence.roots.thread for divergence, _ in side] for side in sides]
        deferred = not exact and signatures[signature].function.semantics.has(Trait.DEFERRED)
        count = min(map(len, threads)) if deferred else migrated(*threads)
        for divergence, swap in (*sides[0][:count], *sides[1][:count]):
            divergence.drop({swap})


def _batch_ends(divergence: Divergence, signatures: Signatures) -> set[Swap]:
    """The closes and submissions that only one run has here, with the poll that caused them."""
    lone = {swap: signatures[swap.signature] for swap in divergence.swaps if swap.is_lone}
    rows = {swap: signature.function.semantics for swap, signature in lone.items()}
    cuts = {s for s in lone if rows[s].has(Trait.ENDS_BATCH) and lone[s].succeeded and s.place}
    tally = Counter((swap.before < 0, rows[swap].action) for swap in cuts)
    # A close without its submission, or the reverse, is no batch.
    if not cuts or any(tally[it, Action.CLOSE] != tally[it, Action.SUBMIT] for it, _ in tally):
        return set()
    return cuts | {swap for swap in lone if rows[swap].action is Action.POLL}


def _completions(run: Behaviour) -> Ints:
    """For each root, how many polls inside it found their work complete."""
    found = run.root[run.is_poll & (run.trace.status[:] == 0) & (run.root >= 0)]
    return np.bincount(found, minlength=len(run.trace))
