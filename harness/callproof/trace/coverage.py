"""The one account of what a trace lacks. Whatever depends on a missing call cannot pass."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from callproof.api import Function, annotate, every_api
from callproof.api.semantics import Action, Aspect, Part, Trait
from callproof.trace.metadata import filtered
from callproof.trace.trace import Trace

_LIBRARIES = {"ur": "libur_|libsycl", "ze": "libze_", "cl": "libOpenCL"}
"""For traces that do not list the APIs of each process."""


@dataclass(frozen=True)
class Omission:
    """Calls of one function that are not in the trace, or are there without their meaning."""

    api: str
    function: Function
    aspects: Aspect
    """What is not known because of it."""
    reason: str
    process: int | None = None
    """None for all that use the API."""
    since: int = 0


class Coverage:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._unrecorded = {k: v for it in trace.processes for k, v in it.unrecorded.items()}
        self.hides_functions = bool(trace.info.only or trace.info.skip or self._unrecorded)

    @classmethod
    def of(cls, trace: Trace) -> Self:
        return trace.derived(cls)

    @property
    def gap_reasons(self) -> list[str]:
        return [f"the trace has a gap: {gap.reason}" for gap in self._trace.gaps]

    @property
    def losses(self) -> list[str]:
        """Why calls are missing that no filter left out: gaps, and APIs that went unrecorded."""
        return list(dict.fromkeys([*self.gap_reasons, *self._unrecorded.values()]))

    @property
    def warnings(self) -> list[str]:
        """For a person: whatever makes the trace less than all the calls of the run."""
        info = self._trace.info
        filters = [*(f"--only {it}" for it in info.only), *(f"--skip {it}" for it in info.skip)]
        return [f"recorded with {it}" for it in filters] + self._trace.warnings

    @property
    def lost_names(self) -> bool:
        return not all(traced.name.isidentifier() for traced in self._trace.functions)

    def why_hidden(self, api: str, function: str) -> str | None:
        """Why calls of this function may be missing throughout, if they may."""
        if option := filtered(self._trace.info.only, self._trace.info.skip, api, function):
            return f"{function} was left out of the trace by {option}"
        return self._unrecorded.get(api)

    @cached_property
    def hidden(self) -> list[Omission]:
        """The functions that a filter left out, or whose calls went around the tracer."""
        return [
            Omission(api.name, it, it.semantics.aspects(api.name), reason)
            for api in (every_api() if self.hides_functions else ())
            for name in api.functions
            if (reason := self.why_hidden(api.name, name)) and (it := api.functions[name])
        ]

    def hides(self, handle_type: str, *parts: Part) -> bool:
        """Whether calls may be missing in which such a handle plays one of these parts."""
        return any((handle_type, part) in self._hidden_parts for part in parts)

    @cached_property
    def _hidden_parts(self) -> set[tuple[str, Part]]:
        return {
            (member.base, part)
            for function in (it.function for it in self.hidden)
            for part, name in function.uses.items()
            for member in (*function.params, function.returns)
            if member.name == name
        }

    @cached_property
    def opaque(self) -> list[Omission]:
        """The functions that were called, and whose arguments or effects are not known."""
        return list(self._opaque())

    def _opaque(self) -> Iterator[Omission]:
        trace = self._trace
        for traced in trace.functions:
            api, name = traced.api.name, traced.name
            row = traced.row if traced.known else annotate(api, traced.function, False).semantics
            if traced.known and row.action is Action.NOT_MODELLED:
                aspects = row.aspects(api) & ~Aspect.CALLS
                reason = f"callproof does not know what {name} does"
            elif traced.known or (row.has(Trait.QUERY) and row.aspects(api) is Aspect.CALLS):
                continue
            else:
                aspects, reason = row.aspects(api), f"the arguments of {name} are not known"
            calls = trace.named(name)
            calls = calls[~trace.failed[calls]] if traced.known else calls
            firsts = {trace.process.item(call): call for call in reversed(calls)}
            for process, call in firsts.items():
                since = trace.start.item(call)
                yield Omission(api, traced.function, aspects, reason, process, since)

    def lacks(self, process: int, aspects: Aspect) -> list[Omission]:
        """What keeps these aspects of one process from being known: the first cause in each API."""
        first: dict[str, Omission] = {}
        for it in sorted((*self.hidden, *self.opaque), key=lambda it: it.since):
            if it.api not in first and it.process in (None, process) and it.aspects & aspects:
                first[it.api] = it
        return [it for it in first.values() if it.process == process or self._uses(process, it.api)]

    def _uses(self, process: int, api: str) -> bool:
        image = self._trace.processes[process]
        by_name = (re.search(_LIBRARIES[api], it) for it in image.libraries if not image.apis)
        if api in image.unrecorded or api in image.apis or any(by_name):
            return True
        return process in self._trace.process[self._trace.where(lambda it: it.api.name == api)]
