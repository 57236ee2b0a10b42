"""The steps that all samples share, with a variable wherever two of them always agree."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, NamedTuple

from callproof.expect.drafting.samples import EVERYWHERE, Sample
from callproof.objects import Object, Objects
from callproof.pattern import catalog
from callproof.trace import Address, Call, Handle

DraftStep = dict[str, Any]
"""A pattern, as YAML."""
_Held = tuple[Hashable, int]
"""A value, and how often it has been reused."""


class _Slot(NamedTuple):
    step: int
    parameter: str
    in_list: bool


def common_steps(
    samples: Sequence[Sample], most: int, only_handles: bool = False
) -> list[DraftStep]:
    shared = _names(samples[0])
    for other in dict.fromkeys(map(_names, samples[1:])):
        blocks = SequenceMatcher(None, shared, other, autojunk=False).get_matching_blocks()
        shared = sum((shared[at : at + size] for at, _, size in blocks), ())
    shared = tuple(name for name, _ in groupby(shared))[:most]
    steps: list[DraftStep] = [{"call": name} for name, _ in shared]
    agreeing: dict[Hashable, list[_Slot]] = defaultdict(list)
    values = [dict(_values(it, shared, only_handles)) for it in samples]
    for slot in values[0]:
        if all(slot in it for it in values):
            agreeing[tuple(it[slot] for it in values)].append(slot)
    used: Counter[str] = Counter()
    for slots in (it for it in agreeing.values() if len({slot.step for slot in it}) > 1):
        stem = _stem(slots[0].parameter, values[0][slots[0]][0])
        used[stem] += 1
        variable = f"${stem}{used[stem] if used[stem] > 1 else ''}"
        for step, parameter, in_list in slots:
            steps[step].setdefault("args", {})[parameter] = [variable] if in_list else variable
    return [
        step | ({"inside": host} if host else {})
        for step, (_, host) in zip(steps, shared, strict=True)
    ]


def _name(sample: Sample, call: Call) -> tuple[str, str]:
    """Of the function, and of the outermost one around it."""
    return call.name, "" if call.parent is None else sample.trace[
        sample.trace.outermost(call.id)
    ].name


def _names(sample: Sample) -> tuple[tuple[str, str], ...]:
    return tuple(_name(sample, it) for it in sample.calls)


def _values(
    sample: Sample, names: Sequence[tuple[str, str]], only_handles: bool
) -> Iterator[tuple[_Slot, _Held]]:
    """What a variable could stand for, in the earliest calls that match the steps."""
    calls, reuses = iter(sample.calls), Counter[object]()
    for step, wanted in enumerate(names):
        call = next(it for it in calls if _name(sample, it) == wanted)
        members = ((catalog.parameter(call.function, it), it) for it in catalog.ALIASES)
        aliases = {member.name: alias for member, alias in members if member}
        for parameter, given in call.args.items():
            in_list = isinstance(given, list) and len(given) == 1
            value = _comparable(sample, call, parameter, given[0] if in_list else given)
            if value is None or (only_handles and not isinstance(value, Object)):
                continue
            # An event that is signalled again, and an address after its free, are other ones.
            reuses[value] += parameter == call.function.uses.get("signals")
            yield _Slot(step, aliases.get(parameter, parameter), in_list), (value, reuses[value])
            reuses[value] += parameter == call.function.uses.get("frees")


def _comparable(sample: Sample, call: Call, parameter: str, value: object) -> Hashable:
    """None for what gets no variable."""
    if parameter == call.function.uses.get("waits") and _may_shorten_waits(sample, call):
        return None
    if isinstance(value, Handle):
        one = Objects.of(sample.trace).at(call.id, value)
        return None if one.kind in EVERYWHERE else one
    if isinstance(value, Address):
        return value
    # Numbers are often equal by chance, so one must be the UR call's by its name too.
    name = _snake_case(parameter)
    is_passed_on = type(value) is int and name in map(_snake_case, sample.calls[0].args)
    return (name, value) if is_passed_on else None


def _may_shorten_waits(sample: Sample, call: Call) -> bool:
    """SYCL and the adapters leave out of a command's wait list what they know to be complete."""
    libraries = sample.trace.processes[call.process].libraries
    is_relayed = call.parent is not None or any("/libsycl" in it for it in libraries)
    return is_relayed and not call.function.semantics.blocks_host


def _stem(parameter: str, value: Hashable) -> str:
    if isinstance(value, Object):
        return value.kind if value.api == "ur" else f"{value.api}_{value.kind}"
    return _snake_case(re.sub(r"^p+(?=[A-Z])", "", parameter))


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
