"""Folding repeated edits into changes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from callproof.differ.behaviour import Behaviour
from callproof.differ.difference import Altered, Change, Edit
from callproof.differ.edits import Divergence, Swap
from callproof.differ.signatures import Signatures

_EditKey = tuple[str, str, tuple[str, ...]]
"""An edit without its values: the kind, the function and the names of what changed."""


def group(
    found: Sequence[Divergence], a: Behaviour, b: Behaviour, signatures: Signatures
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
        return tuple(_shape(edit(swap.before, swap.after)) for swap in swaps)

    groups: dict[tuple[str, tuple[_EditKey, ...]], list[Divergence]] = defaultdict(list)
    for divergence in found:
        before, after, *_ = divergence.roots
        function = (a.trace[before] if before is not None else b.trace[after or 0]).function
        groups[function.name, shapes(divergence.swaps)].append(divergence)

    totals_a, totals_b = _totals(a), _totals(b)
    for (name, _), members in groups.items():
        first = members[0]
        calls_a, calls_b = a.family(first.roots.before), b.family(first.roots.after)
        variants = {member.swaps for member in members}
        edits = [
            replace(
                _merged([edit(*other[index][:2]) for other in (first.swaps, *variants)]),
                before=int(calls_a[swap.place_before]) if swap.before >= 0 else None,
                after=int(calls_b[swap.place_after]) if swap.after >= 0 else None,
            )
            for index, swap in enumerate(first.swaps)
        ]
        total = totals_b[name] if first.roots.before is None else totals_a[name]
        yield Change(name, len(members), total, tuple(_folded(edits)), *first.roots[:2])


def _totals(run: Behaviour) -> Counter[str]:
    totals: Counter[str] = Counter()
    for index, count in enumerate(np.bincount(run.trace.function[run.roots]).tolist()):
        totals[run.trace.functions[index].name] += count
    return totals


def _shape(edit: Edit) -> _EditKey:
    return edit.kind, edit.function, tuple(value.name for value in edit.values)


def _merged(edits: Sequence[Edit]) -> Edit:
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
    return replace(edits[0], values=values)


def _first_of(texts: Sequence[str | None]) -> str | None:
    first = texts[0]
    return first if len(set(texts)) == 1 or str(first).endswith(", ...") else f"{first}, ..."


def _folded(edits: Sequence[Edit]) -> Iterator[Edit]:
    alike: dict[_EditKey, list[Edit]] = defaultdict(list)
    for edit in edits:
        alike[_shape(edit)].append(edit)
    return (replace(_merged(same), times=len(same)) for same in alike.values())
