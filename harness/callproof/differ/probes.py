"""The questions with which a stack finds out what it runs on. Another driver is asked others."""

import numpy as np

from callproof.api.semantics import Trait
from callproof.differ.behaviour import Behaviour
from callproof.differ.compact import parts
from callproof.differ.edits import Divergence, Divergences, Swap
from callproof.differ.signatures import Signatures


def take_probes(
    found: Divergences, a: Behaviour, b: Behaviour, signatures: Signatures
) -> list[Divergence]:
    """Takes out the queries before the first work, and those made inside later set-up calls."""
    first_work = {run: _first_work(run) for run in (a, b)}

    def asks(swap: Swap) -> bool:
        return signatures[swap.signature].function.semantics.is_question

    def is_probe(swap: Swap, run: Behaviour, root: int) -> bool:
        if root < first_work[run] or signatures[swap.signature].function.semantics.has(Trait.PROBE):
            return True
        outermost = run.trace.outermost(root)
        is_nested = swap.place > 0 or outermost != root
        return is_nested and not (run.is_work[outermost] or run.may_wait[outermost])

    taken = []
    for divergence in found.by_time():
        before, after, *_ = divergence.roots
        run, root = (b, after or 0) if before is None else (a, before)
        probes = tuple(it for it in divergence.swaps if asks(it) and is_probe(it, run, root))
        # What is asked inside a call that came or went belongs to that change.
        if probes and (None not in (before, after) or len(probes) == len(divergence.swaps)):
            taken.append(divergence._replace(swaps=probes))
            found.drop(divergence, probes)
    return taken


def _first_work(run: Behaviour) -> int:
    works = (it.start + np.flatnonzero(run.is_work[it]) for it in parts(len(run.trace)))
    return next((it.item(0) for it in works if len(it)), len(run.trace))
