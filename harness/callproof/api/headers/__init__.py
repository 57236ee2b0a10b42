"""Deriving the model from C headers. Only this package needs pycparser and a C preprocessor."""
