"""Matches one call at a time. This is the meaning of a pattern; the columns only speed it up."""

from collections.abc import Mapping
from functools import cache, cached_property, lru_cache

from callproof.objects import Object, Objects
from callproof.objects.kernels import Kernels
from callproof.pattern import catalog
from callproof.pattern.matching.bindings import Env, ThreadId, distinct, freeze
from callproof.pattern.matching.blind_spots import blind_spot
from callproof.pattern.matching.budget import Budget
from callproof.pattern.matching.callers import CallerNames
from callproof.pattern.matching.comparing import ValueMatcher
from callproof.pattern.matching.durations import duration_of
from callproof.pattern.syntax import Expected, Null, Pattern, ResultClass
from callproof.trace import UNRECORDED, UNWRITTEN, Call, Coverage, Trace

ParameterNames = tuple[str | None, ...]
"""For each argument of a pattern, the header's name for it; None in an unknown function."""
Overrides = Mapping[int, Mapping[str, object]]
"""By call and parameter, values to match in place of those recorded."""

_CACHED_CALLS = 4
"""Each keeps its whole block in memory."""


class CallMatcher:
    def __init__(self, trace: Trace, overrides: Overrides | None = None) -> None:
        self.trace = trace
        self.overrides = overrides or {}
        self.budget = Budget(len(trace))
        self.call = lru_cache(_CACHED_CALLS)(trace.__getitem__)
        self._caller_names = cache(CallerNames)
        self.unknowns = 0
        """How often a comparison has met what the trace does not tell."""
        self.last_unknown = 0
        """The call in which it last did."""
        self.torn = {
            process
            for gap in trace.gaps
            for process in (range(len(trace.processes)) if gap.process is None else [gap.process])
        }
        """Processes in which a call that seems unfinished may have returned."""
        self._signatures: dict[int, tuple[Pattern, dict[int, ParameterNames]]] = {}
        self._blind_spots: dict[int, str | None] = {}

    @cached_property
    def objects(self) -> Objects:
        return Objects.of(self.trace)

    def signatures(self, pattern: Pattern) -> dict[int, ParameterNames]:
        """By index into the trace's functions, for those that the pattern could match."""
        if id(pattern) not in self._signatures:
            found: dict[int, ParameterNames] = {}
            for index, traced in enumerate(self.trace.functions):
                if catalog.is_named(traced.function, pattern.calls):
                    members = [catalog.parameter(traced.function, a.name) for a in pattern.args]
                    if all(members) or not traced.known:
                        found[index] = tuple(member.name if member else None for member in members)
            self._signatures[id(pattern)] = pattern, found
        return self._signatures[id(pattern)][1]

    def blind_spot(self, pattern: Pattern) -> str | None:
        if id(pattern) not in self._blind_spots:
            self.signatures(pattern)
            self._blind_spots[id(pattern)] = blind_spot(self.trace, pattern)
        return self._blind_spots[id(pattern)]

    def match(self, pattern: Pattern, call_id: int, env: Env, lenient: bool = False) -> list[Env]:
        """Each way to extend `env` so that the call matches."""
        self.budget.spend()
        signature = self.signatures(pattern).get(int(self.trace.function[call_id]))
        if signature is None:
            return []
        call, comparison = self.call(call_id), self.comparison(call_id, lenient)
        envs = [env]
        for argument, name in zip(pattern.args, signature, strict=True):
            envs = _extend(
                comparison, argument.value, self.argument(call, name, argument.value), envs
            )
            if not envs:
                return []
        envs = self.match_result(pattern.result, call, comparison, envs)
        if pattern.thread is not None:
            envs = _extend(comparison, pattern.thread, ThreadId(call.thread, call.tid), envs)
        if pattern.inside and envs:
            envs = self.match_ancestors(pattern.inside, call, envs, lenient)
        if outside := pattern.outside:
            envs = [it for it in envs if not self.match_ancestors(outside, call, [it], not lenient)]
            if envs and self._may_lack_ancestor(outside, call):
                return _extend(comparison, Null(), UNRECORDED, envs)
        return envs

    def comparison(self, call_id: int, lenient: bool) -> ValueMatcher:
        def on_unknown() -> None:
            self.unknowns += 1
            self.last_unknown = call_id

        return ValueMatcher(
            lenient,
            self.budget,
            lambda value: freeze(value, call_id, self.objects),
            on_unknown,
            lambda one: self._may_be_reborn(one, call_id),
        )

    def argument(self, call: Call, name: str | None, wanted: Expected) -> object:
        if name is None:
            return UNRECORDED
        if name in self.overrides.get(call.id, ()):
            return self.overrides[call.id][name]
        if name == catalog.CALLER.name:
            return self._caller_names(wanted).of(call.backtrace)
        if name == catalog.DURATION.name:
            return duration_of(call)
        if name == catalog.KERNEL_NAME.name:
            return Kernels.of(self.trace).at(call.id) or UNRECORDED
        value = call.args.get(name, UNRECORDED)
        return UNRECORDED if value is UNWRITTEN and self._return_lost(call) else value

    def match_result(
        self, result: ResultClass | Expected, call: Call, comparison: ValueMatcher, envs: list[Env]
    ) -> list[Env]:
        if result is ResultClass.ANY:
            return envs
        if self._return_lost(call):
            value = Null() if isinstance(result, ResultClass) else result
            return _extend(comparison, value, UNRECORDED, envs)
        if result is ResultClass.INJECTED:
            return envs if call.injected else []
        if isinstance(result, ResultClass):
            outcome = ResultClass.ERROR if call.failed else ResultClass.SUCCESS
            return (
                envs if result is (ResultClass.UNFINISHED if call.end is None else outcome) else []
            )
        if call.result is None:
            return []
        # OpenCL tells its error only to a caller who asks; an unknown UR's errors have no names.
        untold = call.result.startswith("unknown" if call.known else ("unknown", "0x"))
        return _extend(comparison, result, UNRECORDED if untold else call.result, envs)

    def match_ancestors(
        self, pattern: Pattern, call: Call, envs: list[Env], lenient: bool
    ) -> list[Env]:
        found: list[Env] = []
        for parent in self.trace.with_enclosing(int(self.trace.parent[call.id])):
            found += [way for env in envs for way in self.match(pattern, parent, env, lenient)]
        return distinct(found)

    def _may_lack_ancestor(self, pattern: Pattern, call: Call) -> bool:
        gaps = self.trace.gaps_of(call.process)
        return bool(self.blind_spot(pattern)) or any(gap.start <= call.start for gap in gaps)

    def _may_be_reborn(self, one: Object, call: int) -> bool:
        """Whether a call that was filtered out may have made another object at its address."""
        coverage = Coverage.of(self.trace)
        if not coverage.hides(one.type, "creates", "also_creates"):
            return False
        unseen = one.created is None or coverage.hides(one.type, "releases", "destroys")
        return unseen or (one.end is not None and one.end[0] < call)

    def _return_lost(self, call: Call) -> bool:
        return call.end is None and call.process in self.torn


def _extend(
    comparison: ValueMatcher, value: Expected, actual: object, envs: list[Env]
) -> list[Env]:
    found = [way for env in envs for way in comparison.match(value, actual, env)]
    return distinct(found) if len(found) > 1 else found
