"""A defect is known only on the stacks, and with the features, that its file names."""

import pytest

from callproof.device_choice import DeviceChoice
from callproof.errors import CallproofError
from callproof.explore.fuzz.known import known_defects
from callproof.explore.fuzz.symptoms import FailureKind
from callproof.findings import Severity
from callproof.trace import StackInfo
from callproof.trace.metadata import StackPart

FILE = """
workload: {run: [python, mine.py]}
matrix: {adapter: [level_zero_v2]}
rules: all
known_failure: {when: {runtime: 2026.1}, reason: mine, finding: exit}
x-fuzz: {symptoms: crash, features: [low-power, poll]}
"""


def reasons(path, runtime="2026.1.2", adapter="level_zero_v2", name="crash", features="poll"):
    stack = StackInfo(DeviceChoice("soft"), adapter=adapter, runtime=StackPart(runtime, ""))
    symptom, had = (
        FailureKind(name, "", Severity.ERROR, "", False),
        frozenset({"low-power", features}),
    )
    return [it.reason for it in known_defects([path], stack) if it.signature.fits(symptom, had)]


def test_all_must_fit(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(FILE)
    assert reasons(path) == ["mine"]
    assert reasons(path, runtime="2026.2.1") == []
    assert reasons(path, adapter="level_zero_v1") == []
    assert reasons(path, name="hang") == []
    assert reasons(path, features="wait") == []


@pytest.mark.parametrize(("word", "typo"), [("crash", "crahs"), ("poll", "pol")])
def test_a_misspelt_word_is_an_error(tmp_path, word, typo):
    (path := tmp_path / "mine.yaml").write_text(FILE.replace(word, typo))
    with pytest.raises(CallproofError, match=rf"(?s)mine.yaml:6.*{typo}.*{word}"):
        reasons(path)
