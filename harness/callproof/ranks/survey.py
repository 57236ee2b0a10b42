"""What each trace of a folder answers to one question, and how to speak of some of them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from callproof import report
from callproof.errors import CallproofError
from callproof.findings import Share
from callproof.parallel import in_parallel
from callproof.ranks.folder import is_unfinished, recordings
from callproof.ranks.numbering import Numbering, listed_ranks
from callproof.report.style import counted
from callproof.trace import Coverage, RunInfo, StackInfo, Trace

_MAX_NAMED = 4
_MAX_LINES = 12
_NUMBER = re.compile(r"\b(?:0x[0-9a-f]+|[0-9]+(?:[,.][0-9]+)*)\b")

_T = TypeVar("_T")
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Reading(Generic[_T]):
    """What a worker sends back about one trace."""

    run: RunInfo | None = None
    answer: _T | None = None
    fault: str = ""
    warnings: Sequence[str] = ()


class Survey(Generic[_T]):
    def __init__(self, folder: Path, ask: Callable[[Trace], _T], doing: str) -> None:
        paths = recordings(folder)
        label = f"{doing} {counted(len(paths), 'trace')}"
        readings = dict(zip(paths, in_parallel(partial(_read, ask), paths, label), strict=True))
        self._numbering = Numbering({path: it.run for path, it in readings.items()})
        self.ranks = self._numbering.ranks
        paths.sort(key=lambda path: self.ranks.get(path, 0))
        self.readings = {path: readings[path] for path in paths}
        self.answers = {p: it.answer for p, it in self.readings.items() if it.answer is not None}
        self.size = counted(
            len(paths) + len(self._numbering.missing), "rank" if self.ranks else "trace"
        )
        """Such as "512 ranks", of which some may have no trace."""

    @property
    def faults(self) -> list[str]:
        """Why the folder is not the whole of a run."""
        faults = [(path, it.fault) for path, it in self.readings.items() if it.fault]
        kinds = grouped((text.replace(str(path), ""), path) for path, text in faults).values()
        lines = [
            f"{self.share(paths)}, such as: " * (len(paths) > 1) + self.readings[paths[0]].fault
            for paths in kinds
        ]
        return at_most([*self._numbering.faults, *lines])

    @property
    def stacks(self) -> dict[StackInfo, Share]:
        """The most common first."""
        stacks = {path: it.run.stack for path, it in self.readings.items() if it.run}
        alike = sorted(grouped((str(it), path) for path, it in stacks.items()).values(), key=len)
        return {stacks[paths[0]]: self.share(paths) for paths in reversed(alike)}

    @property
    def warnings(self) -> list[str]:
        said = [(text, path) for path, it in self.readings.items() for text in it.warnings]
        return at_most([f"{share}: {text}" for text, share in self.folded(said)])

    def folded(self, said: Iterable[tuple[str, Path]]) -> list[tuple[str, Share]]:
        """One of each kind of text, with the traces that gave its like; the rarest first."""
        kinds = grouped((without_numbers(text), (text, path)) for text, path in said).values()
        found = [(alike[0][0], self.share([path for _, path in alike])) for alike in kinds]
        return sorted(found, key=lambda it: len(it[1].traces))

    def share(self, traces: Iterable[Path]) -> Share:
        """Names these traces, or the others if those are fewer."""
        chosen = dict.fromkeys(traces)
        others = [path for path in self.readings if path not in chosen]
        missing = self._numbering.missing
        text = f"in {len(chosen):,} of {self.size}"
        if len(chosen) <= len(others) + len(missing):
            text += f" ({self.names(chosen)})"
        elif others or missing:
            text += f" (all but {self.names(others, missing)})"
        return Share(tuple(chosen), tuple(self.ranks[it] for it in chosen if self.ranks), text)

    def names(self, traces: Collection[Path], missing: Sequence[int] = ()) -> str:
        if not self.ranks:
            names = [path.name for path in traces]
            rest = len(names[_MAX_NAMED:])
            return ", ".join(names[:_MAX_NAMED]) + f" and {rest:,} more" * bool(rest)
        text = listed_ranks([*(self.ranks[path] for path in traces), *missing])
        hosts = {run and run.host for run in (self.readings[path].run for path in traces)}
        host = hosts.pop() if len(hosts) == 1 and not missing else None
        return f"{text} on {host}" if host else text


def _read(ask: Callable[[Trace], _T], path: Path) -> Reading[_T]:
    reading: Reading[_T] = Reading()
    if is_unfinished(path):
        reading = Reading(fault=f"{path} is a recording that has not finished")
    elif os.access(path, os.F_OK) and not path.is_file():  # a pipe would never open
        return Reading(fault=f"{path} is not a regular file")
    try:
        trace = Trace.open(path)
        reading = replace(reading, run=trace.info)
        ending = [f"the workload did not succeed: {report.ending(trace)}"]
        warnings = ending * bool(trace.info.status) + Coverage.of(trace).warnings
        return replace(reading, answer=ask(trace), warnings=warnings)
    except CallproofError as error:
        fault = error.cause if str(path) in error.cause else f"{path}: {error}"
        return replace(reading, fault=reading.fault or fault)


def grouped(pairs: Iterable[tuple[_Key, _T]]) -> dict[_Key, list[_T]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def without_numbers(text: str) -> str:
    return _NUMBER.sub("", text)


def at_most(lines: list[str]) -> list[str]:
    rest = len(lines[_MAX_LINES:])
    return lines[:_MAX_LINES] + [f"... and {rest:,} more"] * bool(rest)
