"""Patterns pick calls out of a trace."""

from callproof.pattern.regex import Regex
from callproof.pattern.syntax import Pattern

__all__ = ["Pattern", "Regex"]
