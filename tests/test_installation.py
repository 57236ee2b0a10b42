"""An installed callproof runs its bundled suite, far from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.extended


def wheel(folder, needs):
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True
    )
    [built] = folder.glob("*.whl")
    return built


def git_url(folder, needs):
    needs("git")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_bundled_suite_passes(source, needs, tmp_path):
    package = source(tmp_path, needs)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "-q", package], check=True)
    command = [tmp_path / "venv/bin/callproof", "run", "--runtime", "2026.2"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "nothing is flushed while the capture is open" in result.stdout
