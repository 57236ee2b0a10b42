"""The commands in the manual work as written.

Each page runs in an empty folder, top to bottom. A block that begins `# file: NAME` is saved under
that name. Each `$` line of a `console` block must exit with 0, or N if it ends in `# exits N`.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("traces/**/*.md")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)$", re.MULTILINE)


def case(page):
    marks = []
    if any("$ icpx" in text for kind, text in BLOCK.findall(page.read_text()) if kind == "console"):
        absent = pytest.mark.skipif(not shutil.which("icpx"), reason="icpx is not on PATH")
        marks = [pytest.mark.extended, absent]
    return pytest.param(page, id=page.name, marks=marks)


@pytest.mark.parametrize("page", [case(it) for it in PAGES if "```console" in it.read_text()])
def test_commands(page, tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    env = {name: value for name, value in env.items() if not name.startswith("PYTEST_")}
    for language, text in BLOCK.findall(page.read_text()):
        if named := re.match(r"(?:#|//) file: (\S+)", text):
            (tmp_path / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / named[1]).write_text(text)
        for command in COMMAND.findall(text) if language == "console" else ():
            expected = re.search(r"# exits (\d+)$", command)
            done = subprocess.run(
                ["bash", "-c", command], cwd=tmp_path, env=env, capture_output=True, text=True
            )
            status = int(expected[1]) if expected else 0
            assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda it: str(it.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    def leads(file, heading):
        target = page.parent / (file or page.name)
        return target.exists() and (not heading or heading in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text()))
    assert [it for it in links if not leads(*it)] == []
