"""Patterns pick calls out of a trace."""

from callproof.pattern.matching.matcher import matches, select
from callproof.pattern.reading.pattern_reader import parse_pattern
from callproof.pattern.syntax import Pattern
from callproof.regex import Regex

__all__ = ["Pattern", "Regex", "matches", "parse_pattern", "select"]
