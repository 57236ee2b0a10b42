"""Runs program after program, and shrinks each failure that no earlier one explains."""

import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from callproof.errors import CallproofError
from callproof.explore.fuzz import support
from callproof.explore.fuzz.known import KnownDefect, KnownSigns, known_defects
from callproof.explore.fuzz.plan import Plan, chosen_features, random_plan
from callproof.explore.fuzz.program import GeneratedProgram, kernel_files, written
from callproof.explore.fuzz.shrinking import shrunk
from callproof.explore.fuzz.symptoms import FailureKind, Judgement, judge
from callproof.findings import Severity
from callproof.options import FuzzOptions, RecordOptions, Request
from callproof.recorder.series import Series
from callproof.stack import resolve
from callproof.suite import workloads

_POISON = {"MALLOC_PERTURB_": "165"}
"""glibc overwrites what is freed, so an adapter that still uses it crashes, and each time."""
_BUSY_LIMIT_S, _BUILD_S = 2.0, 8.0
_REPEATS = 3
"""How often a shrunk program is run again, to tell a defect that needs luck."""


@dataclass(frozen=True)
class Failure:
    number: int
    """Of the program that it was shrunk from."""
    program: GeneratedProgram
    settings: Mapping[str, str]
    symptom: FailureKind
    is_shrunk: bool
    """False if the time ran out first."""
    always: bool
    known: KnownDefect | None = None

    @property
    def signature(self) -> KnownSigns:
        """Of the failures that it explains. One program is enough for each kind of warning."""
        is_error = self.symptom.severity is Severity.ERROR
        features = self.program.features if is_error else frozenset()
        return KnownSigns(frozenset([str(self.symptom)]), features)


class _OutOfTime(BaseException):
    """Hypothesis would take an Exception for a failure, and shrink that."""


class Fuzzer:
    def __init__(self, request: Request, recording: RecordOptions, options: FuzzOptions) -> None:
        wanted = chosen_features(options.features, options.without)
        self._stack = stack = resolve(request, workloads.environment_with(_POISON))
        with ExitStack() as scope:
            folder = Path(scope.enter_context(tempfile.TemporaryDirectory(prefix="callproof-")))
            for path in kernel_files():
                shutil.copy(path, folder)
            recording = replace(recording, no_backtraces=True)
            self._series = scope.enter_context(closing(Series(stack, recording, folder)))
            two_devices = GeneratedProgram("", frozenset({"second-device"}), 0)
            probe = self._series.record(support.PROBE, self._settings(two_devices))
            self.offered = wanted & support.offered(probe, stack.environment)
            self.lacking = sorted(wanted - self.offered)
            if mismatch := workloads.wrong_stack(request, stack, probe.trace):
                raise CallproofError(mismatch)
            self.ran_on = probe.trace.info.stack
            self.environment = stack.environment
            self._known = known_defects(options.known, self.ran_on)
            self.close = scope.pop_all().close
        self.programs = 0
        self.doubts: Counter[str] = Counter()
        """How many programs showed nothing, by the reason."""
        self._met: list[KnownSigns] = []
        self._deadline = 0.0

    def run(self, seed: int, numbers: range, seconds: float) -> Iterator[Failure]:
        """The programs depend on the seed and on what the stack offers, and on nothing else."""
        self._deadline = time.monotonic() + seconds
        for number in numbers:
            plan = random_plan(f"{seed}/{number}", self.offered)
            judgement = self._judge(program := written(plan))
            self.programs += 1
            self.doubts.update(filter(None, [judgement.doubt]))
            for symptom in judgement.symptoms:
                if not self._is_explained(symptom, program):
                    yield from self._if_news(self._shrunk(number, plan, symptom))
            if time.monotonic() >= self._deadline:
                return

    def _is_explained(self, symptom: FailureKind, program: GeneratedProgram) -> bool:
        return any(it.fits(symptom, program.features) for it in self._met)

    def _if_news(self, failure: Failure) -> Iterator[Failure]:
        if not self._is_explained(failure.symptom, failure.program):
            yield failure
        self._met.append(failure.signature)
        if known := failure.known:
            self._met += (it.signature for it in self._known if it.path == known.path)

    def _shrunk(self, number: int, plan: Plan, symptom: FailureKind) -> Failure:
        smallest, is_shrunk = written(plan), False
        seen: dict[GeneratedProgram, FailureKind | None] = {smallest: symptom}

        def fails(candidate: Plan) -> bool:
            nonlocal smallest
            if (program := written(candidate)) not in seen:
                if time.monotonic() >= self._deadline:
                    raise _OutOfTime
                seen[program] = self._shown_by(program, symptom)
            if seen[program] and program.size < smallest.size:
                smallest = program
            return bool(seen[program])

        with suppress(_OutOfTime):
            shrunk(plan, fails)
            is_shrunk = True
        always = all(self._shown_by(smallest, symptom) for _ in range(_REPEATS * is_shrunk))
        symptom = seen[smallest] or symptom
        fitting = (it for it in self._known if it.signature.fits(symptom, smallest.features))
        settings = self._settings(smallest)
        return Failure(number, smallest, settings, symptom, is_shrunk, always, next(fitting, None))

    def _shown_by(self, program: GeneratedProgram, symptom: FailureKind) -> FailureKind | None:
        symptoms = self._judge(program).symptoms if program.calls else ()
        return next((it for it in symptoms if it == symptom), None)

    def _judge(self, program: GeneratedProgram) -> Judgement:
        limit = _BUSY_LIMIT_S + _BUILD_S * ("kernel" in program.features)
        return judge(self._series.record(program.source, self._settings(program), limit))

    def _settings(self, program: GeneratedProgram) -> dict[str, str]:
        stack = self._stack
        if stack.device.kind != "soft" or stack.adapter == "opencl":
            return {}
        return {name: it for name, it in program.settings.items() if name not in stack.environment}
