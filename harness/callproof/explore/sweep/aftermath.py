"""What a trace shows of an injected failure: who heard of it, and where the run ended."""

from collections.abc import Collection, Hashable, Iterator
from functools import cached_property
from itertools import islice

from callproof import report
from callproof.api.semantics import Action, Trait
from callproof.api.semantics.results import blames_caller
from callproof.findings import Layer
from callproof.trace import Call, Trace

_MAX_FAILURES = 1000


def refusals(trace: Trace, since: int = 0) -> Iterator[tuple[Hashable, Call]]:
    """The errors that the program itself got, each with what makes it the same in another run."""
    for ids in trace.failures(range(since, len(trace))):
        for call in map(trace.__getitem__, ids[ids >= since]):
            if _is_programs_own(call):
                yield (call.name, str(call.result)), call


def _is_programs_own(call: Call) -> bool:
    """An adapter also calls the driver outside of UR's calls, as when the process exits."""
    by_adapter = call.backtrace and "libur_adapter_" in call.backtrace[0].module
    return call.parent is None and not by_adapter


class Aftermath:
    def __init__(self, trace: Trace, usual: Collection[Hashable]) -> None:
        """`usual` are the `refusals` of the clean runs."""
        self._trace, self._usual = trace, usual
        failures = [trace[it] for it in islice(trace.injected_calls(), _MAX_FAILURES)]
        self.firsts = list({it.process: it for it in reversed(failures)}.values())
        """The first failure of each process."""
        self.firsts.sort(key=lambda it: it.id)
        self._met = {trace.outermost(it.id) for it in failures}
        self._threads = {it.thread for it in failures}

    @property
    def was_last_call(self) -> bool:
        """Whether no later call of the function was made, so that `+` would change nothing."""
        trace = self._trace
        if not self.firsts or trace.gaps:
            return False
        calls = trace.named(self.firsts[0].name)
        return all(calls[trace.process[calls] == it.process][-1] == it.id for it in self.firsts)

    @cached_property
    def outer(self) -> Call:
        """The outermost call around the first failure."""
        return self._trace[self._trace.outermost(self.firsts[0].id)]

    @cached_property
    def told(self) -> Call | None:
        """The call that passed the failure on to the program, at once or later."""
        for kind, call in refusals(self._trace, self.outer.id):
            is_news = kind not in self._usual and not blames_caller(str(call.result))
            if is_news or call.id in self._met:
                return call
        return None

    @property
    def may_know(self) -> bool:
        """An answer can tell too: there is no device, or it lacks a feature."""
        worked = any(it.row.action is Action.COMMAND for it in self._trace.functions)
        row = self.outer.traced.row
        asked = row.has(Trait.QUERY) and not row.asks_for_completion
        return bool(self.told) or asked or not worked

    @property
    def telling(self) -> str:
        if self.told:
            return f"{self.told.name} returned {self.told.result}"
        return f"{self.outer.name} hid the failure" if self.outer.api == "ur" else "nobody was told"

    @property
    def at_fault(self) -> Layer | None:
        """Once UR has told the program, either of the two may have gone wrong."""
        if _is_programs_own(self.firsts[0]):
            return Layer.PROGRAM
        return Layer.ADAPTER if self.ended_in_failing_call or not self.told else None

    @cached_property
    def last_call(self) -> Call | None:
        """The call that the run ended in, or the poll on which it hung."""
        trace, hung = self._trace, self._trace.info.timed_out
        ids = report.outermost_unfinished(trace) + (report.last_polls(trace) if hung else [])
        calls = (it for it in map(trace.__getitem__, ids) if hung or self._was_running(it))
        return max(calls, key=lambda it: (it.thread in self._threads, it.id), default=None)

    @property
    def ended_in_failing_call(self) -> bool:
        return self.last_call is not None and self.last_call.id in self._met

    def _was_running(self, call: Call) -> bool:
        """Rather than one of the calls that other threads are in when a process ends."""
        trace = self._trace
        threads = [it for it in trace.active_threads if trace.threads[it].process == call.process]
        if call.id in self._met or len(threads) == 1:
            return True
        latest = max(threads, key=lambda it: next(trace.last_calls(it)))
        return call.thread == latest and not call.traced.row.blocks_host
