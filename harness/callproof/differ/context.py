"""How two stacks differ, as opposed to what the runs did: versions, extensions and answers."""

import re
from collections import defaultdict

import numpy as np

from callproof.api.semantics import Trait
from callproof.differ.behaviour import Behaviour
from callproof.differ.call_bits import CallBit
from callproof.differ.difference import Altered
from callproof.differ.fields import fields
from callproof.differ.signatures import altered
from callproof.trace import UNWRITTEN, Call, Enumerator, Trace

_LOCATIONS = re.compile(
    r"LD_\w+|OCL_ICD_\w+|ZE_ENABLE_ALT_DRIVERS|CALLPROOF_DEVICE_(?!SCHEDULE|SEED)\w+"
    r"|CL_CONFIG_CPU_O0_VECTORIZATION"  # comes with the software device
)
_VOLATILE_ANSWERS = re.compile("REFERENCE_COUNT|MEM_FREE|_EXTENSIONS|BINAR")
_MAX_ANSWERS = 4
_MAX_DECODED = 20_000


def changed_versions(a: Trace, b: Trace) -> tuple[Altered, ...]:
    def facts(trace: Trace) -> dict[str, str]:
        variables = trace.info.environment.items()
        steering = {name: value for name, value in variables if not _LOCATIONS.fullmatch(name)}
        return trace.info.stack.labels | steering

    return altered(facts(a), facts(b))


def changed_extensions(a: Trace, b: Trace) -> tuple[Altered, ...]:
    """Nothing is known of them where a workload did not ask."""
    before, after = _extensions(a), _extensions(b)
    changed = altered(before, after) if before and after else ()
    return tuple(sorted(changed, key=lambda value: value.name))


def changed_answers(a: Behaviour, b: Behaviour) -> tuple[Altered, ...]:
    before, after = _answers(a), _answers(b)
    return tuple(
        Altered(name, _joined(answers), _joined(after[name]))
        for name, answers in before.items()
        if after.get(name, answers) != answers
    )


def _extensions(trace: Trace) -> dict[str, str]:
    found = dict.fromkeys(trace.info.stack.reported.extensions, "offered")
    for call in trace.named("zeDriverGetExtensionProperties")[:_MAX_ANSWERS]:
        listed = trace[call].args.get("pExtensionProperties")
        for extension in listed if isinstance(listed, list) else ():
            major, minor = divmod(extension["version"], 1 << 16)
            found[extension["name"]] = f"{major}.{minor}"
    return found


def _answers(run: Behaviour) -> dict[str, set[str]]:
    trace, found = run.trace, defaultdict(set)
    queries = run.samples[run.bits.having(CallBit.QUERY, but_not=CallBit.POLL)[run.samples]]
    asked = queries[~trace.failed[queries]]
    first = np.sort(np.unique(trace.shapes(asked), return_index=True)[1])
    for call in map(trace.__getitem__, asked[first[:_MAX_DECODED]]):
        question = _question(call)
        if call.traced.row.has(Trait.VOLATILE) or _VOLATILE_ANSWERS.search(question):
            continue
        outputs = [param for param in call.function.params if param.direction != "in"]
        sizes = {param.written for param in outputs if param.content == "info"}
        for param in outputs:
            value = call.args[param.name]
            if param.name in sizes or value is None or value is UNWRITTEN:
                continue
            for path, text in fields("", value):
                label = path or ("" if param.content == "info" else param.name)
                found[f"{question} {label.removeprefix('.')}".rstrip()].add(text)
    return found


def _question(call: Call) -> str:
    inputs = (call.inputs[param.name] for param in call.function.params if param.direction == "in")
    selectors = ", ".join(value for value in inputs if isinstance(value, Enumerator))
    return f"{call.name}({selectors})" if selectors else call.name


def _joined(answers: set[str]) -> str:
    more = " or ..." if len(answers) > _MAX_ANSWERS else ""
    return " or ".join(sorted(answers)[:_MAX_ANSWERS]) + more
