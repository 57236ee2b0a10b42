"""The outcomes on each adapter beside those on the CPU, and what is wrong."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from client_suites.results import CPU, STACKS, Results
from client_suites.sample import Sample

_FAILURES = ("failed", "crashed", "hung")
_HEADINGS = (
    *("suite", "on", "files", "passed", "failed", "skipped"),
    *("pass on cpu", "of these failed", "of these skipped", "rule errors", "known defects"),
)


@dataclass(frozen=True)
class Report:
    text: str
    status: int
    """1 if a test fails only here or a rule has an error; else 2 if something is not known."""


def report(results: Results, suites: dict[str, list[str]], sample: Sample) -> Report:
    rows = [_Row(results, *it, stack, sample) for it in suites.items() for stack in STACKS]
    table = [_HEADINGS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.rjust, cells, widths)).rstrip() for cells in table]
    faults = [line for row in rows for line in row.faults()]
    doubts = [line for row in rows for line in row.doubts()]
    text = "\n\n".join("\n".join(part) for part in (lines, faults, doubts) if part)
    return Report(text, 1 if faults else 2 if doubts else 0)


class _Row:
    def __init__(
        self, results: Results, suite: str, files: list[str], stack: str, sample: Sample
    ) -> None:
        def sampled(stack: str) -> dict[str, tuple[str, str]]:
            outcomes = results.outcomes(stack).items()
            return {it: o for it, o in outcomes if it.partition("::")[0] in files and it in sample}

        self.suite, self.stack, self.files, self.folder = suite, stack, files, results.folder
        self.left = results.left(stack, files, sample)
        self.outcomes = sampled(stack)
        self.processes = [it for it in results.of(stack) if not set(it.files).isdisjoint(files)]
        # Some tests are named after the device, and so exist on one stack only.
        self.on_cpu = {test: outcome for test, (outcome, _) in sampled(CPU).items()}
        outcomes = self.outcomes.items()
        self.compared = {test: it for test, it in outcomes if self.on_cpu.get(test) == "passed"}

    def cells(self) -> tuple[str, ...]:
        numbers = _counted(self.outcomes)
        if self.stack != CPU:
            numbers += len(self.compared), *_counted(self.compared)[1:]
            numbers += (sum(len(it.errors) for it in self.processes),)
            numbers += (sum(it.known for it in self.processes),)
        files = f"{len(self.files) - len(self.left)}/{len(self.files)}"
        cells = (self.suite, self.stack, files, *(f"{it:,}" for it in numbers))
        return cells + ("",) * (len(_HEADINGS) - len(cells))

    def faults(self) -> Iterator[str]:
        for test, (outcome, reason) in sorted(self.outcomes.items()):
            # A file that cannot be collected hides its tests, so the CPU does not excuse it.
            excused = self.on_cpu.get(test) in _FAILURES and "::" in test
            if outcome in _FAILURES and not excused:
                yield f"{self.stack}: {test} {outcome}: {reason.strip().partition(chr(10))[0]}"
        for process in self.processes:
            trace = self.folder / f"{process.name}.cptrace"
            for test, rule, message in process.errors:
                yield f"{self.stack}: {test or 'between tests'}: {rule}: {message} ({trace})"

    def doubts(self) -> Iterator[str]:
        for process in self.processes:
            for doubt in process.doubts:
                yield f"{self.stack}: {self.folder / process.name}.log: {doubt}"
        if self.left:
            yield f"{self.stack}: {len(self.left)} of {self.suite}'s files have yet to run"
        elif self.stack != CPU and not self.compared:
            yield f"{self.stack}: the sample has no test of {self.suite} that passes on the CPU"


def _counted(outcomes: dict[str, tuple[str, str]]) -> tuple[int, ...]:
    count = Counter(outcome for outcome, _ in outcomes.values())
    return count["passed"], sum(count[it] for it in _FAILURES), count["skipped"]
