"""The kinds of function that a comparison treats apart."""

import re

from callproof.api.model import Function

_CACHED = re.compile(
    r"zex?(Event(Pool)?|EventCounterBased|CounterBasedEvent|Fence|CommandList|CommandQueue)"
    r"(Create(2|Immediate)?|Destroy|(Host)?Reset)"
    r"|zeMem(Alloc\w+|Free(Ext)?)|zeContext(MakeMemoryResident|EvictMemory)"
)
_DEFERRED = re.compile(
    r"ur(Event|Kernel|Program|Mem)Release|urUSMFree|clRelease(Event|Kernel|Program)"
)
_WAITS = re.compile(
    r"zeCommandListAppendWaitOnEvents|urEventWait|urQueueFinish|clWaitForEvents|clFinish"
)
_WORK_ROLES = {"ur-enqueue", "ze-append", "ze-submit", "ze-host-wait", "cl-enqueue"}
_WORK = re.compile(
    r"zeCommandListClose|\w+(Begin|End)\w*Capture\w+|\w+(Finish|Flush)|urEventWait|clWaitForEvents"
)

BATCH_END = ("zeCommandListClose", "zeCommandQueueExecuteCommandLists")
"""v1 submits an open batch early when it finds the queue idle, or is polled about it."""


def is_query(function: Function) -> bool:
    return "queries" in function.roles


def is_cached(function: Function) -> bool:
    """Whether an adapter calls it only when a cache or a pool happens to be empty or full."""
    return _CACHED.fullmatch(function.name) is not None


def fills_cache(function: Function) -> bool:
    return is_cached(function) and bool({"creates", "allocates"} & function.uses.keys())


def is_deferred(function: Function) -> bool:
    """Whether its caller may put it off until it next finds the device's work complete."""
    if function.name.startswith("ze"):
        return "destroys" in function.uses
    return _DEFERRED.fullmatch(function.name) is not None


def is_wait(function: Function) -> bool:
    return "ze-host-wait" in function.roles or _WAITS.fullmatch(function.name) is not None


def is_work(function: Function) -> bool:
    """Whether it decides what the device runs, or when."""
    return bool(_WORK_ROLES & function.roles) or _WORK.fullmatch(function.name) is not None
