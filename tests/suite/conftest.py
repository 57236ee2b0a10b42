import json
import shutil
from pathlib import Path

import pytest
import yaml

from callproof import progress
from callproof.cli import main

FILLS = {"name": "fills", "sequence": ["urEnqueueUSMFill"]}


class Project:
    """A folder with fill.py in it, and `callproof` run in this process for speed."""

    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys
        shutil.copy(Path(__file__).parent / "programs/fill.py", folder)

    def write(self, name="a", **keys):
        document = {"workload": {"run": ["python", "fill.py"]}, "expect": [FILLS]} | keys
        path = self.folder / f"{name}.expect.yaml"
        path.write_text(yaml.safe_dump({k: v for k, v in document.items() if v is not None}))
        return path

    def callproof(self, *args):
        self.status = main([str(arg) for arg in args])
        self.out, self.err = self._capsys.readouterr()
        assert "Traceback" not in self.err, self.err
        return self.status

    def run(self, *args, runtime="2026.2", device="soft"):
        """The status of each check by `name` or `name[variant]`, the rest in `report`."""
        stack = ["--runtime", runtime, "--device", device, "--keep", "kept"]
        self.callproof("run", ".", *stack, "--json", *args)
        self.report = json.loads(self.out) if self.out else {"checks": []}
        return {
            it["name"] + (f"[{it['variant']}]" if it["variant"] else ""): it["status"]
            for it in self.report["checks"]
        }

    def starts(self):
        log = self.folder / "log"
        return len(log.read_text().splitlines()) if log.exists() else 0


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    monkeypatch.setattr(progress, "enabled", False)
    return Project(tmp_path, capsys)
