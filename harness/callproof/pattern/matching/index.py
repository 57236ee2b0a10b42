"""Looks up a pattern's candidates by thread and by what its variables are bound to."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from callproof.bounded import BoundedCache
from callproof.objects import Object
from callproof.pattern.matching.bindings import Env, ThreadId, index_key
from callproof.pattern.matching.calls import CallMatcher
from callproof.pattern.matching.candidates import NUMBER, THREAD, find_candidates
from callproof.pattern.matching.timeline import Window
from callproof.pattern.syntax import Pattern
from callproof.trace import UNRECORDED, Ints

_SCANS_BEFORE_SORTING = 8
_MAX_REMEMBERED = 10_000
_PATIENCE = 64


class _Groups:
    """Finds the rows that hold a key: by scanning at first, and by sorting if that goes on."""

    def __init__(self, keys: NDArray[Any]) -> None:
        self.keys = keys
        self._scans = 0
        self._sorted: tuple[Ints, NDArray[Any]] | None = None

    def rows(self, key: int) -> Ints:
        if self._sorted is None:
            self._scans += 1
            if self._scans <= _SCANS_BEFORE_SORTING:
                return np.flatnonzero(self.keys == key)
            order = self.keys.argsort(kind="stable")
            self._sorted = order, self.keys[order]
        order, keys = self._sorted
        typed = keys.dtype.type(key)
        return order[keys.searchsorted(typed) : keys.searchsorted(typed, "right")]


class Index:
    def __init__(
        self, calls: CallMatcher, pattern: Pattern, span: range, process: int | None = None
    ) -> None:
        self._calls = calls
        self.pattern = pattern
        self.span, self.process = span, process
        """The ids that it covers, and of which process, if not of all."""
        self.candidates = find_candidates(calls, pattern, span, process)
        self.misses = 0
        """Candidates decoded in vain. Once they outnumber all, decoding all is cheaper."""
        self._names = sorted(pattern.variables)
        self._groups: dict[Hashable, _Groups] = {}
        self._decoded: dict[str, dict[Hashable, list[int]]] | None = None
        self._remembered = BoundedCache[Hashable, tuple[Ints, Ints, bool]](_MAX_REMEMBERED)

    def lookup(self, env: Env, window: Window) -> tuple[Ints, Ints, bool]:
        """The candidates' rows and ids, and whether every one of them matches."""
        if self._decoded is None and self.misses > len(self.candidates.ids) + _PATIENCE:
            self._decode_all()
        key = (window.process, window.thread, *map(env.get, self._names))
        if key not in self._remembered:
            self._remembered.keep(key, self._find(env, window))
        rows, ids, exact = self._remembered[key]
        within = slice(ids.searchsorted(window.low), ids.searchsorted(window.high))
        return rows[within], ids[within], exact

    def identities(self, name: str) -> NDArray[Any]:
        """For each candidate, a number that is equal just where the variable's values are."""
        return self._identity_groups(name).keys

    def _find(self, env: Env, window: Window) -> tuple[Ints, Ints, bool]:
        ids, exact = self.candidates.ids, self.candidates.exact
        conditions = self._extent(window)
        for name in self.candidates.columns.keys() & env.keys():
            condition, precise = self._condition(name, env[name])
            conditions += [condition] if condition else []
            exact &= precise
        choices = [groups.rows(key) for groups, key in conditions]
        for name, by_key in (self._decoded or {}).items():
            if name in env and (key := index_key(env[name])) is not UNRECORDED:
                either = {*by_key.get(key, ()), *by_key.get(UNRECORDED, ())}
                choices.append(np.array(sorted(either), np.int64))
        if not choices:
            return np.arange(len(ids)), ids, exact
        rows = min(choices, key=len)
        for groups, wanted in conditions if len(choices) > 1 else ():
            rows = rows[groups.keys[rows] == wanted]
        return rows, ids[rows], exact

    def _extent(self, window: Window) -> list[tuple[_Groups, int]]:
        trace, by_thread = self._calls.trace, window.thread is not None
        if len(trace.threads if by_thread else trace.processes) == 1:
            return []
        if by_thread not in self._groups:
            column = trace.thread if by_thread else trace.process
            self._groups[by_thread] = _Groups(column[self.candidates.ids])
        return [
            (self._groups[by_thread], window.process if window.thread is None else window.thread)
        ]

    def _condition(self, name: str, bound: Hashable) -> tuple[tuple[_Groups, int] | None, bool]:
        """What a row must hold to agree with `bound`, and whether that is enough."""
        column = self.candidates.columns[name]
        if column.domain == THREAD:
            if isinstance(bound, ThreadId):
                return (self._identity_groups(name), bound.index), True
            return None, False
        if isinstance(bound, Object) and bound.type == column.domain:
            return (self._identity_groups(name), bound.index), True
        key = index_key(bound)
        if not isinstance(key, int) or not 0 <= key < 2**64:
            return None, False
        if ("raw", name) not in self._groups:
            self._groups["raw", name] = _Groups(column.values)
        return (self._groups["raw", name], int(key)), column.domain == NUMBER

    def _identity_groups(self, name: str) -> _Groups:
        if name not in self._groups:
            column = self.candidates.columns[name]
            keys: NDArray[Any] = column.values
            if column.domain not in (NUMBER, THREAD):
                keys = self._calls.objects.identify(self.candidates.ids, column.domain, keys)
            self._groups[name] = _Groups(keys)
        return self._groups[name]

    def _decode_all(self) -> None:
        names = self.pattern.variables - self.candidates.columns.keys()
        self._decoded = {name: defaultdict(list) for name in names}
        self._remembered.clear()
        for row, call in enumerate(self.candidates.ids.tolist() if names else ()):
            for env in self._calls.match(self.pattern, call, {}, lenient=True):
                for name in names:
                    self._decoded[name][index_key(env.get(name, UNRECORDED))].append(row)
