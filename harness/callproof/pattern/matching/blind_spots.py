"""What a trace cannot say about a pattern."""

from callproof.api import UR_RELEASES, every_api
from callproof.api.model import Api, Function
from callproof.pattern import catalog
from callproof.pattern.syntax import Pattern
from callproof.trace import UNKNOWN_RELEASE, Coverage, Trace


def blind_spot(trace: Trace, pattern: Pattern) -> str | None:
    """Why calls that match may have been made, or could not be, without the trace showing it."""
    apis = every_api()
    named = [(apis[i], f) for call in pattern.calls for i, f in catalog.functions_named(call)]
    usable = [(api, function) for api, function in named if _has_arguments(function, pattern)]
    if all(api.name == "ur" for api, _ in usable) and (reason := _absent(trace, pattern, usable)):
        return reason
    releases = {process.ur_release for process in trace.processes}
    for release in sorted(releases.intersection(UR_RELEASES), key=str):
        if not any(api.name != "ur" or api.release == release for api, _ in usable):
            if any(api.name != "ur" or api.release == release for api, _ in named):
                return f"no function has the parameters of {pattern} in UR {release}"
            return f"{' or '.join(pattern.calls)} does not exist in UR {release}"
    for api_name, name in dict.fromkeys((api.name, function.name) for api, function in usable):
        if reason := Coverage.of(trace).why_hidden(api_name, name):
            return f"{name} is not in the trace: {reason}"
    if reason := missing_callers(trace, pattern):
        return reason
    if Coverage.of(trace).lost_names:
        return "the trace has calls whose names were lost"
    return next(filter(None, (blind_spot(trace, it) for it in pattern.ancestors)), None)


def missing_callers(trace: Trace, pattern: Pattern) -> str | None:
    if any(it.name == catalog.CALLER.name for it in pattern.args) and not trace.has_backtraces:
        return "the trace has no backtraces, so `caller` cannot be told"
    return next(filter(None, (missing_callers(trace, it) for it in pattern.ancestors)), None)


def _absent(trace: Trace, pattern: Pattern, usable: list[tuple[Api, Function]]) -> str | None:
    """Why someone's own build of UR may have none of these functions."""
    names, spelled = {function.name for _, function in usable}, " or ".join(pattern.calls)
    called = any(catalog.is_named(traced.function, pattern.calls) for traced in trace.functions)
    in_every_release = {api.release for api, _ in usable} >= set(UR_RELEASES)
    for process in () if called else trace.processes:
        if process.ur_functions and names.isdisjoint(process.ur_functions):
            return f"{spelled} does not exist in the header that --ur-header named"
        if process.ur_release == UNKNOWN_RELEASE and not in_every_release:
            return f"{spelled} may not exist in this build of UR; record with --ur-header"
    return None


def _has_arguments(function: Function, pattern: Pattern) -> bool:
    return all(catalog.parameter(function, argument.name) for argument in pattern.args)
