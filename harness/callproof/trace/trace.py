"""A trace in memory. Filter on its columns; build `Call` objects only for what is left."""

import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from callproof.api import Api
from callproof.api.semantics import Action, Semantics
from callproof.errors import CallproofError
from callproof.trace import alter, gather
from callproof.trace.call import Call
from callproof.trace.columns import Bools, Ints, Words
from callproof.trace.container import NewerFormatError
from callproof.trace.contents import Contents, parse
from callproof.trace.driver_info import driver_info
from callproof.trace.metadata import NEVER, Gap, RunInfo, TracedFunction, shortcomings
from callproof.trace.packing import pack
from callproof.trace.shapes import shapes
from callproof.trace.spool import MANIFEST, Spool, spool_folder
from callproof.trace.used_stack import used_stack

_T = TypeVar("_T")


class Trace:
    """Calls have the ids 0 to n-1, in order of entry. Every column is indexed by id."""

    def __init__(self, contents: Contents, path: Path) -> None:
        self._contents = contents
        self._derived: dict[object, object] = {}
        self.path = path
        self.functions = contents.functions
        self.processes = contents.processes
        self.threads = contents.threads
        self.regions = contents.regions
        self.gaps = contents.gaps
        columns = contents.columns
        self.function = columns.function
        self.thread = columns.thread
        self.parent = columns.parent
        self.depth = columns.depth
        self.start = columns.start
        self.end = columns.end

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Open a packed trace, or the spool of a recording that is running or was cut short."""
        path = Path(path)
        try:
            # A spool is newer than any trace of its name, which would have replaced it.
            if path.name and (spool_folder(path) / MANIFEST).exists():
                path = spool_folder(path)
            if path.is_dir():
                return cls.of_spool(Spool.read(path))
            return cls(parse(path.read_bytes()), path)
        except OSError as error:
            raise CallproofError(
                f"cannot read the trace {path}: {error.strerror}",
                "Make one with `callproof record -o TRACE -- COMMAND`.",
            ) from error
        except NewerFormatError as error:
            raise CallproofError(
                f"{path} has trace format {error}, which is newer than this callproof",
                "Upgrade callproof.",
            ) from error
        except ValueError as error:
            raise CallproofError(
                f"{path} is not a readable callproof trace: {error}",
                "Copy or record it again.",
            ) from error

    @classmethod
    def of_spool(cls, spool: Spool) -> Self:
        packed = io.BytesIO()
        pack(spool, packed)
        return cls(parse(packed.getvalue()), spool.folder)

    def __len__(self) -> int:
        return len(self.function)

    def __getitem__(self, id: int | np.integer[Any]) -> Call:
        return Call(self._contents, range(len(self.function))[id])

    def __iter__(self) -> Iterator[Call]:
        return (Call(self._contents, id) for id in range(len(self)))

    @cached_property
    def process(self) -> NDArray[np.int32]:
        return np.array([thread.process for thread in self.threads], np.int32)[self.thread]

    @cached_property
    def finished(self) -> Bools:
        finished: Bools = self.end != NEVER
        return finished

    @cached_property
    def status(self) -> Ints:
        """Result codes; 0 for a call that did not return."""
        status = self._contents.columns.code.astype(np.int64)
        opencl = self.where(lambda it: it.api.name == "cl")
        status[opencl] = status[opencl].astype(np.int32)
        status[self.where(lambda it: it.api.name == "cl" and not it.known)] = 0
        return status

    @cached_property
    def failed(self) -> Bools:
        """Returned an error. An answer such as "not ready" is none."""
        failed = np.zeros(len(self), bool)
        nonzero = np.flatnonzero(self._contents.columns.code != 0)
        functions = self.function[nonzero]
        for index in np.flatnonzero(np.bincount(functions)):
            traced, own = self.functions[index], nonzero[functions == index]
            statuses = self.status if traced.api.name == "cl" else self._contents.columns.code
            failed[own] = ~np.isin(statuses[own], [0, *traced.api.answers])
        return failed

    @cached_property
    def info(self) -> RunInfo:
        run = self._contents.run
        return replace(run, stack=used_stack(run, driver_info(self)))

    @property
    def warnings(self) -> list[str]:
        """Whatever makes this trace less than a whole account of its run."""
        unrecorded = [it.unrecorded for it in self.processes]
        return shortcomings([gap.reason for gap in self.gaps], unrecorded, self._contents.warnings)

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
            call = int(self.parent[call])

    def outermost(self, call: int) -> int:
        *_, outermost = self.with_enclosing(call)
        return outermost

    def by_thread(self, ids: Ints) -> list[Ints]:
        """These calls, in their order, for each thread that has any."""
        ids = ids[np.argsort(self.thread[ids], kind="stable")]
        return np.split(ids, np.flatnonzero(np.diff(self.thread[ids])) + 1) if len(ids) else []

    def where(self, wanted: Callable[[TracedFunction], object], among: Ints | None = None) -> Ints:
        """The ids of the calls of all functions that are `wanted`."""
        chosen = np.array([bool(wanted(it)) for it in self.functions], bool)
        if among is not None:
            return np.extract(chosen[self.function[among]], among)
        if chosen.sum() == 1:
            return np.flatnonzero(self.function == int(chosen.argmax()))
        return np.flatnonzero(chosen.take(self.function) if chosen.any() else ())

    def named(self, *names: str) -> Ints:
        return self.where(lambda it: it.name in names)

    def doing(self, action: Action) -> Ints:
        return self.where(lambda it: it.row.action is action)

    def row(self, call: int) -> Semantics:
        """What the call's function means."""
        return self.functions[self.function.item(call)].row

    def values(self, ids: ArrayLike, param: str) -> tuple[Words, Bools]:
        """One argument of these calls as unsigned numbers, and for which calls it is known.

        A pointer is followed, to its first element; null and an empty array give 0. Raw bytes
        count as a number where there are 8 of them. Structs and strings are never known.
        """
        return gather.values(self._contents, np.asarray(ids, np.int64), param)

    def elements(self, ids: ArrayLike, param: str) -> tuple[Ints, Words]:
        """All known elements of an array argument: the row in `ids` of each, and its value."""
        return gather.elements(self._contents, np.asarray(ids, np.int64), param)

    def mentioning(self, value: int, span: int = 1) -> Ints:
        """The calls with a stored word in `range(value, value + span)`, not decoded."""
        return gather.mentioning(self._contents, value, span)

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
    ) -> Self:
        """A trace of just these calls, in this order; an id may be left out, moved or repeated.

        Times and regions follow. A moved call stays in its parent if that moves along or is
        still running, and otherwise joins the call that is. The mappings are keyed by position
        in `ids`, which is the new id: `parents` puts a moved call inside the call just before
        it or one around that; `blanks` makes it a successful call of the named function, with
        all arguments zero; `arguments` then overwrites what `values` or `elements` would read.
        """
        contents = alter.reordered(self._contents, [int(id) for id in ids], parents or {})
        if blanks:
            contents = alter.with_blanks(contents, blanks)
        if arguments:
            contents = alter.with_arguments(contents, arguments)
        for position, status in (statuses or {}).items():
            contents.columns.code[position] = status & 0xFFFFFFFF
        return type(self)(contents, self.path)
