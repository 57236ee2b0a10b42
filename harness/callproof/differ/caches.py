"""Cache traffic: when and how often an adapter fills a cache is timing, but with what is not."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from callproof.differ.behaviour import Behaviour, by_name
from callproof.differ.difference import Altered, Change, Edit
from callproof.differ.signatures import Signatures
from callproof.trace import Trace


def cache_changes(a: Behaviour, b: Behaviour, signatures: Signatures) -> Iterator[Change]:
    """The kinds of cached object that only one run ever made, under the call that first did."""
    places: dict[tuple[Behaviour, int], list[Edit]] = defaultdict(list)
    for edit in _edits(a.cache_fills, b.cache_fills, signatures):
        run, other, call = (a, b, edit.before) if edit.after is None else (b, a, edit.after)
        if call is not None and (edit.kind == "changed" or not other.trace.gaps):
            places[run, run.trace.outermost(call)].append(edit)
    for (run, call), edits in places.items():
        name = run.trace[call].name
        total = run.trace.derived(_outermost_calls)[name]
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


def _outermost_calls(trace: Trace) -> Counter[str]:
    return sum((by_name(trace, ids[trace.parent[ids] < 0]) for ids in trace.batches()), Counter())
