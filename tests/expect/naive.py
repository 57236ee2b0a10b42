"""The language as docs/language.md words it, by trying everything. It reads plain dicts."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

from callproof.objects import Objects
from callproof.trace import UNWRITTEN, Handle


@dataclass(frozen=True)
class Stretch:
    calls: list
    extent: list
    opening: int
    """The id before which `given` must match."""
    thread: int | None = None
    leader: int | None = None
    """The thread on which a first `next` looks."""


def as_list(value):
    return value if isinstance(value, list) else [value]


def unique(envs):
    return list({frozenset(env.items()): env for env in envs}.values())


class Naive:
    def __init__(self, trace):
        self.trace, self.objects, self.calls = trace, Objects.of(trace), list(trace)

    def passes(self, entry):
        """For a trace of one process, with nothing missing."""
        evidence = self.entry(entry, Stretch(self.calls, self.calls, 0), {})
        return evidence is not None and self.nothing_is_empty(entry, evidence)

    def nothing_is_empty(self, entry, evidence):
        if ("opened", id(entry)) not in evidence:
            return entry.get("optional", False)
        if "every" in entry and ("witnessed", id(entry)) not in evidence:
            return False
        return all(self.nothing_is_empty(inner, evidence) for inner in entry.get("expect", []))

    # Values and patterns: each gives the list of bindings with which it matches.

    def value(self, wanted, actual, env):
        if actual is UNWRITTEN:
            return []
        if isinstance(wanted, str) and wanted.startswith("$"):
            fits = actual is not None and env.get(wanted, actual) == actual
            return [env | {wanted: actual}] if fits else []
        if isinstance(wanted, list):
            return self.values(wanted, actual or (), env)
        if not isinstance(wanted, dict):
            return [env] if wanted == actual else []
        envs = [env]
        for key, operand in wanted.items():
            envs = [
                found for so_far in envs for found in self.operator(key, operand, actual, so_far)
            ]
        return envs

    def values(self, wanted, actual, env):
        envs = [env] if len(wanted) == len(actual) else []
        for one, element in zip(wanted, actual, strict=False):
            envs = [found for so_far in envs for found in self.value(one, element, so_far)]
        return envs

    def operator(self, key, operand, actual, env):
        match key:
            case "not":
                return [] if self.value(operand, actual, env) else [env]
            case "any_of":
                return [found for one in operand for found in self.value(one, actual, env)]
            case "min":
                return [env] if actual >= operand else []
            case "max":
                return [env] if actual <= operand else []
            case "len":
                return self.value(operand, len(actual or ()), env)
            case "has":
                return [found for one in actual or () for found in self.value(operand, one, env)]
            case "all":
                return self.values([operand] * len(actual or ()), actual or (), env)
            case "unordered":
                orders = itertools.permutations(actual or ())
                return [found for order in orders for found in self.values(operand, order, env)]
        return self.value(operand, actual[key], env) if actual else []

    def resolve(self, call, value):
        if isinstance(value, dict):
            return {key: self.resolve(call, item) for key, item in value.items()}
        if isinstance(value, list):
            return tuple(self.resolve(call, item) for item in value)
        return self.objects.at(call.id, value) if isinstance(value, Handle) else value

    def pattern(self, pattern, call, env, default="success"):
        if call.name not in as_list(pattern["call"]):
            return []
        if pattern.get("result", default) not in ("any", "error" if call.failed else "success"):
            return []
        envs = [env]
        for names, wanted in pattern.get("args", {}).items():
            name = next((it for it in names.split("|") if it in call.args), names)
            name = call.function.uses.get({"list": "target"}.get(name, name), name)
            if name not in call.args:
                return []
            actual = self.resolve(call, call.args[name])
            envs = [found for so_far in envs for found in self.value(wanted, actual, so_far)]
        if "thread" in pattern:
            envs = [found for e in envs for found in self.value(pattern["thread"], call.thread, e)]
        if "inside" in pattern:
            pairs = itertools.product(self.ancestors(call), envs)
            envs = [f for a, e in pairs for f in self.pattern(pattern["inside"], a, e, default)]
        for ancestor in self.ancestors(call) if "outside" in pattern else ():
            envs = [e for e in envs if not self.pattern(pattern["outside"], ancestor, e, "any")]
        return unique(envs)

    def ancestors(self, call):
        while call.parent is not None:
            call = self.calls[call.parent]
            yield call

    # Steps. A choice is a list of groups of calls, and of the `never`s that lie between them.

    def precedes(self, a, b):
        return a.id < b.id if a.thread == b.thread else a.end <= b.start

    def choices(self, steps, calls, env, chosen):
        if not steps:
            yield chosen, env
            return
        for longer, bound in self.step(steps[0], calls, env, chosen):
            yield from self.choices(steps[1:], calls, bound, longer)

    def step(self, step, calls, env, chosen):
        if "never" in step:
            hits = [call for call in calls if self.pattern(step["never"], call, env, "any")]
            yield [*chosen, ("never", hits)], env
        elif "next" in step:
            apis = {name[:2] for name in as_list(step["next"]["call"])}
            yield from self.group([step["next"]], calls, env, [*chosen, ("next", apis)])
        elif "one_of" in step:
            for option in step["one_of"]:
                yield from self.choices(option, calls, env, chosen)
        elif "repeat" in step:
            rounds, number = [chosen], 0
            while rounds:
                yield from itertools.product(rounds, self.value(step["repeat"], number, env))
                rounds = [c for r in rounds for c, _ in self.choices(step["steps"], calls, env, r)]
                number += 1
        else:
            yield from self.group(step.get("any_order", [step]), calls, env, chosen)

    def group(self, patterns, calls, env, chosen):
        before = next((group for kind, group in reversed(chosen) if kind == "calls"), [])
        later = [call for call in calls if all(self.precedes(a, call) for a in before)]
        for group in itertools.permutations(later, len(patterns)):
            envs = [env]
            for pattern, call in zip(patterns, group, strict=True):
                envs = [found for so_far in envs for found in self.pattern(pattern, call, so_far)]
            for bound in envs:
                yield [*chosen, ("calls", sorted(group, key=lambda call: call.id))], bound

    def nothing_forbidden(self, chosen):
        for index, (kind, hits) in enumerate(chosen):
            before = [group for kind, group in chosen[:index] if kind == "calls"][-1:]
            after = [group[:1] for kind, group in chosen[index:] if kind == "calls"][:1]
            for hit in hits if kind == "never" else ():
                follows = all(self.precedes(a, hit) for group in before for a in group)
                if follows and all(self.precedes(hit, b) for group in after for b in group):
                    return False
        return True

    def nothing_intrudes(self, chosen, calls, thread):
        last = -1
        for (kind, content), (_, following) in itertools.pairwise([*chosen, (None, None)]):
            if kind == "calls":
                last, thread = content[-1].id, content[-1].thread
            elif kind == "next":
                later = [c for c in calls if c.id > last and c.api in content]
                if [c for c in later if thread in (None, c.thread)][:1] != following:
                    return False
        return True

    def named(self, steps):
        for step in steps:
            yield from as_list(step.get("never", step.get("next", step)).get("call", []))
            for inner in (
                step.get("any_order", []),
                step.get("steps", []),
                *step.get("one_of", []),
            ):
                yield from self.named(inner)

    def sequence(self, steps, exact, every_call, env, leader=None):
        """Each binding, with the last calls chosen for it."""
        names = set(self.named(steps))
        calls = [call for call in every_call if call.name in names]
        for chosen, bound in self.choices(steps, calls, env, []):
            groups = [group for kind, group in chosen if kind == "calls"]
            complete = Counter(call.id for group in groups for call in group) == Counter(
                call.id for call in calls
            )
            clear = self.nothing_forbidden(chosen) and self.nothing_intrudes(
                chosen, every_call, leader
            )
            if clear and (complete or not exact):
                yield bound, groups[-1] if groups else []

    # Scopes and entries.

    def first_after(self, time):
        return next((call.id for call in self.calls if call.start >= time), len(self.calls))

    def cuts(self, entry, outer, env):
        """Each stretch with its bindings; None for one that never closes."""
        kind = next((k for k in ("inside", "after", "before", "between") if k in entry), None)
        if kind is None:
            yield outer, env
            return
        for call in outer.calls:
            for bound in self.pattern(as_list(entry[kind])[0], call, env):
                opening = call.id if kind in ("inside", "before") else self.first_after(call.end)
                calls = {
                    "inside": [c for c in outer.calls if call in self.ancestors(c)],
                    "before": [c for c in outer.calls if c.id < call.id],
                }.get(kind, [c for c in outer.calls if c.id >= opening])
                leader = call.thread if kind in ("after", "between") else None
                stretch = Stretch(calls, outer.extent, opening, call.thread, leader)
                if kind != "between":
                    yield stretch, bound
                    continue
                closer = next((c for c in calls if self.pattern(entry[kind][1], c, bound)), None)
                if closer is None:
                    yield replace(stretch, calls=None), bound
                for closed in self.pattern(entry[kind][1], closer, bound) if closer else ():
                    yield replace(stretch, calls=[c for c in calls if c.id < closer.id]), closed

    def stretches(self, entry, outer, env):
        parts = [outer]
        if "per" in entry:
            parts = [
                replace(
                    outer,
                    calls=[call for call in outer.calls if call.thread == thread],
                    extent=[call for call in outer.extent if call.thread == thread],
                    leader=None,
                )
                for thread in {call.thread for call in outer.calls}
            ]
        for part in parts:
            if "given" not in entry:
                yield from self.cuts(entry, part, env)
                continue
            positive = [step for step in entry["given"] if "never" not in step]
            for bound in unique(b for b, _ in self.sequence(positive, False, part.extent, env)):
                for stretch, final in self.cuts(entry, part, bound):
                    if self.is_given(entry["given"], stretch, env, bound):
                        yield stretch, final

    def is_given(self, steps, stretch, env, bound):
        before = [call for call in stretch.extent if call.id < stretch.opening]
        return any(
            found == bound
            and all(
                call.thread == stretch.thread or self.first_after(call.end) <= stretch.opening
                for call in last
            )
            for found, last in self.sequence(steps, False, before, env)
        )

    def entry(self, entry, outer, env):
        """None if it is violated; otherwise which scopes and `every`s had something to check."""
        evidence = set()
        for stretch, bound in self.stretches(entry, outer, env):
            if stretch.calls is None:
                return None
            found = self.sequence(
                entry.get("sequence", []), entry.get("exact"), stretch.calls, bound, stretch.leader
            )
            outcomes = [self.rest(entry, stretch, b) for b in unique(b for b, _ in found)]
            if all(outcome is None for outcome in outcomes):
                return None
            evidence.update([("opened", id(entry))], *filter(None, outcomes))
        return evidence

    def rest(self, entry, stretch, env):
        calls, evidence = stretch.calls, set()
        if "never" in entry and any(self.pattern(entry["never"], c, env, "any") for c in calls):
            return None
        if count := entry.get("count"):
            number = sum(bool(self.pattern(count["of"], call, env)) for call in calls)
            if not self.value(count["is"], number, env):
                return None
        for call in calls if "every" in entry else ():
            for bound in self.pattern(entry["every"]["of"], call, env):
                evidence.add(("witnessed", id(entry)))
                if not self.pattern(entry["every"]["is"], call, bound):
                    return None
        for inner in entry.get("expect", []):
            if (found := self.entry(inner, stretch, env)) is None:
                return None
            evidence |= found
        return evidence
