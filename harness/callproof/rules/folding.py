"""Makes one finding of many like ones, and sums the bytes that they concern."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace

from callproof.findings import Evidence, Finding, Layer, Severity
from callproof.objects import spelled_bytes
from callproof.order import Order
from callproof.rules.layers import layer_of, passed_on
from callproof.rules.marked_tests import charged_test
from callproof.rules.rule import Breach

_REPEATS_SHOWN, _BLAMED_KEPT = 3, 12
_SIZES_SHOWN = 4


def origin(order: Order, call: int) -> Hashable:
    """Calls count as the same place in the program if this is equal."""
    site = order.trace[call].site
    return order.function(call).name, site and site.place


def likeness(order: Order, finding: Finding) -> Hashable:
    """Findings of one rule count as one if the same places show them, in the same test."""
    calls = finding.calls[:2]
    owner = order.owner(calls[0]) if finding.severity is Severity.ERROR else -1
    places = (origin(order, it) for it in (*calls, owner) if it >= 0)
    test = charged_test(order.trace, finding)
    return finding.check, finding.severity, finding.layer, test, *places


@dataclass
class _LikeFindings:
    """Like findings about things of one size."""

    first: Breach | Finding
    """The one that blames the earliest call. It is a finding once its process has ended."""
    blamed: list[int]
    """The first few calls."""
    count: int = 1
    follows: bool = False
    """The adapter only did it on the program's behalf, as with the slab under a leak."""


class Folded:
    def __init__(self) -> None:
        self._folds: dict[Hashable, dict[int, _LikeFindings]] = defaultdict(dict)

    def add(self, order: Order, breach: Breach) -> None:
        by_size, call = self._folds[likeness(order, breach.finding)], breach.finding.calls[0]
        if not (fold := by_size.get(breach.size)):
            by_size[breach.size] = _LikeFindings(breach.blaming(layer_of(order, breach)), [call])
            return
        if call < fold.blamed[0]:
            fold.first = breach.blaming(layer_of(order, breach))
        fold.blamed = sorted({*fold.blamed, call})[:_BLAMED_KEPT]
        fold.count += 1

    def close(self, order: Order) -> None:
        """At the end of each process."""
        folds = (fold for by_size in self._folds.values() for fold in by_size.values())
        told = [(it, it.first.told(order)) for it in folds if isinstance(it.first, Breach)]
        findings = passed_on(order, (finding for _, finding in told))
        for (fold, _), finding in zip(told, findings, strict=True):
            fold.first = finding
            fold.follows = finding.layer is Layer.PROGRAM and order.owner(finding.calls[0]) >= 0

    def findings(self) -> list[Finding]:
        """Errors first; then what concerns most bytes, and the rest in order of time."""
        ranked = sorted(map(_summed, self._folds.values()), key=lambda it: it[0])
        return [finding for _, finding in ranked]


def _summed(by_size: dict[int, _LikeFindings]) -> tuple[tuple[Severity, int, int], Finding]:
    """With its rank. It shows the size that takes up most in all."""
    sizes = sorted(by_size, key=lambda size: -size * by_size[size].count)
    fold = by_size[sizes[0]]
    first = fold.first
    assert isinstance(first, Finding)
    count = sum(it.count for it in by_size.values())
    total = sum(size * it.count for size, it in by_size.items())
    others = [call for call in fold.blamed if call not in first.calls][:_REPEATS_SHOWN]
    again = tuple(Evidence(call, "the same again") for call in others)
    in_all = f", {spelled_bytes(total)} in all" if total else ""
    message = first.message + f" (and {count - 1} more like it{in_all})" * (count > 1)
    details = [_share(size, by_size[size]) for size in sizes[:_SIZES_SHOWN] if sizes[1:]]
    if rest := sizes[_SIZES_SHOWN:]:
        left = sum(size * by_size[size].count for size in rest)
        details.append(f"{spelled_bytes(left)} in {len(rest):,} other size{'s' * (len(rest) > 1)}")
    finding = replace(
        first, message=message, evidence=first.evidence + again, details=(*first.details, *details)
    )
    return (first.severity, 0 if fold.follows else -total, first.calls[0]), finding


def _share(size: int, fold: _LikeFindings) -> str:
    each = f"{spelled_bytes(size)} each" if size else "unknown size"
    total = f"{spelled_bytes(size * fold.count)} in " if size else ""
    return f"{total}{fold.count:,} of {each}, from call {fold.blamed[0]}"
