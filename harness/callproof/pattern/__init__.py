"""Patterns pick calls out of a trace."""

from callproof.pattern.matcher import matches, select
from callproof.pattern.pattern_reader import parse_pattern
from callproof.pattern.regex import Regex
from callproof.pattern.syntax import Pattern

__all__ = ["Pattern", "Regex", "matches", "parse_pattern", "select"]
