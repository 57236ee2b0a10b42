"""Sound files, in the forms that people save them in."""

import codecs

import pytest

from callproof.errors import CallproofError
from callproof.expect import load, loads

CLEAN = """\
workload:
  run: [python, "größe.py"]
  env: {BATCHED: "1"}
rules: [events]
expect:
  - name: größe
    inside: {call: [urEnqueueUSMMemcpy], args: {size: 16}}
    never: [zeCommandListClose]
"""
NEVER = "\nexpect: {never: zeInit}"


def meaning(file):
    (variant,) = file.variants()
    entries = [(it.name, it.scope.kind, *map(_picks, it.patterns())) for it in variant.entries]
    return variant.workload.run, variant.workload.env, [it.name for it in variant.rules], entries


def _picks(pattern):
    return pattern.calls, pattern.result, [(it.name, it.value.number) for it in pattern.args]


FORMS = {
    "BOM": codecs.BOM_UTF8 + CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "document markers": f"%YAML 1.2\n---\n{CLEAN}...\n---\n".encode(),
    "hex": CLEAN.replace("16", "0x10").encode(),
    "a quoted number": CLEAN.replace("16", '"16"').encode(),
    "a bare number in env": CLEAN.replace('"1"', "1").encode(),
    "one line for the command": CLEAN.replace('[python, "größe.py"]', "python 'größe.py'").encode(),
    "single items": """
        workload: {run: [python, größe.py], env: {BATCHED: !!str 1}}
        rules: events
        expect:
          name: größe
          inside: {call: urEnqueueUSMMemcpy, args: {size: 16}}
          never: zeCommandListClose
        """.encode(),
    "anchors and merge keys": """
        x-copy: &copy {call: urEnqueueUSMMemcpy, args: {size: 8}}
        x-entry: &entry {never: &close zeCommandListClose, name: other}
        workload: {run: [python, größe.py], env: {<<: [{BATCHED: 1}, {BATCHED: 0}]}}
        rules: [events]
        expect:
          - {name: größe, <<: *entry, inside: {<<: *copy, args: {size: 16}}}
        """.encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_means_the_same(tmp_path, form):
    (path := tmp_path / "saved.expect.yml").write_bytes(FORMS[form])
    assert meaning(load(path)) == meaning(loads(CLEAN))


def test_another_encoding_is_refused_at_its_first_odd_byte(tmp_path):
    (path := tmp_path / "old.yaml").write_bytes(CLEAN.encode("cp1252"))
    with pytest.raises(CallproofError, match=r"old.yaml:2:20: .* save the file as UTF-8"):
        load(path)


def test_a_file_that_cannot_be_read(tmp_path):
    with pytest.raises(CallproofError, match="Is a directory"):
        load(tmp_path)


def test_env_keeps_the_text_as_typed():
    text = "workload: {run: x, env: {A: on, B: 010, C: 2026.10, D: 1e3, E: null, F: 'null', G: ''}}"
    env = loads(text + NEVER).variants()[0].workload.env
    assert list(env.values()) == ["on", "010", "2026.10", "1e3", None, "null", ""]


@pytest.mark.parametrize(
    ("written", "inside", "outside"),
    [
        ("2026.10", "2026.10.1", "2026.1.0"),
        ("2026.1", "2026.1.2", "2026.10.0"),
        ("'>=2026.2'", "2026.2.0", "2026.1.9"),
        ("<=2026.1", "2026.1.2", "2026.2.0"),
        ("'>2026.1'", "2026.2.0", "2026.1.2"),
        ("'!=2026.0'", "2026.1.0", "2026.0.3"),
        ("'>=2025.3, <2026.1'", "2026.0.0", "2026.1.0"),
    ],
)
def test_a_version_stands_for_all_that_begin_with_it(written, inside, outside):
    (versions,) = loads(f"requires:\n  runtime: {written}{NEVER}").variants()[0].requires.runtime
    assert inside in versions
    assert outside not in versions


MATRIX = """
workload:
  run: [sh, -c, "echo $HOME $$ $$n", $extra, "--n=${n}x"]
  env: {MODE: $mode}
matrix:
  runtime: [2026.10]
  n: [010, 2]
  case:
    - {name: plain, mode: null, extra: [], count: 0, adapter: opencl}
    - {mode: on, extra: [a, b], count: {min: 1}}
expect:
  - {name: counted $n, count: {of: zeInit, is: $count}}
  - never: zeInit
"""


def test_the_matrix_is_spelt_out():
    first, second, *_ = variants = loads(MATRIX).variants()
    assert [it.name for it in variants[:3]] == [
        "2026.10,n=010,plain",
        "2026.10,n=010,mode=on,extra=a+b,count=(min=1)",
        "2026.10,n=2,plain",
    ]
    assert first.stack == {"runtime": "2026.10", "adapter": "opencl"}
    assert second.stack == {"runtime": "2026.10"}
    assert first.workload.run == ("sh", "-c", "echo $HOME $$ $n", "--n=010x")
    assert second.workload.run[3:] == ("a", "b", "--n=010x")
    assert (first.workload.env, second.workload.env) == ({"MODE": None}, {"MODE": "on"})
    assert [it.name for it in first.entries] == ["counted 010", "line 13"]


def test_outside_a_variant_an_entry_that_needs_the_matrix_says_so():
    assert [it.undefined for it in loads(MATRIX).entries] == [("count", "n"), ()]


def test_entries_of_one_name_are_told_apart():
    file = loads({"expect": [{"name": "same", "never": "zeInit"}] * 2})
    assert [it.name for it in file.entries] == ["same", "same (2)"]


def test_paths_are_relative_to_the_file(tmp_path):
    (path := tmp_path / "a.yaml").write_text("workload: {source: a.c}\nbaseline: ../a.cptrace")
    (variant,) = load(path).variants()
    assert variant.workload.program == tmp_path / "a.c"
    assert variant.baseline == tmp_path / "../a.cptrace"
