"""Limits a search in steps, not seconds, so that verdicts are reproducible."""

BASE_STEPS = 500_000
STEPS_PER_CALL = 20


class OutOfBudget(Exception):
    pass


class Budget:
    def __init__(self, calls: int) -> None:
        self.total = self._left = BASE_STEPS + STEPS_PER_CALL * calls

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise OutOfBudget
