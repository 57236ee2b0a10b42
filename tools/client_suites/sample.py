"""Which tests a seeded sample holds."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    """Each test is drawn by its name alone, so a larger sample holds every smaller one."""

    percent: float
    seed: int

    def draw(self, name: str) -> float:
        digest = hashlib.sha256(f"{self.seed} {name}".encode()).digest()
        return 100 * int.from_bytes(digest[:6]) / 2**48

    def __contains__(self, test: str) -> bool:
        # A name without `::` is a file that could not be collected.
        return "::" not in test or self.draw(test) < self.percent

    def covers(self, other: "Sample") -> bool:
        return self.percent == 100 or (self.seed == other.seed and self.percent >= other.percent)
