"""The expectation language: reading a file, and checking its entries against a trace."""

from callproof.expect.model import (
    Entry,
    ExpectationFile,
    KnownFailure,
    Requirements,
    RuleChoice,
    Suppression,
    Variant,
    Workload,
)

__all__ = [
    "Entry",
    "ExpectationFile",
    "KnownFailure",
    "Requirements",
    "RuleChoice",
    "Suppression",
    "Variant",
    "Workload",
]
