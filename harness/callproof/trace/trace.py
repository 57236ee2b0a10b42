"""A trace, read a block at a time. Filter on its columns; build a `Call` only for what is left."""

import io
import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from callproof.api import Api
from callproof.api.semantics import Action, Semantics
from callproof.trace import alter, code, device_times, gather, outcomes, stops, thread_dump
from callproof.trace.block import Block, Bools, Ints, Words
from callproof.trace.call import Call
from callproof.trace.columns import Column, Processes, Starts
from callproof.trace.contents import Contents, parse
from callproof.trace.device_times import DeviceTimes
from callproof.trace.driver_info import driver_info
from callproof.trace.layout import size_of
from callproof.trace.metadata import NEVER, Gap, Region, RunInfo, TracedFunction, shortcomings
from callproof.trace.packing import pack
from callproof.trace.records import Records, arguments, stored
from callproof.trace.regions import RegionEdges
from callproof.trace.repeats import PollRun
from callproof.trace.shapes import shapes
from callproof.trace.spool import MANIFEST, Spool, kept_whole, spool_folder
from callproof.trace.stops import Stop
from callproof.trace.storage import Blocks, reading
from callproof.trace.thread_dump import ThreadDump
from callproof.trace.used_stack import used_stack
from callproof.trace.values import Digest

_T = TypeVar("_T")
Wanted = Callable[[TracedFunction], object]


class Trace:
    """Calls have the ids 0 to n-1, in order of entry. Every column is indexed by id.

    Whatever may meet every call of a long trace must take them in `batches`.
    """

    def __init__(self, contents: Contents, path: Path) -> None:
        self._contents, self._blocks = contents, (blocks := contents.blocks)
        self._derived: dict[object, object] = {}
        self.path = path
        self.functions = functions = contents.functions
        self.processes = contents.processes
        self.threads = contents.threads
        self.gaps = contents.gaps
        self.unfinished = np.array(contents.unfinished, np.int64)
        """The calls that never returned."""
        self.repeats = contents.repeats
        """By the stored call that they are like, the polls that were only counted."""
        self.function = Column(blocks, "function", np.int32)
        self.thread = Column(blocks, "thread", np.int32)
        self.parent = Column(blocks, "parent", np.int64)
        self.depth = Column(blocks, "depth", np.int32)
        self.start = Starts(blocks)
        self.end = Column(blocks, "end", np.int64)
        self.process = Processes(blocks, [thread.process for thread in self.threads])
        self.finished = Column(blocks, "finished", np.bool_, lambda it: it.end != NEVER)
        self.status = Column(blocks, "status", np.int64, partial(outcomes.statuses, functions))
        """Result codes; 0 for a call that did not return."""
        self.failed = Column(blocks, "failed", np.bool_, partial(outcomes.failures, functions))
        """Returned an error. An answer such as "not ready" is none."""

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Open a packed trace, or the spool of a recording that is running or was cut short."""
        with reading(path := Path(path)):
            # A spool is newer than any trace of its name, which would have replaced it.
            if path.name and (spool_folder(path) / MANIFEST).exists():
                path = spool_folder(path)
        with reading(path):
            if path.is_dir():
                with kept_whole(path):
                    return cls.of_spool(Spool.read(path))
            return cls(parse(path.open("rb"), path), path)

    @classmethod
    def of_spool(cls, spool: Spool) -> Self:
        packed, _ = pack(spool, io.BytesIO())
        return cls(parse(packed, spool.folder), spool.folder)

    def head(self, calls: int) -> Self:
        """At least the first `calls` calls, each with its return however late that came."""
        blocks = self._blocks.head(calls)
        unfinished = [call for call in self._contents.unfinished if call < blocks.calls]
        repeats = {call: it for call, it in self.repeats.items() if call < blocks.calls}
        contents = replace(self._contents, blocks=blocks, unfinished=unfinished, repeats=repeats)
        head = type(self)(contents, self.path)
        head.info = self.info
        return head

    @cached_property
    def _whole(self) -> Block:
        return self._blocks.joined()

    def __len__(self) -> int:
        return self._blocks.calls

    def __getitem__(self, id: int | np.integer[Any]) -> Call:
        return Call(self._contents, range(self._blocks.calls)[id])

    def __iter__(self) -> Iterator[Call]:
        return (Call(self._contents, id) for id in range(len(self)))

    @property
    def calls_made(self) -> int:
        """Those that are stored, and the polls that were only counted."""
        return len(self) + sum(it.times * it.size for it in self.repeats.values())

    def round_of(self, repeat: PollRun) -> Ints:
        """The stored calls that it repeats: a poll, and those inside it."""
        ids = np.arange(repeat.call, self.nested_end(repeat.call))
        return np.extract(self.thread[ids] == self.thread[repeat.call], ids)

    @cached_property
    def repeated(self) -> tuple[Ints, Ints]:
        """The calls whose `repeats` is not 0, in order, and that number for each."""
        rounds = [self.round_of(it) for it in self.repeats.values()]
        times = np.array([it.times for it in self.repeats.values()], np.int64)
        order = np.argsort(ids := joined(rounds))
        return ids[order], times.repeat(list(map(len, rounds)))[order]

    def repeats_of(self, ids: Ints) -> Ints:
        """`Call.repeats`, for many."""
        polls, times = self.counted_polls
        found, rows = np.zeros(len(ids), np.int64), np.arange(len(ids) if len(polls) else 0)
        calls = ids[rows]
        while len(rows):  # outwards, since the calls inside a poll are repeated with it
            places = polls.searchsorted(calls).clip(max=len(polls) - 1)
            own = polls[places] == calls
            found[rows[own]] = times[places[own]]
            calls = self.parent[calls]
            rows, calls = rows[further := ~own & (calls >= 0)], calls[further]
        return found

    @cached_property
    def counted_polls(self) -> tuple[Ints, Ints]:
        """The keys of `repeats` in order, and the `times` of each. No block is read."""
        rows = sorted((it.call, it.times) for it in self.repeats.values())
        polls, times = np.array(rows, np.int64).reshape(-1, 2).T.copy()
        return polls, times

    @cached_property
    def regions(self) -> list[Region]:
        return self.region_edges.regions()

    @cached_property
    def region_edges(self) -> RegionEdges:
        """For one who cannot hold all regions at once."""
        return RegionEdges(self._blocks, self.threads)

    @cached_property
    def active_threads(self) -> list[int]:
        """Those that made calls."""
        return sorted(self._blocks_of)

    @cached_property
    def _blocks_of(self) -> dict[int, list[int]]:
        by_thread: dict[int, list[int]] = {}
        for index, summary in enumerate(self._blocks.summaries):
            for thread in summary.threads:
                by_thread.setdefault(thread, []).append(index)
        return by_thread

    @cached_property
    def info(self) -> RunInfo:
        run = self._contents.run
        return replace(run, stack=used_stack(run, driver_info(self)))

    @property
    def warnings(self) -> list[str]:
        """Whatever makes this trace less than a whole account of its run."""
        unrecorded = [it.unrecorded for it in self.processes]
        return shortcomings([gap.reason for gap in self.gaps], unrecorded, self._contents.warnings)

    def code(self, digest: Digest) -> bytes | None:
        """The binary that a driver was given, if the trace holds it. Each call reads it anew."""
        return code.read(self._contents.side_tables, digest)

    @cached_property
    def device_times(self) -> DeviceTimes:
        """When each command ran. Empty unless `info.device_times`."""
        return DeviceTimes.joined(self.device_time_batches())

    def device_time_batches(self) -> Iterator[DeviceTimes]:
        """The same, some thousands at a time."""
        contents = self._contents
        return device_times.read(contents.side_tables, len(self) * contents.run.device_times)

    @cached_property
    def thread_dump(self) -> ThreadDump:
        """Where the threads were at a timeout or a crash. Otherwise it is empty."""
        return thread_dump.read(self._contents.side_tables)

    @cached_property
    def stops(self) -> list[Stop]:
        """The host's accesses for which the software device ended a process."""
        return list(stops.read(self._contents.side_tables))

    @property
    def has_backtraces(self) -> bool:
        return bool(self._contents.call_tree)

    def backtrace_classes(self, ids: Ints) -> tuple[Ints, Ints]:
        """Calls of one class have the same backtrace. Gives one of each, and each call's class."""
        numbers = Column(self._blocks, "backtrace", np.uint32)
        keys, rows, calls = np.zeros(len(ids), np.int64), np.arange(len(ids)), ids
        while len(rows):  # outwards, since a backtrace goes on in that of the enclosing call
            keys = np.unique(keys, return_inverse=True)[1] << 33
            keys[rows] += numbers[calls].astype(np.int64) + 1
            calls = self.parent[calls]
            rows, calls = rows[calls >= 0], calls[calls >= 0]
        _, firsts, classes = np.unique(keys, return_index=True, return_inverse=True)
        return ids[firsts], classes

    def derived(self, work_out: Callable[["Trace"], _T]) -> _T:
        """What `work_out` makes of this trace, which is made once and lives as long as it."""
        if work_out not in self._derived:
            self._derived[work_out] = work_out(self)
        return cast(_T, self._derived[work_out])

    def gaps_of(self, process: int) -> list[Gap]:
        return [gap for gap in self.gaps if gap.process in (None, process)]

    def with_enclosing(self, call: int) -> Iterator[int]:
        """A call, then the calls that it ran inside, from the innermost."""
        while call >= 0:
            yield call
            call = self.parent.item(call)

    def outermost(self, call: int) -> int:
        *_, outermost = self.with_enclosing(call)
        return outermost

    def nested_end(self, call: int) -> int:
        """An id after those of all calls inside this one, and not after its thread's next."""
        if (end := int(self.end[call])) != NEVER:
            return self.start.searchsorted(end)
        # A `longjmp` leaves a call without its return.
        thread, depth = self.thread[call], self.depth[call]
        if call in self.with_enclosing(next(self.last_calls(int(thread)), -1)):
            return len(self)
        for block in self.blocks(range(call + 1, len(self)), int(thread)):
            ids = np.arange(max(block.start, call + 1), block.stop)
            if len(beside := ids[(self.thread[ids] == thread) & (self.depth[ids] <= depth)]):
                return int(beside[0])
        return len(self)

    def last_calls(self, thread: int, before: int = NEVER) -> Iterator[int]:
        """Those of one thread, from its last backwards."""
        indices = self._blocks_of.get(thread, [])
        stop = bisect_left(indices, bisect_left(self._blocks.firsts, before))
        for block in map(self._blocks.__getitem__, reversed(indices[:stop])):
            ids = np.flatnonzero(block.thread == thread) + block.first
            yield from map(int, ids[ids < before][::-1])

    def blocks(self, within: range, thread: int | None = None) -> Iterator[range]:
        """The ids of each block that overlaps `within` and has calls of `thread`. None is read."""
        firsts = self._blocks.firsts
        indices = range(len(firsts) - 1) if thread is None else self._blocks_of.get(thread, [])
        first = bisect_left(indices, bisect_right(firsts, within.start) - 1)
        for index in map(indices.__getitem__, range(first, len(indices) if within else 0)):
            if firsts[index] >= within.stop:
                return
            if ids := range(firsts[index], firsts[index + 1]):
                yield ids

    def block_of(self, call: int) -> range:
        return next(self.blocks(range(call, call + 1)))

    def outline(self, block: range) -> Hashable:
        """Equal only for blocks with the same functions, threads and depths. None is decoded."""
        return self._blocks.outline(bisect_right(self._blocks.firsts, block.start) - 1)

    def outlasting(self, block: range) -> dict[int, int]:
        """The calls that were still running when this block ended, and their ends."""
        summary = self._blocks.summaries[bisect_right(self._blocks.firsts, block.start) - 1]
        ends = self._blocks.late_ends
        return {call: ends.get(call, NEVER) for call in summary.running if call in block}

    def by_thread(self, ids: Ints) -> list[Ints]:
        """These calls, in their order, for each thread that has any."""
        ids = ids[np.argsort(self.thread[ids], kind="stable")]
        return np.split(ids, np.flatnonzero(np.diff(self.thread[ids])) + 1) if len(ids) else []

    def batches(
        self,
        wanted: Wanted = bool,
        *,
        process: int | None = None,
        within: range | None = None,
    ) -> Iterator[Ints]:
        """The ids of the calls of all functions that are `wanted`, some thousands at a time."""
        chosen = self._chosen(wanted)
        functions = set(np.flatnonzero(chosen).tolist())
        threads = {n for n, it in enumerate(self.threads) if process in (None, it.process)}
        for block in self._blocks.having(
            lambda it: not (functions.isdisjoint(it.functions) or threads.isdisjoint(it.threads)),
            within,
        ):
            ids = np.flatnonzero(chosen.take(block.function)) + block.first
            if len(threads) < len(self.threads):
                ids = ids[self.process[ids] == process]
            if within is not None:
                ids = ids[ids.searchsorted(within.start) : ids.searchsorted(within.stop)]
            if len(ids):
                yield ids

    def where(self, wanted: Wanted, among: Ints | None = None) -> Ints:
        """The ids of the calls of all functions that are `wanted`."""
        if among is None:
            return joined(self.batches(wanted))
        chosen = self._chosen(wanted)
        return among.compress(chosen.take(self.function[among])) if chosen.any() else among[:0]

    def _chosen(self, wanted: Wanted) -> Bools:
        return np.array([bool(wanted(it)) for it in self.functions], bool)

    def failures(self, within: range | None = None, wanted: Wanted = bool) -> Iterator[Ints]:
        """The calls that returned an error, for each block that overlaps `within`."""
        counted = self._chosen(wanted)
        count = partial(outcomes.count_failures, self.functions, counted=counted)
        for block in self._blocks.having(lambda it: count(it) != 0, within):
            yield np.flatnonzero(self.failed.of(block) & counted[block.function]) + block.first

    def injected_calls(self) -> Iterator[int]:
        """Those to which `--inject` gave their result, in order."""
        names = {it.partition(":")[0] for it in self._contents.run.inject}
        for ids in self.batches(lambda it: it.name in names) if names else ():
            yield from (it for it in ids[self.status[ids] != 0].tolist() if self[it].injected)

    def count_failures(self, wanted: Wanted) -> int:
        counted, stored = self._chosen(wanted), 0
        for index, summary in enumerate(self._blocks.summaries):
            if (count := outcomes.count_failures(self.functions, summary, counted)) is None:
                block = self._blocks[index]
                count = int((self.failed.of(block) & counted[block.function]).sum())
            stored += count
        failed = self.failures(wanted=wanted) if self.repeats else ()
        return stored + sum(int(self.repeats_of(ids).sum()) for ids in failed)

    def named(self, *names: str) -> Ints:
        return self.where(lambda it: it.name in names)

    def doing(self, action: Action) -> Ints:
        return self.where(lambda it: it.row.action is action)

    def row(self, call: int) -> Semantics:
        """What the call's function means."""
        return self.functions[self.function[call]].row

    def values(self, ids: ArrayLike, param: str) -> tuple[Words, Bools]:
        """One argument of these calls as unsigned numbers, and for which calls it is known.

        A pointer is followed, to its first element; null and an empty array give 0. Raw bytes
        count as a number where there are 8 of them. Structs and strings are never known.
        """
        return gather.values(self._contents, np.asarray(ids, np.int64), param)

    def elements(self, ids: ArrayLike, param: str) -> tuple[Ints, Words]:
        """All known elements of an array argument: the row in `ids` of each, and its value."""
        return gather.elements(self._contents, np.asarray(ids, np.int64), param)

    def records(self, ids: Ints, traced: TracedFunction, param: str) -> Iterator[Records]:
        """Where these calls of one function have an argument of any type, in groups."""
        return arguments(self._blocks, ids, traced.layout, traced.layout.members[param])

    def stored(self, ids: Ints, traced: TracedFunction, param: str) -> list[bytes | None]:
        """The bytes of an input of these calls of one function. None where it was not recorded.

        A pointer that is followed gives what it points to, and null gives no bytes.
        """
        member = traced.layout.members[param]
        return stored(self._blocks, ids, traced.layout, member, size_of(traced.api, member))

    def mentioning(self, value: int, span: int = 1, within: range | None = None) -> Ints:
        """The calls with a stored word in `range(value, value + span)`, not decoded."""
        blocks = self._blocks.having(within=within)
        ids = joined(gather.mentioning(it, value, span) for it in blocks)
        return ids if within is None else ids[(ids >= within.start) & (ids < within.stop)]

    def shapes(self, ids: ArrayLike) -> Ints:
        """A number for each call, equal only for calls alike but for handles and addresses.

        Such calls may still get different numbers, as for the padding of a struct.
        """
        return shapes(self._contents, np.asarray(ids, np.int64))

    def altered(
        self,
        ids: Sequence[int],
        *,
        parents: Mapping[int, int] | None = None,
        blanks: Mapping[int, tuple[Api, str]] | None = None,
        arguments: Mapping[int, Mapping[str, int | Sequence[int]]] | None = None,
        statuses: Mapping[int, int] | None = None,
        injected: Iterable[int] = (),
    ) -> Self:
        """A trace of just these calls, in this order; an id may be left out, moved or repeated.

        Times and regions follow. A moved call stays in its parent if that moves along or is
        still running, and otherwise joins the call that is. The mappings are keyed by position
        in `ids`, which is the new id: `parents` puts a moved call inside the call just before
        it or one around that; `blanks` makes it a successful call of the named function, with
        all arguments zero; `arguments` then overwrites what `values` or `elements` would read.
        """
        block = alter.reordered(self._whole, [int(id) for id in ids], parents or {})
        functions = list(self.functions)
        alter.blank(block, functions, blanks or {})
        alter.mark_injected(block, injected)
        if arguments:
            alter.overwrite(block, functions, arguments)
        for position, status in (statuses or {}).items():
            block.code[position] = status & 0xFFFFFFFF
        blocks = Blocks.of(block)
        unfinished = blocks.summaries[0].running
        changed = replace(self._contents, functions=functions, blocks=blocks, unfinished=unfinished)
        kept = ((at, self.repeats[id]) for at, id in enumerate(ids) if id in self.repeats)
        repeats = {at: it._replace(call=at) for at, it in kept if at not in (blanks or {})}
        run = replace(changed.run, device_times=False)  # they name calls by their old ids
        return type(self)(replace(changed, repeats=repeats, run=run), self.path)


def joined(batches: Iterable[Ints]) -> Ints:
    return np.concatenate([np.empty(0, np.int64), *batches])
