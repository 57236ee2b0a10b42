"""The side table of when commands ran on the device, which `--device-times` asks for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from callproof.trace.block import Bools, Ints
from callproof.trace.side_tables import SideTables, SideTableWriter

TABLE = "device_times"
MAX_ROWS = 1 << 16
"""Of one frame."""
_COLUMNS, _NUMBER = 4, np.dtype("<i8")


@dataclass(frozen=True)
class DeviceTimes:
    """Columns with a row for each run of a kernel or transfer, in no particular order."""

    call: Ints
    """The driver's call that appended or enqueued the command."""
    submission: Ints
    """The call that submitted its list or graph for this run; without one, `call`."""
    start: Ints
    """On the clock of the calls."""
    end: Ints

    def __len__(self) -> int:
        return len(self.call)

    def __getitem__(self, rows: Bools | Ints) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def duration(self) -> Ints:
        return self.end - self.start

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        tables = (np.stack(list(vars(it).values())) for it in parts)
        return cls(*np.hstack([np.empty((_COLUMNS, 0), np.int64), *tables]))


def write(times: DeviceTimes, writer: SideTableWriter, key: str) -> None:
    steps = np.diff([times.call, times.submission, times.start], prepend=0)
    writer.add(TABLE, key, np.vstack([steps, times.duration]).astype(_NUMBER).tobytes())


def read(tables: SideTables, calls: int) -> Iterator[DeviceTimes]:
    """Frame by frame, the rows that belong to the first `calls` calls."""
    frames = (tables.get(TABLE, key) or b"" for key in tables.keys(TABLE))
    for data in frames:
        rows, rest = divmod(len(data), _COLUMNS * _NUMBER.itemsize)
        if rest or rows > MAX_ROWS:
            continue
        stored = np.frombuffer(data, _NUMBER).reshape(_COLUMNS, rows)
        call, submission, start = stored[:-1].cumsum(axis=1)
        times = DeviceTimes(call, submission, start, start + stored[-1])
        known = (np.minimum(call, submission) >= 0) & (np.maximum(call, submission) < calls)
        if len(times := times[known & (start >= 0) & (start <= times.end)]):
            yield times
