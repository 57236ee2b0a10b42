"""Programs written against release 0.1.0 keep working: names may be added, and none removed.

Each test observes one part of the public surface as a user would, as {place: [names]}, and holds it
against that release's in 0.1.0/surface/PART.yaml. It also writes what it saw to its temporary
folder: `pytest --basetemp DIR` on a later release gives that release's files.
"""

import inspect
import json
import re
import sys
from collections import defaultdict
from importlib.resources import files
from pathlib import Path

import pytest
import yaml

import callproof as package
from callproof.api import ROLES, every_api, kit
from callproof.stack import Runtimes

ROOT = Path(__file__).parents[2]
STORED = Path(__file__).with_name("0.1.0")
COPIES = STORED / "baseline.cptrace"
FLUSH, TWICE, LEAK = (
    ROOT / f"traces/known_bad/{name}.cptrace"
    for name in ("flush_in_capture", "double_submit", "captured_kernel_leak")
)
BATCHES = ROOT / "traces/baselines/batched_queue.cptrace"


def released(part):
    return yaml.safe_load((STORED / f"surface/{part}.yaml").read_text())


def lost(then, now, fits=str.__eq__):
    return [
        f"{place}: {old}"
        for place, names in then.items()
        for old in names
        if not any(fits(old, new) for new in now.get(place, ()))
    ]


@pytest.fixture
def holds(tmp_path):
    def holds(part, now, **options):
        now = {place: sorted(set(names)) for place, names in now.items() if names}
        a_line_each = any(" " in name for names in now.values() for name in names)
        text = yaml.safe_dump(
            now, default_flow_style=False if a_line_each else None, width=200 if a_line_each else 90
        )
        (tmp_path / f"{part}.yaml").write_text(text)
        assert lost(released(part), now, **options) == []

    return holds


def options_in(help_text):
    """`--json` is a switch, `--keep=` takes a value, and `--format=jsonl` is one of its choices."""
    for line in re.findall(r"^  (-\S.*?)(?:  |$)", help_text, re.MULTILINE):
        flags = re.findall(r"(?:^|, )(-[\w-]+)", line)
        value = re.search(r"(?:=|(?<!,) )(?:\{(.*?)\})?", line)
        choices = value[1].split(",") if value and value[1] else []
        endings = ["=", *(f"={it}" for it in choices)] if value else [""]
        yield from (flag + ending for flag in flags for ending in endings)


def test_flags(cli, holds):
    def verbs(*words):
        text = cli(*words, "--help", env={"COLUMNS": "1000"}).stdout
        yield " ".join(("callproof", *words)), list(options_in(text))
        listed = text.partition("\npositional arguments:\n")[2].partition("\n\n")[0]
        for verb in re.findall(r"^    (\w+)", listed, re.MULTILINE):
            yield from verbs(*words, verb)

    holds("flags", dict(verbs()))


def test_pytest(pytester, holds):
    """The plugin has no marker of its own. The fixture is among the Python names."""
    text = pytester.runpytest("--help").stdout.str()
    options = [it for it in options_in(text) if it.startswith("--callproof")]
    holds(
        "pytest", {"options": options, "ini": re.findall(r"^  (callproof_\w+ \(\w+\))", text, re.M)}
    )


def test_the_shipped_profiles():
    for name in ("bmg", "dg2", "legacy", "mtl", "pvc"):
        trace = package.record("true", runtime="2026.2", device=f"soft:{name}")
        assert trace.stack["device"].startswith(f"soft:{name}")


def test_yaml_keys(holds):
    """As editors see them. test_stored_files.py runs files that have them all."""
    found = defaultdict(list)

    def note(schema):
        found["keys"] += schema.get("properties", ())
        found["choices"] += map(str, schema.get("enum", ()))
        return schema

    json.loads((files("callproof.expect") / "schema.json").read_text(), object_hook=note)
    holds("yaml", found)
    used = (STORED / "copies.yaml").read_text() + (STORED / "fails.yaml").read_text()
    assert set(released("yaml")["keys"]) <= set(re.findall(r"(\w+):", used))


def test_roles(holds):
    names = sorted({name for api in every_api() for name in api.functions})
    holds(
        "roles", {role: list(filter(re.compile(it).fullmatch, names)) for role, it in ROLES.items()}
    )
    package.Trace.open(COPIES).calls({"call": [f"+{role}" for role in released("roles")]})


def test_rules(holds):
    """Each id is in the manual, and can be asked for."""
    ids = defaultdict(list)
    page = (ROOT / "docs/rules.md").read_text()
    for rule, family in re.findall(r"^\| `(([\w-]+)\.[\w-]+)` \|", page, re.MULTILINE):
        ids[family].append(rule)
    holds("rules", ids)
    names = [name for family, rules in released("rules").items() for name in (family, *rules)]
    assert package.check(COPIES, rules=names).passed


def leaves(value, path=""):
    """Such as `.findings[].calls[] int`."""
    if isinstance(value, dict):
        for key, it in value.items():
            yield from leaves(it, f"{path}.{key}")
    elif isinstance(value, list):
        yield f"{path} list"
        for it in value:
            yield from leaves(it, f"{path}[]")
    else:
        yield path if value is None else f"{path} {type(value).__name__}"


def test_json_keys(cli, holds, tmp_path):
    def lines(*words):
        return [json.loads(line) for line in cli(*words).stdout.splitlines()]

    def whole(*words):
        return [json.loads(cli(*words).stdout)]

    fill = ["--where", "+ze-append"]
    suite = [STORED / "copies.yaml", ROOT / "expectations/events/reuse.expect.yaml"]
    [timeline] = whole("export", ROOT / "traces/gpu/event_waits.cptrace", "-o", "-")
    for event in timeline["traceEvents"]:
        if event.get("cat") in ("ur", "ze"):  # the others are the header's parameter names
            event["args"] = {key: event["args"][key] for key in ("call", "result")}
    outputs = {
        "run": whole("run", *suite, "--runtime", "2026.2", "--device", "soft", "--json"),
        "check": whole("check", FLUSH, "--rules", "all", "--json")
        + whole(
            "check", TWICE, ROOT / "expectations/batching/twelve_flushes.expect.yaml", "--json"
        ),
        "diff": whole("diff", TWICE, BATCHES, "--json") + whole("diff", COPIES, LEAK, "--json"),
        "show": lines("show", COPIES, *fill, "--json"),
        "show --raw": lines("show", COPIES, *fill, "--json", "--raw"),
        "show --summary": lines("show", COPIES, "--summary", "--json"),
        "export jsonl": [
            call
            for call in lines("export", LEAK, "-o", "-", "--format", "jsonl")
            if call["name"] == "zeModuleCreate"
        ],
        "export perfetto": [timeline],
    }
    now = {}
    for name, values in outputs.items():
        found = {leaf for value in values for leaf in leaves(value)}
        typed = {leaf.rpartition(" ")[0] for leaf in found}
        now[name] = found - typed
    # A key that was null may have a value now.
    holds("json", now, fits=lambda old, new: new == old or new.startswith((f"{old} ", f"{old}.")))


PROTOCOLS = {"__bool__", "__enter__", "__getitem__", "__index__", "__iter__", "__len__"}
INTERNAL = {"traced", "raw", "entry", "exit"}
"""Of a call and its args: these show how a trace is stored, and the manual names none."""


def members(value):
    """Its public names, with a signature for each that can be called."""
    inherited = {
        name for base in type(value).__mro__ if base.__module__ == "builtins" for name in dir(base)
    }
    for name in set(dir(value)) - inherited - INTERNAL:
        if name in PROTOCOLS:
            yield name
        elif not name.startswith("_"):
            member = getattr(value, name)
            yield spelled(name, member) if inspect.ismethod(member) else name


def spelled(name, function):
    parameters = inspect.signature(function).parameters.values()
    public = [it.replace(annotation=it.empty) for it in parameters if not it.name.startswith("_")]
    return f"{name}{inspect.Signature(public)}"


def takes_the_same_calls(old, new):
    """A keyword that has become part of `**options` is left to the test that passes them all."""
    (name, _, before), (new_name, _, after) = old.partition("("), new.partition("(")
    if name != new_name or not (before and after):
        return old == new_name
    then, now = (
        inspect.signature(eval(f"lambda {it[:-1]}: 0")).parameters for it in (before, after)
    )
    kinds = {it.kind for it in now.values()}
    for position, was in enumerate(then.values()):
        kept = now.get(was.name)
        if was.kind in (was.VAR_POSITIONAL, was.VAR_KEYWORD):
            fits = was.kind in kinds or was.kind == was.VAR_KEYWORD
        elif kept is None:
            fits = was.kind == was.KEYWORD_ONLY and was.VAR_KEYWORD in kinds
        else:
            in_place = kept.kind == was.kind and list(now).index(was.name) == position
            fits = (was.kind == was.KEYWORD_ONLY or in_place) and was.default in (
                was.empty,
                kept.default,
            )
        if not fits:
            return False
    added = (it for it in now.values() if it.name not in then)
    return all(
        it.default is not it.empty or it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD) for it in added
    )


def exported(module):
    for name in module.__all__:
        value = getattr(module, name)
        yield spelled(name, value) if callable(value) else name


def test_python_names(callproof, holds):
    """Objects go by the way to them, since the names of their classes are not public."""
    trace = package.Trace.open(LEAK)
    [module, *_] = trace.calls("zeModuleCreate")
    result = package.check(COPIES, {"never": "zeMemFree"})
    comparison = package.diff(TWICE, BATCHES)
    objects = {
        "the fixture": callproof,
        "CallproofError": package.CallproofError("cause"),
        "Trace": trace,
        "a call": module,
        "a call's args": module.args,
        "a call's result": module.result,
        "a handle in args": module.args["hContext"],
        "flags in args": trace.calls("zeCommandListCreate")[0].args["desc"]["flags"],
        "a binary in args": module.args["desc"]["pInputModule"],
        "check()": result,
        "check().checks[0]": result.checks[0],
        "check().findings[0]": result.findings[0],
        "check().findings[0].evidence[0]": result.findings[0].evidence[0],
        "check().findings[0].source": result.findings[0].source,
        "diff()": comparison,
        "diff().changes[0]": comparison.changes[0],
        "diff().changes[0].edits[0]": comparison.changes[0].edits[0],
        "diff().context[0]": comparison.context[0],
        "kit.Array": kit.Array(0, 0),
        "kit.CallFailed": kit.CallFailed("zeInit", 1, {}),
        "kit.Local": kit.Local(0),
    }
    now = {place: list(members(value)) for place, value in objects.items()}
    now |= {it.__name__: list(exported(it)) for it in (package, kit)}
    now |= json.loads(callproof.record(print_the_kits_members, device="soft").stdout)
    holds("python", now, fits=takes_the_same_calls)


def print_the_kits_members():
    device = kit.ZeDevice()
    objects = {"UrDevice": kit.UrDevice(), "ZeDevice": device, "ZeDevice.context": device.context}
    found = {f"kit.{place}": list(members(value)) for place, value in objects.items()}
    for name in ("ur", "ze", "cl"):  # less the API's own functions, which are looked up on use
        found[f"kit.{name}"] = [it for it in members(getattr(kit, name)) if not it.startswith(name)]
    print(json.dumps(found))


def keywords(place, function):
    [signature] = (it for it in released("python")[place] if it.startswith(f"{function}("))
    return set(re.findall(r"(\w+)=", signature.partition("*")[2]))


def test_every_keyword_still_has_its_effect(callproof, tmp_path):
    code = "from callproof.api.kit import *; UrDevice(); print(os.environ['A'], os.getcwd())"
    command = [sys.executable, "-c", f"import os; {code}"]
    shared = {"runtime": "2026.2", "device": "soft:bmg", "adapter": "level_zero_v1", "timeout": 300}
    shared |= {"env": {"A": "a"}, "cwd": tmp_path, "only": "ur", "skip": ["urPlatformGet"]}
    header = Runtimes().add("2026.2") / "include/ur_api.h"
    for place, owner, options in (
        ("callproof", package, shared | {"opencl_device": "cpu", "ur_header": header}),
        ("the fixture", callproof, shared | {"exit": 0}),
    ):
        assert options.keys() == keywords(place, "record")
        trace = owner.record(command, **options)
        assert trace.stdout == f"a {tmp_path}\n"
        assert trace.stack["device"].startswith("soft:bmg")
        assert trace.stack["adapter"] == "level_zero_v1"
        assert {call.api for call in trace} == {"ur"}
        assert not trace.calls("urPlatformGet")

    options = {"exact": True, "ignore": "zeCommandListClose", "api": "ze"}
    assert options.keys() == keywords("callproof", "diff")
    changed = {
        it.function
        for change in package.diff(TWICE, BATCHES, **options).changes
        for it in change.edits
    }
    assert {name[:2] for name in changed} == {"ze"}
    assert "zeCommandListClose" not in changed
    callproof.assert_same(COPIES, COPIES, **options)
    assert not package.check(TWICE, rules="command-lists")
    assert callproof.check(COPIES, rules="events")


def test_an_addition_passes_and_a_removal_does_not():
    then = {"show": list(options_in("  --raw  text\n  -f {a,b}, --format {a,b}  text"))}
    more = "  --raw\n  --new N\n  -f, --format {a,b,c}"
    assert lost(then, {"show": list(options_in(more))}) == []
    fewer = "  --raw N\n  -f {a}, --format {a}"
    assert lost(then, {"show": list(options_in(fewer))}) == [
        "show: --raw",
        "show: -f=b",
        "show: --format=b",
    ]
    assert len(lost(then, {})) == 7


@pytest.mark.parametrize(
    ("new", "fits"),
    [
        ("f(a, b=1, c=2, *, k=0, new=None)", True),
        ("f(a=0, b=1, **options)", True),
        ("g(a, b=1, *, k=0)", False),
        ("f", False),
        ("f(a, b=1)", False),
        ("f(a, b=2, *, k=0)", False),
        ("f(a, b, *, k=0)", False),
        ("f(a, *, b=1, k=0)", False),
        ("f(a, c=2, b=1, *, k=0)", False),
        ("f(renamed, b=1, *, k=0)", False),
        ("f(a, b=1, *, k=0, required)", False),
    ],
)
def test_which_signatures_are_compatible(new, fits):
    assert takes_the_same_calls("f(a, b=1, *, k=0)", new) == fits
