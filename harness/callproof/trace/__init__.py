"""The trace: its file format, and its calls as columns and as objects."""

from callproof.trace.block import Bools, Ints, Words
from callproof.trace.call import Call
from callproof.trace.coverage import Coverage, Omission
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
from callproof.trace.regions import Edge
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
    Value,
)

__all__ = [
    "NEVER",
    "UNKNOWN_RELEASE",
    "UNRECORDED",
    "UNWRITTEN",
    "Absent",
    "Address",
    "Bools",
    "Call",
    "Coverage",
    "Digest",
    "Edge",
    "Ending",
    "Enumerator",
    "Flags",
    "Gap",
    "Handle",
    "Ints",
    "Omission",
    "Process",
    "Region",
    "RunInfo",
    "StackInfo",
    "Thread",
    "Trace",
    "TracedFunction",
    "Value",
    "Words",
    "joined",
    "looks_like_address",
    "scramble",
]
