"""Guesses entries, and keeps those that hold in every trace and that a mutation can break."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from callproof import progress
from callproof.api import Function
from callproof.api.semantics import Action
from callproof.errors import CallproofError
from callproof.expect.checking import check_entry
from callproof.expect.drafting.samples import ChosenCalls, Sample, made_by, spread
from callproof.expect.drafting.steps import DraftStep, common_steps
from callproof.expect.loading import loads
from callproof.expect.model import Entry
from callproof.expect.mutation import mutate
from callproof.findings import Status
from callproof.pattern import catalog
from callproof.trace import Trace
from callproof.yamlfile.reader import literal

Guess = dict[str, Any]
"""An entry, or a part of one, as YAML."""

_MAX_INNER_STEPS = 6
_MAX_OUTLINE_STEPS = 16
_MAX_ATTEMPTS = 6
_COMMANDS = {"ze": "+ze-append", "cl": "+cl-enqueue"}
_HOST_WAITS: dict[str, Any] = {"ze": "+ze-host-wait", "cl": ["clFinish", "clWaitForEvents"]}


def draft_entries(
    traces: Sequence[Trace], functions: Sequence[str], regions: Sequence[str]
) -> list[Guess]:
    """For each region, or else the whole run: its outline, and what each UR function does."""
    entries: list[Guess] = []
    for region in regions or (None,):
        drafter = _Drafter([ChosenCalls(it, functions, region) for it in traces], region)
        with progress.task("drafting"):
            entries += drafter.outline()
            for function in drafter.ur_functions():
                for blocking in (False, True) if "blocking" in function.uses else (None,):
                    entries += drafter.inside(function, blocking)
    return entries


class _Drafter:
    def __init__(self, choices: Sequence[ChosenCalls], region: str | None) -> None:
        self._choices, self._region = choices, region
        for choice in choices:
            if not len(choice.calls):
                raise _nothing_chosen(choice)

    def ur_functions(self) -> list[Function]:
        """In the order of their first calls."""
        trace, calls = self._choices[0].trace, self._choices[0].calls
        _, firsts = np.unique(trace.function[calls], return_index=True)
        ordered = (trace[it] for it in calls[np.sort(firsts)])
        return list({it.name: it.function for it in ordered if it.api == "ur"}.values())

    def outline(self) -> Iterator[Guess]:
        samples = [sample for choice in self._choices for sample in choice.outlines()]
        if not samples:
            return
        steps = common_steps(samples, _MAX_OUTLINE_STEPS, only_handles=True)
        scope = {} if self._region is None else {"region": literal(self._region)}
        name = f"the order of the calls in {scope.get('region', 'the run')}"
        guess = {"name": name, **scope, "sequence": list(map(_plain, steps))}
        if len(steps) > 1 and self._holds(guess) and self._can_break(guess, samples):
            yield guess

    def inside(self, function: Function, blocking: bool | None) -> Iterator[Guess]:
        chosen = [(it.trace, it.of_function(function.name, blocking)) for it in self._choices]
        if not all(len(ids) for _, ids in chosen):
            return
        samples = [made_by(trace, it) for trace, ids in chosen for it in spread(ids.tolist())]
        fixed = {} if blocking is None else {function.uses["blocking"]: blocking}
        bare = _plain({"call": function.name, "args": fixed})
        body = self._sequence(samples, fixed) or {"inside": bare}
        for extra in _extras(function, samples, blocking):
            alone = self._scoped({"inside": bare, **extra})
            if self._holds(alone) and self._can_break(alone, samples):
                body |= extra
        if len(body) > 1:
            subject = f"a blocking {function.name}" if blocking else function.name
            where = "" if self._region is None else f" in {literal(self._region)}"
            yield {"name": f"what {subject} does{where}", **self._scoped(body)}

    def _sequence(self, samples: list[Sample], fixed: DraftStep) -> Guess | None:
        """Each call that refutes a guess joins the samples for the next."""
        for _ in range(_MAX_ATTEMPTS):
            opener, *steps = common_steps(samples, 1 + _MAX_INNER_STEPS)
            if not steps:
                break
            opener["args"] = fixed | opener.get("args", {})
            inner = [_plain(step | {"inside": None}) for step in steps]
            body = {"inside": _plain(opener), "sequence": inner}
            if self._holds(guess := self._scoped(body)):
                return body if self._can_break(guess, samples) else None
            samples += self._exceptions(guess, opener["call"])
        return None

    def _scoped(self, body: Guess) -> Guess:
        return body if self._region is None else {"region": literal(self._region), "expect": body}

    def _holds(self, guess: Guess) -> bool:
        entry = _entry(guess)
        return entry is not None and all(
            check_entry(entry, it.trace).status == Status.PASSED for it in self._choices
        )

    def _exceptions(self, guess: Guess, name: str) -> Iterator[Sample]:
        if not (entry := _entry(guess)):
            return
        for trace in (it.trace for it in self._choices):
            calls = {call for it in check_entry(entry, trace).findings for call in it.calls}
            yield from (made_by(trace, it) for it in sorted(calls) if trace[it].name == name)

    def _can_break(self, guess: Guess, samples: Sequence[Sample]) -> bool:
        """A mutant is a copy of its trace, so the start of one is tried first."""
        entry, trace = _entry(guess), samples[0].trace
        assert entry
        start = trace.head(trace.nested_end(samples[0].calls[-1].id))
        if (verdict := mutate(entry, start)).status == Status.SKIPPED:
            verdict = mutate(entry, trace)
        return verdict.status == Status.PASSED


def _extras(
    function: Function, samples: Sequence[Sample], blocking: bool | None
) -> Iterator[Guess]:
    """A sequence passes over further calls. These are the ones that cost time."""
    apis = {call.api for sample in samples for call in sample.calls[1:]}
    if function.semantics.action is not Action.COMMAND or len(apis) != 1 or "ur" in apis:
        return
    [api] = apis
    commands = sum(catalog.is_named(it.function, [_COMMANDS[api]]) for it in samples[0].calls)
    if commands:
        yield {"count": {"of": _COMMANDS[api], "is": commands}}
    if not blocking:
        yield {"never": _HOST_WAITS[api]}


def _entry(guess: Guess) -> Entry | None:
    """None if the loader would refuse it, or warn of it."""
    try:
        [entry] = loads({"expect": [guess]}).entries
    except CallproofError:
        return None
    return None if entry.warnings else entry


def _plain(step: DraftStep) -> DraftStep | str:
    kept = {key: value for key, value in step.items() if value}
    return kept if len(kept) > 1 else kept["call"]


def _nothing_chosen(choice: ChosenCalls) -> CallproofError:
    trace, region = choice.trace, choice.region
    marked = sorted({it.name for it in trace.regions})
    if region is not None and region not in marked:
        listed = ", ".join(marked[:10]) or "none"
        return CallproofError(f"{trace.path} has no region {region!r}", f"It has: {listed}.")
    what = " or ".join(choice.functions) or "a function that does work"
    return CallproofError(
        f"in {trace.path}, the program made no successful call of {what}"
        + ("" if region is None else f" in the region {region!r}"),
        "Choose among the outermost calls that `callproof show` lists.",
    )
