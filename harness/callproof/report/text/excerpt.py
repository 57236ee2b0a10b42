"""The stretch of a trace that surrounds some evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from callproof.findings import Evidence
from callproof.report.style import counted
from callproof.report.text.folding import Rank, rank_of
from callproof.report.text.rows import CallRow, Remark, Row
from callproof.trace import Bools, Ints, Trace

_SEARCHED_IDS = 2000


@dataclass(frozen=True)
class Extent:
    """How much to show: pieces of evidence, and calls before, after and inside each."""

    evidence: int
    before: int
    after: int
    inside: int


def excerpt(
    trace: Trace, evidence: Sequence[Evidence], extent: Extent, blame: bool = True
) -> list[Row]:
    """The evidence with its neighbours and enclosing calls, in order of entry."""
    notes: dict[int, dict[str, None]] = {}
    for item in evidence[: extent.evidence]:
        notes.setdefault(item.call, {})[item.note] = None
    near = {other for call in notes for other in _neighbourhood(trace, call, extent)}
    near = {outer for call in near for outer in trace.with_enclosing(call)}
    # A single call takes no more room than the remark that it is left out.
    between = {call + 1 for call in near if call + 2 in near}
    shown = sorted(near | {call for call in between if trace.parent[call] in {-1, *near}})

    # A call's backtrace includes that of the calls around it.
    inner = (call for call in notes if trace[call].backtrace)
    located = notes.keys() - {
        it for call in inner for it in trace.with_enclosing(call) if it != call
    }

    rows: list[Row] = []
    for index, call in enumerate(shown):
        depth = int(trace.depth[call])
        if index and (skipped := call - shown[index - 1] - 1):
            rows.append(Remark(f"... {counted(skipped, 'call')}", depth))
        mark = ">" if blame and call == evidence[0].call else "*" if call in notes else ""
        note = "; ".join(filter(None, notes.get(call, ())))
        rows.append(
            CallRow(call, depth, mark, note, trace[call].backtrace if call in located else ())
        )
    if rest := evidence[extent.evidence :]:
        rows.append(Remark(f"... and {counted(len(rest), 'more call')} that --json lists"))
    return rows


def _neighbourhood(trace: Trace, call: int, extent: Extent) -> list[int]:
    first = max(call - _SEARCHED_IDS, 0)
    window = trace.thread[first : call + _SEARCHED_IDS]
    ids = np.flatnonzero(window == trace.thread[call]) + first
    ids = ids[_is_telling(trace, ids) | (ids == call)]
    position = int(np.searchsorted(ids, call))
    deeper = trace.depth[ids[position + 1 : position + 1 + extent.inside]] > trace.depth[call]
    inside = len(deeper) if deeper.all() else int(deeper.argmin())
    stop = position + 1 + max(inside, extent.after)
    return [int(near) for near in ids[max(position - extent.before, 0) : stop]]


def _is_telling(trace: Trace, ids: Ints) -> Bools:
    """Queries and the filling of a pool would crowd out the neighbours that matter."""
    functions = trace.function[ids]
    asks = np.array([rank_of(it.function) == Rank.QUERY for it in trace.functions])[functions]
    creates = np.array(
        [it.api.name == "ze" and "creates" in it.function.uses for it in trace.functions]
    )
    repeated = (functions == np.roll(functions, 1)) | (functions == np.roll(functions, -1))
    telling: Bools = ~(asks | (creates[functions] & repeated)) | trace.failed[ids]
    return telling
