"""The suite as a whole. Its files are tests too: pytest collects them from expectations/."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from callproof.rules import FAMILIES

ROOT = Path(__file__).parents[2]
FILES = sorted(ROOT.glob("expectations/*/*.expect.yaml"))
TOPICS = [it for it in FILES if it.parent.name != "defects"]
QUICK = [it for it in TOPICS if "source:" not in it.read_text()]
"""Without the SYCL programs, which take long to compile their kernels."""
BOTH = [pytest.param(QUICK, id="quick"), pytest.param(TOPICS, id="all", marks=pytest.mark.extended)]


def of(*topics):
    return [it for it in QUICK if it.parent.name in topics]


def run_suite(cli, files, *options):
    result = cli("run", "--json", *options, *files)
    report = json.loads(result.stdout or "{}")
    assert result.returncode == 0, report.get("findings") or result.stderr
    return report["checks"]


def named(checks, status):
    return {check["name"] for check in checks if check["status"] == status}


@pytest.mark.parametrize("files", BOTH)
def test_every_entry_can_be_broken(cli, files):
    checks = run_suite(cli, files, "--runtime", "2026.2", "--device", "soft", "--mutate")

    broken = {check["name"] for check in checks if "broken by" in (check["reason"] or "")}
    assert named(checks, "skipped") == set()
    assert named(checks, "passed") - broken == {*FAMILIES, "baseline"}


def test_the_suite_passes_on_an_older_release_with_that_releases_defects(cli):
    checks = run_suite(
        cli, of("batching", "graph_capture"), "--runtime", "2026.0", "--device", "soft"
    )

    assert "each flush closes and submits one batch" in named(checks, "known_failure")
    assert "nothing is flushed while the capture is open" in named(checks, "skipped")


def test_the_files_that_need_no_execution_pass_on_intels_own_driver(cli):
    passed = named(run_suite(cli, QUICK, "--runtime", "2026.2", "--device", "intel-sim"), "passed")

    assert "two inputs go in one program descriptor" in passed
    assert "the copy waits for the event that the kernel signals" in passed


def test_the_page_of_defects_names_every_file_of_that_folder_and_no_missing_one():
    listed = re.findall(r"`(\w+/\w+)`[^|]*\|[^|]*\|$", (ROOT / "docs/defects.md").read_text(), re.M)
    files = {f"{it.parent.name}/{it.name.removesuffix('.expect.yaml')}" for it in FILES}
    assert {it for it in files if it.startswith("defects/")} <= set(listed) <= files


@pytest.mark.extended
def test_the_table_in_the_docs_is_what_its_command_prints(cli):
    page = (ROOT / "docs/suite.md").read_text().partition("## Results by release")[2]
    command = re.search(r"^callproof (run .*)$", page, re.MULTILINE)[1]
    result = cli(*command.split())

    def table(text):
        rows = [line for line in text.splitlines() if re.match(r"\| (?!-|defects/)", line)]
        return [re.split(r" *\| *", row) for row in rows]

    assert result.returncode == 0, result.stdout
    assert table(page) == table(result.stdout)


@pytest.mark.extended
def test_the_committed_spirv_is_what_the_sources_compile_to(tmp_path):
    binaries = [*ROOT.glob("expectations/kernels/*.spv"), *ROOT.glob("tests/*/kernels/*.spv")]
    script = Path("tools/build_kernels.sh")
    for source in (ROOT / script, *(it.with_suffix(".cl") for it in binaries)):
        copy = tmp_path / source.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)

    subprocess.run([tmp_path / script], check=True)

    assert binaries
    for binary in binaries:
        assert (tmp_path / binary.relative_to(ROOT)).read_bytes() == binary.read_bytes(), binary
