"""Built-in checks that need no expectation file. Each family has a module of its own."""

from callproof.rules.checking import FAMILIES, RULES, check
from callproof.rules.rule import Rule

__all__ = ["FAMILIES", "RULES", "Rule", "check"]
