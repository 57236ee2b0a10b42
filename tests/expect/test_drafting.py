"""`callproof draft`."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from callproof import expect, progress
from callproof.cli import main
from callproof.expect.drafting import samples
from callproof.findings import Status

PROGRAMS = Path(__file__).parent / "programs"
SCHEMA = json.loads(Path(expect.__file__).with_name("schema.json").read_text())


@pytest.fixture
def draft(capsys, monkeypatch):
    monkeypatch.setattr(progress, "enabled", False)

    def draft(*args, status=0):
        assert main(["draft", *(str(getattr(it, "path", it)) for it in args)]) == status
        out, err = capsys.readouterr()
        return err if status else out

    return draft


@pytest.fixture(scope="module")
def batched(record_queues):
    return record_queues(env={"UR_L0_V2_FORCE_BATCHED": "1"})


def by_name(text):
    return {it["name"]: it for it in yaml.safe_load(text)["expect"]}


def failing(text, trace):
    verdicts = (expect.check_entry(it, trace) for it in expect.loads(text).entries)
    return {it.name for it in verdicts if it.status != Status.PASSED}


def test_a_draft_is_short_holds_and_can_fail(draft, queues):
    text = draft(queues)
    jsonschema.validate(yaml.safe_load(text), SCHEMA)
    assert len(text.splitlines()) < 60
    for entry in expect.loads(text).entries:
        verdict = expect.mutate(entry, queues)
        assert (verdict.status, verdict.findings) == (Status.PASSED, ())
    addresses = {"dstptr": "$dst", "srcptr": "$src", "size": "$size"}
    copy = by_name(text)["what urEnqueueUSMMemcpy does"]
    assert copy["sequence"] == [{"call": "zeCommandListAppendMemoryCopy", "args": addresses}]
    assert (copy["count"]["is"], copy["never"]) == (1, "+ze-host-wait")
    assert "{call: zeEventHostSynchronize, args: {hEvent: $ze_event}, inside: urEventWait}" in text
    assert "waits: [$event]" in text
    assert "waits: [$ze_" not in text  # an adapter may leave out what is complete


def test_it_keeps_only_what_holds_in_every_trace(draft, queues, batched):
    alone, both = draft(batched), draft(batched, queues)
    assert yaml.safe_load(alone)["workload"]["env"] == {"UR_L0_V2_FORCE_BATCHED": "1"}
    assert "what urEventWait does" in failing(alone, queues)
    assert failing(both, queues) == failing(both, batched) == set()
    assert "what urEnqueueUSMMemcpy does" in by_name(both)
    assert "workload" not in yaml.safe_load(both)


def test_a_region_and_functions_narrow_it(draft, queues):
    text = draft(queues, "--region=copies", "--function=+ur-enqueue,urEventRelease")
    assert "urEnqueueUSMFill" not in text
    assert "urEventWait" not in text
    outline, copy = by_name(text).values()
    assert outline["region"] == copy["region"] == "copies"
    assert outline["sequence"][-1] == {"call": "urEventRelease", "args": {"hEvent": "$event"}}


def test_a_call_that_the_samples_missed_corrects_the_guess(draft, batched, monkeypatch):
    """Only the first of the two finishes has a batch to submit."""
    monkeypatch.setattr(samples, "_MAX_SAMPLES", 1)
    text = draft(batched, "--function=urQueueFinish")
    assert "zeCommandListHostSynchronize" in by_name(text)["what urQueueFinish does"]["sequence"]
    assert not failing(text, batched)


@pytest.mark.extended
def test_a_draft_of_several_adapters_runs_as_it_is(draft, recorded, cli, tmp_path):
    command = [PROGRAMS / "queues.py"]
    traces = [recorded(command, adapter=it).trace for it in ("level_zero_v1", "level_zero_v2")]
    (tmp_path / "a.expect.yaml").write_text(draft(*traces))
    done = cli("run", "--runtime=2026.2", "--device=soft", "--mutate", ".", cwd=tmp_path)
    assert (done.returncode, "[level_zero_v1]" in done.stdout) == (0, True), done.stdout


@pytest.mark.parametrize(
    ("option", "told"),
    [
        ("--region=copy", "It has: copies."),
        ("--function=urQueueFinsh", "did you mean `urQueueFinish`?"),
        ("--function=urQueueFlush", "no successful call of urQueueFlush"),
        ("--function=urEventRelease", "nothing to say"),
    ],
)
def test_it_prints_no_empty_draft(draft, queues, option, told):
    assert told in draft(queues, option, status=2)
