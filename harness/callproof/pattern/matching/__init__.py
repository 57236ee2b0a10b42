"""Finding the calls of a trace that match a pattern."""
