import json
import os
import shutil

import pytest
import yaml

from callproof import progress
from callproof.cli import main

FILL = "zeCommandListAppendMemoryFill"


@pytest.fixture(scope="session")
def rank(recorded, stress):
    """The trace of one rank of four, which makes as many fills as it is told."""

    def rank(number, *case, **env):
        launcher = {"PMI_RANK": str(number), "PMI_SIZE": "4"} if number is not None else {}
        return recorded([stress, *(case or ("marks", 2))], env=launcher | env).run.trace_path

    return rank


class Job:
    """A folder of four ranks that make two fills each, and `callproof` run in this process."""

    host = os.uname().nodename

    def __init__(self, folder, rank, capsys):
        self.folder, self._rank, self._capsys = folder, rank, capsys
        folder.mkdir()
        for number in range(4):
            self.record(number)

    def path(self, number, suffix=""):
        return self.folder / f"app-{self.host}-{number}.cptrace{suffix}"

    def record(self, number, *case, **env):
        shutil.copy(self._rank(number, *case, **env), self.path(number))

    def callproof(self, *args):
        status = main([str(arg) for arg in args])
        self.out, self.err = self._capsys.readouterr()
        assert "Traceback" not in self.err, self.err
        return status

    def check(self, *args, **entry):
        entry = {"name": "fills"} | (entry or {"count": {"of": self.fills, "is": 2}})
        (file := self.folder.with_name("a.expect.yaml")).write_text(yaml.dump({"expect": [entry]}))
        return self.callproof("check", self.folder, file, *args)

    @property
    def fills(self):
        return {"call": FILL, "result": "any"}

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def job(tmp_path, rank, capsys, monkeypatch):
    monkeypatch.setattr(progress, "enabled", False)
    return Job(tmp_path / "traces", rank, capsys)
