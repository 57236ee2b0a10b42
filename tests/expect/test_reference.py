"""docs/language.md and the JSON Schema say what the loader does."""

import copy
import json
import re
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof.api import ROLES
from callproof.errors import CallproofError
from callproof.expect import (
    check_entry,
    entry_reader,
    loading,
    loads,
    mutate,
    requirement_reader,
    workload_reader,
)
from callproof.findings import Status
from callproof.pattern.reading import pattern_reader, value_reader
from callproof.rules import FAMILIES

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/language.md").read_text()
EXAMPLES = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
SCHEMA = json.loads((files("callproof.expect") / "schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
KEYS = {
    None: loading.FILE_KEYS,
    "workload": workload_reader.WORKLOAD_KEYS,
    "requirements": requirement_reader.REQUIREMENT_KEYS,
    "knownFailure": requirement_reader.KNOWN_FAILURE_KEYS,
    "entry": entry_reader.ENTRY_KEYS,
    "step": entry_reader.STEP_KEYS,
    "partialPattern": pattern_reader.PATTERN_KEYS,
    "value": value_reader.OPERATORS,
}


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_holds_and_can_fail(queues, example):
    for entry in loads(example).variants()[-1].entries:
        assert check_entry(entry, queues).status == Status.PASSED
        assert mutate(entry, queues).status == Status.PASSED


def test_the_example_of_a_whole_file_runs(cli, tmp_path):
    program = Path(__file__).parent / "programs/queues.py"
    (tmp_path / program.name).write_text(program.read_text())
    (tmp_path / "whole.expect.yaml").write_text(EXAMPLES[-1])
    stack = ["--runtime", "2026.2", "--device", "soft", "--adapter", "level_zero_v2"]
    result = cli("run", *stack, "--json", "whole.expect.yaml", cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert len({check["variant"] for check in json.loads(result.stdout)["checks"]}) == 4


def test_the_page_names_every_key_and_role():
    words = set(re.findall(r"[\w+-]+", " ".join(re.findall(r"`[^`\n]+`", PAGE))))
    assert words >= {key for keys in KEYS.values() for key in keys}
    assert words >= {f"+{role}" for role in ROLES}


@pytest.mark.parametrize("part", KEYS)
def test_the_schema_has_the_loaders_keys(part):
    definition = SCHEMA["definitions"][part] if part else SCHEMA
    options = [definition, *definition.get("anyOf", ())]
    assert {key for option in options for key in option.get("properties", ())} == set(KEYS[part])


def test_the_schema_accepts_the_examples_and_the_suite():
    VALIDATOR.check_schema(SCHEMA)
    suite = [path.read_text() for path in ROOT.glob("expectations/**/*.expect.yaml")]
    assert suite
    for text in [*EXAMPLES, *suite]:
        VALIDATOR.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    [
        "{workload: {run: x}}",
        "{rules: all, workload: {}}",
        "{rules: all, workload: {run: x, source: y}}",
        "{rules: all, requires: {adapter: cuda}}",
        "{rules: all, suppress: {rule: events}}",
        "{expect: []}",
        "{expect: {inside: zeInit}}",
        "{expect: {nevr: zeInit}}",
        "{expect: {never: {args: {}}}}",
        "{expect: {never: zeInit, exact: true}}",
        "{expect: {never: zeInit, between: [zeInit]}}",
        "{expect: {count: {of: zeInit}}}",
        "{expect: {sequence: {repeat: 2}}}",
    ],
)
def test_both_refuse(text):
    assert not VALIDATOR.is_valid(yaml.safe_load(text))
    with pytest.raises(CallproofError):
        loads(text)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([yaml.safe_load(example) for example in EXAMPLES]), st.data())
def test_a_garbled_file_is_refused_cleanly_or_fits_the_schema(example, data):
    document = copy.deepcopy(example)
    owner, key = data.draw(st.sampled_from(list(places(document))))
    others = [copy.deepcopy(node[at]) for node, at in places(document)]
    odd = [None, True, 1, -0.5, "", "$x", [], {}, [[]], [owner[key]]]
    owner[key] = data.draw(st.sampled_from(odd) | st.sampled_from(others))
    try:
        loads(json.dumps(document), rule_names=FAMILIES)
    except CallproofError:
        return
    VALIDATOR.validate(document)
