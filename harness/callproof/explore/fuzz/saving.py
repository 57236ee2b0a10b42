"""A failure as a workload of the kit, and the expectation file that it fails."""

import json
import re
import shutil
import textwrap
from collections.abc import Mapping
from pathlib import Path

from callproof.errors import explained
from callproof.explore.fuzz.known import KEY
from callproof.explore.fuzz.program import kernel_files
from callproof.explore.fuzz.search import Failure
from callproof.findings import Severity
from callproof.trace import StackInfo
from callproof.yamlfile.reader import literal

_TIMEOUT_S, _TIMEOUT_OF_A_HANG_S = 120, 10
_STEERING = re.compile(r"(UR|SYCL_PI|UMF|MALLOC|CALLPROOF_DEVICE)_")
_CHOSEN_BY_OPTIONS = re.compile(r"UR_ENABLE_LAYERS|UR_LOADER_USE|CALLPROOF_DEVICE_OPENCL")


def save(
    failure: Failure, folder: Path, seed: int, stack: StackInfo, environment: Mapping[str, str]
) -> Path:
    """Returns the expectation file. What is in `folder` already stays."""
    with explained(f"cannot save to {folder}", "Give --save a folder that can be written."):
        stem = _free_stem(failure, folder)
        if "kernel" in failure.program.features:
            for path in (it for it in kernel_files() if not (folder / it.name).exists()):
                shutil.copy(path, folder)
        origin = f"Shrunk from program {failure.number} of `callproof fuzz --seed {seed}`"
        told = _wrapped(f"{origin}, on {stack}.", "# ")
        (folder / f"{stem}.py").write_text(f"{told}\n{failure.program.source}")
        path = folder / f"{stem}.expect.yaml"
        path.write_text(_expectation(failure, stem, stack, environment))
        return path


def _free_stem(failure: Failure, folder: Path) -> str:
    name = re.sub(r"\W", "_", failure.symptom.name)
    taken = {it.name.partition(".")[0] for it in folder.iterdir()}
    return next(it for n in range(1, len(taken) + 2) if (it := f"{name}_{n}") not in taken)


def _expectation(
    failure: Failure, stem: str, stack: StackInfo, environment: Mapping[str, str]
) -> str:
    symptom = failure.symptom
    lines = [_wrapped(f"This legal program fails with {symptom.name}: {symptom.message}", "# ")]
    lines += [_wrapped(f"That is known: {failure.known.reason}", "# ")] if failure.known else []
    lines += ["workload:", f"  run: [python, {stem}.py]"]
    lines += [f"  timeout: {_TIMEOUT_OF_A_HANG_S if symptom.hung else _TIMEOUT_S}"]
    if variables := _steering(environment) | dict(failure.settings):
        lines += ["  env:", *(f"    {name}: {_scalar(it)}" for name, it in variables.items())]
    lines += ["matrix:", f"  adapter: [{stack.adapter}]"] * bool(stack.adapter)
    lines += ["rules: all"]
    lines += [f"errors: {symptom.name}"] * (symptom.severity is Severity.WARNING)
    lines += [f"{KEY}:", f"  symptoms: {_scalar(str(symptom))}"]
    lines += [f"  features: [{', '.join(sorted(failure.program.features))}]"]
    return "\n".join(lines) + "\n"


def _steering(environment: Mapping[str, str]) -> dict[str, str]:
    """What the user or a profile has set. It may be what brings the defect out."""
    names = (it for it in environment if _STEERING.match(it) and not _CHOSEN_BY_OPTIONS.match(it))
    return {name: environment[name] for name in names}


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"(?!null$)[a-z0-9][\w. -]*", text) else json.dumps(literal(text))


def _wrapped(text: str, lead: str) -> str:
    return textwrap.fill(" ".join(text.split()), 100, initial_indent=lead, subsequent_indent=lead)
