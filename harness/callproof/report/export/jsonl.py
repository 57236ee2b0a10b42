"""Calls as JSON Lines."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping

from callproof.report.naming import Names
from callproof.trace import Address, Call, Digest, Flags, Handle, Trace

_encode = json.JSONEncoder(check_circular=False, allow_nan=False).encode


class JsonArguments:
    """A call's arguments as JSON values, with names for handles and addresses unless `raw`."""

    def __init__(self, trace: Trace, raw: bool = False) -> None:
        self._names = None if raw else Names(trace)

    def of(self, call: Call) -> dict[str, object]:
        return {name: self._value(call, value) for name, value in call.args.items()}

    def _value(self, call: Call, value: object) -> object:
        match value:
            case Handle() if self._names:
                return self._names.handle(call, value).text
            case Address() if self._names:
                known = self._names.allocated(call, value)
                return known.text if known else f"{int(value):#x}"
            case None | int() | str():
                return value
            case Flags():
                return list(value)
            case list():
                return [self._value(call, item) for item in value]
            case Mapping():
                return {name: self._value(call, field) for name, field in value.items()}
            case float():
                return value if math.isfinite(value) else str(value)
            case bytes():
                return value.hex()
            case Digest():
                return {"size": value.size, "digest": f"{value.digest:016x}"}
        return repr(value)  # <unrecorded> or <unwritten>


def json_lines(
    trace: Trace, ids: Iterable[int], raw: bool = False, backtraces: bool = False
) -> Iterator[str]:
    arguments, names = JsonArguments(trace, raw), Names(trace)
    for call_id in ids:
        call = trace[int(call_id)]
        yield _encode(
            {
                "id": call.id,
                "parent": call.parent,
                "pid": call.pid,
                "tid": call.tid,
                "api": call.api,
                "name": call.name,
                "args": arguments.of(call),
                "result": call.result,
                "start_ns": call.start,
                "end_ns": call.end,
            }
            | ({"injected": True} if call.injected else {})
            | ({"repeats": repeats} if (repeats := call.repeats) else {})
            | ({"kernel": kernel} if (kernel := names.kernel(call)) else {})
            | ({"backtrace": [it.as_json() for it in call.backtrace]} if backtraces else {})
        )
