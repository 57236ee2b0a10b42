"""Expectations in a source file's comments."""

import re

import pytest

from callproof.errors import CallproofError
from callproof.expect import check_entry, load
from callproof.findings import Status

SOURCE = """\
// RUN: grep '// CALLPROOF: x' %s
#include <stdio.h> // CALLPROOF: rules: all
// CALLPROOF: expect:
int main() {
    puts("# CALLPROOF: text"); // The CALLPROOF: lines are in order, says CALLPROOF_EXECUTES:
\f
    // CALLPROOF:   - name: three copies
\tcopy();  //CALLPROOF:     count: {of: urEnqueueUSMMemcpy, is: 3}
}
"""


@pytest.fixture
def loaded(tmp_path):
    def loaded(text, name="a.cpp", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return load(tmp_path / name)

    return loaded


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SOURCE, "utf-8"),
        (SOURCE, "utf-8-sig"),
        (SOURCE.replace("\n", "\r\n"), "utf-16"),
        (SOURCE.replace("\n", "\r"), "utf-8"),
        (SOURCE + "// \N{COPYRIGHT SIGN} 2026\n", "latin-1"),
        (SOURCE.replace("//", "#"), "utf-8"),
        (SOURCE.replace("//", "!"), "utf-8"),
    ],
)
def test_the_comments_are_one_file_wherever_they_stand(loaded, queues, text, encoding):
    file = loaded(text, encoding=encoding)
    [entry] = file.entries
    assert ([it.name for it in file.rules], entry.name) == (["all"], "three copies")
    assert check_entry(entry, queues).status == Status.PASSED
    place = entry.count.of.source
    assert place.line == 8
    assert place.text[place.column - 1 :].startswith("urEnqueueUSMMemcpy")


@pytest.mark.parametrize(
    "lines",
    [
        ["- never: urQueueFinish"],
        ["never: urQueueFinish"],
        ["region: copies", "expect: {never: urQueueFinish}"],
    ],
)
def test_entries_need_no_heading(loaded, lines):
    [entry] = loaded("".join(f"# CALLPROOF: {it}\n" for it in lines), "a.py").entries
    assert [str(it) for member in entry.family() for it in member.never] == ["urQueueFinish"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("  // CALLPROOF: - never: urQueueFinnish", "a.cpp:3:26: unknown function"),
        ("  // CALLPROOF: - never: a: b", "a.cpp:3:27: this is not valid YAML"),
        ("  // CALLPROOF: - never: [urQueueFinish", "a.cpp:3:40: this is not valid YAML"),
        ("  // CALLPROOF: - never: \x01", "a.cpp:3:26: YAML does not allow"),
        ("  // CALLPROOF: - name: \N{COPYRIGHT SIGN}", "a.cpp:3:25: this is not Unicode"),
        *(
            (line, "a.cpp:3:4: this is not a CALLPROOF comment")
            for line in (
                "// CALLPROOF - never: urQueueFinish",
                "// CALLPROOF : - never: urQueueFinish",
                "// CALLPROOF-NEXT: urQueueFinish",
                "// CALPROOF: - never: urQueueFinish",
                "// callproof: - never: urQueueFinish",
                "/* CALLPROOF: - never: urQueueFinish */",
                " * CALLPROOF: - never: urQueueFinish",
            )
        ),
    ],
)
def test_a_mistake_is_shown_at_its_place_in_the_source(loaded, line, message):
    with pytest.raises(CallproofError, match=re.escape(message)):
        loaded(f"// CALLPROOF: - never: urQueueFlush\nint x;\n{line}\n", encoding="latin-1")


def test_yaml_is_read_as_such_under_any_name(loaded):
    assert loaded("# callproof: my checks\nrules: all", "checks.txt").rules
    assert loaded("# CALLPROOF: rules: events\nrules: all", "a.yaml").rules[0].name == "all"
