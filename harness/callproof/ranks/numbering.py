"""Which rank each trace of a folder is, and which ranks or hosts have none."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TypeGuard

from callproof.ranks.folder import stem
from callproof.trace import RunInfo
from callproof.trace.metadata import JobRank

_MAX_RANKS = 1 << 22
_MAX_LISTED = 8
_FINAL_NUMBER = re.compile(r"(?:^|[-_]|rank)([0-9]{1,6})$")


class Numbering:
    def __init__(self, runs: Mapping[Path, RunInfo | None]) -> None:
        """A trace that could not be read has no run."""
        stored = {path: run.rank for path, run in runs.items() if run and _is_sane(run.rank)}
        named = _from_names(runs)
        by_name = not stored or (not _are_distinct(stored) and _are_distinct(named))
        ranks = named if by_name else stored
        if not by_name:
            job = next(iter(stored.values()))
            ranks |= {p: replace(job, number=it.number) for p, it in named.items() if not runs[p]}
        # People count from 1, as in `run-1`. `%h-%r` counts from 0.
        has_hosts = any(run and run.host and run.host in path.name for path, run in runs.items())
        first = 1 if by_name and not has_hosts else 0
        jobs = list(_absentees(ranks.values(), first))

        is_one_job = len(jobs) == 1 and len(ranks) == len(runs) and _are_distinct(ranks)
        self.ranks = {path: it.number for path, it in ranks.items()} if is_one_job else {}
        """Empty unless each trace is another rank of the same job."""
        self.missing = jobs[0] if is_one_job else []
        self.faults = [_fault(absent, by_name, is_one_job) for absent in jobs if absent]
        self.faults += _absent_hosts(filter(None, runs.values()))


def listed_ranks(ranks: Collection[int]) -> str:
    """Such as "rank 7" or "ranks 0-3, 7"."""
    runs = groupby(enumerate(sorted(ranks)), lambda pair: pair[1] - pair[0])
    spans = [[rank for _, rank in run] for _, run in runs]
    words = [f"{it[0]}-{it[-1]}" if it[1:] else str(it[0]) for it in spans[:_MAX_LISTED]]
    rest = sum(map(len, spans[_MAX_LISTED:]))
    return f"rank{'s' * (len(ranks) > 1)} {', '.join(words)}" + f" and {rest:,} more" * bool(rest)


def _is_sane(rank: JobRank | None) -> TypeGuard[JobRank]:
    return rank is not None and 0 <= rank.number < _MAX_RANKS and (rank.size or 0) <= _MAX_RANKS


def _are_distinct(ranks: Mapping[Path, JobRank]) -> bool:
    return 0 < len({it.number for it in ranks.values()}) == len(ranks)


def _from_names(runs: Mapping[Path, RunInfo | None]) -> dict[Path, JobRank]:
    """The numbers that the names end in, unless those are of hosts or too sparse, as pids are."""
    numbers = {
        path: int(match[1])
        for path, run in runs.items()
        if (match := _FINAL_NUMBER.search(stem(path)))
        and not (run and run.host and stem(path).endswith(run.host))
    }
    found = numbers.values()
    if len(found) < 2 or (min(found) > 0 and max(found) > 2 * len(found)):
        return {}
    return {path: JobRank(number) for path, number in numbers.items()}


def _absentees(ranks: Collection[JobRank], first: int) -> Iterator[list[int]]:
    """For each job. Two jobs that cannot be told apart need two traces of every rank."""
    jobs: dict[tuple[int | None, str | None], Counter[int]] = defaultdict(Counter)
    for rank in ranks:
        jobs[rank.size, rank.job][rank.number] += 1
    for (size, _), counts in jobs.items():
        due = max(counts.values())
        yield [it for it in range(first, max(size or 0, max(counts) + 1)) if counts[it] < due]


def _absent_hosts(runs: Iterable[RunInfo]) -> Iterator[str]:
    for (_, hosts), count in Counter((it.command, it.hosts) for it in runs).items():
        if hosts > 1 and count % hosts:
            yield f"a recording covers {hosts:,} hosts, and {count % hosts:,} of them can be read"


def _fault(absent: Collection[int], by_name: bool, is_one_job: bool) -> str:
    text = f"there is no trace of {listed_ranks(absent)}"
    if by_name:
        return f"{text}, going by the numbers that the names end in"
    return text if is_one_job else f"{text} in one of the runs; give each run a folder of its own"
