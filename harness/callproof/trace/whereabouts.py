"""Where the threads of a run that was cut short were, in a few lines for a failure's message."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from callproof.symbols import NOT_RECORDED, Frame, Owner, user_frame
from callproof.symbols.owners import is_interpreter
from callproof.trace.metadata import Ending
from callproof.trace.thread_dump import DumpedThread, ThreadDump
from callproof.trace.trace import Trace

_MAX_LINES = 8
_MAX_NAMED = 3
_CALLS_SEARCHED = 4096
_GLUE = re.compile(r"/callproof/api/|libffi|_cffi_backend|_ctypes")


def whereabouts(trace: Trace) -> list[str]:
    """Nothing for a workload that exited, unless one of its processes crashed."""
    dump = trace.thread_dump
    lines = [_dumped(group) for group in alike(dump.threads) if is_telling(group[0])]
    if trace.info.ending is not Ending.EXITED:
        lines += (_last(trace, call) for call in last_calls(trace, dump)[: _MAX_LINES + 1])
    more = ["... and other threads"] if lines[_MAX_LINES:] else []
    return [*lines[:_MAX_LINES], *more, *dump.notes]


def last_calls(trace: Trace, dump: ThreadDump) -> list[int]:
    """The last outermost call of each thread that the dump lacks, the latest first."""
    # Where it has a process at all, the threads that it lacks had ended.
    dumped = {it.pid for it in dump.threads if _is_unwound(it)}
    found = [
        trace.outermost(next(trace.last_calls(index)))
        for index in trace.active_threads
        if trace.processes[trace.threads[index].process].pid not in dumped
    ]
    return sorted(found, reverse=True)


def last_site(trace: Trace, call: int) -> Frame | None:
    """Polls and queries have no backtrace, so this may be the site of an earlier call."""
    earlier = islice(trace.last_calls(trace.thread.item(call), before=call + 1), _CALLS_SEARCHED)
    return next(filter(None, (trace[it].site for it in earlier)), None)


def alike(threads: Iterable[DumpedThread]) -> list[list[DumpedThread]]:
    """Threads with the same backtrace. One that crashed comes first, then the program's own."""
    groups = defaultdict(list)
    for thread in threads:
        groups[thread.fault, thread.backtrace].append(thread)

    def rank(group: list[DumpedThread]) -> tuple[bool, Owner]:
        site = user_frame(group[0].backtrace)
        return not group[0].fault, site.owner if site else Owner.PLATFORM

    return sorted(groups.values(), key=rank)


def is_telling(thread: DumpedThread) -> bool:
    """Whether it is more than one of the runtime's workers."""
    return bool(thread.fault or user_frame(thread.backtrace))


def heading(group: list[DumpedThread]) -> str:
    """Such as "thread 812 (app) is in sycl::queue::wait"."""
    first, *others = group
    tids = ", ".join(str(it.tid) for it in group[:_MAX_NAMED])
    tids += f" and {len(group) - _MAX_NAMED:,} more" if group[_MAX_NAMED:] else ""
    who = f"{'threads' if others else 'thread'} {tids}" + f" ({first.name})" * bool(first.name)
    callee = _callee(first)
    if first.fault:
        return f"{who} got {first.fault}" + (f" in {callee}" if callee else "")
    return f"{who} {'are' if others else 'is'} in {callee}" if callee else who


def _is_unwound(thread: DumpedThread) -> bool:
    """The kernel's log gives only the instruction that faulted."""
    return len({it.address for it in thread.backtrace if it.module}) > 1


def _callee(thread: DumpedThread) -> str:
    """What the program's own code has called; or the innermost function, if that says more."""
    frames, site = thread.backtrace, user_frame(thread.backtrace)
    inner = frames[: frames.index(site)] if site else frames
    inner = tuple(it for it in inner if it != NOT_RECORDED)
    if thread.fault:
        return next((it.function or it.module.rpartition("/")[2] for it in inner), "")
    called = (it for it in reversed(inner) if site and not _is_glue(it))
    return next((it.function for it in (*called, *inner) if it.function), "")


def _is_glue(frame: Frame) -> bool:
    """What lies between Python and the library that it calls."""
    return is_interpreter(frame.module) or bool(_GLUE.search(frame.module or frame.file))


def _dumped(group: list[DumpedThread]) -> str:
    site = user_frame(group[0].backtrace)
    return heading(group) + (f", at {site}" if site else "")


def _last(trace: Trace, call_id: int) -> str:
    call = trace[call_id]
    state = "is in" if call.end is None else "last called"
    site = last_site(trace, call_id)
    place = f", {'at' if call.site else 'after'} {site}" if site else ""
    return f"thread {call.tid} {state} {call.name} (call {call.id}){place}"
