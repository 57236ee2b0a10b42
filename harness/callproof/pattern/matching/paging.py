"""Keeps a pattern's index for one page of a long trace, and for all of it only where it must."""

from collections.abc import Iterator

from callproof.pattern.matching.calls import CallMatcher
from callproof.pattern.matching.index import Index
from callproof.pattern.matching.timeline import Window
from callproof.pattern.syntax import Pattern

PAGE_CALLS = 1 << 18
"""Few enough that the blocks of a page stay decoded for all patterns of an entry."""

_CANDIDATES_PER_PASS = 4_000_000
"""Not having to keep this many is worth reading the trace once more."""


class Pager:
    def __init__(self, calls: CallMatcher, pattern: Pattern) -> None:
        self._calls, self._pattern = calls, pattern
        self._index = Index(calls, pattern, range(0))
        self._process: int | None = None
        self._by_process = False
        """Whether there are too many candidates for the processes to share one index."""
        self._calls_read = self._candidates_read = 0

    def pages(self, window: Window) -> Iterator[tuple[Index, Window]]:
        """The window in consecutive parts, each with an index that covers it."""
        while window.low < window.high:
            index = self._covering(window.process, window.low, window.low + 1)
            if window.high <= (stop := index.span.stop):
                yield index, window
                return
            yield index, window._replace(high=stop)
            window = window._replace(low=stop)

    def covering(self, window: Window) -> Index:
        """One index for all of the window, however long."""
        if window.low >= window.high:
            return self._index
        return self._covering(window.process, window.low, window.high)

    def _covering(self, process: int, low: int, high: int) -> Index:
        span, total = self._index.span, len(self._calls.trace)
        if span.start <= low and high <= span.stop and self._index.process in (None, process):
            return self._index
        if process != self._process:
            self._process = process
            self._by_process |= self._candidates_read > _CANDIDATES_PER_PASS
            if self._by_process:
                self._calls_read = self._candidates_read = 0
        too_long = high - low > 2 * PAGE_CALLS
        if too_long or total <= PAGE_CALLS or (low < span.start and self._has_reread_enough()):
            span = range(total)
        else:
            span = range(low, min(max(high, low + PAGE_CALLS), total))
        self._index = Index(self._calls, self._pattern, span, process if self._by_process else None)
        self._calls_read += len(span)
        self._candidates_read += len(self._index.candidates.ids)
        return self._index

    def _has_reread_enough(self) -> bool:
        """Stretches that overlap, as those of `after` do, come back to the same pages."""
        passes = self._calls_read / len(self._calls.trace)
        return passes >= 1 + self._candidates_read / max(passes, 1) / _CANDIDATES_PER_PASS
