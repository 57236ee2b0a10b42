"""Telling each cause once, and the most telling first.

One cause shows in many changes: a copy that moves to another engine does so in every function that
copies. Edits that always come together have one cause.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from callproof.api.semantics import Action, Trait
from callproof.api.semantics.vocabulary import NO_EFFECT
from callproof.differ.difference import Cause, Change, Edit
from callproof.differ.grouping import merged, shape
from callproof.differ.signatures import RESULT, Signatures

_ENDING, _LOST_WAIT, _WORK_CAME_OR_WENT, _WORK_CHANGED, _OTHER, _QUERY = range(6)
_SHAPES_WORK = (Action.SET_ARGUMENT, Action.RECORD, Action.UPDATE)

_Symptom = tuple[str, str, str]
"""A kind of edit, its function and, of a changed call, one of the arguments."""


def ranked(changes: Iterable[Change], signatures: Signatures) -> list[Change]:
    """With those folded that differ only in how often a call is repeated inside them."""
    alike: dict[object, list[Change]] = defaultdict(list)
    for change in changes:
        sides = change.before is None, change.after is None
        alike[change.function, sides, *map(shape, change.edits)].append(change)
    folded = map(_folded, alike.values())
    return sorted(folded, key=lambda it: (_rank(it.edits, [it], signatures), -it.count))


def _folded(changes: Sequence[Change]) -> Change:
    if len(changes) == 1:
        return changes[0]
    edits = map(merged, zip(*(it.edits for it in changes), strict=True))
    note = next((it.note for it in changes if it.note), "")
    count = min(sum(it.count for it in changes), changes[0].total)
    return replace(changes[0], count=count, edits=tuple(edits), note=note)


def causes(changes: Sequence[Change], signatures: Signatures) -> list[Cause]:
    places: dict[_Symptom, dict[int, None]] = defaultdict(dict)
    for index, change in enumerate(changes):
        for edit in change.edits:
            for symptom in _symptoms(edit):
                places[symptom][index] = None
    together: dict[tuple[int, ...], set[_Symptom]] = defaultdict(set)
    for symptom, indices in places.items():
        together[tuple(indices)].add(symptom)
    found = []
    for own, symptoms in together.items():
        members = sorted((changes[it] for it in own), key=lambda it: (not it.note, -it.count))
        edits = _edits(members, symptoms)
        rank = _rank(edits, members, signatures)
        found.append((rank, Cause(rank <= _WORK_CHANGED, tuple(members), edits)))
    found.sort(key=lambda it: (it[0], -sum(change.count for change in it[1].changes)))
    return [cause for _, cause in found]


def _symptoms(edit: Edit) -> Iterator[_Symptom]:
    names = [it.name for it in edit.values] if edit.kind == "changed" else []
    return ((edit.kind, edit.function, name) for name in names or [""])


def _edits(changes: Sequence[Change], symptoms: set[_Symptom]) -> tuple[Edit, ...]:
    alike: dict[object, list[Edit]] = defaultdict(list)
    for edit in (edit for change in changes for edit in change.edits):
        if symptoms.isdisjoint(_symptoms(edit)):
            continue
        if edit.kind == "changed":
            own = (it for it in edit.values if (edit.kind, edit.function, it.name) in symptoms)
            edit = replace(edit, values=tuple(own))
        alike[shape(edit)].append(edit)
    return tuple(map(merged, alike.values()))


def _rank(edits: Iterable[Edit], changes: Sequence[Change], signatures: Signatures) -> int:
    # Inside a launch, a call without a row is about that work too: it sets a group size.
    outermost = (signatures.functions.get(it.function) for it in changes)
    in_work = all(it and it.semantics.action is Action.COMMAND for it in outermost)

    def rank(edit: Edit) -> int:
        if edit.function not in signatures.functions:  # the run's own ending
            return _ENDING
        row = signatures.functions[edit.function].semantics
        if row.has(Trait.QUERY):
            return _QUERY
        if row.blocks_host and changes[0].note:
            return _LOST_WAIT
        ends_otherwise = any(value.name == RESULT for value in edit.values)
        if ends_otherwise and any(edit.function == it.function for it in changes):
            return _WORK_CAME_OR_WENT
        if not row.schedules:
            return (
                _WORK_CHANGED
                if row.action in _SHAPES_WORK or (in_work and row == NO_EFFECT)
                else _OTHER
            )
        return (
            _WORK_CHANGED if edit.kind == "changed" and not ends_otherwise else _WORK_CAME_OR_WENT
        )

    return min(map(rank, edits))
