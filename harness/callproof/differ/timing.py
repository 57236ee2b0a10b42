"""Taking out of a comparison what timing alone explains."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from callproof.api.semantics import Action, Trait
from callproof.differ.behaviour import Behaviour
from callproof.differ.call_bits import CallBit, is_wait
from callproof.differ.compact import Id, Numbers, parts
from callproof.differ.edits import Divergence, Divergences, Swap
from callproof.differ.lost_waits import HostWaits
from callproof.differ.pairing import Pairing
from callproof.differ.signatures import Signatures
from callproof.differ.threads import migrated
from callproof.differ.waits import is_timing, names_only_complete_work
from callproof.trace import NEVER


def excuse_waits(found: Divergences, a: HostWaits, b: HostWaits, signatures: Signatures) -> None:
    """Drop the waits on work that one of the runs knew to be complete."""

    @cache
    def surplus(before: int, after: int) -> int:
        """Positive if the first run waits for more, negative if the second does, else 0."""
        if min(before, after) < 0:
            only = signatures[max(before, after)]
            waited = is_wait(only.function.semantics) and only.succeeded
            return waited * (1 if after < 0 else -1)
        one, other = signatures[before], signatures[after]
        return one.waits - other.waits if one.but_for_waits() == other.but_for_waits() else 0

    for divergence in found.by_time():
        before, after, _, next_root = divergence.roots
        signs = {swap: surplus(swap.before, swap.after) for swap in divergence.swaps}
        for sign, side, root, partner in ((1, a, before, after), (-1, b, after, before)):
            if root is None or not (more := {swap for swap in signs if sign * signs[swap] > 0}):
                continue
            waiting, other, partners = side.own, side.other, side.partners
            place = next_root if partner is None else partner
            if is_timing(waiting, root, other, place, partners) or side.is_made_up_for(root):
                found.drop(divergence, more)
            elif (
                partner is not None
                and (own := {swap for swap in more if not swap.place})
                and names_only_complete_work(waiting, root, other, partner, partners)
            ):
                found.drop(divergence, own)


def excuse_batches(found: Divergences, pairing: Pairing, signatures: Signatures) -> None:
    """Drop the ends of batches that moved after a thread's polls had been answered otherwise.

    A change in the adapter's way of batching shows before any poll does, and so it stays.
    """
    batch_ends = cache(partial(_batch_ends, signatures))

    def moved() -> Iterator[tuple[int, int, Divergence]]:
        for divergence in found:
            before, _, _, next_root = divergence.roots
            place = next_root if before is None else before
            if place is not None and batch_ends(divergence.swaps):
                yield int(pairing.a.thread[place]), place, divergence

    first: dict[int, int] = {}
    for thread, place, _ in moved():
        first[thread] = min(place, first.get(thread, place))
    if not first:
        return
    apart = _first_answered_otherwise(pairing)
    for thread, _, divergence in moved():
        if apart[thread] <= first[thread]:
            found.drop(divergence, batch_ends(divergence.swaps))


def cancel_moves(found: Divergences, signatures: Signatures, exact: bool) -> None:
    """Drop the nested calls that both runs made, but in another thread or, if deferred, later."""

    def nested() -> Iterator[tuple[tuple[int, bool], Divergence, Swap]]:
        for divergence in found:
            for swap in divergence.swaps:
                if swap.is_lone and swap.place > 0:
                    yield (swap.signature, swap.before < 0), divergence, swap

    threads: dict[tuple[int, bool], Counter[int]] = defaultdict(Counter)
    for kind, divergence, _ in nested():
        threads[kind][divergence.roots.thread] += 1
    moves = Counter[tuple[int, bool]]()
    for signature, is_added in threads:
        sides = threads[signature, is_added], threads.get((signature, not is_added), Counter())
        deferred = not exact and signatures[signature].function.semantics.has(Trait.DEFERRED)
        moves[signature, is_added] = (
            min(map(Counter.total, sides)) if deferred else migrated(*sides)
        )
    for kind, divergence, swap in nested() if moves.total() else ():
        if moves[kind]:
            moves[kind] -= 1
            found.drop(divergence, {swap})


def _batch_ends(signatures: Signatures, swaps: tuple[Swap, ...]) -> set[Swap]:
    """The closes and submissions that only one run has here, with the poll that caused them."""
    lone = {swap: signatures[swap.signature] for swap in swaps if swap.is_lone}
    rows = {swap: signature.function.semantics for swap, signature in lone.items()}
    cuts = {s for s in lone if rows[s].has(Trait.ENDS_BATCH) and lone[s].succeeded and s.place}
    tally = Counter((swap.before < 0, rows[swap].action) for swap in cuts)
    # A close without its submission, or the reverse, is no batch.
    if not cuts or any(tally[it, Action.CLOSE] != tally[it, Action.SUBMIT] for it, _ in tally):
        return set()
    return cuts | {swap for swap in lone if rows[swap].action is Action.POLL}


def _first_answered_otherwise(pairing: Pairing) -> Numbers:
    """For each thread, the first root that may have known of other completions than its partner."""
    a, first = pairing.a, np.full(len(pairing.a.trace.threads), NEVER)
    own, other = _completions(a), _completions(pairing.b)
    told_a, told_b = _first_wait_for_others(a), _first_wait_for_others(pairing.b)
    for part in parts(len(own)):
        roots = part.start + np.flatnonzero(pairing.forward[part] >= 0)
        partners = pairing.forward[roots]
        apart = roots[(own[roots] != other[partners]) | (roots > told_a) | (partners > told_b)]
        np.minimum.at(first, a.thread[apart], apart)
    return first


def _first_wait_for_others(run: Behaviour) -> int:
    """Of a thread without work of its own, such as SYCL's for host tasks. It tells the adapter."""
    waits = (it[run.may_wait[it]] for it in run.threads if not run.is_work[it].any())
    return min((int(it[0]) for it in waits if len(it)), default=len(run.trace))


def _completions(run: Behaviour) -> Numbers:
    """For each root, how many polls inside it found their work complete."""
    counts, succeeded = np.zeros(len(run.trace), Id), run.bits.having(CallBit.ZERO_STATUS)
    for part in parts(len(counts)):
        roots = run.roots(part.start + np.flatnonzero(run.is_poll[part] & succeeded[part]))
        np.add.at(counts, roots[roots >= 0], 1)
    return counts
