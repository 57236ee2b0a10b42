"""Cache traffic: when and how often an adapter fills a cache is timing, but with what is not."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from callproof.differ.behaviour import Behaviour
from callproof.differ.difference import Altered, Change, Edit
from callproof.differ.signatures import Signatures


def cache_changes(a: Behaviour, b: Behaviour, signatures: Signatures) -> Iterator[Change]:
    """The kinds of cached object that only one run ever made, under the call that first did."""
    places: dict[tuple[Behaviour, int], list[Edit]] = defaultdict(list)
    for edit in _edits(_kinds_made(a, signatures), _kinds_made(b, signatures), signatures):
        run, other, call = (a, b, edit.before) if edit.after is None else (b, a, edit.after)
        if call is not None and (edit.kind == "changed" or not other.trace.gaps):
            places[run, run.trace.outermost(call)].append(edit)
    for (run, call), edits in places.items():
        name = run.trace[call].name
        total = int(np.count_nonzero(run.trace.parent[run.trace.named(name)] < 0))
        yield Change(name, 1, total, tuple(edits), *((call, None) if run is a else (None, call)))


def _edits(
    made_a: dict[int, int], made_b: dict[int, int], signatures: Signatures
) -> Iterator[Edit]:
    def nearest(kind: int, candidates: dict[int, int]) -> tuple[int, tuple[Altered, ...]] | None:
        own = signatures[kind]
        same = [other for other in candidates if signatures[other].name == own.name]
        pairs = ((other, signatures[other].changes_to(own)) for other in same)
        return min(pairs, key=lambda pair: len(pair[1]), default=None)

    gone = {kind: call for kind, call in made_a.items() if kind not in made_b}
    for kind, call in made_b.items():
        name = signatures[kind].name
        if kind in made_a:
            continue
        if replaced := nearest(kind, gone):
            yield Edit("changed", name, replaced[1], before=gone.pop(replaced[0]), after=call)
        else:
            sibling = nearest(kind, made_a)
            values = tuple(Altered(it.name, None, it.after) for it in sibling[1]) if sibling else ()
            yield Edit("added", name, values, after=call)
    yield from (Edit("removed", signatures[kind].name, before=call) for kind, call in gone.items())


def _kinds_made(run: Behaviour, signatures: Signatures) -> dict[int, int]:
    """Each kind, and the first call that made one."""
    numbers = signatures.number(run.trace, run.cache_fills, run.labels, as_cache=True)
    first = np.sort(np.unique(numbers, return_index=True)[1])
    return dict(zip(numbers[first].tolist(), run.cache_fills[first].tolist(), strict=True))
