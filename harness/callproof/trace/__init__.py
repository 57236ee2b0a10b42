"""The trace: its file format, and its calls as columns and as objects."""

from callproof.trace.block import Bools, Ints, Words
from callproof.trace.call import Call
from callproof.trace.coverage import Coverage, Omission
from callproof.trace.device_times import DeviceTimes
from callproof.trace.layout import WORD, is_followed, size_of
from callproof.trace.metadata import (
    NEVER,
    UNKNOWN_RELEASE,
    Ending,
    Gap,
    Process,
    Region,
    RunInfo,
    StackInfo,
    Thread,
    TracedFunction,
)
from callproof.trace.records import Records
from callproof.trace.regions import Edge
from callproof.trace.repeats import PollRun
from callproof.trace.shapes import looks_like_address, scramble
from callproof.trace.trace import Trace, joined
from callproof.trace.values import (
    UNRECORDED,
    UNWRITTEN,
    Absent,
    Address,
    Digest,
    Enumerator,
    Flags,
    Handle,
    TypedBytes,
    Value,
    ValueKind,
)

__all__ = [
    "NEVER",
    "UNKNOWN_RELEASE",
    "UNRECORDED",
    "UNWRITTEN",
    "WORD",
    "Absent",
    "Address",
    "Bools",
    "Call",
    "Coverage",
    "DeviceTimes",
    "Digest",
    "Edge",
    "Ending",
    "Enumerator",
    "Flags",
    "Gap",
    "Handle",
    "Ints",
    "Omission",
    "PollRun",
    "Process",
    "Records",
    "Region",
    "RunInfo",
    "StackInfo",
    "Thread",
    "Trace",
    "TracedFunction",
    "TypedBytes",
    "Value",
    "ValueKind",
    "Words",
    "is_followed",
    "joined",
    "looks_like_address",
    "scramble",
    "size_of",
]
