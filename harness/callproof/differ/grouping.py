"""Folding repeated edits into changes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from callproof.differ.behaviour import Behaviour
from callproof.differ.difference import Altered, Change, Edit
from callproof.differ.edits import Divergence, Swap
from callproof.differ.signatures import Signatures

_EditKey = tuple[str, str, tuple[str, ...]]
"""An edit without its values: the kind, the function and the names of what changed."""
_GroupKey = tuple[str, tuple[_EditKey, ...]]


def group(
    found: Iterable[Divergence], a: Behaviour, b: Behaviour, signatures: Signatures
) -> Iterator[Change]:
    @cache
    def edit(before: int, after: int) -> Edit:
        call = signatures[max(before, after)]
        if before < 0:
            return Edit("added", call.name, tuple(Altered(k, None, v) for k, v in call.question))
        if after < 0:
            return Edit("removed", call.name, tuple(Altered(k, v, None) for k, v in call.question))
        return Edit("changed", call.name, signatures[before].changes_to(signatures[after]))

    @cache
    def shapes(swaps: tuple[Swap, ...]) -> tuple[_EditKey, ...]:
        return tuple(shape(edit(swap.before, swap.after)) for swap in swaps)

    firsts: dict[_GroupKey, Divergence] = {}
    members: dict[_GroupKey, Counter[tuple[Swap, ...]]] = defaultdict(Counter)
    for divergence in found:
        before, after, *_ = divergence.roots
        root = a.signature[before] if before is not None else b.signature[after]
        key = signatures[root].name, shapes(divergence.swaps)
        firsts.setdefault(key, divergence)
        members[key][divergence.swaps] += 1

    for key, first in firsts.items():
        name, variants = key[0], members[key]
        calls_a, calls_b = a.family(first.roots.before), b.family(first.roots.after)
        edits = [
            replace(
                merged([edit(*other[index][:2]) for other in variants]),
                before=int(calls_a[swap.place_before]) if swap.before >= 0 else None,
                after=int(calls_b[swap.place_after]) if swap.after >= 0 else None,
            )
            for index, swap in enumerate(first.swaps)
        ]
        total = (b if first.roots.before is None else a).totals[name]
        yield Change(name, variants.total(), total, tuple(_folded(edits)), *first.roots[:2])


def shape(edit: Edit) -> _EditKey:
    return edit.kind, edit.function, tuple(value.name for value in edit.values)


def merged(edits: Sequence[Edit]) -> Edit:
    """The first of several edits of one shape, with `...` where the others have other values."""
    columns = zip(*(edit.values for edit in edits), strict=True)
    values = tuple(
        Altered(
            column[0].name,
            _first_of([value.before for value in column]),
            _first_of([value.after for value in column]),
        )
        for column in columns
    )
    fewest, most = min(it.times for it in edits), max(it.most_times or it.times for it in edits)
    return replace(edits[0], values=values, times=fewest, most_times=most * (most > fewest))


def _first_of(texts: Sequence[str | None]) -> str | None:
    first = texts[0]
    return first if len(set(texts)) == 1 or str(first).endswith(", ...") else f"{first}, ..."


def _folded(edits: Sequence[Edit]) -> Iterator[Edit]:
    alike: dict[_EditKey, list[Edit]] = defaultdict(list)
    for edit in edits:
        alike[shape(edit)].append(edit)
    return (replace(merged(same), times=len(same)) for same in alike.values())
