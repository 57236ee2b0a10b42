"""From a plan to the source of a workload."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from callproof import suite
from callproof.explore.fuzz.moves import ThreadPlayer
from callproof.explore.fuzz.plan import Plan
from callproof.explore.fuzz.script import Script, indented

_KERNELS = "arithmetic.spv"
_KIT_NAMES = ("Array", "UrDevice", "int32", "ur", "verify")


@dataclass(frozen=True)
class GeneratedProgram:
    source: str
    features: frozenset[str]
    calls: int
    """Those of its own, without what opens and closes the device. Each release is one."""

    @property
    def size(self) -> tuple[int, int, int]:
        return len(self.features), self.calls, len(self.source)

    @property
    def settings(self) -> Mapping[str, str]:
        """For the software device. Work that is put off shows what nothing waits for."""
        settings = {"SCHEDULE": "eager" if "eager" in self.features else "lazy"}
        if "second-device" in self.features:
            settings["COUNT"] = "2"
        if "no-peer-access" in self.features:
            settings["PEER_ACCESS"] = "0"
        return {f"CALLPROOF_DEVICE_{name}": value for name, value in settings.items()}


def kernel_files() -> list[Path]:
    """What a program with kernels needs beside it."""
    spirv = suite.bundled_suite() / "kernels" / _KERNELS
    return [spirv, spirv.with_suffix(".cl")]


def written(plan: Plan) -> GeneratedProgram:
    script = Script(plan.traits)
    body = "\n".join(indented(_lines(plan, script) or ["pass"]))
    script.has("eager")
    opened = "UrDevice() as device"
    if "second-device" in script.features:
        script.has("no-peer-access")
        opened = "UrDevice(devices=2) as device"
    if "other-thread" in script.features:
        opened += ", ThreadPoolExecutor(1) as other_thread"
    source = f"with {opened}:\n{body}\n"
    return GeneratedProgram(_imports(source) + source, frozenset(script.features), script.calls)


def _lines(plan: Plan, script: Script) -> list[object]:
    main = ThreadPlayer(script)
    first = [it for it in plan.moves if "second-thread" not in it.options]
    second = [it for it in plan.moves if "second-thread" in it.options]
    if not (first and second):
        main.play(plan.moves)
        return main.lines
    script.features.add("second-thread")
    for slot in sorted({it.queue for it in plan.moves}) if script.has("shared-queues") else ():
        main.queue(slot)
    for name, moves in ("first", first), ("second", second):
        thread = ThreadPlayer(script)
        thread.borrow(main.queues)
        thread.play(moves)
        main.lines += ["", f"def {name}():", *indented(thread.lines or ["pass"])]
    main.lines += ["", "with ThreadPoolExecutor() as threads:"]
    main.lines += indented(["list(threads.map(lambda run: run(), [first, second]))"])
    main.release(*(it.name for it in main.queues.values()))
    return main.lines


def _imports(source: str) -> str:
    standard = "from concurrent.futures import ThreadPoolExecutor\n" * ("ThreadPool" in source)
    standard += "from pathlib import Path\n" * ("KERNELS" in source)
    names = ", ".join(it for it in _KIT_NAMES if re.search(rf"\b{it}[.(]", source))
    kernels = f'KERNELS = Path(__file__).with_name("{_KERNELS}")\n' * ("KERNELS" in source)
    sections = (standard, f"from callproof.api.kit import {names}\n", kernels)
    return "".join(f"{it}\n" for it in sections if it)
