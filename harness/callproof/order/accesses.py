"""Which bytes a copy or a fill touches, in each API."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from callproof.objects import Allocation
from callproof.order.interpreter import number

Strides = tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class Side:
    """The parameters that name one end of a transfer: an address, or a buffer and an offset."""

    writes: bool
    address: str
    buffer: str | None = None
    rectangle: str = ""
    """How the names of its origin and pitches begin, in a rectangular buffer transfer."""


def _copy(target: str, source: str) -> tuple[Side, ...]:
    return Side(True, target), Side(False, source)


def _rectangles(
    name: str, buffer: str, read_to: str, write_from: str, target: str, source: str
) -> dict[str, tuple[Side, ...]]:
    return {
        name.format("Read"): (Side(True, read_to, None, "host"), Side(False, "", buffer, "buffer")),
        name.format("Write"): (
            Side(True, "", buffer, "buffer"),
            Side(False, write_from, None, "host"),
        ),
        name.format("Copy"): (Side(True, "", target, "dst"), Side(False, "", source, "src")),
    }


_UR = "ur(Enqueue|CommandBufferAppend)"
_SIDES = {
    r"zex?CommandListAppendMemoryCopy\w*": _copy("dstptr", "srcptr"),
    r"zex?CommandListAppendMemoryFill\w*": (Side(True, "ptr"),),
    f"{_UR}USMMemcpy(2D|Exp)?": _copy("pDst", "pSrc"),
    "urEnqueueUSMFill(2D)?": (Side(True, "pMem"),),
    "urCommandBufferAppendUSMFillExp": (Side(True, "pMemory"),),
    f"{_UR}MemBufferRead(Exp)?": (Side(True, "pDst"), Side(False, "offset", "hBuffer")),
    f"{_UR}MemBufferWrite(Exp)?": (Side(True, "offset", "hBuffer"), Side(False, "pSrc")),
    f"{_UR}MemBufferFill(Exp)?": (Side(True, "offset", "hBuffer"),),
    "urEnqueueMemBufferCopy": (
        Side(True, "dstOffset", "hBufferDst"),
        Side(False, "srcOffset", "hBufferSrc"),
    ),
    "clEnqueue(MemcpyINTEL|SVMMemcpy)": _copy("dst_ptr", "src_ptr"),
    "clEnqueueMem(Fill|set)INTEL": (Side(True, "dst_ptr"),),
    "clEnqueueSVMMemFill": (Side(True, "svm_ptr"),),
    "clEnqueueReadBuffer": (Side(True, "ptr"), Side(False, "offset", "buffer")),
    "clEnqueueWriteBuffer": (Side(True, "offset", "buffer"), Side(False, "ptr")),
    "clEnqueueFillBuffer": (Side(True, "offset", "buffer"),),
    "clEnqueueCopyBuffer": (
        Side(True, "dst_offset", "dst_buffer"),
        Side(False, "src_offset", "src_buffer"),
    ),
    **_rectangles(
        "urEnqueueMemBuffer{}Rect", "hBuffer", "pDst", "pSrc", "hBufferDst", "hBufferSrc"
    ),
    **_rectangles("clEnqueue{}BufferRect", "buffer", "ptr", "ptr", "dst_buffer", "src_buffer"),
}


def sides(function_name: str) -> tuple[Side, ...]:
    return next((it for names, it in _SIDES.items() if re.fullmatch(names, function_name)), ())


@dataclass(frozen=True, slots=True)
class Access:
    call: int
    writes: bool
    start: int
    width: int
    """0 for a kernel's argument, where the extent is not known."""
    strides: Strides
    """For a 2D or 3D region, the count and pitch of its rows and of its slices."""
    block: Allocation | None
    """The allocation as its user asked for it: UR's, where UR's pool cut it from a larger one."""
    backing: Allocation | None
    """The driver's allocation. Both are None for ordinary host memory."""

    @property
    def end(self) -> int:
        return self.start + self.width + sum((count - 1) * pitch for count, pitch in self.strides)

    def overlaps(self, other: "Access") -> bool:
        spans_meet = self.start < other.end and other.start < self.end
        if not (spans_meet and (self.strides or other.strides)):
            return spans_meet
        mine, theirs = self._rows(), other._rows()
        first_after = np.searchsorted(theirs, mine - other.width, side="right")
        return bool((first_after < np.searchsorted(theirs, mine + self.width)).any())

    def _rows(self) -> npt.NDArray[np.int64]:
        # Device addresses can have the top bit set; no two allocations differ in that bit alone.
        rows = np.array([self.start & (1 << 62) - 1])
        for count, pitch in self.strides:
            rows = np.add.outer(np.arange(count) * pitch, rows).ravel()
        return np.sort(rows)


def region(args: Mapping[str, Any], end: Side) -> tuple[int, int, Strides]:
    """The offset, width and strides of one side of a 2D or 3D transfer."""
    if end.rectangle:
        return _simplified(*_rectangle(args, end.rectangle))
    side = "dst" if end.writes else "src"
    pitch = args[f"{side}Pitch" if f"{side}Pitch" in args else "pitch"]
    if "width" in args:
        offset, width, strides = 0, args["width"], [(args["height"], pitch)]
    else:
        box, slice_pitch = args[f"{side}Region"], args[f"{side}SlicePitch"]
        depth = number(box, "depth")
        offset = number(box, "originX") + number(box, "originY") * pitch
        offset += number(box, "originZ") * slice_pitch if depth else 0
        width, strides = (
            number(box, "width"),
            [(number(box, "height"), pitch), (depth or 1, slice_pitch)],
        )
    return _simplified(offset, width, strides)


def _rectangle(args: Mapping[str, Any], side: str) -> tuple[int, int, list[tuple[int, int]]]:
    if f"{side}Origin" in args:
        origin = [number(args[f"{side}Origin"], axis) for axis in "xyz"]
        extent = [number(args["region"], axis) for axis in ("width", "height", "depth")]
        pitch, slice_pitch = args[f"{side}RowPitch"], args[f"{side}SlicePitch"]
    else:
        origin, extent = args[f"{side}_origin"], args["region"]
        pitch, slice_pitch = args[f"{side}_row_pitch"], args[f"{side}_slice_pitch"]
    if not (isinstance(origin, list) and isinstance(extent, list)):
        return 0, 0, []
    (x, y, z), (width, height, depth) = origin, extent
    pitch = pitch or width
    slice_pitch = slice_pitch or height * pitch
    return x + y * pitch + z * slice_pitch, width, [(height, pitch), (depth, slice_pitch)]


def _simplified(
    offset: int, width: int, strides: list[tuple[int, int]]
) -> tuple[int, int, Strides]:
    if any(count == 0 for count, _ in strides):
        return offset, 0, ()
    strides = [(count, pitch) for count, pitch in strides if count > 1 and pitch]
    while strides and strides[0][1] == width:
        width *= strides.pop(0)[0]
    return offset, width, tuple(strides)
