"""What a comparison is told to leave out, and what to fail on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from callproof.api.model import API_NAMES
from callproof.differ.accepted import AcceptedChanges
from callproof.differ.thresholds import DEFAULT_THRESHOLDS, Threshold, thresholds_from
from callproof.errors import CallproofError
from callproof.options import CompareOptions, listed
from callproof.pattern import Pattern, Regex, parse_pattern


@dataclass(frozen=True)
class Options:
    exact: bool = False
    """Count cache traffic, probes, and waits on work that is already complete."""
    ignore: tuple[Pattern, ...] = ()
    apis: tuple[str, ...] = API_NAMES
    errors: tuple[str, ...] = ()
    """The warnings that fail, by id or family, or `all`."""
    thresholds: Mapping[str, Threshold] = field(default_factory=DEFAULT_THRESHOLDS.copy)
    masks: tuple[Regex, ...] = ()
    """The parts of the output that are not compared."""
    accepted: AcceptedChanges = field(default_factory=AcceptedChanges)

    @classmethod
    def of(
        cls,
        given: CompareOptions,
        errors: Iterable[str] = (),
        exact: bool = False,
        apis: Iterable[str] = (),
    ) -> "Options":
        return replace(
            cls.parse(exact, given.ignore, apis),
            errors=tuple(errors),
            thresholds=thresholds_from(given.threshold),
            masks=tuple(map(_mask, given.mask)),
            accepted=AcceptedChanges.load(given.accept) if given.accept else AcceptedChanges(),
        )

    @classmethod
    def parse(
        cls, exact: bool, ignore: Iterable[str | Mapping[str, Any]], apis: Iterable[str]
    ) -> "Options":
        """From the user's words. Each of `apis` may be a comma-separated list."""
        names = tuple(listed(apis))
        for name in names:
            if name not in API_NAMES:
                raise CallproofError(
                    f"there is no API {name!r}", f"Choose from {', '.join(API_NAMES)}."
                )
        patterns = tuple(parse_pattern(text, any_result=True) for text in ignore)
        return cls(exact, patterns, names or API_NAMES)

    def fails_on(self, check: str) -> bool:
        return not {"all", check, check.partition(".")[0]}.isdisjoint(self.errors)


def _mask(text: str) -> Regex:
    try:
        return Regex(text)
    except ValueError as error:
        raise CallproofError(
            f"the mask {text!r} is not a regular expression: {error}",
            "Escape each ( [ * + ? that is text.",
        ) from None
