"""A plain `callproof why`: the first fatal result, what still waits, and where each thread is."""

from collections.abc import Iterable, Iterator, Sequence

from callproof.order import Explanation
from callproof.order.in_flight import Launches
from callproof.report.diagnosis import Diagnosis, Fatal
from callproof.report.style import Look, Span, counted, paint
from callproof.report.text.backtrace import site_lines
from callproof.report.text.explanation import Explainer
from callproof.report.text.threads import dump_lines
from callproof.trace import Coverage, Ending
from callproof.trace.whereabouts import last_site

_MAX_DETAILED = 12


def diagnosis_lines(diagnosis: Diagnosis, look: Look, unfold: bool = False) -> list[str]:
    lines: list[str] = []
    for paragraph in _Paragraphs(diagnosis, look).all(unfold):
        if text := "\n".join(paragraph).strip("\n"):
            lines += ["", *text.split("\n")]
    return lines[1:]


class _Paragraphs:
    def __init__(self, diagnosis: Diagnosis, look: Look) -> None:
        self._diagnosis, self._trace, self._look = diagnosis, diagnosis.trace, look
        self._tree = Explainer(diagnosis.trace, look).tree

    def all(self, unfold: bool) -> Iterator[Iterable[str]]:
        diagnosis = self._diagnosis
        yield from map(self._fatal, diagnosis.fatal)
        dump = [paint(it, self._look.color) for it in dump_lines(diagnosis.dump, unfold)]
        crashed = any(it.fault for it in diagnosis.dump.threads)
        yield dump if crashed else ()
        yield from map(self._tree, diagnosis.waiting)
        if more := diagnosis.unexplained:
            yield [f"{more:,} more did not return; `callproof show --failed` lists them."]
        if not (diagnosis.fatal or diagnosis.waiting or crashed):
            yield [self._all_returned()]
        yield () if crashed else dump
        yield from map(self._last_call, diagnosis.last_calls)
        yield self._in_flight(diagnosis.in_flight)

    def _all_returned(self) -> str:
        trace = self._trace
        recorded = "recorded " if Coverage.of(trace).warnings else ""
        if trace.info.ending is Ending.EXITED:
            return f"Every {recorded}call returned."
        if trace.info.ending is Ending.SIGNALLED:
            return f"No thread was inside a {recorded}call when {trace.info.signal_name} came."
        return "If the workload hangs, it does so outside the calls that are traced."

    def _last_call(self, call_id: int) -> Iterator[str]:
        call = self._trace[call_id]
        yield from self._tree(Explanation(call_id, f"the last call of thread {call.tid}"))
        if not call.site and (site := last_site(self._trace, call_id)):
            for line in site_lines(site, "    after a call at "):
                yield paint(line, self._look.color)

    def _fatal(self, fatal: Fatal) -> Iterator[str]:
        yield from self._tree(Explanation(fatal.call, f"the first to report that {fatal.report}"))
        yield ""
        yield from self._in_flight(fatal.in_flight)
        if not fatal.in_flight:
            yield "The trace shows no kernel in flight."

    def _in_flight(self, launches: Sequence[Launches]) -> Iterator[str]:
        if not launches:
            return
        names = dict.fromkeys(it.kernel or "a kernel of unknown name" for it in launches)
        listed = ", ".join(f'"{name}"' for name in names)
        yield paint([Span("kernels in flight: ", "strong"), Span(listed)], self._look.color)
        for it in launches[:_MAX_DETAILED]:
            text = "submitted, and not seen complete"
            if it.count > 1:
                text += f"; the first of {counted(it.count, 'such launch', 'such launches')}"
            if it.blocked:
                text += f"; {'it' if it.count == 1 else f'{it.blocked:,}'} cannot start"
            yield from self._tree(Explanation(it.first, text))
