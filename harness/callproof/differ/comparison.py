"""Comparing two traces, from the calls that count to the grouped changes and the warnings."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain

from callproof.differ import context, gate, timing
from callproof.differ.behaviour import Behaviour
from callproof.differ.caches import cache_changes
from callproof.differ.causes import causes, ranked
from callproof.differ.difference import Altered, Change, Difference, Edit
from callproof.differ.edits import Divergences
from callproof.differ.fields import lacking_in
from callproof.differ.gate import ComparedRun
from callproof.differ.grouping import group
from callproof.differ.lost_waits import HostWaits, with_lost_waits
from callproof.differ.options import Options
from callproof.differ.pairing import Pairing
from callproof.differ.probes import take_probes
from callproof.differ.signatures import Signatures
from callproof.differ.waits import RootWaits
from callproof.symbols import Backtrace
from callproof.trace import Coverage, Trace

_DEFAULT = Options()


def compare(
    before: Trace | ComparedRun,
    after: Trace | ComparedRun,
    options: Options = _DEFAULT,
    repeats: Sequence[Trace | ComparedRun] = (),
    again: Iterable[ComparedRun] = (),
) -> Difference:
    """What changed. The ways in which `repeats` differ from `before` are noise.

    `again` has further runs like `after`. It is asked for one only if a cost seems to have grown.
    """
    new, *saved = (
        it if isinstance(it, ComparedRun) else ComparedRun(it) for it in (after, before, *repeats)
    )
    traces = [it.trace for it in (*saved, new)]
    signatures = Signatures(lacking_in(traces))

    def hidden(api: str, name: str) -> bool:
        return any(Coverage.of(trace).why_hidden(api, name) for trace in traces)

    def read(trace: Trace) -> RootWaits:
        return RootWaits(Behaviour(trace, options, signatures, hidden))

    *old, last = map(read, traces)
    difference = _calls(old, last, options, signatures)
    sound = (it.trace for it in again if it.trace.info.status == new.trace.info.status)
    runs = chain([last], (read(it) for it in sound if not Coverage.of(it).losses))
    difference = gate.with_costs(difference, saved[0], new, old, runs, options, signatures)
    return gate.with_output(difference, saved, new, options)


def _calls(
    saved: Sequence[RootWaits], new: RootWaits, options: Options, signatures: Signatures
) -> Difference:
    first, *repeats = saved
    noisy = (it for run in repeats for it in _changes(first, run, options, signatures)[0])
    varying = {key for change in noisy for key in _keys(change)}
    found, probes = _changes(first, new, options, signatures)
    reviewed = [options.accepted.rest_of(it) for it in found]
    rest = [(it, varying.issuperset(_keys(it))) for it, _ in reviewed if it]
    changes = [change for change, is_noise in rest if not is_noise]
    a, b = first.run, new.run
    unknown = [*_blind_spots("A", a, options), *_blind_spots("B", b, options)]
    if not a.counted and not b.counted:
        unknown.append("neither trace has a call that counts")
    return Difference(
        changes=tuple(changes),
        versions=context.changed_versions(a.trace, b.trace),
        extensions=context.changed_extensions(a.trace, b.trace),
        answers=context.changed_answers(a, b),
        noise=tuple(change for change, is_noise in rest if is_noise),
        unknown=tuple(dict.fromkeys(unknown)),
        compared=(a.counted, b.counted),
        causes=tuple(causes(changes, signatures)),
        probes=tuple(probes),
        accepted=tuple(dict.fromkeys(it for _, used in reviewed for it in used)),
        backtraces=_backtraces(changes, (a.trace, b.trace)),
    )


def _backtraces(
    changes: Sequence[Change], traces: Sequence[Trace]
) -> dict[tuple[int, int | None], Backtrace]:
    pairs = [(it.before, it.after) for it in changes]
    pairs += [(edit.before, edit.after) for it in changes for edit in it.edits]
    calls = {(side, it) for pair in pairs for side, it in enumerate(pair) if it is not None}
    return {(side, call): traces[side][call].backtrace for side, call in sorted(calls)}


def _changes(
    first: RootWaits, second: RootWaits, options: Options, signatures: Signatures
) -> tuple[list[Change], list[Change]]:
    """Those that count, and those to probes."""
    a, b = first.run, second.run
    pairing = Pairing(a, b)
    found = Divergences(pairing)
    waits_a = HostWaits(first, second, pairing.forward, pairing.backward)
    waits_b = HostWaits(second, first, pairing.backward, pairing.forward)
    if not options.exact:
        timing.excuse_waits(found, waits_a, waits_b, signatures)
        timing.excuse_batches(found, pairing, signatures)
    timing.cancel_moves(found, signatures, options.exact)
    probes = [] if options.exact else take_probes(found, a, b, signatures)
    changes = with_lost_waits(
        group(found, a, b, signatures), found, waits_a, waits_b, options.exact
    )
    changes += [*cache_changes(a, b, signatures), *_ending(a.trace, b.trace)]
    return ranked(changes, signatures), ranked(group(probes, a, b, signatures), signatures)


def _keys(change: Change) -> Iterator[tuple[str, str, str, bool]]:
    """What kinds of change it is made of. A call that comes in one run goes in another."""
    for edit in change.edits:
        names = [value.name for value in edit.values] if edit.kind == "changed" else [""]
        yield from ((change.function, edit.function, name, bool(change.note)) for name in names)


def _ending(before: Trace, after: Trace) -> Iterator[Change]:
    statuses = before.info.status, after.info.status
    if None not in statuses and statuses[0] != statuses[1]:
        edit = Edit("changed", "exit", (Altered("status", *map(str, statuses)),))
        yield Change("run", 1, 1, (edit,))


def _blind_spots(side: str, run: Behaviour, options: Options) -> Iterator[str]:
    trace = run.trace
    if len(opaque := trace.where(lambda function: not function.known, run.samples)):
        yield f"in {side}, the arguments of {trace[opaque[0]].name} are of no known layout"
    yield from (f"{side} is incomplete: {gap.reason}" for gap in trace.gaps)
    plain = [p for p in options.ignore if not (p.args or p.ancestors or p.thread)]
    ignored = [glob for pattern in plain for glob in pattern.calls]
    hidden = Coverage.of(trace).hidden
    wanted = [it for it in hidden if not any(fnmatchcase(it.function.name, g) for g in ignored)]
    for api in options.apis:
        if reason := next((it.reason for it in wanted if it.api == api), None):
            yield f"in {side}, {reason}; --api or --ignore compares the rest"
