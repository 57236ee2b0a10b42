"""A draft as the text of an expectation file."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from callproof.options import ADAPTERS
from callproof.trace import RunInfo
from callproof.yamlfile.reader import literal

_HEADING = """\
# A draft. Each entry held in {where}, and a change to the calls can break it.
# Delete what you do not mean to promise.
"""
_WORKLOAD_VARIABLE = re.compile(r"UR_L0_\w+|SYCL_(?!UR_USE_LEVEL_ZERO_V2)\w+")
"""Those that steer the runtime, and that choosing a runtime, adapter and device does not set."""


def as_file(entries: Sequence[Mapping[str, Any]], runs: Sequence[RunInfo]) -> str:
    where = f"all {len(runs)} traces" if runs[1:] else "one trace"
    setting = "".join(f"{key}: {_flow(value)}\n" for key, value in _setting(runs).items())
    blocks = ("  - " + _block(entry, "    ").lstrip() for entry in entries)
    return _HEADING.format(where=where) + setting + "expect:\n" + "\n".join(blocks)


def _setting(runs: Sequence[RunInfo]) -> dict[str, Any]:
    """How to run it again, if all the traces are of one command."""
    workloads = [_workload(it) for it in runs]
    if any(it.status for it in runs) or any(it != workloads[0] for it in workloads):
        return {}
    adapters = [it for it in ADAPTERS if any(run.stack.adapter == it for run in runs)]
    return {"workload": workloads[0]} | ({"matrix": {"adapter": adapters}} if adapters else {})


def _workload(run: RunInfo) -> dict[str, Any]:
    given = run.environment.items()
    env = {name: literal(it) for name, it in given if _WORKLOAD_VARIABLE.fullmatch(name)}
    return {"run": list(map(literal, run.command))} | ({"env": env} if env else {})


def _block(entry: Mapping[str, Any], indent: str) -> str:
    """A line for each key and step."""
    text = ""
    for key, value in entry.items():
        if key == "expect":
            text += f"{indent}expect:\n{_block(value, indent + '  ')}"
        elif key == "sequence":
            text += f"{indent}sequence:\n" + "".join(f"{indent}  - {_flow(it)}\n" for it in value)
        else:
            text += f"{indent}{key}: {_flow(value)}\n"
    return text


def _flow(value: object) -> str:
    """On one line. In a list, a lone scalar gets no mark for the end of a document."""
    has_break = isinstance(value, str) and not value.isprintable()
    listed = yaml.safe_dump(
        [value],
        default_flow_style=True,
        default_style='"' if has_break else None,
        sort_keys=False,
        width=math.inf,
    )
    return listed.strip()[1:-1]
