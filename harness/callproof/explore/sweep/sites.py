"""The places in a run at which a driver can fail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from callproof.api import load
from callproof.api.semantics import Trait
from callproof.api.semantics.results import plausible_errors
from callproof.errors import CallproofError
from callproof.options import SweepOptions
from callproof.order.interpreter import owner
from callproof.recorder.injection import Injection, result_named
from callproof.symbols import Backtrace
from callproof.trace import Trace, TracedFunction
from callproof.trace.metadata import selects


@dataclass(frozen=True)
class Site:
    """Calls count as one if this is equal, as those of a loop do."""

    function: str
    inside: str | None
    """The UR call around it."""
    backtrace: Backtrace = field(repr=False)

    @classmethod
    def of(cls, trace: Trace, call: int) -> Self:
        around = owner(trace, call)
        return cls(
            trace[call].name, trace[around].name if around >= 0 else None, trace[call].backtrace
        )

    def __str__(self) -> str:
        return f"{self.function} inside {self.inside}" if self.inside else self.function


def planned(trace: Trace, options: SweepOptions) -> list[tuple[Site, Injection]]:
    """Each site with each of its errors. All get their first error before any gets a second."""
    found = [
        (turn, _rank(traced), site, Injection(site.function, error, number))
        for site, (traced, number) in _first_calls(trace).items()
        if _is_chosen(site, traced, options)
        for turn, error in enumerate(_errors(traced, options.result))
    ]
    if not found:
        chosen = ", among those chosen" if options.only or options.skip or options.result else ""
        raise CallproofError(
            f"the program made no call of Level Zero or OpenCL that can fail{chosen}",
            "`callproof record` and `callproof show` list its calls.",
        )
    return [(site, injection) for *_, site, injection in sorted(found, key=lambda it: it[:2])]


def _first_calls(trace: Trace) -> dict[Site, tuple[TracedFunction, int]]:
    """For each site, the number that `when` gives its first call that succeeded."""
    firsts: dict[Site, tuple[TracedFunction, int]] = {}
    for process in range(len(trace.processes)):
        made = Counter[int]()
        found: list[tuple[int, int]] = []
        for ids in trace.batches(_can_fail, process=process):
            functions = trace.function[ids]
            for function in np.unique(functions).tolist():
                calls = ids[functions == function]
                repeats = trace.repeats_of(calls)
                numbers = made[function] + np.cumsum(1 + repeats) - repeats
                made[function] += len(calls) + int(repeats.sum())
                worked = ~trace.failed[calls]
                samples, _ = trace.backtrace_classes(calls[worked])
                found += zip(samples.tolist(), numbers[calls.searchsorted(samples)], strict=True)
        for call, number in sorted(found):
            firsts.setdefault(Site.of(trace, call), (trace[call].traced, int(number)))
    return firsts


def _can_fail(traced: TracedFunction) -> bool:
    return traced.known and bool(plausible_errors(traced.api, traced.function))


def _is_chosen(site: Site, traced: TracedFunction, options: SweepOptions) -> bool:
    def named(patterns: Sequence[str]) -> bool:
        by_caller = site.inside is not None and selects(patterns, "ur", site.inside)
        return by_caller or selects(patterns, traced.api.name, site.function)

    return (not options.only or named(options.only)) and not named(options.skip)


def _errors(traced: TracedFunction, chosen: Sequence[str]) -> Iterator[str]:
    if not chosen:
        return iter(plausible_errors(traced.api, traced.function))
    api = load(traced.api.name)
    return iter(dict.fromkeys(name for it in chosen if (name := result_named(api, it))))


def require_results(chosen: Sequence[str]) -> None:
    for word in chosen:
        if not any(result_named(load(api), word) for api in ("ze", "cl")):
            raise CallproofError(
                f"neither Level Zero nor OpenCL has the error {word!r}",
                "Name one such as OUT_OF_HOST_MEMORY.",
            )


def _rank(traced: TracedFunction) -> int:
    """If time is short: work first, then what makes and ends objects, and queries last."""
    return 0 if traced.row.schedules else 2 if traced.row.has(Trait.QUERY) else 1
