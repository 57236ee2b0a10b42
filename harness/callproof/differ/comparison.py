"""Comparing two traces, from the calls that count to the grouped changes."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from callproof.differ import context, timing
from callproof.differ.behaviour import Behaviour
from callproof.differ.caches import cache_changes
from callproof.differ.difference import Altered, Change, Difference, Edit
from callproof.differ.edits import Divergences
from callproof.differ.fields import lacking_in
from callproof.differ.grouping import group
from callproof.differ.lost_waits import HostWaits, with_lost_waits
from callproof.differ.options import Options
from callproof.differ.pairing import Pairing
from callproof.differ.ranking import ranked
from callproof.differ.signatures import Signatures
from callproof.differ.waits import RootWaits
from callproof.trace import Coverage, Trace

_DEFAULT = Options()


def compare(
    before: Trace, after: Trace, options: Options = _DEFAULT, repeats: Sequence[Trace] = ()
) -> Difference:
    """What changed. The kinds of change by which `repeats` differ from `before` are noise."""
    traces = before, after, *repeats
    signatures = Signatures(lacking_in(traces))

    def hidden(api: str, name: str) -> bool:
        return any(Coverage.of(trace).why_hidden(api, name) for trace in traces)

    runs = [RootWaits(Behaviour(trace, options, signatures, hidden)) for trace in traces]
    a, b = runs[0].run, runs[1].run

    def changes_to(waits: RootWaits) -> list[Change]:
        run = waits.run
        pairing = Pairing(a, run)
        found = Divergences(pairing)
        own = HostWaits(runs[0], waits, pairing.forward, pairing.backward)
        other = HostWaits(waits, runs[0], pairing.backward, pairing.forward)
        if not options.exact:
            timing.excuse_waits(found, own, other, signatures)
            timing.excuse_batches(found, pairing, signatures)
        timing.cancel_moves(found, signatures, options.exact)
        grouped = list(group(found, a, run, signatures))
        grouped = with_lost_waits(grouped, found, own, other, options.exact)
        changes = [*grouped, *cache_changes(a, run, signatures)]
        return [*_ending(before, run.trace), *ranked(changes, signatures)]

    varying = {key for run in runs[2:] for change in changes_to(run) for key in _keys(change)}
    found = [(change, varying.issuperset(_keys(change))) for change in changes_to(runs[1])]
    unknown = [*_blind_spots("A", a, options), *_blind_spots("B", b, options)]
    if not a.counted and not b.counted:
        unknown.append("neither trace has a call that counts")
    return Difference(
        changes=tuple(change for change, is_noise in found if not is_noise),
        versions=context.changed_versions(before, after),
        extensions=context.changed_extensions(before, after),
        answers=context.changed_answers(a, b),
        noise=tuple(change for change, is_noise in found if is_noise),
        unknown=tuple(dict.fromkeys(unknown)),
        compared=(a.counted, b.counted),
    )


def _keys(change: Change) -> Iterator[tuple[str, str, str]]:
    """What kinds of change it is made of. A call that comes in one run goes in another."""
    for edit in change.edits:
        names = [value.name for value in edit.values] if edit.kind == "changed" else [""]
        yield from ((change.function, edit.function, name) for name in names)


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
    plain = [p for p in options.ignore if not (p.args or p.inside or p.thread)]
    ignored = [glob for pattern in plain for glob in pattern.calls]
    hidden = Coverage.of(trace).hidden
    wanted = [it for it in hidden if not any(fnmatchcase(it.function.name, g) for g in ignored)]
    for api in options.apis:
        if reason := next((it.reason for it in wanted if it.api == api), None):
            yield f"in {side}, {reason}; --api or --ignore compares the rest"
