"""Cache traffic: when and how often an adapter fills a cache is timing, but with what is not."""

from collections.abc import Iterator

import numpy as np

from callproof.differ.behaviour import Behaviour
from callproof.differ.difference import Altered, Change, Edit
from callproof.differ.signatures import Signatures


def cache_changes(a: Behaviour, b: Behaviour, signatures: Signatures) -> Iterator[Change]:
    """A change for each kind of cached object that only one of the runs ever made."""
    made_a, made_b = _kinds_made(a, signatures), _kinds_made(b, signatures)
    gone = {kind: call for kind, call in made_a.items() if kind not in made_b}
    new = {kind: call for kind, call in made_b.items() if kind not in made_a}

    def nearest(kind: int, candidates: dict[int, int]) -> tuple[int, tuple[Altered, ...]] | None:
        own = signatures[kind]
        same = [other for other in candidates if signatures[other].name == own.name]
        pairs = ((other, signatures[other].changes_to(own)) for other in same)
        return min(pairs, key=lambda pair: len(pair[1]), default=None)

    for kind, call in new.items():
        name = signatures[kind].name
        if replaced := nearest(kind, gone):
            yield _change(
                b, call, Edit("changed", name, replaced[1], 1, gone.pop(replaced[0]), call)
            )
        elif not a.trace.gaps:
            sibling = nearest(kind, made_a)
            yield _change(b, call, Edit("added", name, sibling[1] if sibling else (), after=call))
    for kind, call in gone.items() if not b.trace.gaps else ():
        yield _change(a, call, Edit("removed", signatures[kind].name, before=call))


def _kinds_made(run: Behaviour, signatures: Signatures) -> dict[int, int]:
    """Each kind, and the first call that made one."""
    numbers = signatures.number(run.trace, run.cache_fills, run.traits, as_cache=True)
    first = np.sort(np.unique(numbers, return_index=True)[1])
    return dict(zip(numbers[first].tolist(), run.cache_fills[first].tolist(), strict=True))


def _change(run: Behaviour, call: int, edit: Edit) -> Change:
    trace = run.trace
    while trace.parent[call] >= 0:
        call = int(trace.parent[call])
    total = int(np.count_nonzero((run.name == run.name[call]) & (trace.parent < 0)))
    return Change(run.function(call).name, 1, total, (edit,), edit.before, edit.after)
