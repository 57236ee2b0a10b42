"""`--inject`: which driver calls are to fail, and how. See tracer/injection.h."""

import re
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from callproof.api import Api, load
from callproof.api.semantics.results import can_fail
from callproof.errors import CallproofError

MAX_INJECTIONS = 16

_INJECTION = struct.Struct("<IIQQ")
_FOR_GOOD = (1 << 64) - 1
_WHEN = re.compile(r"([0-9]{1,18})(\+?)")
_FORM = "Write FUNCTION:error=RESULT:when=N, or when=N+ for all calls from the Nth on."


@dataclass(frozen=True)
class Injection:
    function: str
    result: str
    when: int
    """Among the function's calls in a process, from 1."""
    for_good: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        """Without `when`, every call fails."""
        try:
            return cls._parse(text)
        except CallproofError as error:
            raise CallproofError(f"cannot inject {text!r}: {error.cause}", error.remedy) from None

    @classmethod
    def _parse(cls, text: str) -> Self:
        function, *parts = (it.strip() for it in text.split(":"))
        api, settings = _api_of(function), {}
        for key, _, value in (map(str.strip, it.partition("=")) for it in parts):
            if key not in ("error", "when") or key in settings:
                problem = "is given twice" if key in settings else "is neither `error` nor `when`"
                raise CallproofError(f"`{key}` {problem}", _FORM)
            settings[key] = value
        if not settings.get("error"):
            raise CallproofError("it names no error", _FORM)
        when = _WHEN.fullmatch(settings.get("when", "1+"))
        if not when or not int(when[1]):
            raise CallproofError("`when` is not the number of a call, from 1", _FORM)
        result = result_named(api, settings["error"])
        if not result:
            advice = _advice(settings["error"], _results(api))
            raise CallproofError(f"{function} cannot fail with `{settings['error']}`", advice)
        return cls(function, result, int(when[1]), bool(when[2]))

    def __str__(self) -> str:
        return f"{self.function}:error={self.result}:when={self.when}{'+' * self.for_good}"


def parse_injections(texts: Sequence[str]) -> list[Injection]:
    if len(texts) > MAX_INJECTIONS:
        raise CallproofError(
            f"a run takes at most {MAX_INJECTIONS} injections, not {len(texts)}",
            "when=N+ makes one fail many calls.",
        )
    return list(map(Injection.parse, texts))


def result_named(api: Api, word: str) -> str | None:
    """By its name, its number, or the end of just one name, such as `DEVICE_LOST`."""
    results = _results(api)
    if re.fullmatch(r"-?[0-9]{1,10}|0x[0-9a-fA-F]{1,8}", word):
        number = int(word, 16 if "x" in word else 10)
        return next((name for name, it in results.items() if it == number), None)
    ends = [name for name in results if f"_{name}".endswith(f"_{word.upper()}")]
    return ends[0] if len(ends) == 1 else None


def packed(injections: Sequence[Injection], functions: Iterable[str]) -> bytes:
    """The plan's `injections`. `functions` are those of all its tables, in order."""
    codes = {name: code for code, name in enumerate(functions)} if injections else {}
    data = b"".join(
        _INJECTION.pack(
            codes[it.function],
            _results(_api_of(it.function))[it.result] & 0xFFFFFFFF,
            it.when,
            _FOR_GOOD if it.for_good else it.when,
        )
        for it in injections
    )
    return data.ljust(MAX_INJECTIONS * _INJECTION.size, b"\0")


def _api_of(function: str) -> Api:
    apis = load("ze"), load("cl")
    for api in (it for it in apis if function in it.functions):
        if not can_fail(api, api.functions[function]):
            raise CallproofError(f"{function} has no result code", "Choose a function that has.")
        return api
    if re.match("ur[A-Z]", function):
        raise CallproofError(
            "UR's calls can only be watched", "Fail a Level Zero or OpenCL call inside it."
        )
    advice = _advice(function, (name for api in apis for name in api.functions))
    raise CallproofError(f"Level Zero and OpenCL have no function `{function}`", advice)


def _advice(word: str, known: Iterable[str]) -> str:
    from callproof.yamlfile.diagnostics import suggest  # a good recording is spared PyYAML

    advice = suggest(word, known)
    return advice[0].upper() + advice[1:]


def _results(api: Api) -> dict[str, int]:
    return {name: it for name, it in api.types[api.status].values.items() if it}
