"""What has run so far: a file for each process that has ended and been checked."""

import json
import uuid
from dataclasses import asdict, dataclass, field
from pathlib import Path

from client_suites.sample import Sample

CPU = "cpu"
STACKS = (CPU, "level_zero_v1", "level_zero_v2")


@dataclass
class Process:
    """One start of pytest."""

    stack: str
    files: list[str]
    sample: Sample
    device: str = "soft"
    outcomes: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By test: passed, skipped, failed, crashed or hung, and why."""
    finished: bool = False
    """Whether it got through the sample of its files."""
    errors: list[tuple[str, str, str]] = field(default_factory=list)
    """The test, the rule and the message."""
    known: int = 0
    """How many findings were of known defects."""
    doubts: list[str] = field(default_factory=list)
    """Why its verdict is not whole."""
    name: str = field(default_factory=lambda: uuid.uuid4().hex[:8])


class Results:
    """Those of one device. The CPU's serve for any."""

    def __init__(self, folder: Path, device: str = "soft") -> None:
        self.folder, self.device = folder, device
        stored = (json.loads(path.read_text()) for path in sorted(folder.glob("*.json")))
        self.processes = [Process(**it | {"sample": Sample(**it["sample"])}) for it in stored]

    def add(self, process: Process) -> None:
        draft = self.folder / f"{process.name}.new"
        draft.write_text(json.dumps(asdict(process), indent=1))
        draft.rename(draft.with_suffix(".json"))
        self.processes.append(process)

    def of(self, stack: str) -> list[Process]:
        on_stack = (it for it in self.processes if it.stack == stack)
        return [it for it in on_stack if stack == CPU or it.device == self.device]

    def outcomes(self, stack: str) -> dict[str, tuple[str, str]]:
        return {test: outcome for it in self.of(stack) for test, outcome in it.outcomes.items()}

    def left(self, stack: str, files: list[str], sample: Sample) -> list[str]:
        """The files of which the sample has not run whole."""
        finished = (it for it in self.of(stack) if it.finished and it.sample.covers(sample))
        done = {file for it in finished for file in it.files}.union(self.outcomes(stack))
        return [file for file in files if file not in done]
