"""Putting the most telling changes first."""

from collections.abc import Iterable

from callproof.api.semantics import Trait
from callproof.differ.difference import Change, Edit
from callproof.differ.signatures import RESULT, Signatures

_WORK_CAME_OR_WENT, _WORK_CHANGED, _OTHER, _QUERY = range(4)


def ranked(changes: Iterable[Change], signatures: Signatures) -> list[Change]:
    def rank(edit: Edit, change: Change) -> int:
        row = signatures.functions[edit.function].semantics
        if row.has(Trait.QUERY):
            return _QUERY
        ends_otherwise = any(value.name == RESULT for value in edit.values)
        if ends_otherwise and edit.function == change.function:
            return _WORK_CAME_OR_WENT
        if not row.schedules:
            return _OTHER
        return (
            _WORK_CHANGED if edit.kind == "changed" and not ends_otherwise else _WORK_CAME_OR_WENT
        )

    return sorted(changes, key=lambda it: (min(rank(edit, it) for edit in it.edits), -it.count))
