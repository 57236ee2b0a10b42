"""Searches for the runtime's defects: `sweep` fails driver calls, and `fuzz` writes programs."""
