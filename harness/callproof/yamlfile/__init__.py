"""Reads the YAML that users write: text with positions, and all of its mistakes at once."""
