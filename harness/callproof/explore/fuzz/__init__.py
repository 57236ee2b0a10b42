"""Generates legal UR programs, runs them, and shrinks those that fail."""
